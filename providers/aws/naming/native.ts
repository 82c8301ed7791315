// AWS's own ways to name a resource, read by what each kind declares.
import type { AddressParts } from "../../../src/model/index.ts";
import { regionOfZone } from "../api/regions.ts";
import type { AwsKind } from "../declaring/kind.ts";
import { KINDS } from "../kinds/index.ts";

/** Its groups are the service, the region and the resource. */
export const ARN = /^arn:aws[a-z-]*:([a-z0-9-]+):([a-z0-9-]*):\d*:(.+)$/s;
const BY_PREFIX = new Map(KINDS.flatMap((kind) => (kind.prefixes ?? []).map((prefix) => [prefix, kind])));

/** The kind that an id's prefix stands for. A prefix has up to three words, and the longest counts. */
export function kindOfId(id: string): AwsKind | undefined {
  const words = id.split("-").slice(0, -1);
  return [3, 2, 1].map((count) => BY_PREFIX.get(words.slice(0, count).join("-"))).find(Boolean);
}

function fromId(id: string, scope?: string): AddressParts | undefined {
  const kind = kindOfId(id);
  const isWhole = kind?.prefixes?.includes(/^(.+)-[0-9a-f]{8,}$/.exec(id)?.[1] ?? "") || kind?.idShape?.test(id);
  return kind && isWhole ? { provider: "aws", scope, kind: kind.name, id } : undefined;
}

export function accountIn(arn: string): string | undefined {
  return /^arn:(?:[^:]*:){3}(\d{12}):/.exec(arn)?.[1];
}

/** An ARN that ends in a mere name is kept whole, as an alias, so that it cannot match a namesake in another account. */
function addressIn(arn: string): AddressParts | undefined {
  const [, service, region, resource = ""] = ARN.exec(arn) ?? [];
  const scope = region || undefined;
  const kinds = KINDS.filter(({ service: { declaration } }) => (declaration.iam ?? declaration.name) === service);
  const [, type, rest = ""] = /^([^/]*)\/(.*)$/s.exec(resource) ?? [];
  const named = service === "ec2" ? fromId(rest, scope) : undefined;
  // Most types are spelled as our kinds are. An ARN such as volume/i-0abc must not stand for the instance.
  if (named) return named.kind !== type && kinds.some(({ name }) => name === type) ? undefined : named;
  for (const { name: kind, idInArn, namedByArn } of kinds) {
    const id = namedByArn?.test(resource) ? arn : idInArn?.exec(resource)?.[1];
    if (id) return { provider: "aws", scope, kind, id };
  }
  return undefined;
}

/** Reads an id, an ARN, or Kubernetes' `aws:///<zone>/<id>` for an instance or a volume. */
export function parseNative(text: string): AddressParts | undefined {
  if (text.startsWith("arn:")) {
    const [parts, account] = [addressIn(text), accountIn(text)];
    return parts && account ? { ...parts, account } : parts;
  }
  if (!text.startsWith("aws://")) return fromId(text);
  const path = text.slice("aws://".length).split("/").filter(Boolean);
  return path.length > 2 ? undefined : fromId(path.at(-1) ?? "", regionOfZone(path.at(-2) ?? ""));
}
