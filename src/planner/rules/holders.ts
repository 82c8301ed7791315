// The rules about what stands in the way of a deletion.

import { type Address, inSameCloud } from "../../model/address.ts";
import type { Holds } from "../relations.ts";
import { stopProtecting } from "./protection.ts";
import {
  comesOffUsers,
  deprives,
  hasBegun,
  type Intent,
  mustHappen,
  type Objection,
  preciousAt,
  type Situation,
  stays,
} from "./situation.ts";

const blocker = (code: string, heldBy: Address | undefined, reason: string, remedy: string): Objection => ({
  effect: "blocks",
  code,
  heldBy,
  reason,
  remedy,
});

const keep = (code: string, heldBy: Address | undefined, reason: string): Objection => ({
  effect: "keeps",
  withdraws: "all",
  code,
  heldBy,
  reason,
  remedy: "",
});

/** Everything that holds the resource, and what follows from that for one that came into the plan in this way. */
export function holdersAgainst(intent: Intent, situation: Situation): Objection[] {
  const comesOff = comesOffUsers(intent, situation);
  // A resource that stays is held by no user or owner.
  const all = situation.graph
    .to(intent.address, "holds")
    .filter(({ as }) => !intent.disrupts || as === "lock" || as === "blocker")
    .filter((holds) => !(comesOff && holds.as === "user" && holds.separable));
  const held = all.map((holds) => objectionFrom(holds, intent, situation));
  const own = [keptAsData, retainedByOwner, takenUpAgain, notGoingByItself, linkInUse].map((rule) =>
    rule(intent, situation),
  );
  return [...own, ...held.map((each) => each && pastKeptManager(each, intent, situation))].filter(
    (each) => each !== undefined,
  );
}

// Naming a holder that stays with its manager would only give another blocker.
function pastKeptManager(objection: Objection, { address, origin }: Intent, situation: Situation): Objection {
  const { graph, protections } = situation;
  const { effect, code, heldBy } = objection;
  if (effect !== "blocks" || code !== "in-use" || origin !== "filter" || !heldBy || !protections.has(heldBy))
    return objection;
  const manager = graph.to(heldBy, "takes").find(({ managed, from }) => managed && protections.has(from))?.from;
  if (!manager) return objection;
  const remedy = `Remove the cause that this plan gives for leaving or keeping ${manager}, or add --keep ${address}.`;
  return { ...objection, remedy };
}

function objectionFrom(holds: Holds, intent: Intent, situation: Situation): Objection | undefined {
  const { graph, options } = situation;
  const { address, origin } = intent;
  switch (holds.as) {
    case "user": {
      if (!stays(situation, holds.from) || ownerSpeaksFor(holds.from, address, situation)) return undefined;
      if (isMadeToLetGo(holds.from, address, situation)) return undefined;
      const remedy = options.cascade
        ? `Delete ${holds.from} first.`
        : `Name ${holds.from} as a target too, or add --cascade to delete every dependent resource.`;
      const reason = `${graph.describe(holds.from)} depends on it and is not being deleted: ${holds.reason}`;
      return blocker("in-use", holds.from, reason, holds.remedy ?? remedy);
    }
    case "owner": {
      if (!stays(situation, holds.from)) return undefined;
      const owner = graph.describe(holds.from);
      if (holds.inseparable) {
        const reason = `it can be deleted only together with ${owner}, which is not being deleted`;
        return origin === "named" || origin === "required"
          ? blocker("inseparable", holds.from, reason, `Name ${holds.from} as the target instead.`)
          : keep("inseparable", holds.from, reason);
      }
      const isInMatch = holds.managed && origin === "part" && situation.rootOf?.(address)?.origin === "filter";
      if (origin !== "filter" && !isInMatch) return undefined;
      if (holds.managed && situation.protections.has(holds.from))
        return keep("managed", holds.from, `it is part of ${owner}, which is kept`);
      return blocker(
        "in-use",
        holds.from,
        `it is part of ${owner}, which is not being deleted`,
        `Name ${holds.from} as a target too, or add --keep ${address}.`,
      );
    }
    case "machine":
      return diskInUse(holds, intent, situation);
    case "lock": {
      const heldBy = holds.from === address ? undefined : holds.from;
      return options.unlock ? undefined : blocker("locked", heldBy, holds.reason, "Add --unlock to lift the lock.");
    }
    case "blocker":
      return statedBlocker(holds, intent, situation);
    default:
      return undefined;
  }
}

// A balancer that is made to let go of a target group does so with its listeners too.
function isMadeToLetGo(user: Address, used: Address, { graph, dooms }: Situation): boolean {
  const ends = graph.endsOf(user);
  return graph.to(used, "takes").some(({ from, takenFrom = "" }) => [user, ...ends].includes(takenFrom) && dooms(from));
}

// One that is named by its id is detached, with a warning.
function diskInUse(holds: Holds, { address, origin }: Intent, situation: Situation): Objection | undefined {
  if (origin === "named" || !deprives(holds, situation)) return undefined;
  const machine = situation.graph.describe(holds.from);
  if (origin === "included") return keep("in-use", holds.from, `${machine} uses it too, and is not being deleted`);
  const remedy = `Name ${holds.from} as a target too, or add --keep ${address}. To detach and delete the disk anyway, name the disk by its id.`;
  return blocker("in-use", holds.from, `it is attached to ${machine}, which is not being deleted`, remedy);
}

// Cutting the link by itself would take from a protected machine just what deleting its other end may not.
function linkInUse({ address, origin }: Intent, { graph, protections }: Situation): Objection | undefined {
  if (origin !== "named" && origin !== "filter" && origin !== "cure") return undefined;
  const machine = graph
    .endsOf(address)
    .find((end) => graph.nodes.get(end)?.kind.hostsWork && protections.get(end)?.level === "protected");
  if (!machine) return undefined;
  const reason = `${graph.describe(machine)} is kept, and uses it`;
  if (origin === "filter") return keep("needed-by-kept", machine, reason);
  const remedy = `Remove this link from the targets, or ${stopProtecting(machine, graph)}.`;
  return blocker("needed-by-kept", machine, reason, remedy);
}

function statedBlocker(
  { blocks }: Holds & { as: "blocker" },
  { origin }: Intent,
  situation: Situation,
): Objection | undefined {
  const { code, heldBy, reason, remedy, onlyWith = [], quorum } = blocks;
  if (blocks.passing && origin !== "named" && origin !== "filter") return undefined;
  if (blocks.onlyIfHolderGoes && !(heldBy && situation.dooms(heldBy))) return undefined;
  if (blocks.unlessAnyGoes?.some(situation.dooms)) return undefined;
  if (blocks.unseen && hasBegun(blocks.address, situation)) return undefined;
  if (blocks.unlessNamed && origin === "named") return undefined;
  if (blocks.unlessHolderGoes && heldBy && situation.dooms(heldBy)) return undefined;
  if (blocks.unlessHolderGoes && heldBy && isMadeToLetGo(heldBy, blocks.address, situation)) return undefined;
  const owners = blocks.unlessManagerGoes ? situation.graph.to(blocks.address, "takes") : [];
  if (owners.some(({ from, managed }) => managed && situation.dooms(from))) return undefined;
  if (!onlyWith.every(situation.dooms)) return undefined;
  if (quorum?.unlessAllGo.every(situation.dooms)) return undefined;
  if (quorum && quorum.of.filter((member) => !situation.dooms(member)).length >= quorum.needs) return undefined;
  const objection = {
    ...blocker(code, heldBy && spokesmanOf(heldBy, situation), reason, remedy),
    isShared: blocks.unseen,
    beside: blocks.beside,
  };
  return blocks.leaves && !mustHappen({ origin }) ? { ...objection, effect: "leaves" } : objection;
}

/** Data goes only when it is asked for: by name, by `--include`, or by an owner that says so. */
function keptAsData(intent: Intent, situation: Situation): Objection | undefined {
  const [{ address, origin }, { graph, options, dooms, rootOf }] = [intent, situation];
  const precious = preciousAt(address, situation);
  const isNamed = origin === "named" && !rootOf?.(address)?.isFromState;
  if (!precious || isNamed || options.include.includes(precious.include)) return undefined;
  const owners = graph
    .to(address, "takes")
    .filter(({ as, from }) => (as === "part" || as === "content") && dooms(from));
  // Whoever asks for a database cluster asks for its instances.
  if (owners.some(({ from }) => graph.nodes.get(from)?.resource.precious?.include === "data")) return undefined;
  const isOrphan = options.keepClusterData && hasOutlivedOwner(intent, situation);
  const isUnasked = origin === "filter" || origin === "cascade" || isOrphan || owners.length > 0;
  if (precious.include !== "data" && !(isUnasked && owners.every(({ managed }) => managed))) return undefined;
  const isOfData = graph
    .to(address, "takes")
    .some(({ from, include }) => include === "snapshots" && preciousAt(from, situation)?.include === "volumes");
  const proviso = isOfData && !options.include.includes("volumes") ? " unless its volume is kept" : "";
  return keep("precious", undefined, `${precious.reason}; --include ${precious.include} would delete it${proviso}`);
}

function retainedByOwner({ address, origin }: Intent, { graph, options }: Situation): Objection | undefined {
  if (origin !== "filter" && origin !== "leftover") return undefined;
  const takes = graph.to(address, "takes").find(({ retained }) => retained);
  if (!takes?.include || options.include.includes(takes.include)) return undefined;
  const reason = `${graph.describe(takes.from)} asks to keep it; --include ${takes.include} would delete it`;
  return keep("retained", undefined, reason);
}

/** The cloud may have failed to delete it with its machine, but someone may just as well have set it to survive. */
function hasOutlivedOwner({ address, origin, via }: Intent, { graph, record }: Situation): boolean {
  if (origin === "leftover") return true;
  return via !== undefined && inSameCloud(via, address) && !graph.has(via) && record?.step(address)?.implicit === true;
}

/** What an earlier run left is no longer ours once someone has put it to use. */
function takenUpAgain({ address, origin }: Intent, situation: Situation): Objection | undefined {
  if (origin !== "leftover") return undefined;
  const { graph, options } = situation;
  const because = (how: string, other: Address): Objection =>
    keep("in-use", other, `an earlier run meant to delete it, but ${how}`);
  const user = usersOf(address, situation).find((each) => stays(situation, each));
  if (user) return because(`${graph.describe(user)} now uses it`, user);
  if (!graph.nodes.get(address)?.kind.storesData) return undefined;
  const owner = graph
    .to(address, "takes")
    .find(({ from, include }) => include && !options.include.includes(include) && graph.has(from))?.from;
  return owner === undefined
    ? undefined
    : because(`it is now set to survive the deletion of ${graph.describe(owner)}`, owner);
}

/** The policy that would have it deleted is gone with its owner, so it is only ever waited for. */
function notGoingByItself({ address, origin }: Intent, { graph, options }: Situation): Objection | undefined {
  const node = origin === "awaited" ? graph.nodes.get(address) : undefined;
  if (!node || node.kind.goals.deleted?.observe?.(node.resource, options).state === "moving") return undefined;
  const reason =
    "its owner is gone and an earlier run expected a controller to delete it, but the controller has not done so";
  const remedy = `If that run ended only just now, the controller may still delete the resource, so run the same command again. Otherwise name ${address} as a target to delete it. To keep it, add --keep ${address}, or remove the teardown-selection tag from it and its parts.`;
  return { ...blocker("left-by-controller", undefined, reason, remedy), effect: "leaves", withdraws: "all" };
}

function usersOf(address: Address, { graph }: Situation): Address[] {
  const storesData = (each: Address): boolean => graph.nodes.get(each)?.kind.storesData === true;
  const isCopyOf = (owner: Address): boolean => storesData(address) && storesData(owner) && inSameCloud(owner, address);
  const owners = graph
    .to(address, "takes")
    .filter(({ as, from }) => as === "part" || (as === "extra" && !isCopyOf(from)));
  const users = graph.from(address, "takes").flatMap(({ as, to, automatic }) => {
    if (as === "user") return [to];
    // A link that goes with this end is something attached to it, like a machine's disk, and no use of it.
    if (as !== "link" || automatic || !graph.has(to)) return [];
    return graph.endsOf(to);
  });
  return [...owners.map(({ from }) => from), ...users];
}

// Nobody can remove a balancer's interface but by removing the balancer, so that is the one to name.
function spokesmanOf(holder: Address, situation: Situation): Address {
  const owners = situation.graph.to(holder, "takes").filter(({ as, automatic }) => as !== "link" && automatic);
  return owners.find(({ from }) => stays(situation, from))?.from ?? holder;
}

// A server and its port both use the subnet. Naming the server is enough.
function ownerSpeaksFor(user: Address, used: Address, situation: Situation): boolean {
  const { graph } = situation;
  const usesIt = (owner: Address): boolean =>
    graph.from(owner, "holds").some(({ as, to }) => as === "user" && to === used);
  return graph.to(user, "takes").some(({ as, from }) => as === "part" && stays(situation, from) && usesIt(from));
}
