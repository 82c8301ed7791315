// A plan must be for this Cluster, and not for another that its kubeconfig or its name leads to.
import type { InfrastructureProvider } from "../../../providers/common/infrastructure-provider.ts";
import { type Plan, RefusedError } from "../../index.ts";
import { idOf, parseAddress } from "../../model/address.ts";
import type { Found } from "../../model/api.ts";
import { UNTRACED, untracedIn, withoutGuests } from "../../model/plan.ts";
import { printable } from "../../model/text.ts";
import { annotationOf, keyOf, OPT_IN } from "../annotations.ts";
import { INFRASTRUCTURES, sourceOfCluster } from "../credentials/infrastructure.ts";
import type { Engine } from "../engines.ts";
import { rivalryOver } from "../hook-tags.ts";
import type { Objects } from "../objects.ts";
import {
  alsoInDoubt,
  describeStray,
  findStrays,
  marksNamespaces,
  mentionedIn,
  predates,
  surelyOf,
  voucherOf,
} from "../twins.ts";
import { instancesOf, landmarksOf } from "./landmarks.ts";
import type { Cluster } from "./shape.ts";
import { deletionsIn } from "./stages.ts";
import type { Surroundings } from "./surroundings.ts";

export const WITHOUT_HOOK = `To let Cluster API delete the Cluster by itself, remove the label ${OPT_IN}.`;
const MAY_HAVE_TWIN = "Another management cluster may have a cluster with the same name and namespace, and then";

/** On EKS, the object that deletes the network is the control plane's. */
function warningOfTwin(cluster: Cluster, premise = MAY_HAVE_TWIN): string {
  return (
    ` ${premise} Cluster API itself would ` +
    `delete what the two share once the hook is gone. To prevent that, first pause this Cluster's ${sourceOfCluster(cluster)?.kind} ` +
    "and the infrastructure objects of any MachinePools, and remove the finalizers there."
  );
}

/** `advice` is whole sentences, each with a space before it. */
function refusal(why: string, advice = ""): RefusedError {
  const message = `${why}, so the operator deletes nothing.${advice} ${WITHOUT_HOOK}`;
  return new RefusedError("unknown-cluster", printable(message));
}

/** Throws if another Cluster has hooked one of these resources. */
export function refuseRivals(resources: readonly Found[], cluster: Cluster): void {
  const rivalry = rivalryOver(resources, [cluster]);
  if (!rivalry) return;
  const warning = warningOfTwin(cluster, "If it exists in another management cluster,");
  throw refusal(`${rivalry.address} ${rivalry.clause}`, ` ${rivalry.remedy}${warning}`);
}

/** A plan deletes nothing for the sake of an instance that it cannot trace to the cluster. `keep` would hide which those are. */
async function withoutUntraced(
  instances: readonly Found[],
  plan: Plan,
  cluster: Cluster,
  rules: InfrastructureProvider,
  engine: Engine,
  signal: AbortSignal,
): Promise<Found[]> {
  const { targets, keep = [] } = withoutGuests(plan);
  const mustAsk = instances.length > 0 && keep.length + plan.blockers.length > 0;
  const bare = mustAsk ? (await engine.advance(cluster, { targets }, undefined, { signal })).state?.plan : plan;
  const traced = new Set(mentionedIn(bare ?? plan));
  // Where no marker has a namespace, keeping a namesake's instance would not spare the rest of it.
  const asked = marksNamespaces(rules) ? (bare ?? plan).blockers.filter(({ code }) => code === UNTRACED) : [];
  for (const { address } of [...untracedIn(bare ?? plan), ...asked]) traced.delete(address);
  return instances.filter(({ address }) => traced.has(address));
}

export async function refuseNamesakes(
  plan: Plan,
  cluster: Cluster,
  { infrastructure, machines, pools }: Surroundings,
  engine: Engine,
  objects: Objects,
  signal: AbortSignal,
): Promise<void> {
  const { namespace, name, uid } = cluster.metadata;
  const { managedName, provider } = infrastructure;
  const rules = INFRASTRUCTURES[provider];
  const [{ cluster: host = undefined, machines: nodes = [] } = {}] = plan.hosted ?? [];
  const ownNames = managedName ? [managedName] : rules.clusterIds(namespace, name);
  if (host && !ownNames.includes(idOf(host)))
    throw refusal(`Its kubeconfig leads to ${host}, which has another name`, ` Correct the Secret ${name}-kubeconfig.`);

  const steps = deletionsIn(plan, provider);
  const isTelling = (address: string): boolean => {
    const { provider: its, kind = "" } = parseAddress(address);
    return its === provider && [rules.instanceKind, ...rules.tellingKinds].includes(kind);
  };
  const byMarkers = new Set(steps.flatMap(({ origin, address }) => (origin === "filter" ? address : [])));
  const [read, landmarks] = await Promise.all([
    engine.read([...new Set([...mentionedIn(plan).filter(isTelling), ...byMarkers])], { signal }),
    landmarksOf(cluster, { infrastructure, machines }, engine, objects, signal),
  ]);
  const byAddress = new Map(read.map((each) => [each.address, each]));
  const doomed = steps.map(({ address, name: called }) => {
    const { kind = "", id = "" } = parseAddress(address);
    return { address, kind, id, name: called, raw: {}, ...byAddress.get(address) };
  });
  const nodeIds = new Set(nodes.map(idOf));
  const poolNames = pools.flatMap(({ spec }) => spec?.template?.spec?.infrastructureRef?.name ?? []);
  const roster = { namespace, cluster: managedName ?? name, uid, machines, nodeIds };
  const isSurelyOwn = surelyOf(roster, rules);

  const doubtAbout = rules.namesakeCheck(doomed, { ...infrastructure, namespace, name, nodeIds, poolNames });
  const doubts = new Map(doomed.map((each) => [each.address, doubtAbout(each)]));
  const suspects = [...doubts].flatMap(([address, doubt]) => (doubt ? address : []));
  // Only a read shows the tags of every kind, and that one has gone since the plan, as in a rollout.
  const strangers = (await engine.read(suspects, { signal })).filter((each) => !isSurelyOwn(each));
  const instances = read.filter(({ kind, address }) => kind === rules.instanceKind && !doubts.get(address));
  const unclaimed = await findStrays(instances, plan, roster, rules, engine, signal);
  const strays = await withoutUntraced(unclaimed, plan, cluster, rules, engine, signal);
  const [first, ...others] = [...strangers, ...strays];
  if (first) {
    const doubt = doubts.get(first.address);
    const why = doubt
      ? `The ${first.kind} ${first.id} is marked with the name ${name}, but may belong to another cluster of that name: ${doubt}`
      : describeStray(first);
    const vouching = ` If it is this cluster's, give it ${voucherOf(uid)}.${alsoInDoubt(others)}`;
    throw refusal(why, `${strays.length > 0 ? warningOfTwin(cluster) : ""}${vouching}`);
  }
  // A Machine's instance counts even if it is kept, since a twin's load balancers and disks would still be in the plan.
  const claimed = new Set(instancesOf(cluster, { infrastructure, machines }));
  refuseRivals([...landmarks, ...doomed, ...read.filter(({ address }) => claimed.has(address))], cluster);
  // An older disk that a PV names, as after a migration, is tied to the cluster by more than its markers.
  const created = annotationOf(cluster, "created");
  const runs = [rules.instanceKind, rules.managedControlPlane?.cloudKind];
  const [elder, ...elders] = doomed
    .filter(({ kind, address }) => runs.includes(kind) || byMarkers.has(address))
    .filter((each) => predates(each, created, rules) && !isSurelyOwn(each));
  if (elder)
    throw refusal(
      `The ${elder.kind} ${elder.id} is older than the Cluster, which was created at ${created}`,
      `${alsoInDoubt(elders)}${warningOfTwin(cluster)} To spare what is older, such as a disk that an earlier cluster retained, list each address in the annotation ${keyOf("keep")}, as in ${keyOf("keep")}=${elder.address}. To have the operator delete what is older too, such as the leftovers of an earlier cluster of this name, remove the annotation ${keyOf("created")}.`,
    );
}
