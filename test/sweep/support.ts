import type { AwsBuilder } from "../../sandbox/aws/builder.ts";
import type { Plan } from "../../src/index.ts";

export const DAY_MS = 86_400_000;
/** The virtual clock starts on 2030-01-01. */
export const [PAST, FUTURE] = ["2029-12-01", "2031-01-01"];

type Tags = Record<string, string>;

/** A VPC with a public and a private subnet, a NAT gateway, and a machine behind it. All that can be is tagged. */
export function environment(build: AwsBuilder, tags: Tags) {
  const named = (what: string) => ({ name: `${tags.env}-${what}`, tags });
  const vpc = build.vpc(named("vpc"));
  const gateway = build.internetGateway({ vpc, ...named("gateway") });
  const [outer, subnet] = ["public", "private"].map((what) => build.subnet({ vpc, ...named(what) })) as [
    string,
    string,
  ];
  build.routeTable({ vpc, subnets: [outer], routes: { "0.0.0.0/0": gateway }, ...named("out") });
  const address = build.address(named("address"));
  const nat = build.natGateway({ subnet: outer, address, ...named("nat") });
  const table = build.routeTable({ vpc, subnets: [subnet], routes: { "0.0.0.0/0": nat }, ...named("in") });
  const group = build.securityGroup({ vpc, ...named("group") });
  const instance = build.instance({ subnet, groups: [group], ...named("web") });
  return { vpc, gateway, outer, subnet, address, nat, table, group, instance };
}

/** The same in a VPC that others use too. */
export function tenant(build: AwsBuilder, vpc: string, tags: Tags) {
  const named = (what: string) => ({ name: `${tags.env}-${what}`, tags });
  const subnet = build.subnet({ vpc, ...named("subnet") });
  const group = build.securityGroup({ vpc, ...named("group") });
  return { subnet, group, instance: build.instance({ subnet, groups: [group], ...named("web") }) };
}

const isOf = (id: string, address: string) => address.slice(address.indexOf("/") + 1) === id;

export const whyKept = ({ kept }: Plan, id: string) => kept.find(({ address }) => isOf(id, address))?.reason;

export const whyDeleted = ({ steps }: Plan, id: string) =>
  steps.find(({ address, goal }) => goal === "deleted" && isOf(id, address))?.reason;
