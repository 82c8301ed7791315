import type { AddressParts } from "../../src/model/index.ts";

const KIND_BY_PREFIX: ReadonlyMap<string, string> = new Map(
  Object.entries({
    i: "instance",
    sir: "spot-request",
    fleet: "fleet",
    sfr: "fleet",
    eni: "network-interface",
    vol: "volume",
    snap: "snapshot",
    ami: "image",
    eipalloc: "address",
    eipassoc: "address-association",
    vpc: "vpc",
    subnet: "subnet",
    sg: "security-group",
    sgr: "security-group-rule",
    rtb: "route-table",
    rtbassoc: "route-table-association",
    acl: "network-acl",
    igw: "internet-gateway",
    eigw: "egress-only-internet-gateway",
    nat: "nat-gateway",
    vpce: "vpc-endpoint",
    pcx: "vpc-peering-connection",
    dopt: "dhcp-options",
    lt: "launch-template",
    key: "key-pair",
    pg: "placement-group",
  }),
);

/** Most types in an ARN are spelled as our kinds are. */
const KINDS_IN_ARNS: ReadonlySet<string> = new Set(KIND_BY_PREFIX.values());

export const FLEET_ID = /^(?:fleet|sfr)-[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12}$/;
const REGION = /^[a-z]{2,4}(?:-[a-z]+)+-\d{1,2}$/;

export function isRegion(text: string): boolean {
  return REGION.test(text);
}

/** `us-east-1` from `us-east-1a`, and from a local zone such as `us-west-2-lax-1a`. */
export function regionOfZone(zone: string): string | undefined {
  return /^[a-z]{2,4}(?:-[a-z]+)+-\d{1,2}/.exec(zone)?.[0];
}

/** The kind that an id's prefix stands for. */
export function kindOfId(id: string): string | undefined {
  return KIND_BY_PREFIX.get(/^([a-z]+)-/.exec(id)?.[1] ?? "");
}

function fromId(id: string, scope?: string): AddressParts | undefined {
  const kind = /^(?:[a-z]+-[0-9a-f]{8,}|sir-[0-9a-z]{8,})$/.test(id) || FLEET_ID.test(id) ? kindOfId(id) : undefined;
  return kind ? { provider: "aws", scope, kind, id } : undefined;
}

/** An ARN that ends in a mere name is kept whole, as an alias, so that it cannot match a namesake in another account. */
export function fromArn(arn: string): AddressParts | undefined {
  const parts = addressIn(arn);
  const account = accountIn(arn);
  return parts && account ? { ...parts, account } : parts;
}

export function accountIn(arn: string): string | undefined {
  return /^arn:(?:[^:]*:){3}(\d{12}):/.exec(arn)?.[1];
}

function addressIn(arn: string): AddressParts | undefined {
  const [, service, region, resource = ""] = /^arn:aws[a-z-]*:([a-z0-9]+):([a-z0-9-]*):\d*:(.+)$/s.exec(arn) ?? [];
  const scope = region || undefined;
  const [type = "", ...path] = resource.split("/");
  const rest = path.join("/");
  const found = (kind: string, id: string): AddressParts | undefined =>
    rest ? { provider: "aws", scope, kind, id } : undefined;
  if (service === "ec2") {
    const named = fromId(rest, scope);
    // An ARN such as volume/i-0abc contradicts itself, and must not stand for the instance.
    if (named) return KINDS_IN_ARNS.has(type) && named.kind !== type ? undefined : named;
    return /^(key-pair|placement-group)$/.test(type) ? found(type, arn) : undefined;
  }
  if (service === "autoscaling")
    return type.endsWith(":autoScalingGroupName") ? found("auto-scaling-group", arn) : undefined;
  if (service !== "elasticloadbalancing") return undefined;
  if (type === "targetgroup") return found("target-group", rest);
  if (type !== "loadbalancer") return undefined;
  return path.length === 1 ? found("classic-load-balancer", arn) : found("load-balancer", rest);
}

/** The name that such an ARN ends in. Anything else is a name already. */
export function nameIn(text: string): string {
  return text.replace(/^arn:aws[^/]*\//, "");
}

/** Reads an id, an ARN, or Kubernetes' `aws:///<zone>/<id>` for an instance or a volume. */
export function parseNative(text: string): AddressParts | undefined {
  if (text.startsWith("arn:")) return fromArn(text);
  if (!text.startsWith("aws://")) return fromId(text);
  const path = text.slice("aws://".length).split("/").filter(Boolean);
  return path.length > 2 ? undefined : fromId(path.at(-1) ?? "", regionOfZone(path.at(-2) ?? ""));
}
