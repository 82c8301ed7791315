import type { ApiClient } from "../../../providers/kubernetes/operator/index.ts";
import { type Clock, type ReconcileState, RefusedError } from "../../index.ts";
import { hasClass } from "../../model/cloud-error.ts";
import { messageOf } from "../../model/errors.ts";
import type { LeaseOptions, Log } from "../options.ts";
import { pause } from "../pause.ts";
import { loadStateKey, type StateKey } from "./key.ts";
import { isPointer, Overflow, type Pointer } from "./overflow.ts";
import { damaged, MOST_UNPACKED_BYTES, pack, unpack } from "./packing.ts";

const ORPHAN_AGE_MS = 600_000;
// The seal is the first key of the JSON, and covers the text of all the others.
const SEAL = /^\{"seal":"([0-9a-f]+)",/;

export interface Opened {
  readonly state: ReconcileState;
  /** This operator stored it, for this very object. Any other state may have been written by anyone. */
  readonly isSealed: boolean;
}

/** One object's state, during one pass. */
export class StateSlot {
  readonly #states: States;
  readonly #binding: readonly [uid: string, ...rest: string[]];
  readonly #mostBytes: number;
  #read: readonly Pointer[] = [];
  #written: { readonly packed: string; readonly pointers: readonly Pointer[] } | undefined;

  constructor(states: States, binding: readonly [uid: string, ...rest: string[]], mostBytes: number) {
    this.#states = states;
    this.#binding = binding;
    this.#mostBytes = mostBytes;
  }

  /** Only the outline is checked here: `reconcile` checks the rest before it acts. */
  async open(packed: string | undefined): Promise<Opened | undefined> {
    if (packed === undefined) return undefined;
    const text = unpack(packed);
    const seal = SEAL.exec(text)?.[1] ?? "";
    const json = text.replace(SEAL, "{");
    const isSealed = (await this.#states.key()).verifies(seal, this.#binding, json);
    const { version, planId, ...parts } = parse(json);
    const load = async (part: unknown): Promise<unknown> =>
      isPointer(part) ? parse(await this.#states.overflow.read(this.#binding[0], part)) : part;
    const [plan, progress] = await Promise.all([load(parts.plan), load(parts.progress)]);
    this.#read = [parts.plan, parts.progress].filter(isPointer);
    const state = { version, planId, plan, progress } as ReconcileState;
    if (!state.plan?.request || !Array.isArray(state.plan.blockers) || !state.progress) throw damaged();
    return { state, isSealed };
  }

  /** What does not fit in the object moves to ConfigMaps: first the plan, and then the progress too. */
  async pack(state: ReconcileState): Promise<string> {
    const key = await this.#states.key();
    const pointers: Pointer[] = [];
    const moveOut = async (part: object): Promise<Pointer> => {
      const json = JSON.stringify(part);
      if (Buffer.byteLength(json) > MOST_UNPACKED_BYTES) {
        const message = `A plan of ${state.plan.steps.length} steps is more than the operator can store. Split it into several.`;
        throw new RefusedError("plan-too-large", message);
      }
      const pointer = await this.#states.overflow.write(this.#binding[0], json, this.#read);
      pointers.push(pointer);
      return pointer;
    };
    const fitted = (value: object): string | undefined => {
      const json = JSON.stringify(value);
      const text = `{"seal":"${key.seal(this.#binding, json)}",${json.slice(1)}`;
      const packed = Buffer.byteLength(text) <= MOST_UNPACKED_BYTES ? pack(text) : undefined;
      return packed && packed.length <= this.#mostBytes ? packed : undefined;
    };
    let packed = this.#read.length > 0 ? undefined : fitted(state);
    if (!packed) {
      const outline = { ...state, plan: await moveOut(state.plan) };
      packed = fitted(outline) ?? fitted({ ...outline, progress: await moveOut(state.progress) }) ?? "";
    }
    this.#written = { packed, pointers };
    return packed;
  }

  /** Once the object holds this, deletes the ConfigMaps that it no longer points to. */
  async tidy(stored: string | undefined): Promise<void> {
    const written = this.#written;
    const needed = stored === undefined ? [] : stored === written?.packed ? written.pointers : this.#read;
    if ([...this.#read, ...(written?.pointers ?? [])].some((pointer) => !needed.includes(pointer)))
      await this.#states.overflow.keepOnly(this.#binding[0], needed);
  }
}

function parse(json: string): Record<string, unknown> {
  try {
    return { ...JSON.parse(json) };
  } catch {
    throw damaged();
  }
}

/** Where the operator keeps its plans: sealed, in the objects that they are for. */
export class States {
  readonly overflow: Overflow;
  readonly #load: () => Promise<StateKey>;
  readonly #log: Log;
  readonly #clock: Clock;
  #key: Promise<StateKey> | undefined;

  constructor(api: ApiClient, log: Log, home: Pick<LeaseOptions, "namespace" | "name">, clock: Clock) {
    this.overflow = new Overflow(api, home);
    this.#load = () => loadStateKey(api, home.namespace, log, clock);
    this.#log = log;
    this.#clock = clock;
  }

  key(): Promise<StateKey> {
    this.#key ??= this.#load().catch((error: unknown) => {
      this.#key = undefined;
      throw error;
    });
    return this.#key;
  }

  /** A state that is sealed for one binding is unsealed for any other. */
  slot(binding: readonly [uid: string, ...rest: string[]], mostBytes: number): StateSlot {
    return new StateSlot(this, binding, mostBytes);
  }

  /** Makes the key, and from then on deletes what objects leave when they are deleted mid-run. */
  async run(mayExist: (uid: string) => boolean, signal: AbortSignal): Promise<void> {
    const clock = this.#clock;
    const report = (error: unknown): void => {
      if (!hasClass(error, "forbidden"))
        this.#log("warn", "Stored plans are out of reach.", { error: messageOf(error) });
    };
    await this.key().catch(report);
    for (await pause(clock, ORPHAN_AGE_MS, signal); !signal.aborted; await pause(clock, ORPHAN_AGE_MS, signal))
      await this.overflow.deleteOrphans(mayExist, clock.now() - ORPHAN_AGE_MS).catch(report);
  }
}
