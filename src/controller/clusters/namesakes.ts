// A plan must be for this Cluster, and not for another that its kubeconfig or its name leads to.
import { type Plan, RefusedError } from "../../index.ts";
import { idOf, parseAddress } from "../../model/address.ts";
import { printable } from "../../model/text.ts";
import { OPT_IN } from "../annotations.ts";
import { INFRASTRUCTURES, type Infrastructure } from "../credentials/infrastructure.ts";
import type { Machine } from "../machines/hooks.ts";
import type { Cluster } from "./shape.ts";

function refusal(why: string): RefusedError {
  const message = `${why}, so nothing was deleted. To let Cluster API delete the Cluster by itself, remove the label ${OPT_IN}.`;
  return new RefusedError("unknown-cluster", printable(message));
}

export function refuseNamesakes(
  plan: Plan,
  cluster: Cluster,
  infrastructure: Infrastructure,
  machines: readonly Machine[],
): void {
  const { namespace, name } = cluster.metadata;
  const host = plan.hosted?.[0]?.cluster;
  if (host && ![name, `${namespace}/${name}`, `${namespace}-${name}`].includes(idOf(host)))
    throw refusal(`Its kubeconfig leads to ${host}, which has another name`);
  const instanceIds = host ? undefined : new Set(machines.map(({ spec }) => spec?.providerID?.split("/").at(-1)));
  const { mayBeNamesakes } = INFRASTRUCTURES[infrastructure.provider];
  const own = { ...infrastructure, name, instanceIds };
  const stranger = plan.steps.find(
    (step) => step.goal === "deleted" && mayBeNamesakes?.({ ...parseAddress(step.address), name: step.name }, own),
  );
  if (stranger)
    throw refusal(
      `${stranger.address} is marked with the name ${name}, but may belong to another cluster of that name`,
    );
}
