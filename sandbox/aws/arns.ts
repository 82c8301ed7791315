import { ApiError } from "./errors.ts";
import type { Row } from "./records.ts";
import type { Region } from "./region.ts";

const BALANCING_ARN =
  /^arn:aws:elasticloadbalancing:[^:]+:\d+:(?:loadbalancer|targetgroup|listener|listener-rule)\/(.+)$/;

type BalancingType = "loadbalancer" | "targetgroup" | "listener" | "listener-rule";

const BALANCING_TYPES: Readonly<Record<string, BalancingType>> = {
  "load-balancer": "loadbalancer",
  "classic-load-balancer": "loadbalancer",
  "target-group": "targetgroup",
  listener: "listener",
  "listener-rule": "listener-rule",
};

/** Where EC2's word for a kind is not ours. */
const EC2_TYPES: Readonly<Record<string, string>> = {
  address: "elastic-ip",
  "nat-gateway": "natgateway",
  "spot-request": "spot-instances-request",
  "local-gateway-association": "local-gateway-route-table-vpc-association",
  "flow-log": "vpc-flow-log",
};

export function ec2TypeOf(kind: string, id: string): string {
  return id.startsWith("sfr-") ? "spot-fleet-request" : (EC2_TYPES[kind] ?? kind);
}

export function balancingArn(region: Region, type: BalancingType, id: string): string {
  return `arn:aws:elasticloadbalancing:${region.name}:${region.account}:${type}/${id}`;
}

export function idInArn(arn: string | undefined): string {
  const id = BALANCING_ARN.exec(arn ?? "")?.[1];
  if (!id) throw new ApiError("ValidationError", `'${arn}' is not a valid Elastic Load Balancing ARN`);
  return id;
}

/** A record that does not hold its own ARN is Elastic Load Balancing's or EC2's. */
export function arnOf(region: Region, kind: string, { id, arn, ownerId }: Row & { readonly arn?: string }): string {
  if (arn) return arn;
  const balancing = BALANCING_TYPES[kind];
  if (balancing) return balancingArn(region, balancing, id);
  const type = ec2TypeOf(kind, id);
  return `arn:aws:ec2:${region.name}:${kind === "image" || kind === "snapshot" ? "" : ownerId}:${type}/${id}`;
}

/** How another record names a role or profile, which may have gone. */
export function iamArn(region: Region, kind: "iam-role" | "instance-profile", name?: string): string | undefined {
  const found = region.find(kind, name);
  if (found) return arnOf(found.region, kind, found.record);
  return name && `arn:aws:iam::${region.account}:${kind.replace("iam-", "")}/${name}`;
}
