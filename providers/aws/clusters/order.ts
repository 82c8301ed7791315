// The order that a cluster's own controllers call for. No API refuses any other, but a controller that still runs
// makes again what has just been deleted, or fails in the middle of its work.
import type { Nodegroup } from "@aws-sdk/client-eks";
import {
  type Address,
  deleted,
  type Fact,
  protectionOf,
  type Resource,
  TERMINATING,
} from "../../../src/model/index.ts";
import { addressesOf, goesBefore, wants } from "../../kit/index.ts";
import type { AwsContext } from "../api/client.ts";
import { SCALING_GROUP_TAG } from "../compute/managers.ts";
import type { StackWithMembers } from "../stacks/stacks.ts";
import { groupNamesOf } from "./eks.ts";
import { trustPolicyOf } from "./pod-identities.ts";

const GROUPS = ["eks-node-group", "eks-fargate-profile", "auto-scaling-group"];
const NODE_GROUP_TYPES = /^AWS::(EKS::Nodegroup|IAM::\w+|EC2::(LaunchTemplate|SecurityGroup\w*))$/;

/**
 * Karpenter's nodes wait for a node group's nodes alone, which shows only if we delete the group ourselves. That is safe
 * where its stack has nothing else that could need those nodes in order to be deleted, as in eksctl's.
 */
function aheadOfItsStack({ kind, id, raw }: Resource, context: AwsContext): Fact[] {
  const members = kind === "stack" ? (raw as StackWithMembers).members : [];
  if (!members.every(({ ResourceType = "" }) => NODE_GROUP_TYPES.test(ResourceType))) return [];
  const groupIds = members.map(({ place }) => (place.kind === "eks-node-group" ? place.id : undefined));
  const reason = "Karpenter's nodes wait for this node group's nodes, and need not wait for its stack";
  const step = deleted(context.address(kind, id));
  return addressesOf(context, "eks-node-group", groupIds).map((address) => ({
    type: "order",
    step,
    first: { address, goal: TERMINATING },
    reason,
  }));
}

/** `machines` wait until nothing runs on this member any more. */
function afterItsNodes({ kind, id }: Resource, machines: readonly Address[], context: AwsContext): Fact[] {
  const first = { address: context.address(kind, id), goal: kind === "eks-node-group" ? TERMINATING : "deleted" };
  const reason = "Karpenter may run in that group, and would replace a node that is deleted";
  return machines.map((machine) => ({ type: "order", step: deleted(machine), first, reason }));
}

/** `records` are the DNS records that point at its balancers. */
export function factsWithin(members: readonly Resource[], records: readonly Address[], context: AwsContext): Fact[] {
  const where = (isMeant: (resource: Resource) => boolean): Address[] =>
    members.filter(isMeant).map(({ kind, id }) => context.address(kind, id));
  const ofKind = (...kinds: string[]): Address[] => where(({ kind }) => kinds.includes(kind));
  // Auto Mode's instances go only with the cluster itself.
  const isOnItsOwn = ({ kind, tags, facts = [] }: Resource): boolean =>
    kind === "instance" && !tags?.[SCALING_GROUP_TAG] && !facts.some((fact) => fact.type === "part" && fact.managed);
  const groups = ofKind(...GROUPS);
  const machines = [...groups, ...where(isOnItsOwn)];
  const karpenters = where((each) => isOnItsOwn(each) && each.tags?.["karpenter.sh/nodepool"] !== undefined);
  const ofNodeGroups = new Set(
    members.flatMap(({ kind, raw }) => (kind === "eks-node-group" ? groupNamesOf(raw as Nodegroup) : [])),
  );
  const hostsKarpenter = ({ kind, id }: Resource): boolean =>
    GROUPS.includes(kind) && !(kind === "auto-scaling-group" && ofNodeGroups.has(id));
  const podRoles = where((each) => /AssumeRoleWithWebIdentity|pods\.eks\.amazonaws\.com/.test(trustPolicyOf(each)));
  const providers = ofKind("oidc-provider");
  const protectedClusters = where((each) => each.kind === "eks-cluster" && protectionOf(each) !== undefined);
  return [
    ...wants(
      ofKind("eks-cluster"),
      [...podRoles, ...providers],
      "the pods of a kept cluster need it for their credentials",
    ),
    ...wants(ofKind("eks-cluster"), ofKind("log-group"), "a kept cluster goes on writing its logs there"),
    ...protectedClusters.flatMap((user) =>
      where(({ kind }) => kind !== "eks-cluster").map(
        (used): Fact => ({
          type: "wants",
          user,
          used,
          owns: true,
          reason: "a protected cluster keeps everything that belongs to it",
        }),
      ),
    ),
    ...goesBefore(machines, records, "external-dns would create the record again"),
    ...members.filter(hostsKarpenter).flatMap((host) => afterItsNodes(host, karpenters, context)),
    ...(karpenters.length > 0 ? members.flatMap((each) => aheadOfItsStack(each, context)) : []),
    ...goesBefore(
      machines,
      ofKind("load-balancer", "classic-load-balancer"),
      "a controller on that machine would create the load balancer again",
    ),
    ...goesBefore(machines, [...podRoles, ...providers], "the pods on that machine need it for their credentials"),
    ...goesBefore(
      providers,
      ofKind("eks-cluster"),
      "after an interruption, a later run can find the OIDC provider only through its cluster",
    ),
  ];
}
