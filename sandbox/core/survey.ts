import { addTo } from "../../src/model/collections.ts";

type Uid = string | null | undefined;

/** Arrows between uids. */
class Arrows {
  readonly #from = new Map<string, string[]>();

  /** An end that is missing is skipped. */
  add(from: Uid, ...to: readonly Uid[]): void {
    if (from) for (const each of to) if (each) addTo(this.#from, from, each);
  }

  from(starts: Iterable<string>): string[] {
    return [...starts].flatMap((start) => this.#from.get(start) ?? []);
  }

  /** All that the arrows lead to, the starts included, each with the start that it was reached from. */
  reach(starts: Iterable<string>, passes: (uid: string) => boolean = () => true): Map<string, string> {
    const reached = new Map<string, string>();
    for (const start of starts) reached.set(start, start);
    for (const [uid, start] of reached) {
      if (passes(uid)) for (const next of this.#from.get(uid) ?? []) if (!reached.has(next)) reached.set(next, start);
    }
    return reached;
  }
}

/**
 * How things stand in the simulated clouds at one instant, by the uids of their items. It says what the systems do and
 * depend on, and nothing of what a client ought to do about it.
 */
export class Survey {
  /** Its deletion has been accepted. */
  readonly leaving = new Set<string>();
  /** It is off, or has been told to power off. */
  readonly stopped = new Set<string>();
  /** It carries `teardown-protect`. */
  readonly protected = new Set<string>();
  /** Machines and pods: what suffers when it is cut off. */
  readonly working = new Set<string>();
  /** Disks, other than those that a machine boots from. */
  readonly dataDisks = new Set<string>();
  /** The disk that each finished snapshot or backup was made from. */
  readonly copies = new Map<string, string>();
  /** From a thing to what it cannot do its job without. */
  readonly needs = new Arrows();
  /** From a thing to what the cloud, or a controller, deletes when that is deleted. */
  readonly takes = new Arrows();
  /** From a machine to what stops when that does. */
  readonly runs = new Arrows();
  /** From a machine to what its manager deletes when it stops. */
  readonly takesOnStop = new Arrows();
  /** From a namespace or a model to its contents. */
  readonly holds = new Arrows();

  /** Notes the protection that any of these keys stands for. */
  tagged(uid: string, ...keys: readonly (object | undefined)[]): void {
    if (keys.some((each) => each && Object.hasOwn(each, PROTECT))) this.protected.add(uid);
  }
}

export const PROTECT = "teardown-protect";
