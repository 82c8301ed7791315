// Tells a mistyped id from the name or id of something that has gone. A name can be any text, so most texts pass.
import { formatAddress } from "../../../src/model/index.ts";
import { isAddressRange } from "../../../src/model/ip-ranges.ts";
import type { AwsKind } from "../declaring/kind.ts";
import { kindOfId, parseNative } from "./native.ts";

const DESTINATION = /^(?:[0-9.]+\/\d{1,2}|[0-9a-f:]+\/\d{1,3}|pl-[0-9a-f]+)$/;

/** Names such as `nat-1` and `subnet-private` begin as ids do, but do not go on with a long run of hex digits. */
function looksLikeId(text: string): boolean {
  const kind = kindOfId(text.toLowerCase());
  const tail = /^[a-z]+-(?:attach-|svc-|vpc-assoc-)?([0-9a-z]+)$/i.exec(text)?.[1] ?? "";
  const strangers = tail.replace(/[0-9a-f]/gi, "").length;
  return kind !== undefined && (kind.idShape?.test(text) || (tail.length >= 7 && strangers <= 1));
}

function whyNotAnId(kind: string, id: string): string | undefined {
  if (kind === "destination") return DESTINATION.test(id) ? undefined : `"${id}" is no address range or prefix list`;
  const actual = kindOfId(id.toLowerCase());
  if (actual?.name !== kind)
    return `"${id}" is ${actual ? `an id of the kind ${actual.name}` : "no id"}, not of the kind ${kind}`;
  if (actual.idShape || /^[a-z]+-(?:attach-|svc-|vpc-assoc-)?(?:[0-9a-f]{8}|[0-9a-f]{17})$/.test(id)) return undefined;
  return `an id has 8 or 17 lower-case hex digits after its prefix, and "${id}" does not`;
}

export function whyNoSuchId(kind: AwsKind, id: string): string | undefined {
  if (/^(arn:|aws:\/\/)/.test(id)) {
    const meant = parseNative(id);
    if (meant?.kind === kind.name && kind.namedByArn) return undefined;
    return `an ARN or providerID is a whole target${meant ? `: give it alone, or write ${formatAddress(meant)}` : ""}`;
  }
  if (kind.idParts) {
    const parts = /^([^/]*)\/(.*)$/s.exec(id)?.slice(1);
    if (!parts) return `the id of this kind is written <${kind.idParts.join(">/<")}>`;
    return kind.idParts.map((end, index) => whyNotAnId(end, parts[index] ?? "")).find(Boolean);
  }
  const [prefix] = kind.prefixes ?? [];
  if (prefix && /^0[0-9a-f]{16}$/.test(id)) return `it looks like an id that lacks its prefix. Write ${prefix}-${id}`;
  if (prefix && isAddressRange(id)) return "it is found by its id or its name, not by its address range";
  const mustBeId = looksLikeId(id) || (kind.prefixes?.length && !kind.selectedBy?.includes("name"));
  return kind.whyNoSuchId?.(id) ?? (mustBeId ? whyNotAnId(kind.name, id) : undefined);
}
