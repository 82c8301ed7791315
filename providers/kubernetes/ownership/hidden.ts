// An object that cannot be listed may be protected, so nothing that could take one along is deleted without consent.
import { type Address, applyCommand, type Blocks, type Fact, listSome, messageOf } from "../../../src/model/index.ts";
import type { KubernetesContext } from "../cluster/cluster.ts";
import type { Contents } from "./contents.ts";
import { MAY_DESTROY_MORE } from "./members.ts";
import { isDenied, ruleFor, type Unlisted, unseenBlocker } from "./unseen.ts";

export type Sight = Pick<Contents, "unlisted" | "unavailable">;

/** Why some objects cannot be seen, and how to see them. */
interface Cause extends Pick<Blocks, "unlessAnyGoes"> {
  readonly why: string;
  readonly cure: string;
}

const MOST_NAMED = 3;
const BIND_ROLE = "Bind the role teardown-dependents of deploy/cli-rbac.yaml to this user for the whole cluster";

/** Nothing of them is lost that their own kinds would not show. */
const OF_NODES = ["nodes", "volumeattachments.storage.k8s.io"];

/** They are often down, and hold nothing that can be deleted. */
const METRICS = /metrics\.k8s\.io$/;

function denialsIn(unlisted: readonly Unlisted[]): Cause[] {
  const names = [...new Set(unlisted.filter(isDenied).map(({ what }) => what))].sort();
  if (names.length === 0) return [];
  const rules = names.length > MOST_NAMED ? [] : names.map((what) => ruleFor(what, "list"));
  const cure = rules.length > 0 ? `${BIND_ROLE}, or add ${rules.join(" and ")} to the user's ClusterRole` : BIND_ROLE;
  return [{ why: `this user may not list ${listSome(names, MOST_NAMED)}`, cure }];
}

function causesIn(address: Address, { unlisted, unavailable }: Sight, context: KubernetesContext): Cause[] {
  const failed = unlisted.filter((each) => !isDenied(each));
  const apiServices = context.address("object", "apiservices.apiregistration.k8s.io/");
  const sentence = (text: string): string => text.replace(/\.$/, "");
  return [
    ...denialsIn(unlisted),
    ...failed.slice(0, 1).map(({ what, error }) => ({
      why: `${what} could not be listed (${sentence(messageOf(error))})`,
      cure: "Once that list works, run the same command again",
    })),
    ...unavailable
      .filter(({ group }) => !METRICS.test(group))
      .map(({ name, reason }) => {
        const service = `${apiServices}${name}`;
        // `free` and a sweep take no such target. Two dead API services would each ask for the other to go first.
        const removal = address.startsWith(apiServices) ? `name ${service} too` : `first run ${applyCommand(service)}`;
        return {
          why: `the API service ${name} does not answer (${sentence(reason)})`,
          cure: `Repair that API service. If its server is gone for good, ${removal}`,
          unlessAnyGoes: [service],
        };
      }),
  ];
}

/** What follows for an owner, or a namespace, from the lists that could not be read. */
export function hiddenFacts(address: Address, sight: Sight, context: KubernetesContext): Fact[] {
  return causesIn(address, sight, context).map(({ why, cure, unlessAnyGoes }): Fact => {
    if (context.options.hidden) {
      const message = `Objects that this plan does not show may be deleted with their owners or their namespace, even if they are protected, because ${why}.`;
      return { type: "warns", address, code: "dependents-unsearched", message, once: true };
    }
    const reason = `${why}, so teardown cannot tell whether Kubernetes would delete a protected object with this resource`;
    const remedy = `${cure}. To go ahead and accept that such objects may be deleted, add --include hidden.`;
    const beside = { code: "parts-unseen", remedy: `${cure}.` };
    return { type: "blocks", address, code: "hidden-objects", reason, remedy, beside, unlessAnyGoes, unseen: true };
  });
}

/** The same, where a hidden PVC, snapshot or Ingress is likely. No flag gives up a disk or a balancer unseen. */
export function strictHiddenFacts(address: Address, sight: Sight, context: KubernetesContext): Fact[] {
  const grave = sight.unlisted.find(({ what }) => MAY_DESTROY_MORE.includes(what) && !OF_NODES.includes(what));
  if (!grave) return hiddenFacts(address, sight, context);
  return [{ ...blockerForAll(address, grave, sight.unlisted, "what would be deleted with it"), unseen: true }];
}

/** A blocker for one list that no flag lifts. If that list is denied, its remedy covers all those that are. */
export function blockerForAll(address: Address, one: Unlisted, all: readonly Unlisted[], question: string): Blocks {
  const [denial] = isDenied(one) ? denialsIn(all) : [];
  return { ...unseenBlocker(address, one, question), ...(denial && { remedy: `${denial.cure}.` }) };
}
