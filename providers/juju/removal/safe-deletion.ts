// Juju deletes an instance without asking whether its guest can be stopped, so its cloud is asked before Juju is told to.
import { CloudError, type Lookup, printable } from "../../../src/model/index.ts";
import { isFound, lookUp } from "../../common/lookups.ts";
import type { JujuContext } from "../api/client.ts";
import type { Machine } from "../contents/contents.ts";
import { hostingOf, inCloud, taggedInCloud } from "../models/cloud.ts";
import type { Model } from "../models/model.ts";

function unchecked({ why, passing }: Lookup & { state: "unknown" }): CloudError {
  const reason = printable(
    `teardown cannot check that deleting its instances frees no volume from a running guest: ${why}`,
  );
  const remedy =
    "Give teardown credentials for the model's cloud. If you know that the guests are off, add --assume-fenced.";
  return new CloudError(passing ? "transient" : "fatal", reason, {
    hold: { code: "host-not-checked", reason, remedy },
  });
}

async function demand(context: JujuContext, model: Model, read: () => Promise<readonly Lookup[]>): Promise<void> {
  const cloud = hostingOf(context, model)?.juju;
  if (!cloud?.demandSafeDeletion || context.options.assumeFenced) return;
  const lookups = await read();
  const failure = lookups.find((each) => each.state === "unknown");
  if (failure && context.client.mustCheckCloud) throw unchecked(failure);
  const found = lookups.filter(isFound);
  const instances = found.map(({ resource }) => resource);
  if (found[0]) await cloud.demandSafeDeletion(instances, await context.contextOf(found[0].address));
}

export function demandSafeMachines(context: JujuContext, model: Model, machines: readonly Machine[]): Promise<void> {
  const addresses = machines.map(({ instanceId }) => inCloud(context, model, "machine", instanceId));
  return demand(context, model, async () => [...(await lookUp(context, addresses)).values()]);
}

/** For all that has the model's tag, whether or not Juju has a record of it. */
export function demandSafeModel(context: JujuContext, model: Model): Promise<void> {
  return demand(context, model, () => taggedInCloud(context, model, "machine"));
}
