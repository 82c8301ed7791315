import type { Clouds } from "../access/clouds.ts";
import { isSeen, type Seen, type View } from "../access/view.ts";
import { type Address, parseAddress } from "../model/address.ts";
import { groupBy } from "../model/collections.ts";
import { messageOf } from "../model/errors.ts";
import type { Plan, Step, Warning } from "../model/plan.ts";
import { cloudNameOf } from "./spread.ts";

/** What an earlier run of the same request did not finish. */
export interface Unfinished {
  readonly plan: Plan;
  readonly done: ReadonlySet<string>;
  /** The steps that it had begun to act on. */
  readonly begun: ReadonlySet<string>;
  readonly stoppedAt?: number;
}

interface Leftover {
  readonly step: Step;
  readonly seen: Seen;
}

/** What the present discovery has come to by itself. */
interface Reach {
  readonly cloudNames: readonly string[];
  isCandidate(address: Address): boolean;
}

/** False when the same words now mean another region, context or controller. */
function hasUsed({ clouds }: Plan, cloudName: string): boolean {
  const { provider, scope } = parseAddress(cloudName);
  return clouds.some((cloud) => cloud.provider === provider && cloud.scope === scope);
}

/** What that run meant to delete, still exists, and is no longer found from the targets. */
export async function findLeftovers(
  clouds: Clouds,
  view: View,
  { plan, done, begun }: Unfinished,
  { cloudNames, isCandidate }: Reach,
): Promise<{ leftovers: Leftover[]; warnings: Warning[] }> {
  const living = new Map<Address, Leftover>();
  const read = async (steps: readonly Step[]): Promise<void> => {
    const addresses = steps.map(({ address }) => address);
    const answers = await clouds.readAll(addresses, view);
    for (const step of steps) {
      const seen = answers.get(step.address);
      if (isSeen(seen) && seen.resource.uid === step.uid) living.set(step.address, { step, seen });
    }
  };
  const providers = new Set(cloudNames.map((name) => parseAddress(name).provider));
  const isElsewhere = (address: Address): boolean =>
    !cloudNames.includes(cloudNameOf(address)) && providers.has(parseAddress(address).provider);
  const undone = plan.steps.filter(
    ({ id, address, goal }) => goal === "deleted" && !done.has(id) && !isCandidate(address),
  );
  await read(
    undone.filter(({ address, origin }) => !isElsewhere(address) && origin !== "link" && origin !== "required"),
  );

  // A link is found through its ends, but one that is half cut may no longer show there. Once resumed, it is a leftover.
  const isHalfCut = ({ id, address, origin, uid }: Step): boolean =>
    uid !== undefined && (origin === "link" ? begun.has(id) : origin === "leftover" && isElsewhere(address));
  const halfCut = cloudNames.every((name) => hasUsed(plan, name)) ? undone.filter(isHalfCut) : [];
  const warnings: Warning[] = [];
  for (const links of groupBy(halfCut, ({ address }) => cloudNameOf(address)).values()) {
    await read(links).catch((error: unknown) => {
      // Its cloud may be one that the request itself no longer needs.
      if (!clouds.isOutOfReach(error)) throw error;
      const message = `An earlier run had begun to remove it, and it could not be checked: ${messageOf(error)}`;
      for (const { address } of links) warnings.push({ code: "link-not-checked", address, message });
    });
  }

  // What still exists but is no longer chosen, as when its tag was taken off to save it, keeps its parts.
  const isLetOff = ({ origin, via }: Step, depth = 0): boolean => {
    if (origin === "named" || origin === "filter" || origin === "cascade") return true;
    const owner = via && depth < living.size ? living.get(via) : undefined;
    return !!owner && isLetOff(owner.step, depth + 1);
  };
  return { leftovers: [...living.values()].filter(({ step }) => !isLetOff(step)), warnings };
}
