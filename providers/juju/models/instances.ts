// The cloud instances and volumes behind a model's machines and storage.

import { type Address, deleted, type Fact, type Inventory, type Lookup } from "../../../src/model/index.ts";
import { lookUp } from "../../common/lookups.ts";
import type { JujuContext } from "../api/client.ts";
import type { Machine } from "../contents/contents.ts";
import type { Placed } from "../contents/define-kind.ts";
import { contentsOfAll } from "../contents/reading.ts";
import { hostingOf, inCloud, MODEL_TAG } from "./cloud.ts";
import { partsOf, protectedLoss, uncheckedLoss } from "./losses.ts";
import { addressOf, isDying, labelOf } from "./model.ts";

/** A machine or a piece of storage, as far as it matters to its cloud. */
interface Backed {
  readonly status: string;
  readonly dying: boolean;
}

/** Juju sees it at work, so an account that lacks it is the wrong account. */
const isAtWork = ({ status, dying }: Backed): boolean => !dying && (status === "started" || status === "attached");

/** The cloud did not show it, so it may be protected there, or take disks along that the plan cannot name. */
function uncheckedFacts({ address, entity, contents }: Placed<Backed>, own: Lookup, context: JujuContext): Fact[] {
  const why = own.state === "unknown" ? own.why : "The account that your credentials open does not have it";
  const canBeSaved = !entity.dying && !isDying(contents.model.summary.life);
  // A Kubernetes model's namespace has already shown that this is the right cluster.
  const mayExist = own.state === "unknown" || (contents.model.summary.type !== "caas" && isAtWork(entity));
  const doubt = `Juju would destroy ${own.address}, and teardown cannot check whether that is protected, or what the cloud deletes with it. ${why}`;
  return [uncheckedLoss(context, contents.model, address, doubt, canBeSaved && mayExist)];
}

function guardFacts(address: Address, own: Lookup, parts: readonly (Lookup | undefined)[]): Fact[] {
  const lost = [own, ...parts].filter((each) => each?.state === "found");
  const message = `When Juju removes ${address}, the cloud also deletes ${lost.map((each) => each.address).join(", ")}.`;
  const blocks = lost.flatMap((each) => protectedLoss(address, each));
  return [...blocks, { type: "warns", address, code: "deleted-in-cloud", message }];
}

/** Juju destroys an instance or a volume with its record, so whatever keeps that in its cloud must keep the record. */
export async function guardedInCloud<Entity extends Backed>(
  context: JujuContext,
  placed: readonly Placed<Entity>[],
  what: "machine" | "volume",
  idOf: (entity: Entity) => string | undefined,
): Promise<Fact[][]> {
  const addresses = placed.map(({ entity, contents }) => inCloud(context, contents.model, what, idOf(entity)));
  const lookups = await lookUp(context, addresses);
  const allParts = placed.map(({ contents }, index) =>
    partsOf(context, contents.model, lookups.get(addresses[index] ?? "")),
  );
  const partLookups = await lookUp(context, allParts.flat());
  return placed.map((each, index) => {
    const own = lookups.get(addresses[index] ?? "");
    if (!own) return [];
    const parts = allParts[index] ?? [];
    const reason = "Juju would destroy it";
    const kept = [own.address, ...parts].map((user): Fact => ({ type: "wants", user, used: each.address, reason }));
    const seenParts = parts.map((part) => partLookups.get(part));
    const guards =
      own.state === "found" ? guardFacts(each.address, own, seenParts) : uncheckedFacts(each, own, context);
    return [...kept, ...guards];
  });
}

function factsFrom(machine: Placed<Machine>, lookup: Lookup | undefined, context: JujuContext): Fact[] {
  const { address, entity, contents } = machine;
  const what = `instance ${entity.instanceId} of ${address}`;
  if (lookup?.state === "found") {
    const reason = "Juju stops the instance, but a forced removal can leave it running";
    const [step, first] = [deleted(addressOf(contents.model)), deleted(lookup.address)];
    return [
      { type: "part", part: lookup.address, owner: address, when: "after", implicit: true, reason },
      {
        type: "order",
        step,
        first,
        reason: "a later run needs the model in order to find an instance that was left behind",
      },
    ];
  }
  if (lookup?.state === "unknown" || (lookup && isAtWork(entity))) {
    const wrongAccount = "its agent is running, but the account that your credentials open does not have it";
    const reason = lookup.state === "unknown" ? lookup.why : wrongAccount;
    const blockers = uncheckedFacts(machine, lookup, context).filter(({ type }) => type === "blocks");
    return [{ type: "gap", address, what, reason }, ...blockers];
  }
  if (lookup || !entity.instanceId) return [];
  const message = `The instances of ${labelOf(contents.model)} cannot be checked in its ${contents.model.summary["provider-type"]} cloud.`;
  return [{ type: "warns", address, code: "instances-not-checked", message }];
}

/**
 * With `--include machines`, each instance is confirmed gone after its machine, and deleted if it was left.
 * So is one that force is already known to have left.
 */
export async function instanceFacts(machines: readonly Placed<Machine>[], context: JujuContext): Promise<Fact[][]> {
  const isConfirmed = (machine: Machine): boolean => context.options.include.includes("machines") || !!machine.dropped;
  const addresses = machines.map(({ entity, contents }) =>
    isConfirmed(entity) ? inCloud(context, contents.model, "machine", entity.instanceId) : undefined,
  );
  const [lookups, guards] = await Promise.all([
    lookUp(context, addresses),
    guardedInCloud(context, machines, "machine", (each) => (isConfirmed(each) ? undefined : each.instanceId)),
  ]);
  return machines.map((machine, index) =>
    isConfirmed(machine.entity)
      ? factsFrom(machine, lookups.get(addresses[index] ?? ""), context)
      : (guards[index] ?? []),
  );
}

/** Volumes are left out: root disks carry the model's tag too, and Juju keeps no record of those. */
export async function inventories(context: JujuContext): Promise<Inventory[]> {
  return (await contentsOfAll(context))
    .filter(({ model }) => hostingOf(context, model)?.juju?.kinds.machine)
    .map(({ model, machines }) => ({
      owner: `model ${labelOf(model)}`,
      tags: { [MODEL_TAG]: [model.uuid] },
      categories: ["machines"],
      knownIds: machines.flatMap((machine) => machine.instanceId ?? []),
    }));
}
