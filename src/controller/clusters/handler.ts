import { InputError, RefusedError } from "../../index.ts";
import { formatAddress } from "../../model/address.ts";
import type { Found } from "../../model/api.ts";
import { printable } from "../../model/text.ts";
import { annotationOf, isBeingMoved, OPT_IN, policyOf, settingsOf } from "../annotations.ts";
import {
  type ClusterInfrastructure,
  infrastructureOfCluster,
  infrastructureSchema,
  sourceOfCluster,
} from "../credentials/infrastructure.ts";
import type { Engine } from "../engines.ts";
import type { Trail } from "../hook-tags.ts";
import { type Decision, type HookContext, HookedObjects } from "../hooked-objects.ts";
import { Informer } from "../informer.ts";
import type { Machine } from "../machines/hooks.ts";
import { CHECK_AGAIN_MS, notHooked, type Outcome, type Patch, paused, rejected, unanswered } from "../outcome.ts";
import { nameOf } from "../recorder.ts";
import type { StateSlot } from "../state/store.ts";
import { noteOfCreation } from "../twins.ts";
import { isPolicyInForce } from "./admission.ts";
import { ClusterDeletion, WHILE_WAITING_MS } from "./deletion.ts";
import { instancesOf, landmarksOf } from "./landmarks.ts";
import { refuseRivals } from "./namesakes.ts";
import { waitForRuntimeHooks } from "./runtime-hooks.ts";
import { CLUSTERS, type Cluster, clusterKeyOf, FINALIZER, isHooked, MACHINE_POOLS, type MachinePool } from "./shape.ts";

const LABEL_VALUE = "pre-delete";
// Cluster API has yet to write its kubeconfig or to make its network, or the admission policy has yet to take effect.
const WHILE_UNSETTLED_MS = 60_000;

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
  readonly #machinesIn: (key: string) => Machine[];
  readonly #poolsIn: (key: string) => MachinePool[];

  constructor(context: HookContext, machines: Informer<Machine>, namespaces: readonly string[]) {
    super(context, CLUSTERS, namespaces);
    this.pools = new Informer(context, MACHINE_POOLS);
    this.#machines = machines;
    this.#machinesIn = machines.index(clusterKeyOf);
    this.#poolsIn = this.pools.index(clusterKeyOf);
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
    return this.#machinesIn(nameOf(cluster));
  }

  /** Tells of the Clusters whose verdict a new or a deleted MachinePool may change. */
  onPoolsChange(wake: (cluster: Cluster) => void): void {
    const clustersNamed = this.informer.index(nameOf);
    const wakeOwnerOf = (pool: MachinePool): void => {
      for (const cluster of clustersNamed(clusterKeyOf(pool))) wake(cluster);
    };
    this.pools.onChange = (pool, before) => before || wakeOwnerOf(pool);
    this.pools.onDelete = wakeOwnerOf;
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
    if (isPaused(cluster))
      return isHooked(cluster) ? { againMs: await this.#awaitMove(cluster, signal) } : notHooked(cluster, "paused");
    // Cluster API has yet to fill these in from the ClusterClass.
    if (cluster.spec?.topology && !cluster.spec.infrastructureRef && !cluster.spec.controlPlaneRef) return {};
    if (!sourceOfCluster(cluster)) {
      const message = `The operator hooks only a Cluster with an OpenStackCluster, an AWSCluster or an AWSManagedControlPlane, so it will delete nothing for this one. Remove the label ${OPT_IN}.`;
      throw new RefusedError("unknown-cluster", message);
    }
    // The hook comes first: the check may fail or take minutes, and without the hook its disks would be left behind.
    const { notes, ...outcome }: Outcome = isHooked(cluster)
      ? await this.#check(cluster, signal).catch(rejected)
      : { againMs: 0 };
    // One that was moved or restored comes with its endpoint.
    const created = cluster.spec?.controlPlaneEndpoint?.host ? {} : noteOfCreation(cluster);
    return { ...outcome, hook: true, notes: { ...notes, ...created, state: null, released: null } };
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
    const tagging =
      typeof place === "string"
        ? await this.#tag(cluster, infrastructure, engine, signal).catch(unanswered).catch(rejected)
        : {};
    const failure = [place, inside, tagging]
      .filter((answer) => typeof answer === "object")
      .find(({ standing }) => standing);
    const loose = await this.#unheldPartOf(cluster, infrastructure);
    const caveat = loose
      ? ` But Cluster API would delete ${loose} first, because the operator's admission policy is not in force, and the deletion may then stop. The policy needs Kubernetes 1.30. Run helm upgrade with admissionPolicy=true, or apply deploy/clusters-policy.yaml.`
      : "";
    const message = printable(
      `When this Cluster is deleted, the operator empties it and deletes its leftovers in ${place}.${caveat}`,
    );
    const hooked = {
      standing: { phase: loose ? "PartlyHooked" : "Hooked", message },
      againMs: workload && !loose ? (tagging.againMs ?? CHECK_AGAIN_MS) : WHILE_UNSETTLED_MS,
    };
    return { ...(failure ?? hooked), notes: { infrastructure: noteOf(infrastructure) } };
  }

  /** Its outcome has a standing only if something is wrong. */
  async #tag(
    cluster: Cluster,
    infrastructure: ClusterInfrastructure,
    engine: Engine,
    signal: AbortSignal,
  ): Promise<Outcome> {
    const { landmarks, trail } = await this.#survey(cluster, infrastructure, engine, signal);
    const failure = await this.hookTags.write(landmarks, cluster, trail, signal);
    refuseRivals(landmarks, cluster);
    // A new Cluster has yet to get its landmarks. A move or a restore drops the status that records them.
    const ageMs = this.context.clock.now() - Date.parse(cluster.metadata.creationTimestamp ?? "");
    const settledMs = landmarks.length > 0 ? Math.min(CHECK_AGAIN_MS, ageMs || 0) : 0;
    return failure ?? { againMs: Math.max(WHILE_UNSETTLED_MS, settledMs) };
  }

  /** Finds its landmarks, and remembers all that may have its tag: an instance may have been a landmark before. */
  async #survey(
    cluster: Cluster,
    infrastructure: ClusterInfrastructure,
    engine: Engine,
    signal: AbortSignal,
  ): Promise<{ landmarks: Found[]; trail: Trail }> {
    const around = { infrastructure, machines: this.machinesOf(cluster) };
    const landmarks = await landmarksOf(cluster, around, engine, this.context.objects, signal);
    const addresses = [...new Set([...landmarks.map(({ address }) => address), ...instancesOf(cluster, around)])];
    const trail = { engine, addresses, uid: cluster.metadata.uid };
    this.hookTags.remember(cluster, trail);
    return { landmarks, trail };
  }

  /** A move begins with a pause, and the operator may have started since. Resolves with the time until another try. */
  async #awaitMove(cluster: Cluster, signal: AbortSignal): Promise<number | undefined> {
    if (isBeingMoved(cluster)) return undefined;
    if (this.#machines.state !== "synced") return 0;
    const survey = async (): Promise<Outcome> => {
      const infrastructure = await this.#infrastructureOf(cluster);
      const { engine } = await this.context.logins.open(cluster.metadata.namespace ?? "", infrastructure);
      await this.#survey(cluster, infrastructure, engine, signal);
      return {};
    };
    return (await survey().catch(unanswered).catch(rejected)).againMs;
  }

  /** What the operator needs that only the admission policy can hold, if that policy does not work. */
  async #unheldPartOf(cluster: Cluster, { managedName }: ClusterInfrastructure): Promise<string | undefined> {
    const [pool] = this.#poolsIn(nameOf(cluster));
    const part = pool ? `the MachinePool ${pool.metadata.name}` : managedName && `the control plane ${managedName}`;
    return part && !(await isPolicyInForce(cluster, this.informer)) ? part : undefined;
  }

  async #whileDeleted(cluster: Cluster, slot: StateSlot, signal: AbortSignal): Promise<Decision<true>> {
    if (isPaused(cluster)) return paused("The Cluster");
    if (this.#machines.state !== "synced") return { againMs: WHILE_WAITING_MS };
    if (!(await this.informer.isLatest(cluster))) return { againMs: 0 };
    const machines = this.machinesOf(cluster);
    const message = waitForRuntimeHooks(cluster, machines);
    if (message) return { standing: { phase: "AwaitingHooks", message }, againMs: WHILE_WAITING_MS };
    const infrastructure = await this.#infrastructureOf(cluster);
    const around = { infrastructure, machines, pools: this.#poolsIn(nameOf(cluster)) };
    const outcome = await new ClusterDeletion(cluster, around, this.context, signal).run(slot);
    const notes = { ...outcome.notes, infrastructure: noteOf(infrastructure) };
    return { ...outcome, notes, hook: outcome.standing?.phase === "Done" ? null : true };
  }

  /** Cluster API deletes the infrastructure object before we have finished, so what it said is noted on the Cluster. */
  async #infrastructureOf(cluster: Cluster): Promise<ClusterInfrastructure> {
    const live = await infrastructureOfCluster(cluster, this.context.objects);
    const noted = cluster.metadata.deletionTimestamp ? parseNote(annotationOf(cluster, "infrastructure")) : undefined;
    const known = live ?? noted;
    if (known) return known;
    const { kind, name } = sourceOfCluster(cluster) ?? {};
    const message = `Its ${kind} ${name} does not exist, so the operator cannot find its login. If that object will not come, remove the label ${OPT_IN}.`;
    throw new RefusedError("no-identity", printable(message));
  }
}

function noteOf(infrastructure: ClusterInfrastructure): string {
  return JSON.stringify(infrastructureSchema.parse(infrastructure));
}

function parseNote(note = ""): ClusterInfrastructure | undefined {
  try {
    return { ...infrastructureSchema.parse(JSON.parse(note)), stage: "gone" };
  } catch {
    return undefined;
  }
}
