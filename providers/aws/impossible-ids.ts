// Tells a mistyped id from the name or id of something that has gone. A name can be any text, so most texts pass.
import { isIP } from "node:net";
import { formatAddress } from "../../src/model/index.ts";
import { FLEET_ID, kindOfId, parseNative } from "./native.ts";

/** Kinds that have no names, and what their ids are made of: other kinds' ids, or a route's destination. */
const NAMELESS: Readonly<Record<string, readonly string[]>> = {
  "address-association": ["address-association"],
  "internet-gateway-attachment": ["internet-gateway", "vpc"],
  "network-interface-attachment": ["network-interface", "instance"],
  route: ["route-table", "destination"],
  "route-table-association": ["route-table-association"],
  "security-group-rule": ["security-group-rule"],
  "volume-attachment": ["volume", "instance"],
};
const KNOWN_BY_ARN = ["auto-scaling-group", "classic-load-balancer", "key-pair", "placement-group"];
const HOST_NAME = /^(?:ip|ec2)(?:-\d{1,3}){4}(?:\.|$)|\.(?:compute|ec2)\.internal$/;
const DESTINATION = /^(?:[0-9.]+\/\d{1,2}|[0-9a-f:]+\/\d{1,3}|pl-[0-9a-f]+)$/;
const BALANCING_IDS: Readonly<Record<string, readonly [shape: RegExp, example: string]>> = {
  "load-balancer": [/^(?:[^/]+|(?:app|net|gwy)\/[^/]+\/[0-9a-f]{16})$/, "app/web/50dc6c495c0c9188"],
  "target-group": [/^[^/]+(?:\/[0-9a-f]{16})?$/, "web/73e2d6bc24d8a067"],
};

/** Names such as `nat-1` and `subnet-private` begin as ids do, but do not go on with a long run of hex digits. */
function looksLikeId(text: string): boolean {
  const tail = /^[a-z]+-([0-9a-z]+)$/i.exec(text)?.[1] ?? "";
  const strangers = tail.replace(/[0-9a-f]/gi, "").length;
  return kindOfId(text.toLowerCase()) !== undefined && tail.length >= 7 && strangers <= 1;
}

function whyNotAnId(kind: string, id: string): string | undefined {
  if (kind === "destination") return DESTINATION.test(id) ? undefined : `"${id}" is no address range or prefix list`;
  const actual = kindOfId(id.toLowerCase());
  if (actual !== kind) return `"${id}" is ${actual ? `an id of the kind ${actual}` : "no id"}, not of the kind ${kind}`;
  if (kind === "spot-request" || /^[a-z]+-(?:[0-9a-f]{8}|[0-9a-f]{17})$/.test(id)) return undefined;
  return `an id has 8 or 17 lower-case hex digits after its prefix, and "${id}" does not`;
}

export function whyNoSuchId(kind: string, id: string): string | undefined {
  const ends = NAMELESS[kind];
  if (/^(arn:|aws:\/\/)/.test(id)) {
    const meant = parseNative(id);
    if (meant?.kind === kind && KNOWN_BY_ARN.includes(kind)) return undefined;
    return `an ARN or providerID is a whole target${meant ? `: give it alone, or write ${formatAddress(meant)}` : ""}`;
  }
  if (ends) {
    const parts = ends.length > 1 ? /^([^/]*)\/(.*)$/s.exec(id)?.slice(1) : [id];
    if (!parts) return `the id of this kind is written <${ends.join(">/<")}>`;
    return ends.map((end, index) => whyNotAnId(end, parts[index] ?? "")).find(Boolean);
  }
  const [shape, example] = BALANCING_IDS[kind] ?? [];
  if (shape && !shape.test(id)) return `it is neither a name nor an id such as ${example}`;
  if (FLEET_ID.test(id)) return kind === "fleet" ? undefined : whyNotAnId(kind, id);
  if (/^(fleet|sfr)-[0-9a-f]{8}-/.test(id)) return "a fleet's id is its prefix and a whole UUID";
  if (kind === "instance" && (isIP(id) || HOST_NAME.test(id)))
    return "an instance is found by its id or its Name tag, not by its host name or IP address";
  return looksLikeId(id) ? whyNotAnId(kind, id) : undefined;
}
