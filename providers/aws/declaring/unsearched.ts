// A policy that was written before a service was added must go on working. The plan says once what it keeps us from.
import type { Address, Fact, Options } from "../../../src/model/index.ts";
import { orUnlisted, type WayBack } from "../../kit/index.ts";
import type { AwsClient } from "../api/client.ts";
import { isOutOfService } from "../api/errors.ts";
import type { AnyService } from "../api/service.ts";

const MOST_ACTIONS_SHOWN = 20;

export function isInFirstPolicy({ declaration }: AnyService): boolean {
  return ["ec2", "elb", "elbv2", "autoscaling"].includes(declaration.name);
}

/** The same words whichever call was refused, so that they are said once. */
export function whyUnsearched({ declaration, actions }: AnyService): string {
  const reads = actions.filter(({ statement }) => statement === "Plan").map(({ permission }) => permission);
  const shown =
    reads.length > MOST_ACTIONS_SHOWN ? reads.map((each) => each.replace(/(:[A-Z][a-z]+).*/, "$1*")) : reads;
  const statement = JSON.stringify({ Effect: "Allow", Action: [...new Set(shown)].sort(), Resource: "*" });
  return `${declaration.title} was not searched in full, since these credentials may not list it. Add this statement to their policy: ${statement}`;
}

type Unsearched = Fact & { readonly type: "gap" | "warns" };

/** The search that gave this fact was refused, or got no answer. */
function isUnsearched(fact: Fact): fact is Unsearched {
  return fact.type === "gap" || (fact.type === "warns" && fact.code === "not-searched");
}

/** Keeps a resource while `what` cannot be listed, where only that resource leads to it. */
export function keptAsOnlyLead(
  address: Address,
  what: string,
  { declaration }: AnyService,
  options: Options,
  { loss = "could find them", cause }: { readonly loss?: string; readonly cause?: string } = {},
): Fact[] {
  if (options.hidden) return [];
  const reason = `teardown cannot list its ${what} in ${declaration.title}, and once it is deleted no later run ${loss}`;
  const why = cause ? `The listing failed: ${cause.replace(/\.$/, "")}. ` : "";
  const remedy = `${why}Once teardown can list ${declaration.title}, run the same command again. To delete it and leave any ${what} behind, add --include hidden.`;
  return [{ type: "blocks", address, code: "parts-unseen", reason, remedy, leaves: true }];
}

/** Whether a resource of the kind `from` must stay when a search from it fails, because nothing else leads to this kind. */
export type HoldsIfUnsearched = (from: string, isForbidden: boolean, options: Options) => boolean;

/** A policy that does not know the service must go on working, with a warning. A cluster's run cannot succeed under one. */
export const unlessOldPolicy: HoldsIfUnsearched = (_from, isForbidden, { isForCluster }) =>
  !isForbidden || isForCluster;

export function namingTheService(
  way: WayBack<AwsClient>,
  service: AnyService,
  what: string,
  holds?: HoldsIfUnsearched,
): WayBack<AwsClient> {
  const followed = (fact: Fact, options: Options): Fact[] => {
    if (!isUnsearched(fact)) return [fact];
    const isForbidden = fact.type === "warns";
    // A plan gives no gap or warning for a resource that stays, so the hold itself must say what failed.
    const cause = isForbidden ? "the credentials lack a permission" : fact.reason;
    return [
      isForbidden ? { ...fact, message: whyUnsearched(service) } : fact,
      ...(holds?.(way.from, isForbidden, options)
        ? keptAsOnlyLead(fact.address, what, service, options, { cause })
        : []),
    ];
  };
  // A network that reaches only EC2 must not stop the plan either, though it leaves a gap.
  const isUnlistable = (error: unknown): boolean => !isInFirstPolicy(service) && isOutOfService(error);
  const unreached = { what: `resources of ${service.declaration.title}`, isUnlistable };
  return {
    ...way,
    async search(resources, context) {
      const found = await orUnlisted(way.search(resources, context), resources, unreached, context);
      return found.map((each) => ({ ...each, facts: each.facts?.flatMap((fact) => followed(fact, context.options)) }));
    },
  };
}
