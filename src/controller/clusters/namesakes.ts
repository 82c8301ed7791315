// A plan must be for this Cluster, and not for another that its kubeconfig or its name leads to.
import { type Plan, RefusedError } from "../../index.ts";
import { idOf, parseAddress } from "../../model/address.ts";
import { printable } from "../../model/text.ts";
import { annotationOf, keyOf, OPT_IN } from "../annotations.ts";
import { INFRASTRUCTURES } from "../credentials/infrastructure.ts";
import type { Engine } from "../engines.ts";
import { describeStray, findStray, mentionedIn, predates, VOUCHER } from "../twins.ts";
import type { Cluster } from "./shape.ts";
import type { Surroundings } from "./surroundings.ts";

function refusal(why: string, remedy = ""): RefusedError {
  const message = `${why}, so nothing was deleted. ${remedy}To let Cluster API delete the Cluster by itself, remove the label ${OPT_IN}.`;
  return new RefusedError("unknown-cluster", printable(message));
}

function refusalOfTwin(why: string, remedy: string): RefusedError {
  return refusal(
    why,
    "Another management cluster may have a cluster with the same name and namespace, and then Cluster API itself " +
      `would delete the network and load balancer that the two share. ${remedy}. `,
  );
}

export async function refuseNamesakes(
  plan: Plan,
  cluster: Cluster,
  { infrastructure, machines, pools }: Surroundings,
  engine: Engine,
  signal: AbortSignal,
): Promise<void> {
  const { namespace, name } = cluster.metadata;
  const { managedName, provider } = infrastructure;
  const rules = INFRASTRUCTURES[provider];
  const [{ cluster: host = undefined, machines: nodes = [] } = {}] = plan.hosted ?? [];
  const ownNames = managedName ? [managedName] : rules.clusterIds(namespace, name);
  if (host && !ownNames.includes(idOf(host))) throw refusal(`Its kubeconfig leads to ${host}, which has another name`);

  const steps = plan.steps.filter(
    ({ goal, address }) => goal === "deleted" && parseAddress(address).provider === provider,
  );
  const isTelling = (address: string): boolean => {
    const { provider: its, kind = "" } = parseAddress(address);
    return its === provider && [rules.instanceKind, ...rules.tellingKinds].includes(kind);
  };
  const read = await engine.read(mentionedIn(plan).filter(isTelling), { signal });
  const byAddress = new Map(read.map((each) => [each.address, each]));
  const doomed = steps.map(({ address, name: called }) => {
    const { kind = "", id = "" } = parseAddress(address);
    return { kind, id, name: called, raw: {}, ...byAddress.get(address) };
  });
  const nodeIds = new Set(nodes.map(idOf));
  const poolNames = pools.flatMap(({ spec }) => spec?.template?.spec?.infrastructureRef?.name ?? []);
  const stranger = rules.findNamesakes(doomed, { ...infrastructure, namespace, name, nodeIds, poolNames });
  if (stranger)
    throw refusal(
      `The ${stranger.kind} ${stranger.id} is marked with the name ${name}, but may belong to another cluster of that name`,
    );

  const instances = read.filter(({ kind }) => kind === rules.instanceKind);
  const roster = { namespace, cluster: managedName ?? name, machines, nodeIds };
  const stray = await findStray(instances, plan, roster, rules, engine, signal);
  if (stray)
    throw refusalOfTwin(
      describeStray(stray),
      `If it is a leftover of this cluster, give it the tag (on OpenStack, the property) ${VOUCHER}=${namespace}`,
    );
  // An earlier cluster of this name may have left disks and groups, so only what runs is judged by its age.
  const created = annotationOf(cluster, "created");
  const runs = [rules.instanceKind, rules.managedControlPlane?.cloudKind];
  const elder = doomed.find((each) => runs.includes(each.kind) && predates(each, created, rules));
  if (elder)
    throw refusalOfTwin(
      `The ${elder.kind} ${elder.id} is older than the Cluster, which was created at ${created}`,
      `If it is this cluster's, remove the annotation ${keyOf("created")}`,
    );
}
