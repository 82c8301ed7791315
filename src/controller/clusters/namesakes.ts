// A plan must be for this Cluster, and not for another that its kubeconfig or its name leads to.
import { type Plan, RefusedError } from "../../index.ts";
import { idOf, parseAddress } from "../../model/address.ts";
import type { Found } from "../../model/api.ts";
import { printable } from "../../model/text.ts";
import { OPT_IN } from "../annotations.ts";
import { INFRASTRUCTURES, type Infrastructure } from "../credentials/infrastructure.ts";
import type { Cluster } from "./shape.ts";

function refusal(why: string): RefusedError {
  const message = `${why}, so nothing was deleted. To let Cluster API delete the Cluster by itself, remove the label ${OPT_IN}.`;
  return new RefusedError("unknown-cluster", printable(message));
}

export async function refuseNamesakes(
  plan: Plan,
  { metadata: { namespace, name } }: Cluster,
  infrastructure: Infrastructure,
  readInstancesAmong: (addresses: readonly string[]) => Promise<readonly Found[]>,
): Promise<void> {
  const { managedName, provider } = infrastructure;
  const [{ cluster: host = undefined, machines = [] } = {}] = plan.hosted ?? [];
  const ownNames = managedName ? [managedName] : [name, `${namespace}/${name}`, `${namespace}-${name}`];
  if (host && !ownNames.includes(idOf(host))) throw refusal(`Its kubeconfig leads to ${host}, which has another name`);
  const steps = plan.steps.filter(
    ({ goal, address }) => goal === "deleted" && parseAddress(address).provider === provider,
  );
  const instances = await readInstancesAmong(steps.map(({ address }) => address));
  const tags = new Map(instances.map((each) => [each.address, each.tags]));
  const doomed = steps.map(({ address, name: called }) => {
    const { kind = "", id = "" } = parseAddress(address);
    return { kind, id, name: called, tags: tags.get(address) };
  });
  const own = { ...infrastructure, namespace, name, nodeIds: new Set(machines.map(idOf)) };
  const stranger = INFRASTRUCTURES[provider].findNamesakes(doomed, own);
  if (stranger)
    throw refusal(
      `The ${stranger.kind} ${stranger.id} is marked with the name ${name}, but may belong to another cluster of that name`,
    );
}
