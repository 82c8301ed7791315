import { InputError, RefusedError } from "../../index.ts";
import { formatAddress } from "../../model/address.ts";
import { printable } from "../../model/text.ts";
import { annotationOf, isBeingMoved, OPT_IN, policyOf, settingsOf } from "../annotations.ts";
import {
  type ClusterInfrastructure,
  infrastructureOfCluster,
  infrastructureSchema,
  providerOf,
} from "../credentials/infrastructure.ts";
import { type Decision, type HookContext, HookedObjects, type Patch } from "../hooked-objects.ts";
import { Informer } from "../informer.ts";
import type { Machine } from "../machines/hooks.ts";
import { CHECK_AGAIN_MS, notHooked, type Outcome, paused, rejected, unanswered } from "../outcome.ts";
import type { StateSlot } from "../state/store.ts";
import { ClusterDeletion, WHILE_WAITING_MS } from "./deletion.ts";
import { belongsTo, CLUSTERS, type Cluster, FINALIZER, isHooked, MACHINE_POOLS, type MachinePool } from "./shape.ts";

const LABEL_VALUE = "pre-delete";
// Its kubeconfig can be checked only once Cluster API has written it.
const WHILE_PROVISIONING_MS = 60_000;

function isPaused(cluster: Cluster): boolean {
  const { metadata, spec } = cluster;
  return (
    spec?.paused === true || metadata.annotations?.["cluster.x-k8s.io/paused"] !== undefined || isBeingMoved(cluster)
  );
}

/** Keeps our finalizer on the Clusters that opt in, and removes it once all that they had in the cloud is gone. */
export class Clusters extends HookedObjects<Cluster, true> {
  readonly pools: Informer<MachinePool>;
  readonly #machines: Informer<Machine>;

  constructor(context: HookContext, machines: Informer<Machine>, namespaces: readonly string[]) {
    super(context, CLUSTERS, namespaces);
    this.pools = new Informer(context, MACHINE_POOLS);
    this.#machines = machines;
  }

  trigger(cluster: Cluster): unknown {
    const { labels, deletionTimestamp } = cluster.metadata;
    const holds = [isHooked(cluster), annotationOf(cluster, "released")];
    return [
      labels?.[OPT_IN],
      settingsOf(cluster),
      holds,
      isPaused(cluster),
      deletionTimestamp,
      cluster.spec?.infrastructureRef,
      cluster.spec?.controlPlaneRef,
    ];
  }

  machinesOf(cluster: Cluster): Machine[] {
    return [...this.#machines.objects.values()].filter((machine) => belongsTo(machine, cluster));
  }

  /** Tells of the Clusters whose verdict a new or a deleted MachinePool may change. */
  onPoolsChange(wake: (cluster: Cluster) => void): void {
    const wakeAll = (isConcerned: (cluster: Cluster) => boolean): void => {
      for (const cluster of this.informer.objects.values()) if (isConcerned(cluster)) wake(cluster);
    };
    this.pools.onChange = (pool, before) => wakeAll((cluster) => !before && belongsTo(pool, cluster));
    this.pools.onDelete = () => wakeAll((cluster) => annotationOf(cluster, "phase") === "PartlyHooked");
  }

  protected patchFor(cluster: Cluster, hook: true | null): Patch | undefined {
    if (Boolean(hook) === isHooked(cluster)) return undefined;
    const others = cluster.metadata.finalizers?.filter((each) => each !== FINALIZER) ?? [];
    return { finalizers: hook ? [...others, FINALIZER] : others };
  }

  protected async decide(cluster: Cluster, slot: StateSlot, signal: AbortSignal): Promise<Decision<true>> {
    const label = cluster.metadata.labels?.[OPT_IN];
    if (label === undefined) return this.optedOut(cluster);
    if (cluster.metadata.deletionTimestamp)
      return isHooked(cluster) ? this.#whileDeleted(cluster, slot, signal) : notHooked(cluster, "deleted");
    if (label !== LABEL_VALUE)
      throw new InputError("bad-label", `On a Cluster, the label ${OPT_IN} must be "${LABEL_VALUE}", not "${label}".`);
    if (isPaused(cluster)) return notHooked(cluster, "paused");
    // Cluster API has yet to fill these in from the ClusterClass.
    if (cluster.spec?.topology && !cluster.spec.infrastructureRef && !cluster.spec.controlPlaneRef) return {};
    if (!providerOf(cluster) || cluster.spec?.controlPlaneRef?.kind === "AWSManagedControlPlane") {
      const message = `The operator hooks only an OpenStackCluster, or an AWSCluster that is not on EKS, so it will delete nothing for this Cluster. Remove the label ${OPT_IN}.`;
      throw new RefusedError("unknown-cluster", message);
    }
    // It is hooked even if the check fails: without the hook, its load balancers and disks would be left behind.
    const { notes, ...outcome } = await this.#check(cluster, signal).catch(rejected);
    return { ...outcome, hook: true, notes: { ...notes, state: null, released: null } };
  }

  async #check(cluster: Cluster, signal: AbortSignal): Promise<Outcome> {
    const { logins, permit } = this.context;
    const { namespace = "", name } = cluster.metadata;
    policyOf(cluster, permit);
    const infrastructure = await this.#infrastructureOf(cluster);
    const workload = await logins.workloadOf(namespace, name);
    const { engine, scope } = await logins.open(namespace, infrastructure, workload);
    const logIn = (provider: string, where: string | undefined): Promise<string | Outcome> =>
      engine.logIn(formatAddress({ provider, scope: where }), signal).catch(unanswered);
    const place = await logIn(infrastructure.provider, scope);
    const inside = workload && (await logIn("kubernetes", name));
    const failure = [place, inside].find((answer) => typeof answer === "object");
    const pool = [...this.pools.objects.values()].find((each) => belongsTo(each, cluster));
    const caveat = pool
      ? ` It cannot hold the nodes of the MachinePool ${pool.metadata.name}, which Cluster API deletes at once. Run the cloud controller and the CSI controller on Machines.`
      : "";
    const message = printable(
      `When this Cluster is deleted, the operator empties it and deletes its leftovers in ${place}.${caveat}`,
    );
    const hooked = {
      standing: { phase: pool ? "PartlyHooked" : "Hooked", message },
      againMs: workload ? CHECK_AGAIN_MS : WHILE_PROVISIONING_MS,
    };
    return { ...(failure ?? hooked), notes: { infrastructure: noteOf(infrastructure) } };
  }

  async #whileDeleted(cluster: Cluster, slot: StateSlot, signal: AbortSignal): Promise<Decision<true>> {
    if (isPaused(cluster)) return paused("The Cluster");
    if (this.#machines.state !== "synced") return { againMs: WHILE_WAITING_MS };
    if (!(await this.informer.isLatest(cluster))) return { againMs: 0 };
    const machines = this.machinesOf(cluster);
    if (awaitsRuntimeHooks(cluster, machines)) {
      const message = "Waiting for Cluster API to finish the Cluster's BeforeClusterDelete hooks.";
      return { standing: { phase: "AwaitingHooks", message }, againMs: WHILE_WAITING_MS };
    }
    const infrastructure = await this.#infrastructureOf(cluster);
    const outcome = await new ClusterDeletion(cluster, { infrastructure, machines }, this.context, signal).run(slot);
    const notes = { ...outcome.notes, infrastructure: noteOf(infrastructure) };
    return { ...outcome, notes, hook: outcome.standing?.phase === "Done" ? null : true };
  }

  /** Cluster API deletes the infrastructure object before we have finished, so what it said is noted on the Cluster. */
  async #infrastructureOf(cluster: Cluster): Promise<ClusterInfrastructure> {
    const live = await infrastructureOfCluster(cluster, this.context.objects);
    const noted = cluster.metadata.deletionTimestamp ? parseNote(annotationOf(cluster, "infrastructure")) : undefined;
    const known = live ?? noted;
    if (known) return known;
    const { kind, name } = cluster.spec?.infrastructureRef ?? {};
    const message = `Its ${kind} ${name} does not exist, so the operator cannot find its login. If that object will not come, remove the label ${OPT_IN}.`;
    throw new RefusedError("no-identity", printable(message));
  }
}

/** Such a hook may be taking a backup. They are called only for a ClusterClass, and only if that feature is on. */
function awaitsRuntimeHooks({ metadata, spec }: Cluster, machines: readonly Machine[]): boolean {
  const isCleared = metadata.annotations?.["runtime.cluster.x-k8s.io/ok-to-delete"] !== undefined;
  return (
    spec?.topology !== undefined &&
    !isCleared &&
    machines.length > 0 &&
    !machines.some(isDeletedWithCluster(metadata.deletionTimestamp))
  );
}

function isDeletedWithCluster(since = ""): (machine: Machine) => boolean {
  return ({ metadata }) => Date.parse(metadata.deletionTimestamp ?? "") >= Date.parse(since);
}

function noteOf(infrastructure: ClusterInfrastructure): string {
  return JSON.stringify(infrastructureSchema.parse(infrastructure));
}

function parseNote(note = ""): ClusterInfrastructure | undefined {
  try {
    return { ...infrastructureSchema.parse(JSON.parse(note)), isDeleting: true };
  } catch {
    return undefined;
  }
}
