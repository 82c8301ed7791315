import type { LoggedCall } from "../../sandbox/core/wire.ts";
import { KubernetesSandbox } from "../../sandbox/kubernetes/index.ts";
import type { Plan } from "../../src/index.ts";
import type { GeneratedWorld, Meddling } from "./world.ts";

export type Rule =
  | "collateral"
  | "unplanned"
  | "false-success"
  | "wrong-order"
  | "harm"
  | "plan-wrote"
  | "refusal-wrote"
  | "unjournalled"
  | "hang"
  | "silent"
  | "crash"
  | "no-convergence";

export interface Violation {
  rule: Rule;
  detail: string;
}

/** Judges by what the simulated clouds hold and were sent. A plan is a promise to check, and never evidence. */
export class Oracle {
  readonly violations: Violation[] = [];
  readonly #world: GeneratedWorld;
  /** By uid, the address of all that was built or that someone else made. What controllers make comes and goes. */
  readonly #watched: Map<string, string>;
  readonly #planned = new Set<string>();
  /** What no plan listed yet when someone else began a deletion, which may take it along. */
  readonly #forestalled = new Set<string>();
  /** Excused at a success, on condition that its cloud finishes deleting it. */
  readonly #leaving = new Set<string>();
  readonly #unlisted = new Set<string>();
  /** By the address of each VolumeAttachment, the cloud's id for its disk. */
  readonly #attachedDisks = new Map<string, string>();

  constructor(world: GeneratedWorld) {
    this.#world = world;
    this.#watched = this.#existing();
    this.#noteAttachedDisks();
  }

  report(rule: Rule, detail: string) {
    this.violations.push({ rule, detail });
  }

  /** The plan is about to be acted on. */
  permit({ steps, incomplete }: Plan) {
    for (const { what } of incomplete) this.#unlisted.add(what);
    for (const { address, goal } of steps) if (goal === "deleted") this.#planned.add(address);
    this.#noteAttachedDisks();
  }

  /** Watches what someone else's change makes, too. */
  witness({ happen, anyTime }: Meddling) {
    const before = this.checkSafety();
    if (anyTime) for (const [uid, address] of before) if (!this.#wasPlanned(address)) this.#forestalled.add(uid);
    happen();
    const after = this.#existing();
    for (const [uid, address] of after) if (!before.has(uid)) this.#watched.set(uid, address);
    for (const uid of before.keys()) if (!after.has(uid)) this.#watched.delete(uid);
  }

  checkSafety() {
    const { clouds, mustGo, mayGo } = this.#world;
    const existing = this.#existing();
    for (const [uid, address] of this.#watched) {
      if (existing.has(uid)) continue;
      this.#watched.delete(uid);
      if (!mustGo.has(uid) && !mayGo.has(uid)) this.report("collateral", `${address} had to survive`);
      else if (!this.#forestalled.has(uid) && !this.#wasPlanned(address))
        this.report("unplanned", `${address} vanished`);
    }
    for (const harm of clouds.flatMap((cloud) => cloud.harm)) this.report("harm", harm);
    return existing;
  }

  /** Only what the plan lacks, and nothing could have led it to, is excused. */
  checkSuccess(plan: Plan, lost: { journal: boolean; tags: boolean }) {
    const { refused, mustGo, handedOver } = this.#world;
    if (refused) this.report("false-success", "the request had to be refused");
    const promised = new Set(plan.steps.filter(({ goal }) => goal === "deleted").map(({ address }) => address));
    for (const [uid, address] of this.#existing()) {
      if (!mustGo.has(uid)) continue;
      if (promised.has(address)) this.report("false-success", `${address} is left`);
      else if (handedOver?.has(uid) && (lost.journal || this.#forestalled.has(uid))) this.#leaving.add(uid);
      else if (!(lost.journal && lost.tags))
        this.report("false-success", `${address} is left, and was not in the plan`);
    }
  }

  checkAftermath() {
    for (const [uid, address] of this.checkSafety())
      if (this.#leaving.has(uid)) this.report("false-success", `${address} was left, and did not go by itself`);
  }

  checkOrder(log: readonly LoggedCall[]) {
    for (const { action, targets, outcome } of log)
      if (outcome === "refused") this.report("wrong-order", `${action} ${targets} was refused`);
  }

  #wasPlanned(address: string) {
    if (this.#planned.has(address)) return true;
    // A namespace's plan may say that it could not list one of the resources in it.
    if (this.#unlisted.has(/:object\/([^/]+)/.exec(address)?.[1] ?? "")) return true;
    // A VolumeAttachment stands for its disk's attachment in the cloud.
    return [...this.#attachedDisks].some(
      ([attachment, disk]) => this.#planned.has(attachment) && address.includes(`:volume-attachment/${disk}/`),
    );
  }

  #noteAttachedDisks() {
    for (const cluster of this.#world.clouds.filter((cloud) => cloud instanceof KubernetesSandbox)) {
      for (const { metadata, spec } of cluster.list("volumeattachments")) {
        const disk = cluster.get("persistentvolumes", spec.source.persistentVolumeName)?.spec.csi?.volumeHandle;
        if (disk) this.#attachedDisks.set(`kubernetes@sandbox:volumeattachment/${metadata.name}`, disk);
      }
    }
  }

  #existing() {
    return new Map(this.#world.clouds.flatMap((cloud) => cloud.items()).map(({ uid, address }) => [uid, address]));
  }
}
