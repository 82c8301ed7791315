// What a cloud's controller deletes with a Service, an Ingress or a Gateway: the balancer, and what it made beside it.

import type { Address, Balanced, BalancerParts, Fact, Finding, Front, Lookup } from "../../../src/model/index.ts";
import { deletedByController } from "../../common/balancer-parts.ts";
import { groupBy } from "../../common/collections.ts";
import { lookUp } from "../../common/lookups.ts";
import { uses } from "../../kit/index.ts";
import { beforeItsControllers } from "../cloud/controllers-last.ts";
import { hostingOf, servicesFor } from "../cloud/hostings.ts";
import { unreadIncludedFacts } from "../cloud/included.ts";
import { bestAnswer, blockUnlessBegun, unreadFacts, whyNotFound } from "../cloud/lookups.ts";
import { sampleInstance } from "../cloud/machines.ts";
import type { KubernetesContext } from "../cluster/cluster.ts";
import { wholeObjectOf } from "../objects/reading.ts";
import type { Member } from "../ownership/members.ts";
import { balancerCandidates, type Exposed, frontOf, routeKindOf } from "./fronts.ts";

const CLOUD_CONTROLLERS_FINALIZER = "service.kubernetes.io/load-balancer-cleanup";

export interface BalancerUser extends Omit<Balanced, "balancer"> {
  /** The id that its findings are about. */
  readonly about: string;
  /** Its balancer is worth a warning if it cannot be found. */
  readonly expectsBalancer: boolean;
  readonly isDeleting: boolean;
}

/** A user, and what the cloud says of one of its balancers. */
interface Sought extends BalancerUser {
  readonly answer: Lookup | undefined;
}

/** What is shared goes with the last of those that share it, so it must then be part of the request. */
function sharingFacts(
  { front: { address }, sharers: fronts, balancer: { address: balancer } }: Balanced,
  facts: readonly Fact[],
): Fact[] {
  const sharers = fronts.map((each) => each.address);
  const shared = facts.flatMap((fact) => (fact.type === "part" ? [fact.part] : []));
  const remedy = `name ${shared.join(" and ")} too, or leave out one of the objects that share the load balancer`;
  const message = `${sharers[0]} uses ${balancer} too, so its controller removes only its own listeners, rules and targets`;
  const blockers = shared.map((heldBy): Fact => {
    const reason = `its controller deletes ${heldBy} with the last of the objects that share it`;
    return {
      type: "blocks",
      address,
      heldBy,
      unlessHolderGoes: true,
      onlyWith: sharers,
      code: "balancer-shared",
      reason,
      remedy,
    };
  });
  return [
    { type: "warns", address, code: "balancer-shared", message, unless: balancer },
    ...uses(address, shared, "its traffic comes through this resource"),
    ...blockers,
  ];
}

async function seek<User extends Pick<BalancerUser, "front">>(
  users: readonly User[],
  context: KubernetesContext,
): Promise<(User & Pick<Sought, "answer">)[]> {
  const machine = await sampleInstance(context);
  const asked = users.flatMap((user) => {
    const balancers = context.hostings.flatMap((hosting) => balancerCandidates(hosting, user.front, machine));
    return (balancers.length > 0 ? balancers : [[]]).map((candidates) => ({ user, candidates }));
  });
  const answers = await lookUp(
    context,
    asked.flatMap(({ candidates }) => candidates),
  );
  return asked.map(({ user, candidates }) => ({ ...user, answer: bestAnswer(answers, candidates) }));
}

/** What the cloud says of each balancer that a Service, an Ingress or a Gateway shows. */
export async function balancersOf(member: Member, context: KubernetesContext): Promise<(Lookup | undefined)[]> {
  const { kind, resource, object } = member;
  const whole = kind === "service" ? object : await wholeObjectOf<Exposed>(member, context);
  const front = frontOf(context, kind === "service" ? "Service" : routeKindOf(resource), whole ?? object);
  return (await seek([{ front }], context)).map(({ answer }) => answer);
}

/** The balancer that its controller made for it, or else what there is to say. */
function ownBalancerOrWarnings(
  { front, sharers, about, expectsBalancer, answer }: Sought,
  context: KubernetesContext,
): Balanced | Fact[] {
  const warn = (code: string, why: string): Fact[] =>
    expectsBalancer
      ? [
          {
            type: "warns",
            address: front.address,
            code,
            message: `teardown cannot confirm that the load balancer of ${about} is deleted: ${why}`,
          },
        ]
      : [];
  if (answer?.state !== "found") {
    const why = answer
      ? whyNotFound(answer)
      : `its status shows no load balancer in ${servicesFor(context, "balancers")}`;
    return warn("balancer-unconfirmed", why);
  }
  const balanced = { front, sharers, balancer: answer };
  const whyNot = hostingOf(context, answer.address)?.balancers?.whyNotOwn?.(balanced);
  return whyNot ? warn("balancer-shared", `${answer.address} ${whyNot}`) : balanced;
}

async function partsOfAll(
  all: readonly Balanced[],
  context: KubernetesContext,
): Promise<Map<Balanced, BalancerParts | undefined>> {
  const byCloud = [...groupBy(all, ({ balancer }) => hostingOf(context, balancer.address))];
  const entries = byCloud.map(async ([hosting, group]) => {
    const parts = await hosting?.balancers?.partsOf?.(group, context);
    return group.map((each, index) => [each, parts?.[index]] as const);
  });
  return new Map((await Promise.all(entries)).flat());
}

function lossFacts(balanced: Balanced, parts: BalancerParts | undefined): Fact[] {
  const { front, sharers, balancer } = balanced;
  const { withBalancer = [], withFront = [], ignoresSharers } = parts ?? {};
  const together = [deletedByController(front.address, balancer.address, "balancer"), ...withBalancer];
  if (sharers.length > 0 && !ignoresSharers) return [...withFront, ...sharingFacts(balanced, together)];
  const reason = "its traffic comes through a load balancer that its controller deletes with another object";
  return [
    ...together,
    ...withFront,
    ...uses(
      sharers.map(({ address }) => address),
      balancer.address,
      reason,
    ),
  ];
}

/** With `--force`, teardown deletes the balancer itself. */
function refusalFacts({ front, balancer }: Balanced, context: KubernetesContext): Fact[] {
  const refusal = !context.options.force && hostingOf(context, balancer.address)?.balancers?.refusalOf?.(front);
  return refusal ? [{ type: "blocks", address: front.address, code: "locked", ...refusal }] : [];
}

/** Only the balancer leads to an address that its controller does not release. */
async function addressFacts(front: Address, lookup: Lookup | undefined, context: KubernetesContext): Promise<Fact[]> {
  if (lookup?.state !== "unknown") return [];
  const [what, whyUnseen] = ["any public address of its load balancer", whyNotFound(lookup)];
  return unreadIncludedFacts(context, front, { include: "addresses", what, lookup, whyUnseen });
}

/** A bare IP address may be MetalLB's, on a cloud that has no balancers to read. MetalLB adds no finalizer. */
function isCloudsOwn(front: Front, { hostings, options }: KubernetesContext): boolean {
  if (!options.hidden && front.metadata.finalizers?.includes(CLOUD_CONTROLLERS_FINALIZER)) return true;
  return hostings.some((each) => balancerCandidates(each, front).length > 0);
}

export async function inspectBalancers(users: readonly BalancerUser[], context: KubernetesContext): Promise<Finding[]> {
  if (users.length === 0) return [];
  const judged = (await seek(users, context)).map((sought) => ({
    ...sought,
    own: ownBalancerOrWarnings(sought, context),
  }));
  const parts = await partsOfAll(
    judged.flatMap(({ own }) => (Array.isArray(own) ? [] : [own])),
    context,
  );
  return Promise.all(
    judged.map(async ({ front, about, expectsBalancer, isDeleting, answer, own }) => {
      const stated = Array.isArray(own) ? own : [...lossFacts(own, parts.get(own)), ...refusalFacts(own, context)];
      const facts = stated.map((fact) => (fact.type === "gap" ? blockUnlessBegun(fact, isDeleting) : fact));
      const order =
        facts.length > 0 ? await beforeItsControllers(context, front.address, front.metadata.namespace) : [];
      const unread =
        expectsBalancer && isCloudsOwn(front, context)
          ? await unreadFacts(context, front.address, answer, isDeleting)
          : [];
      const included = expectsBalancer ? await addressFacts(front.address, answer, context) : [];
      return { about, facts: [...facts, ...unread, ...included, ...order] };
    }),
  );
}
