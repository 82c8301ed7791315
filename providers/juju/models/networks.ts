// The security groups and ports that Juju deletes with a machine or a model, and of which it keeps no record.
import {
  type Address,
  type Fact,
  formatAddress,
  type JujuMachine,
  type JujuModel,
  type Lookup,
  parseAddress,
} from "../../../src/model/index.ts";
import { groupBy } from "../../common/collections.ts";
import { type Found, isFound, lookUp } from "../../common/lookups.ts";
import type { JujuContext } from "../api/client.ts";
import type { Machine } from "../contents/contents.ts";
import type { Placed } from "../contents/define-kind.ts";
import { hostingOf, inCloud, kindInCloud, MODEL_TAG } from "./cloud.ts";
import { protectedLoss, uncheckedLoss } from "./losses.ts";
import { addressOf, isDying, type Model } from "./model.ts";

function hostedModel(context: JujuContext, model: Model): JujuModel {
  return {
    uuid: model.uuid,
    tags: { [MODEL_TAG]: [model.uuid] },
    kindAt: (kind) => formatAddress({ ...parseAddress(kindInCloud(context, model, "machine") ?? ""), kind }),
  };
}

async function ofMachines(context: JujuContext, model: Model, machines: readonly JujuMachine[]): Promise<Lookup[][]> {
  const networks = hostingOf(context, model)?.juju?.networks;
  return networks && machines.length > 0 ? networks.ofMachines(machines, hostedModel(context, model), context) : [];
}

function lossFacts(
  context: JujuContext,
  model: Model,
  address: Address,
  all: readonly Lookup[],
  isAlive: boolean,
): Fact[] {
  const failure = all.find((each) => each.state === "unknown");
  if (failure) {
    const doubt = `Juju would delete security groups or ports too, and teardown cannot check whether those are protected. ${failure.why}`;
    return [uncheckedLoss(context, model, address, doubt, isAlive && !isDying(model.summary.life))];
  }
  const lost = all.filter(isFound);
  if (lost.length === 0) return [];
  const names = [...new Set(lost.map((each) => each.address))].sort().join(", ");
  const message = `With ${address}, Juju also deletes ${names}, unless the cloud refuses because something else needs them.`;
  return [
    ...lost.map((each): Fact => ({ type: "wants", user: each.address, used: address, reason: "Juju would delete it" })),
    ...lost.flatMap((each) => protectedLoss(address, each)),
    { type: "warns", address, code: "deleted-in-cloud", message },
  ];
}

/** By the machine's address. An instance that cannot be looked up is reported as such, and has nothing here. */
export async function machineNetworkFacts(
  context: JujuContext,
  placed: readonly Placed<Machine>[],
): Promise<Map<Address, Fact[]>> {
  const instanceOf = ({ entity, contents }: Placed<Machine>): Address | undefined =>
    entity.dropped ? undefined : inCloud(context, contents.model, "machine", entity.instanceId);
  const lookups = await lookUp(context, placed.map(instanceOf));
  const seen = placed.flatMap((machine) => {
    const lookup = lookups.get(instanceOf(machine) ?? "");
    return lookup && isFound(lookup) ? [{ machine, name: machine.name, instance: lookup.resource }] : [];
  });
  const byModel = [...groupBy(seen, ({ machine }) => machine.contents.model.uuid).values()];
  const facts = new Map<Address, Fact[]>();
  const addModel = async (machines: typeof seen): Promise<void> => {
    const model = machines[0]?.machine.contents.model;
    if (!model) return;
    const losses = await ofMachines(context, model, machines);
    for (const [index, { machine }] of machines.entries())
      facts.set(
        machine.address,
        lossFacts(context, model, machine.address, losses[index] ?? [], !machine.entity.dying),
      );
  };
  await Promise.all(byModel.map(addModel));
  return facts;
}

/** `strays` are the instances that have the model's tag and no machine. */
export async function modelNetworkFacts(context: JujuContext, model: Model, strays: readonly Found[]): Promise<Fact[]> {
  const instances = strays.map(({ resource }) => ({ instance: resource }));
  const [own = [], ofStrays] = await Promise.all([
    hostingOf(context, model)?.juju?.networks?.ofModel(hostedModel(context, model), context),
    ofMachines(context, model, instances),
  ]);
  return lossFacts(context, model, addressOf(model), [...own, ...ofStrays.flat()], true);
}
