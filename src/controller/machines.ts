import { InputError, type Provider } from "../index.ts";
import { formatAddress } from "../model/address.ts";
import { printable, suggest } from "../model/text.ts";
import { type Advance, AFTER_REJECTION_MS, announce, rejectionOf, type Standing, standingOf } from "./advance.ts";
import { Informer, type InformerContext } from "./informer.ts";
import { type Flavour, type Machine, OUR_HOOK, STAGES, type Stage } from "./machine-hooks.ts";
import { GROUP } from "./options.ts";
import type { Recorder } from "./recorder.ts";
import { packState, unpackState } from "./stored-state.ts";
import type { Handler } from "./worker.ts";

const OPT_IN = `${GROUP}/hook`;
const SCOPE = `${GROUP}/scope`;
const STATE = `${GROUP}/state`;
const PHASE = `${GROUP}/phase`;
const MESSAGE = `${GROUP}/message`;
// All of an object's annotations together may take 256 KiB.
const MOST_STATE_BYTES = 200_000;

// A Machine's controller skips pre-drain hooks in several cases, and pre-terminate hooks in none.
const STAGES_BY_LABEL: ReadonlyMap<string, readonly Stage[]> = new Map<string, readonly Stage[]>([
  ["pre-drain", STAGES],
  ["pre-terminate", ["pre-terminate"]],
]);

/** What one pass leaves on a Machine. A field that is left out stays as it is. */
interface Outcome {
  readonly standing?: Standing;
  readonly stages?: readonly Stage[];
  readonly state?: string | null;
  readonly againMs?: number;
}

export interface MachineContext extends InformerContext {
  readonly advance: Advance;
  readonly record: Recorder;
  readonly providers: readonly Provider[];
  readonly namespaces: readonly string[];
}

/** Keeps our hook on the Machines that opt in, and releases it once their instance and its parts are gone. */
export class Machines implements Handler<Machine> {
  readonly informer: Informer<Machine>;
  readonly #context: MachineContext;
  readonly #flavour: Flavour;

  // It watches all Machines: one that has lost its label may still have our hook.
  constructor(context: MachineContext, flavour: Flavour) {
    this.informer = new Informer(context, flavour.versions);
    this.#context = context;
    this.#flavour = flavour;
  }

  trigger(machine: Machine): unknown {
    const { labels, annotations, deletionTimestamp } = machine.metadata;
    const hooks = STAGES.map((stage) => this.#flavour.hooks(machine, stage));
    const where = [machine.spec?.providerID, annotations?.[SCOPE]];
    return [labels?.[OPT_IN], where, hooks, deletionTimestamp, this.#flavour.reached(machine)];
  }

  phase(machine: Machine): string | undefined {
    return this.#isOurs(machine) ? machine.metadata.annotations?.[PHASE] : undefined;
  }

  async pass(machine: Machine, signal: AbortSignal): Promise<number | undefined> {
    if (!this.#isOurs(machine)) return undefined;
    let outcome: Outcome;
    try {
      outcome = machine.metadata.deletionTimestamp
        ? await this.#whileDeleted(machine, signal)
        : this.#whileLive(machine);
    } catch (error) {
      outcome = { standing: rejectionOf(error), againMs: AFTER_REJECTION_MS };
    }
    signal.throwIfAborted();
    await this.#store(machine, outcome);
    return outcome.againMs;
  }

  #isOurs({ metadata }: Machine): boolean {
    return this.#context.namespaces.some((each) => each === "*" || each === metadata.namespace);
  }

  #hookedAt(machine: Machine): Stage[] {
    return STAGES.filter((stage) => this.#flavour.hooks(machine, stage).includes(OUR_HOOK));
  }

  #whileLive(machine: Machine): Outcome {
    const label = machine.metadata.labels?.[OPT_IN];
    if (label === undefined) return this.#optedOut(machine);
    const stages = STAGES_BY_LABEL.get(label);
    if (!stages)
      throw new InputError("bad-label", `The label ${OPT_IN} cannot be "${label}". ${suggest(label, STAGES)}`);
    if (!machine.spec?.providerID) return {};
    const message = `When this Machine is deleted, ${this.#instanceOf(machine)} goes at its ${label} hook.`;
    // A state on a live Machine came with a copy of another's annotations.
    return { stages, state: null, standing: { phase: "Hooked", message: printable(message) } };
  }

  #optedOut(machine: Machine): Outcome {
    if (this.#hookedAt(machine).length === 0) return {};
    return { stages: [], standing: { phase: "Unhooked", message: `The label ${OPT_IN} is gone, so the hook is too.` } };
  }

  async #whileDeleted(machine: Machine, signal: AbortSignal): Promise<Outcome> {
    const { labels, annotations } = machine.metadata;
    const packed = annotations?.[STATE];
    // What has begun is finished, since only the state still leads to the parts.
    if (labels?.[OPT_IN] === undefined && packed === undefined) return this.#optedOut(machine);
    const stage = this.#flavour.reached(machine);
    if (!stage || !this.#hookedAt(machine).includes(stage)) return {};
    // Each of those was promised a running instance until it lets go.
    const others = this.#flavour.hooks(machine, stage).filter((name) => name !== OUR_HOOK);
    if (others.length > 0) {
      const message = printable(`Waiting for the other ${stage} hooks to be released: ${others.join(", ")}.`);
      return { standing: { phase: "AwaitingHooks", message } };
    }
    if (!machine.spec?.providerID && packed === undefined) {
      return { stages: [], standing: { phase: "Done", message: "It has no providerID, so nothing was deleted." } };
    }
    const request = { targets: [this.#instanceOf(machine)] };
    const result = await this.#context.advance(machine, request, unpackState(packed), signal);
    const standing = standingOf(result);
    if (result.done) return { standing, stages: [], state: null };
    return {
      standing,
      state: result.state && packState(result.state, MOST_STATE_BYTES),
      againMs: result.requeueAfterMs,
    };
  }

  /** Only a machine: a providerID is free text, and could as well spell a volume's or a VPC's address. */
  #instanceOf({ metadata, spec }: Machine): string {
    const providerID = spec?.providerID ?? "";
    for (const provider of this.#context.providers) {
      const parts = providerID.includes("://") ? provider.parseNative?.(providerID) : undefined;
      if (!parts || provider.kinds.find(({ name }) => name === parts.kind)?.category !== "machines") continue;
      return formatAddress({ ...parts, scope: parts.scope ?? metadata.annotations?.[SCOPE] });
    }
    const why = `The providerID "${providerID}" names no AWS instance or OpenStack server.`;
    throw new InputError("bad-provider-id", `${why} Remove the label ${OPT_IN}.`);
  }

  async #store(machine: Machine, { standing, stages, state }: Outcome): Promise<void> {
    if (!standing) return;
    const before = machine.metadata.annotations ?? {};
    const notes = { [PHASE]: standing.phase, [MESSAGE]: standing.message, [STATE]: state };
    const changed = Object.entries(notes).filter(([key, text]) => text !== undefined && text !== (before[key] ?? null));
    const moved = stages && stages.join() !== this.#hookedAt(machine).join();
    if (changed.length === 0 && !moved) return;
    const { annotations, spec } = moved ? this.#flavour.patch(machine, stages) : {};
    const metadata = { annotations: { ...Object.fromEntries(changed), ...annotations } };
    await this.informer.merge(machine, { metadata, spec });
    if (standing.phase !== before[PHASE]) await announce(this.#context.record, machine, standing);
  }
}
