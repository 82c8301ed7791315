// Cluster API deletes a Cluster's Machines at once, whatever finalizers the Cluster has. Only a hook on each Machine
// keeps the nodes, and with them the control plane and the infrastructure, until the cluster has been emptied.
import { annotationOf, meantToKeep } from "../annotations.ts";
import type { Informer } from "../informer.ts";
import { hookAnnotation, type Machine, OUR_HOOK } from "../machines/hooks.ts";
import type { Objects } from "../objects.ts";
import { covers, GROUP } from "../options.ts";
import { nameOf } from "../recorder.ts";
import { type KeptNote, noteKept } from "./kept.ts";
import { CLUSTERS, type Cluster, clusterKeyOf, isHooked } from "./shape.ts";

const HOLD = hookAnnotation("pre-terminate", `${OUR_HOOK}-cluster`);
// A Cluster that is removed by force sends no change that would wake its Machines.
const WHILE_HELD_MS = 10_000;

function needsHolds(cluster: Cluster | undefined): cluster is Cluster {
  return cluster !== undefined && isHooked(cluster) && annotationOf(cluster, "released") === undefined;
}

export class ClusterHolds {
  readonly #machines: Informer<Machine>;
  readonly #clusters: Informer<Cluster>;
  readonly #clustersNamed: (key: string) => Cluster[];
  readonly #objects: Objects;
  readonly #namespaces: readonly string[];

  constructor(
    machines: Informer<Machine>,
    clusters: Informer<Cluster>,
    objects: Objects,
    namespaces: readonly string[],
  ) {
    this.#machines = machines;
    this.#clusters = clusters;
    this.#clustersNamed = clusters.index(nameOf);
    this.#objects = objects;
    this.#namespaces = namespaces;
  }

  /**
   * Adds or removes a Machine's hold. Resolves with 0 if it did, or else with the time until it is worth another look.
   * `hasOwnHook` says that a plan of its own will hand over what it keeps.
   */
  async update(machine: Machine, hasOwnHook: boolean): Promise<number | undefined> {
    const { namespace, annotations, deletionTimestamp } = machine.metadata;
    const isHeld = annotations?.[HOLD] !== undefined;
    if (!covers(this.#namespaces, namespace)) return undefined;
    // A Machine that is deleted by itself, as in a rollout, has nothing to wait for.
    const wants = (cluster: Cluster | undefined): boolean =>
      needsHolds(cluster) && (!deletionTimestamp || cluster.metadata.deletionTimestamp !== undefined);
    const [watched] = this.#clustersNamed(clusterKeyOf(machine));
    // The watch may not have delivered the Cluster's deletion yet, and a release cannot be taken back.
    const name = machine.spec?.clusterName ?? "";
    const isWanted = wants(watched) || (isHeld && wants(await this.#objects.fetch(CLUSTERS, { namespace, name })));
    // While it is held, its Cluster reads its list, and a copy would outlast the correction of a slip.
    if (deletionTimestamp && !hasOwnHook && !(isHeld && isWanted) && meantToKeep(machine).length > 0) {
      // Just after a start, the watch may not have delivered the Cluster that must take the list.
      if (isHeld && this.#clusters.state !== "synced") return WHILE_HELD_MS;
      await this.handOver(machine, "keptUnchecked");
    }
    // A Machine that is being deleted may be past its hooks already.
    if (deletionTimestamp && !isHeld) return undefined;
    if (isWanted === isHeld) return isHeld && deletionTimestamp ? WHILE_HELD_MS : undefined;
    await this.#machines.merge(machine, { metadata: { annotations: { [HOLD]: isWanted ? GROUP : null } } });
    return 0;
  }

  /** Tells a hooked Cluster what a Machine that is being deleted keeps. Resolves with false if there is none. */
  async handOver(machine: Machine, note: KeptNote): Promise<boolean> {
    const [cluster] = this.#clustersNamed(clusterKeyOf(machine));
    if (!cluster || !isHooked(cluster) || !covers(this.#namespaces, cluster.metadata.namespace)) return false;
    await noteKept(machine, note, cluster, this.#clusters);
    return true;
  }
}
