// A claim or a Service may be gone before its controller has deleted its disk or balancer. Marks lead back to those.
import type { Cloud } from "../access/cloud.ts";
import { afresh } from "../access/view.ts";
import type { Discovery } from "../discovery/discovery.ts";
import { Interest } from "../discovery/walk.ts";
import { type Address, cloudNameOf } from "../model/address.ts";
import { addTo } from "../model/collections.ts";
import { messageOf } from "../model/errors.ts";
import type { Warning } from "../model/plan.ts";
import { isSeen, type Seen } from "../model/seen.ts";
import { relationsIn } from "../planner/relations.ts";
import { entrustedSelection, findMarked, type Lead, leadOf } from "./marks.ts";

const unchecked = (what: string, reason: string): Warning => ({
  code: "leftovers-unchecked",
  message: `teardown could not check whether an earlier run left anything among ${what}: ${reason}`,
});

async function leadsByCloud(
  { clouds, choices, request, view }: Discovery,
  warnings: Warning[],
): Promise<Map<Cloud, Lead[]>> {
  const leads = new Map<Cloud, Lead[]>();
  for (const choice of choices) {
    const { target, cloud, isAbsent } = choice;
    const exists = target.id !== undefined && !isAbsent;
    const kinds = cloud.provider.kinds.filter(({ name }) => name === (target.kind ?? name));
    const samples = await Promise.all(kinds.map((kind) => kind.entrustsTo?.(cloud.context(view), exists) ?? []));
    for (const sample of new Set(samples.flat())) {
      try {
        addTo(leads, (await clouds.place(sample)).cloud, { selection: entrustedSelection(leadOf(choice, request)) });
      } catch (error) {
        // Once the target is gone, this search is all that is left to do. `apply` would go on to delete disks unseen.
        if (!exists || clouds.mayWait || !clouds.isOutOfReach(error)) throw error;
        warnings.push(unchecked(`the resources of ${cloudNameOf(sample)}`, messageOf(error)));
      }
    }
  }
  return leads;
}

// Some balancers take no mark, but their ports do.
function wholeOf({ address, facts }: Seen): Address {
  const holders = facts.flatMap(relationsIn.holds);
  return holders.find((holds) => holds.as === "owner" && holds.to === address && holds.inseparable)?.from ?? address;
}

// Someone may have saved a disk since it was marked, by changing its volume's policy.
async function unretained(addresses: readonly Address[], { choices, view }: Discovery): Promise<Address[]> {
  if (addresses.length === 0) return [];
  const asked = [...new Set(choices.map(({ cloud }) => cloud))].flatMap((cloud) =>
    cloud.provider.kinds.map((kind) => kind.retains?.(addresses, cloud.context(view)) ?? []),
  );
  const retained = new Set((await Promise.all(asked)).flat());
  return addresses.filter((address) => !retained.has(address));
}

/** What an earlier run left to a controller, still exists, and is no longer found from the targets. */
export async function findEntrusted(discovery: Discovery): Promise<{ awaited: Seen[]; warnings: Warning[] }> {
  const { clouds, view, crossings } = discovery;
  const marked = new Set<Address>();
  const warnings: Warning[] = [];
  for (const [cloud, leads] of await leadsByCloud(discovery, warnings)) {
    const { found, incomplete } = await findMarked(cloud, { leads, isForControllers: true }, view);
    for (const seen of found) marked.add(wholeOf(seen));
    for (const { what, reason } of incomplete) warnings.push(unchecked(what, reason));
  }
  const lost = [...marked].filter(
    (address) => !crossings.has(address) && !discovery.walk.has(address, Interest.candidate),
  );
  // A search may still show what has just gone.
  const answers = await clouds.readAll(await unretained(lost, discovery), afresh(view));
  return { awaited: [...answers.values()].filter(isSeen), warnings };
}
