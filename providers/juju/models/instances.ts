// The cloud instances behind a model's machines.
import { type Address, type Fact, formatAddress, type Inventory, type Lookup } from "../../../src/model/index.ts";
import type { JujuContext } from "../client.ts";
import type { Placed } from "./contents.ts";
import { labelOf, type Model } from "./model.ts";
import { allViews } from "./status.ts";
import type { Machine } from "./view.ts";

/** The types of cloud that have a provider. Juju does not know which clouds.yaml entry opens an OpenStack. */
const CLOUDS = new Map([
  ["ec2", { provider: "aws", machine: "instance", regional: true }],
  ["openstack", { provider: "openstack", machine: "server", regional: false }],
]);

function inCloud({ summary }: Model, what: "machine" | "volume", id: string | undefined): Address | undefined {
  const cloud = CLOUDS.get(summary["provider-type"]);
  if (!cloud || id === undefined) return undefined;
  const scope = cloud.regional ? summary["cloud-region"] : undefined;
  return formatAddress({ provider: cloud.provider, scope, kind: what === "machine" ? cloud.machine : what, id });
}

/** Juju destroys an instance or a volume with its record, so `--keep` on that must keep the record. */
export function keptInCloud({ address, view }: Placed, what: "machine" | "volume", id: string | undefined): Fact[] {
  const user = inCloud(view.model, what, id);
  return user ? [{ type: "wants", user, used: address, reason: "Juju would destroy it" }] : [];
}

function factsFrom({ address, entity, view }: Placed<Machine>, lookup: Lookup | undefined): Fact[] {
  const what = `instance ${entity.instanceId} of ${address}`;
  if (lookup?.state === "found") {
    const reason = "Juju stops the instance, but a forced removal can leave it running";
    return [{ type: "part", part: lookup.address, owner: address, when: "after", implicit: true, reason }];
  }
  if (lookup?.state === "unknown") return [{ type: "gap", address, what, reason: lookup.why }];
  if (lookup && entity.status === "started" && !entity.dying) {
    const reason = "its agent is running, but the account that we reached does not have it: check the credentials";
    return [{ type: "gap", address, what, reason }];
  }
  if (lookup || !entity.instanceId) return [];
  const message = `The instances of ${labelOf(view.model)} cannot be checked in its ${view.model.summary["provider-type"]} cloud.`;
  return [{ type: "warns", address, code: "instances-not-checked", message }];
}

/** With `--include machines`, each instance is confirmed gone after its machine, and deleted if it was left. */
export async function instanceFacts(machines: readonly Placed<Machine>[], context: JujuContext): Promise<Fact[][]> {
  if (!context.options.include.includes("machines"))
    return machines.map((machine) => keptInCloud(machine, "machine", machine.entity.instanceId));
  const addresses = machines.map(({ entity, view }) => inCloud(view.model, "machine", entity.instanceId));
  const asked = addresses.filter((address) => address !== undefined);
  const lookups = new Map((await context.lookup(asked)).map((lookup, index) => [asked[index], lookup]));
  return machines.map((machine, index) => factsFrom(machine, lookups.get(addresses[index])));
}

/** Volumes are left out: root disks carry the model's tag too, and Juju keeps no record of those. */
export async function inventories(context: JujuContext): Promise<Inventory[]> {
  return (await allViews(context))
    .filter(({ model }) => CLOUDS.has(model.summary["provider-type"]))
    .map(({ model, machines }) => ({
      owner: `model ${labelOf(model)}`,
      tags: { "juju-model-uuid": [model.uuid] },
      categories: ["machines"],
      knownIds: machines.flatMap((machine) => machine.instanceId ?? []),
    }));
}
