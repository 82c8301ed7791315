import type { Plan, Step } from "../../src/index.ts";
import { groupBy } from "../../src/model/collections.ts";

// A node is `emptied` by a fence, under which it stops with its machine.
const POWER_OFF_GOALS = ["stopped", "deleted", "emptied"];

/** What a plan told its reader would happen. */
export class Mandate {
  readonly #steps: Map<string, Step[]>;
  readonly #changed: Set<string>;
  readonly #unlisted: Set<string>;
  /** The cloud's ids for the disks of the VolumeAttachments that it deletes. */
  readonly #freedDisks: string[];
  readonly #listenersUnseen: boolean;

  constructor(
    readonly plan: Pick<Plan, "steps" | "incomplete"> & Partial<Pick<Plan, "warnings">>,
    diskOf: ReadonlyMap<string, string>,
  ) {
    const { steps, incomplete, warnings = [] } = plan;
    this.#steps = groupBy(steps, ({ address }) => address);
    this.#changed = new Set(steps.flatMap(({ changes = [], neighbours = [] }) => [...changes, ...neighbours]));
    this.#unlisted = new Set(incomplete.map(({ what }) => what));
    this.#listenersUnseen = warnings.some(({ message }) => /was not searched.*:DescribeListeners/.test(message));
    this.#freedDisks = steps.flatMap(({ address, goal }) => (goal === "deleted" && diskOf.get(address)) || []);
  }

  /** It has a step of its own that deletes it. */
  promises(uid: string, address: string) {
    return this.#has(uid, address, ["deleted"]);
  }

  deletes(uid: string, address: string) {
    return (
      this.promises(uid, address) ||
      // A namespace's plan may say that it could not list one of the resources in it.
      this.#unlisted.has(/:object\/([^/]+)/.exec(address)?.[1] ?? "") ||
      // A policy that may not list listeners still deletes balancers, and the plan says that it has not seen them.
      (this.#listenersUnseen && /:listener(-rule)?\//.test(address)) ||
      // A VolumeAttachment stands for its disk's attachment in the cloud.
      this.#freedDisks.some((disk) => address.includes(`:volume-attachment/${disk}/`))
    );
  }

  stops(uid: string, address: string) {
    return this.#has(uid, address, POWER_OFF_GOALS);
  }

  /** It is shown as something that stays, and loses a link or a part. */
  changes(address: string) {
    return this.#changed.has(address);
  }

  #has(uid: string, address: string, goals: readonly string[]) {
    // Only in Kubernetes is a step's uid the sandbox's own.
    const isSame = (step: Step) => !address.startsWith("kubernetes") || (step.uid ?? uid) === uid;
    return this.#steps.get(address)?.some((step) => goals.includes(step.goal) && isSame(step)) ?? false;
  }
}
