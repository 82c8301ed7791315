import { isPaused } from "../../../providers/kubernetes/operator/index.ts";
import { InputError, RefusedError } from "../../index.ts";
import { digest } from "../../model/digest.ts";
import { printable, suggest } from "../../model/text.ts";
import { annotationOf, keyOf, listOf, OPT_IN, policyOf, settingsOf } from "../annotations.ts";
import type { ClusterHolds } from "../clusters/holds.ts";
import { type Decision, type HookContext, HookedObjects } from "../hooked-objects.ts";
import { CHECK_AGAIN_MS, notHooked, type Patch, paused, refused, rejected } from "../outcome.ts";
import { AFTER_REJECTION_MS } from "../standing.ts";
import type { StateSlot } from "../state/store.ts";
import { noteOfCreation } from "../twins.ts";
import { checkMachine } from "./check.ts";
import { hasBegun, MachineDeletion } from "./deletion.ts";
import { controlPlaneSign, isPausedWithCluster } from "./guards.ts";
import { type Machine, type MachineApi, OUR_HOOK, STAGES, type Stage } from "./hooks.ts";
import { accessTo, type MachineContext } from "./instance.ts";
import { Ownership } from "./ownership.ts";
import { awaitsCluster, rememberInstance } from "./rivals.ts";
import { isSearchable } from "./unprovisioned.ts";

// A Machine's controller skips pre-drain hooks in several cases, and pre-terminate hooks in none.
const STAGES_BY_LABEL: ReadonlyMap<string, readonly Stage[]> = new Map<string, readonly Stage[]>([
  ["pre-drain", STAGES],
  ["pre-terminate", ["pre-terminate"]],
]);

type MachineDecision = Decision<readonly Stage[]>;

interface Check {
  readonly of: string;
  readonly at: number;
  /** It wrote no hook tag, so it holds only until the Machine's Cluster is ready for that. */
  readonly isProvisional: boolean;
}

/** Keeps our hook on the Machines that opt in, and releases it once their instance and its parts are gone. */
export class Machines extends HookedObjects<Machine, readonly Stage[]> {
  /** Set on Cluster API's Machines, if Clusters are hooked. */
  holds: ClusterHolds | undefined;
  protected override readonly context: MachineContext;
  readonly #machineApi: MachineApi;
  /** By uid: what the last good check was of, and when it was made. */
  readonly #checks = new Map<string, Check>();

  constructor(context: HookContext, machineApi: MachineApi, namespaces: readonly string[]) {
    super(context, machineApi.versions, namespaces);
    this.context = { ...context, hookTags: this.hookTags, ownership: new Ownership(this.informer, context.objects) };
    this.#machineApi = machineApi;
  }

  trigger(machine: Machine): unknown {
    const hooks = STAGES.map((stage) => this.#machineApi.hooks(machine, stage));
    const guards = [isPaused(machine), controlPlaneSign(machine, this.#machineApi)];
    return [inputsOf(machine), hooks, guards, machine.metadata.deletionTimestamp, this.#machineApi.reached(machine)];
  }

  override async pass(machine: Machine, signal: AbortSignal): Promise<number | undefined> {
    const isOptedIn = machine.metadata.labels?.[OPT_IN] !== undefined;
    const hasOwnHook = isOptedIn && this.covers(machine) && this.#hookedAt(machine).length > 0;
    const holdMs = await this.holds?.update(machine, hasOwnHook);
    if (holdMs === 0) return 0;
    const againMs = await super.pass(machine, signal).catch((error: unknown) => {
      // The check's result was not stored.
      this.#checks.delete(machine.metadata.uid);
      throw error;
    });
    return holdMs ?? againMs;
  }

  protected override forget(machine: Machine): void {
    super.forget(machine);
    this.#checks.delete(machine.metadata.uid);
  }

  protected override bindingOf({ spec }: Machine): readonly string[] {
    return [spec?.providerID ?? ""];
  }

  protected decide(machine: Machine, slot: StateSlot, signal: AbortSignal): Promise<MachineDecision> {
    const { deletionTimestamp } = machine.metadata;
    return deletionTimestamp ? this.#whileDeleted(machine, slot, signal) : this.#whileLive(machine, signal);
  }

  protected patchFor(machine: Machine, hook: readonly Stage[] | null): Patch | undefined {
    const stages = hook ?? [];
    return stages.join() === this.#hookedAt(machine).join() ? undefined : this.#machineApi.patch(machine, stages);
  }

  #hookedAt(machine: Machine): Stage[] {
    return STAGES.filter((stage) => this.#machineApi.hooks(machine, stage).includes(OUR_HOOK));
  }

  async #whileLive(machine: Machine, signal: AbortSignal): Promise<MachineDecision> {
    const { uid, labels } = machine.metadata;
    const { clock, permit, objects } = this.context;
    const last = this.#checks.get(uid);
    this.#checks.delete(uid);
    const label = labels?.[OPT_IN];
    if (label === undefined) return this.optedOut(machine);
    const stages = STAGES_BY_LABEL.get(label);
    if (!stages)
      throw new InputError("bad-label", `The label ${OPT_IN} cannot be "${label}". ${suggest(label, STAGES)}`);
    const refusal = this.#refusalOfControlPlane(machine);
    if (refusal) return refusal;
    // The check reports any mistake in the set-up.
    await rememberInstance(machine, this.context).catch(rejected);
    if (isPaused(machine)) return this.#hookedAt(machine).length > 0 ? {} : notHooked(machine, "paused");
    if (!machine.spec?.providerID && !isSearchable(machine)) return {};
    const created = machine.spec?.clusterName && !machine.spec.providerID ? noteOfCreation(machine) : {};
    const isUnchecked = [undefined, "NotHooked", "Unhooked"].includes(annotationOf(machine, "phase"));
    // Without a hook, the Machine's own controller would delete what a policy was meant to save.
    const hasPolicy = settingsOf(machine).some(([name]) => name !== "scope" && name !== "formerClusters");
    // The hook comes first, since the Machine may be deleted while its cloud is slow to answer the check.
    if ((isUnchecked || hasPolicy) && this.#hookedAt(machine).length === 0)
      return { hook: stages, notes: created, againMs: 0 };
    const isProvisional = await awaitsCluster(machine, objects);
    const check = { of: digest(inputsOf(machine)), at: clock.now(), isProvisional };
    if (last?.of === check.of && check.at - last.at < CHECK_AGAIN_MS / 2 && (isProvisional || !last.isProvisional)) {
      this.#checks.set(uid, last);
      return { hook: stages, againMs: last.isProvisional ? AFTER_REJECTION_MS : last.at + CHECK_AGAIN_MS - check.at };
    }
    try {
      const policy = policyOf(machine, permit);
      const { mayHook, notes, ...outcome } = await checkMachine(machine, policy, label, this.context, signal);
      const phase = outcome.standing?.phase;
      if (phase === "Hooked" || (isProvisional && phase === "PartlyHooked")) this.#checks.set(uid, check);
      const againMs = isProvisional && phase === "Hooked" ? AFTER_REJECTION_MS : outcome.againMs;
      const hook = mayHook || hasPolicy ? stages : null;
      // A state on a live Machine came with a copy of another's annotations.
      return { ...outcome, againMs, notes: { ...notes, ...created, state: null }, hook };
    } catch (error) {
      const unearned = isUnchecked ? null : undefined;
      return { ...rejected(error), notes: created, hook: hasPolicy ? stages : unearned };
    }
  }

  #refusalOfControlPlane(machine: Machine): MachineDecision | undefined {
    const sign = controlPlaneSign(machine, this.#machineApi);
    if (!sign) return undefined;
    const message = `It is a control-plane Machine, since ${sign}. Its own controller deletes its instance, after its etcd member.`;
    const ofKeep = ` Its annotation ${keyOf("keep")} has an effect only while its Cluster is hooked.`;
    const { standing } = refused(listOf(machine, "keep").length > 0 ? message + ofKeep : message);
    return { hook: null, notes: { state: null }, standing };
  }

  async #whileDeleted(machine: Machine, slot: StateSlot, signal: AbortSignal): Promise<MachineDecision> {
    const isOptedOut = machine.metadata.labels?.[OPT_IN] === undefined;
    // What has begun is finished, since only the state still leads to the parts.
    if (isOptedOut && !(await hasBegun(machine, slot))) return this.optedOut(machine);
    if (this.#hookedAt(machine).length === 0) return notHooked(machine, "deleted");
    const refusal = this.#refusalOfControlPlane(machine);
    if (refusal) return refusal;
    const stage = this.#machineApi.reached(machine);
    if (!stage || !this.#hookedAt(machine).includes(stage)) return {};
    if (await isPausedWithCluster(machine, this.context.objects)) return paused("The Machine or its Cluster");
    // Each of those was promised a running instance until it lets go.
    const others = this.#machineApi.hooks(machine, stage).filter((name) => name !== OUR_HOOK);
    if (others.length > 0) {
      const message = printable(`Waiting for the other ${stage} hooks to be released: ${others.join(", ")}.`);
      return { standing: { phase: "AwaitingHooks", message } };
    }
    if (annotationOf(machine, "state") && !(await this.informer.isLatest(machine))) return { againMs: 0 };
    const access = await accessTo(machine, this.context).catch(withWayOut);
    const deletion = new MachineDeletion(machine, access, this.context, signal);
    const { isUnproven, ...outcome } = await deletion.run(slot, this.holds);
    if (isUnproven && isOptedOut) return this.optedOut(machine);
    return outcome.standing?.phase === "Done" ? { ...outcome, hook: null } : outcome;
  }
}

/** A namespace that is being deleted loses its Secrets and RoleBindings at once, and nothing can be created in it again. */
function withWayOut(error: unknown): never {
  if (!(error instanceof RefusedError) || !["no-identity", "missing-permission"].includes(error.code)) throw error;
  throw new RefusedError(
    error.code,
    `${error.message} If that is impossible, as in a namespace that is being deleted, delete its instance with teardown apply or a Teardown. ` +
      `Then remove the label ${OPT_IN} and any annotation ${keyOf("state")} to release the hook.`,
  );
}

/** What its check depends on, of all that the Machine itself holds. */
function inputsOf(machine: Machine): unknown {
  return [machine.metadata.labels?.[OPT_IN] ?? null, machine.spec?.providerID ?? null, settingsOf(machine)];
}
