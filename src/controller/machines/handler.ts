import { isPaused } from "../../../providers/kubernetes/operator/index.ts";
import { InputError } from "../../index.ts";
import { digest } from "../../model/digest.ts";
import { printable, suggest } from "../../model/text.ts";
import { annotationOf, OPT_IN, policyOf, settingsOf } from "../annotations.ts";
import type { ClusterHolds } from "../clusters/holds.ts";
import {
  CHECK_AGAIN_MS,
  type HookContext,
  MOST_STATE_BYTES,
  notHooked,
  type Outcome,
  rejected,
  store,
  WHILE_PAUSED_MS,
} from "../hooked-objects.ts";
import { Informer } from "../informer.ts";
import { covers } from "../options.ts";
import type { StateSlot } from "../state/store.ts";
import type { Handler } from "../worker.ts";
import { checkMachine } from "./check.ts";
import { hasBegun, MachineDeletion } from "./deletion.ts";
import { controlPlaneSign, isPausedWithCluster } from "./guards.ts";
import { type Machine, type MachineApi, OUR_HOOK, STAGES, type Stage } from "./hooks.ts";
import { accessTo } from "./instance.ts";
import { searchFor } from "./unprovisioned.ts";

// A Machine's controller skips pre-drain hooks in several cases, and pre-terminate hooks in none.
const STAGES_BY_LABEL: ReadonlyMap<string, readonly Stage[]> = new Map<string, readonly Stage[]>([
  ["pre-drain", STAGES],
  ["pre-terminate", ["pre-terminate"]],
]);

interface MachineOutcome extends Outcome {
  /** Where our hook is to be. Left out, it stays as it is. */
  readonly stages?: readonly Stage[];
}

/** Keeps our hook on the Machines that opt in, and releases it once their instance and its parts are gone. */
export class Machines implements Handler<Machine> {
  readonly informer: Informer<Machine>;
  /** Set on Cluster API's Machines, if Clusters are hooked. */
  holds: ClusterHolds | undefined;
  readonly #context: HookContext;
  readonly #machineApi: MachineApi;
  readonly #namespaces: readonly string[];
  /** By uid: what the last good check was of, and when it was made. */
  readonly #checks = new Map<string, { readonly of: string; readonly at: number }>();

  // It watches all Machines: one that has lost its label may still have our hook.
  constructor(context: HookContext, machineApi: MachineApi, namespaces: readonly string[]) {
    this.informer = new Informer(context, machineApi.versions);
    this.informer.onDelete = (uid) => this.#checks.delete(uid);
    this.#context = context;
    this.#machineApi = machineApi;
    this.#namespaces = namespaces;
  }

  trigger(machine: Machine): unknown {
    const hooks = STAGES.map((stage) => this.#machineApi.hooks(machine, stage));
    const guards = [isPaused(machine), controlPlaneSign(machine, this.#machineApi)];
    return [inputsOf(machine), hooks, guards, machine.metadata.deletionTimestamp, this.#machineApi.reached(machine)];
  }

  phase(machine: Machine): string | undefined {
    return covers(this.#namespaces, machine.metadata.namespace) ? annotationOf(machine, "phase") : undefined;
  }

  async pass(machine: Machine, signal: AbortSignal): Promise<number | undefined> {
    const holdMs = await this.holds?.update(machine);
    if (holdMs === 0 || !covers(this.#namespaces, machine.metadata.namespace)) return holdMs;
    const { uid, deletionTimestamp } = machine.metadata;
    const slot = this.#context.states.slot([uid, machine.spec?.providerID ?? ""], MOST_STATE_BYTES);
    const work = deletionTimestamp ? this.#whileDeleted(machine, slot, signal) : this.#whileLive(machine, signal);
    const { stages, ...outcome }: MachineOutcome = await work.catch(rejected);
    signal.throwIfAborted();
    const moved = stages && stages.join() !== this.#hookedAt(machine).join();
    try {
      await store(
        this.#context,
        this.informer,
        machine,
        outcome,
        moved ? this.#machineApi.patch(machine, stages) : undefined,
      );
    } catch (error) {
      this.#checks.delete(uid);
      throw error;
    }
    if (outcome.notes?.state !== undefined) await slot.tidy(outcome.notes.state ?? undefined);
    return holdMs ?? outcome.againMs;
  }

  #hookedAt(machine: Machine): Stage[] {
    return STAGES.filter((stage) => this.#machineApi.hooks(machine, stage).includes(OUR_HOOK));
  }

  async #whileLive(machine: Machine, signal: AbortSignal): Promise<MachineOutcome> {
    const { uid, labels } = machine.metadata;
    const { clock, permit } = this.#context;
    const last = this.#checks.get(uid);
    this.#checks.delete(uid);
    const label = labels?.[OPT_IN];
    if (label === undefined) return this.#optedOut(machine);
    const stages = STAGES_BY_LABEL.get(label);
    if (!stages)
      throw new InputError("bad-label", `The label ${OPT_IN} cannot be "${label}". ${suggest(label, STAGES)}`);
    const refusal = this.#refusalOfControlPlane(machine);
    if (refusal) return refusal;
    if (isPaused(machine)) return notHooked(machine, "paused");
    if (!isTraceable(machine)) return {};
    const check = { of: digest(inputsOf(machine)), at: clock.now() };
    if (last?.of === check.of && check.at - last.at < CHECK_AGAIN_MS / 2) {
      this.#checks.set(uid, last);
      return { stages, againMs: last.at + CHECK_AGAIN_MS - check.at };
    }
    // Without a hook, the Machine's own controller would delete what a policy was meant to save.
    const hasPolicy = settingsOf(machine).some(([name]) => name !== "scope");
    try {
      const policy = policyOf(machine, permit);
      const { mayHook, notes, ...outcome } = await checkMachine(machine, policy, label, this.#context, signal);
      if (outcome.standing?.phase === "Hooked") this.#checks.set(uid, check);
      // A state on a live Machine came with a copy of another's annotations.
      return { ...outcome, notes: { ...notes, state: null }, stages: mayHook || hasPolicy ? stages : [] };
    } catch (error) {
      return { ...rejected(error), stages: hasPolicy ? stages : undefined };
    }
  }

  #refusalOfControlPlane(machine: Machine): MachineOutcome | undefined {
    const sign = controlPlaneSign(machine, this.#machineApi);
    if (!sign) return undefined;
    const message = `It is a control-plane Machine, since ${sign}. Its own controller deletes its instance, after its etcd member.`;
    return { stages: [], notes: { state: null }, standing: { phase: "Refused", message: printable(message) } };
  }

  #optedOut(machine: Machine): MachineOutcome {
    if (this.#hookedAt(machine).length === 0 && [undefined, "Done"].includes(annotationOf(machine, "phase"))) return {};
    const message = `The label ${OPT_IN} was removed, so the Machine has no hook.`;
    return { stages: [], notes: { state: null }, standing: { phase: "Unhooked", message } };
  }

  async #whileDeleted(machine: Machine, slot: StateSlot, signal: AbortSignal): Promise<MachineOutcome> {
    // What has begun is finished, since only the state still leads to the parts.
    if (machine.metadata.labels?.[OPT_IN] === undefined && !(await hasBegun(machine, slot)))
      return this.#optedOut(machine);
    if (this.#hookedAt(machine).length === 0) return notHooked(machine, "deleted");
    const refusal = this.#refusalOfControlPlane(machine);
    if (refusal) return refusal;
    const stage = this.#machineApi.reached(machine);
    if (!stage || !this.#hookedAt(machine).includes(stage)) return {};
    if (await isPausedWithCluster(machine, this.#context.objects)) {
      const message = "The Machine or its Cluster is paused, so nothing is deleted.";
      return { standing: { phase: "Paused", message }, againMs: WHILE_PAUSED_MS };
    }
    // Each of those was promised a running instance until it lets go.
    const others = this.#machineApi.hooks(machine, stage).filter((name) => name !== OUR_HOOK);
    if (others.length > 0) {
      const message = printable(`Waiting for the other ${stage} hooks to be released: ${others.join(", ")}.`);
      return { standing: { phase: "AwaitingHooks", message } };
    }
    if (annotationOf(machine, "state") && !(await this.informer.isLatest(machine))) return { againMs: 0 };
    const access = await accessTo(machine, this.#context);
    const outcome = await new MachineDeletion(machine, access, this.#context, signal).run(slot);
    return outcome.standing?.phase === "Done" ? { ...outcome, stages: [] } : outcome;
  }
}

/** What its check depends on, of all that the Machine itself holds. */
function inputsOf(machine: Machine): unknown {
  return [machine.metadata.labels?.[OPT_IN] ?? null, machine.spec?.providerID ?? null, settingsOf(machine)];
}

function isTraceable(machine: Machine): boolean {
  return Boolean(machine.spec?.providerID || searchFor(machine, undefined));
}
