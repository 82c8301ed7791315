// What a cluster's controllers in AWS make for a Service, an Ingress or a Gateway, and delete with it.
import {
  type Address,
  type Balanced,
  type BalancerHosting,
  type BalancerParts,
  type Fact,
  type Front,
  formatAddress,
  parseAddress,
  type Reader,
  type Resource,
} from "../../../src/model/index.ts";
import { companionFacts, deletedByController } from "../../common/balancer-parts.ts";
import { regionOfBalancer } from "../dns/pointers.ts";
import { AUTO_MODE_TAG, BALANCER_CONTROLLER_TAG } from "./marks.ts";
import { groupIdsForBackend, isGroupOfGuest, ownersOfGroups } from "./target-group-ids.ts";

type Found = Balanced["balancer"];

/** The AWS Load Balancer Controller and EKS Auto Mode tag all that they make for one object or group alike. */
export const STACK_TAG = /^(?:service|ingress|gateway)\.(?:k8s\.aws(?:\.[an]lb)?|eks\.amazonaws\.com)\/stack$/;
const IN_TREE_TAG = "kubernetes.io/service-name";
const CLUSTER_TAGS = [BALANCER_CONTROLLER_TAG, AUTO_MODE_TAG];

const ATTRIBUTES = {
  Service: "service.beta.kubernetes.io/aws-load-balancer-attributes",
  Ingress: "alb.ingress.kubernetes.io/load-balancer-attributes",
};
const PROTECTED = /(^|,)\s*deletion_protection\.enabled\s*=\s*(true|t|1)\s*(,|$)/i;

function stackTagOf({ tags = {} }: Resource): string | undefined {
  return Object.keys(tags).find((key) => STACK_TAG.test(key));
}

function manages({ metadata }: Front): boolean {
  return metadata.finalizers?.some((finalizer) => /\.(k8s\.aws|eks\.amazonaws\.com)\//.test(finalizer)) ?? false;
}

/** Whether the AWS Load Balancer Controller made the balancer for this Service or Gateway, whoever else uses it. */
function isMadeFor({ front, balancer: { resource } }: Balanced): boolean {
  const key = stackTagOf(resource);
  return key !== undefined && !key.startsWith("ingress.") && resource.tags?.[key] === front.id;
}

function securityGroupsOf({ balancer }: Balanced): Address[] {
  return (balancer.resource.facts ?? []).flatMap((fact) =>
    fact.type === "uses" && parseAddress(fact.used).kind === "security-group" ? [fact.used] : [],
  );
}

function securityGroupFacts({ front, balancer }: Balanced, { address, resource }: Found): Fact[] {
  const stack = stackTagOf(balancer.resource);
  const isOfStack = stack !== undefined && resource.tags?.[stack] === balancer.resource.tags?.[stack];
  // The in-tree controller names a classic balancer's group after it. Any other group is the user's own, or shared.
  const { GroupName } = resource.raw as { readonly GroupName?: string };
  const isOurs = isOfStack || GroupName === `k8s-elb-${balancer.resource.name}`;
  return isOurs ? [deletedByController(front.address, address, "security group")] : [];
}

interface TargetGroup {
  readonly address: Address;
  /** The controller's id for it, which names its backend. */
  readonly id: string;
  readonly stack: string | undefined;
}

/** The groups that were made with the balancer, or for `alsoStack` beside it. */
async function targetGroupsOf(
  subject: Address,
  { address, resource }: Found,
  reader: Reader,
  alsoStack?: string,
): Promise<{ groups: TargetGroup[]; gaps: Fact[] }> {
  const key = stackTagOf(resource) ?? IN_TREE_TAG;
  const value = resource.tags?.[key];
  if (value === undefined || resource.kind !== "load-balancer") return { groups: [], gaps: [] };
  const what = formatAddress({ ...parseAddress(address), kind: "target-group", id: undefined });
  const stacks = [...new Set([value, alsoStack ?? value])];
  const answers = await reader.once(`${what} ${key} ${stacks}`, () => reader.lookupTagged(what, { [key]: stacks }));
  // Another cluster may have an object of the same name.
  const isOurs = ({ facts = [], tags = {} }: Resource): boolean =>
    facts.some((fact) => fact.type === "wants" && fact.user === address) ||
    CLUSTER_TAGS.some((tag) => tags[tag] !== undefined && tags[tag] === resource.tags?.[tag]);
  const groups = answers.flatMap((group) => {
    if (group.state !== "found" || !isOurs(group.resource)) return [];
    const { tags = {} } = group.resource;
    return [{ address: group.address, id: tags[key.replace(/stack$/, "resource")] ?? "", stack: tags[key] }];
  });
  const gaps = answers.flatMap((group): Fact[] =>
    group.state === "unknown" ? [{ type: "gap", address: subject, what, reason: group.why }] : [],
  );
  return { groups, gaps };
}

function takenOff({ address: takenFrom }: Found, owner: Address, group: TargetGroup): Fact {
  return { ...deletedByController(owner, group.address, "target group"), takenFrom };
}

async function partsOfOne(balanced: Balanced, securityGroups: readonly Fact[], reader: Reader): Promise<BalancerParts> {
  const { front, sharers, balancer } = balanced;
  const isShared = sharers.length > 0 && !isMadeFor(balanced);
  const ownStack = isShared ? front.id : undefined;
  const { groups, gaps } = await targetGroupsOf(front.address, balancer, reader, ownStack);
  const ownerOf = ownersOfGroups(front, sharers);
  const withBalancer = securityGroups.filter(({ type }) => type !== "gap");
  const withFront = [...securityGroups.filter(({ type }) => type === "gap"), ...gaps];
  for (const group of groups) {
    const whose = ownerOf(group.id) ?? (group.stack === ownStack && !group.id ? "own" : undefined);
    // One that is made for a single sharer goes with it. Any other goes with the balancer.
    if (!isShared || !whose) withBalancer.push(deletedByController(front.address, group.address, "target group"));
    else if (whose === "own") withFront.push(takenOff(balancer, front.address, group));
  }
  return { withBalancer, withFront, ignoresSharers: isMadeFor(balanced) };
}

export const balancers: BalancerHosting = {
  service: "AWS",
  manages,

  // An Ingress may have a network balancer in front of its own, and then shows both.
  locate: ({ hosts }) =>
    hosts.flatMap((id) => {
      const scope = regionOfBalancer(id);
      return scope ? [["load-balancer", "classic-load-balancer"].map((kind) => ({ kind, id, scope }))] : [];
    }),

  // An Ingress has the finalizer of its group before it has an address.
  sharingKeys: ({ metadata }) => (metadata.finalizers ?? []).filter((each) => each.startsWith("group.ingress.")),

  whyNotOwn({ front, balancer }) {
    const isOwn =
      front.kind === "Service" || (manages(front) && stackTagOf(balancer.resource)?.startsWith("service.") === false);
    return isOwn ? undefined : "was not made for it";
  },

  // It goes by the annotation, so lifting the balancer's own protection changes nothing.
  refusalOf(front) {
    const key = front.kind === "Gateway" ? undefined : ATTRIBUTES[front.kind];
    if (!key || !manages(front) || !PROTECTED.test(front.metadata.annotations?.[key] ?? "")) return undefined;
    return {
      reason: `its annotation ${key} turns on deletion protection, so its controller would refuse to delete its load balancer`,
      remedy: "Set deletion_protection.enabled=false in that annotation, and run the same command again.",
    };
  },

  async partsOf(all, reader) {
    const securityGroups = await companionFacts(all, reader, securityGroupsOf, securityGroupFacts);
    return Promise.all(all.map((each, index) => partsOfOne(each, securityGroups[index] ?? [], reader)));
  },

  // The controller deletes a target group once its Service or its route has gone, though the balancer stays.
  guests: {
    mayServe: (front, guest) => front.kind !== "Ingress" || groupIdsForBackend(front, guest).length > 0,
    async partsOf(guest, { front, balancer }, reader) {
      const { groups, gaps } = await targetGroupsOf(guest.address, balancer, reader);
      const own = groups.filter(({ id }) => isGroupOfGuest(id, front, guest));
      return [...own.map((group) => takenOff(balancer, guest.address, group)), ...gaps];
    },
  },
};
