import type { Plan, Reconciled, ReconcileState, Step, TeardownRequest } from "../../index.ts";
import { formatAddress, parseAddress } from "../../model/address.ts";
import { NAMED_BY_KEEP, untracedIn } from "../../model/plan.ts";
import { isResumed } from "../../model/stored-plan.ts";
import { printable } from "../../model/text.ts";
import { annotationOf, heededBy, inCloudAlone, keyOf, listOf, OPT_IN, policyOf } from "../annotations.ts";
import type { ClusterHolds } from "../clusters/holds.ts";
import { isKeptBy } from "../clusters/kept.ts";
import { clusterOf } from "../clusters/shape.ts";
import { versionsOf } from "../credentials/infrastructure.ts";
import type { Access } from "../credentials/logins.ts";
import { unlessRefused } from "../objects.ts";
import { type Outcome, outcomeOf, refused, unanswered } from "../outcome.ts";
import type { StateSlot } from "../state/store.ts";
import { isMarkedAlready, isOwnDeletion, planIn, unaccountedFor } from "../state/unsealed.ts";
import type { Machine } from "./hooks.ts";
import { instanceOf, isInstance, type MachineContext, type Sighting, sightingIn } from "./instance.ts";
import { tagKept } from "./kept-tags.ts";
import { objectionToUntraced, type PlanCluster, unproven } from "./ownership.ts";
import { objectionOfRivals } from "./rivals.ts";
import { searchFor } from "./unprovisioned.ts";

interface Verdict extends Outcome {
  /** The instance exists, and the operator will not delete it because it may be another's. */
  readonly isUnproven?: boolean;
}

function done(message: string): Outcome {
  return { standing: { phase: "Done", message: printable(message) }, notes: { state: null } };
}

function namedByKeep({ kept }: Plan): string[] {
  return kept.flatMap(({ address, reason }) => (reason === NAMED_BY_KEEP ? address : []));
}

/** A blocked plan never runs, so it shows a deletion to have begun only if it took over from another. */
function isBegun(plan: Plan): boolean {
  return plan.blockers.length === 0 || isResumed(plan);
}

/** A plan is sealed only once the instance has been shown to be the Machine's. Its deletions then destroy that proof. */
function isUnderWay(sealed: Plan, instance: string, fresh: Plan): boolean {
  const isSameAccount = sealed.clouds[0]?.id === fresh.clouds[0]?.id;
  return isBegun(sealed) && isSameAccount && sealed.steps.some(({ address }) => address === instance);
}

export async function hasBegun(machine: Machine, slot: StateSlot): Promise<boolean> {
  const opened = await slot.open(annotationOf(machine, "state"));
  return opened !== undefined && isBegun(planIn(opened.state));
}

/** One pass over a Machine that waits at our hook. */
export class MachineDeletion {
  readonly #machine: Machine;
  readonly #access: Access;
  readonly #context: MachineContext;
  readonly #signal: AbortSignal;

  constructor(machine: Machine, access: Access, context: MachineContext, signal: AbortSignal) {
    this.#machine = machine;
    this.#access = access;
    this.#context = context;
    this.#signal = signal;
  }

  async run(slot: StateSlot, holds: ClusterHolds | undefined): Promise<Verdict> {
    const machine = this.#machine;
    const opened = await slot.open(annotationOf(machine, "state"));
    const [stored, unsealed] = opened?.isSealed
      ? [opened.state, undefined]
      : [undefined, opened && planIn(opened.state)];
    const providerID = machine.spec?.providerID;
    const instance = providerID && instanceOf(providerID, this.#access.scope, this.#context.providers);
    const targets = instance ? [instance] : (stored?.plan.request.targets ?? (await this.#search(holds)));
    if (!("length" in targets)) return targets;

    let result = await this.#advanceOver(targets, stored).catch(unanswered);
    // Without a providerID, the targets are what a search found, and one of those may have been kept since.
    const blockers = stored && "status" in result ? result.status.blockers : [];
    const rest = targets.filter(
      (each) =>
        isInstance(each, this.#context.providers) ||
        !blockers.some(({ address, reason }) => address === each && reason === NAMED_BY_KEEP),
    );
    if (rest.length === 0) return { notes: { state: null }, againMs: 0 };
    if (rest.length < targets.length) result = await this.#advanceOver(rest, stored).catch(unanswered);
    if (!("status" in result)) return result;
    const outcome = outcomeOf(result);
    if (!result.state) return outcome;
    const { plan } = result.state;
    const { seenIn, miss, found }: Partial<Sighting> = instance ? sightingIn(plan, instance) : {};
    const needsProof = found && !(stored && isUnderWay(stored.plan, found, plan));
    const doubt = needsProof && (await this.#doubtAbout(found, unsealed && plan));
    if (doubt) return doubt;
    if (unsealed && result.status.reason === "Blocked") return outcome;
    const wasPlannedHere = unsealed?.steps.length && unsealed.clouds[0]?.id === plan.clouds[0]?.id;
    if (miss && seenIn !== annotationOf(machine, "seen-in") && !wasPlannedHere)
      return refused(
        `${miss} It was never seen there, so it may still run. If it is gone, remove the label ${OPT_IN} and any annotation ${keyOf("state")}.`,
      );
    const objection = unsealed && (await this.#objectionTo(unsealed, plan));
    if (objection) return objection;
    // A plan has shown its addresses to be right, and does not run until it is stored.
    const unrecorded = result.status.reason === "Planned" && (await this.#handOver(plan, holds));
    if (unrecorded) return unrecorded;
    if (result.done) return done(outcome.standing.message);
    return { ...outcome, notes: { state: await slot.pack(result.state), "seen-in": seenIn } };
  }

  /** Sees to it that its Cluster's hook will spare what it keeps. Resolves with an outcome only if that fails. */
  async #handOver(plan: Plan, holds: ClusterHolds | undefined): Promise<Outcome | undefined> {
    const machine = this.#machine;
    if (!machine.spec?.clusterName || listOf(machine, "keep").length === 0) return undefined;
    if (await holds?.handOver(machine, "kept")) return undefined;
    const isLeft = await this.#leftToItsController();
    const kept = namedByKeep(plan).filter((address) => !isLeft(address));
    return tagKept(kept, machine, plan, this.#access, this.#context.objects, this.#signal).catch(unanswered);
  }

  /** `successor` is a plan that takes over from an unsealed one. */
  async #doubtAbout(instance: string, successor?: Plan): Promise<Verdict | undefined> {
    const { engine } = this.#access;
    const planCluster = async (): ReturnType<PlanCluster> => {
      const search = await searchFor(this.#machine, parseAddress(instance).scope, this.#context.objects);
      return typeof search === "object" ? this.#plan(search.forCluster ?? search.request) : undefined;
    };
    const objection = await this.#context.ownership
      .objectionTo(this.#machine, instance, engine, this.#signal, planCluster)
      .then((first) => first ?? objectionOfRivals(this.#machine, instance, engine, this.#context, this.#signal))
      .catch(unanswered);
    if (objection?.standing?.phase !== "Refused") return objection;
    const refusal = { ...objection, isUnproven: true };
    if (!successor || !(await this.#wasDeletedBeforeKey())) return refusal;
    const isExcused = await isMarkedAlready(successor, (addresses) =>
      engine.read(addresses, { signal: this.#signal }),
    ).catch(unanswered);
    return isExcused === true ? undefined : isExcused || refusal;
  }

  /** Only then can an operator have stored its plan without this key's seal. The API server sets both times. */
  async #wasDeletedBeforeKey(): Promise<boolean> {
    const { madeAt } = await this.#context.states.key();
    return Date.parse(this.#machine.metadata.deletionTimestamp ?? "") <= madeAt;
  }

  #advance(request: TeardownRequest, state?: ReconcileState): Promise<Reconciled> {
    return this.#access.engine.advance(this.#machine, request, state, { signal: this.#signal });
  }

  async #plan(request: TeardownRequest): Promise<Plan | Outcome> {
    const result = await this.#advance(request);
    return result.state?.plan ?? outcomeOf(result);
  }

  async #advanceOver(targets: readonly string[], stored: ReconcileState | undefined): Promise<Reconciled> {
    const { providers, permit } = this.#context;
    const { keep = [], ...written } = inCloudAlone(policyOf(this.#machine, permit));
    const policy = targets.some((each) => isInstance(each, providers))
      ? written
      : heededBy(targets, providers, written);
    const isSpared = await this.#spared();
    const requestWith = (left: readonly string[]): TeardownRequest => {
      const kept = [...new Set([...keep, ...left])].sort();
      return { ...policy, targets, ...(kept.length > 0 && { keep: kept }) };
    };
    const sparedIn = ({ steps }: Plan): string[] =>
      steps.flatMap((step) =>
        step.goal === "deleted" && isSpared(step.address, steps, step.implicit) ? step.address : [],
      );
    const running = stored?.plan.blockers.length === 0 ? stored.plan : undefined;
    const before = running?.request.keep?.filter((address) => isSpared(address, running.kept)) ?? [];
    // The Cluster's list may have grown since the plan was made. What has already gone cannot be kept.
    const late = running ? await this.#access.engine.read(sparedIn(running), { signal: this.#signal }) : [];
    const known = [...before, ...late.map(({ address }) => address)];
    const first = await this.#advance(requestWith(known), stored);
    const left = first.state && first.status.reason === "Planned" ? sparedIn(first.state.plan) : [];
    return left.length > 0 ? this.#advance(requestWith([...known, ...left]), stored) : first;
  }

  /** The parts that are kept although the Machine does not ask for that. `listed` gives their names. */
  async #spared(): Promise<
    (address: string, listed: readonly Pick<Step, "address" | "name">[], goesByItself?: boolean) => boolean
  > {
    const { objects, providers } = this.#context;
    const isLeft = await this.#leftToItsController();
    const cluster = await unlessRefused(clusterOf(this.#machine, objects));
    return (address, listed, goesByItself) => {
      const part = listed.find((each) => each.address === address) ?? { address };
      return (!goesByItself && isLeft(address)) || (isKeptBy(cluster, part) && !isInstance(address, providers));
    };
  }

  /** The parts that the Machine's own controller would make again while it waits for our hook, and then leak. */
  async #leftToItsController(): Promise<(address: string) => boolean> {
    const { metadata, spec } = this.#machine;
    const { kind: infrastructureKind = "", name = "" } = spec?.infrastructureRef ?? {};
    // That controller works from an OpenStackServer. If a failed Machine has none, nothing else would delete its ports.
    const isAbandoned =
      !spec?.providerID &&
      infrastructureKind === "OpenStackMachine" &&
      !(await this.#context.objects.get(versionsOf("OpenStackServer"), { namespace: metadata.namespace, name }));
    return (address) => {
      const [, provider, kind = ""] = /^([^@:]+)@[^:]+:([^/]+)\//.exec(address) ?? [];
      const machines = this.#context.providers.find((each) => each.name === provider)?.hosting?.machines;
      return !isAbandoned && machines?.isLeftToController?.(infrastructureKind, kind) === true;
    };
  }

  async #search(holds: ClusterHolds | undefined): Promise<readonly string[] | Outcome> {
    const search = await searchFor(this.#machine, this.#access.scope, this.#context.objects);
    if (!search) return done("It has no providerID, so nothing was deleted.");
    if (typeof search === "string") return unproven("what has its name", search);
    const plan = await this.#plan(search.request);
    if (!("steps" in plan)) return plan;
    // A plan of its own, since what is kept could hide the instance that it depends on.
    const keep = listOf(this.#machine, "keep");
    const keeping = keep.length > 0 ? await this.#plan({ ...search.request, keep }) : plan;
    if (!("steps" in keeping)) return keeping;
    const kept = namedByKeep(keeping).filter((address) => !isInstance(address, this.#context.providers));
    const isSpared = await this.#spared();
    const found = search.pick(plan).filter((address) => !kept.includes(address) && !isSpared(address, plan.steps));
    for (const address of found.filter((each) => isInstance(each, this.#context.providers))) {
      const doubt = await this.#doubtAbout(address);
      if (doubt) return doubt;
    }
    const untraced = untracedIn(plan).flatMap(({ address }) => (found.includes(address) ? address : []));
    const unvouched = await objectionToUntraced(this.#machine, untraced, this.#access.engine, this.#signal).catch(
      unanswered,
    );
    if (unvouched) return unvouched;
    const planCluster: PlanCluster = async () => (search.forCluster ? this.#plan(search.forCluster) : plan);
    const objection = await this.#context.ownership
      .objectionToFinds(this.#machine, found, planCluster, this.#access.engine, this.#signal)
      .catch(unanswered);
    if (objection) return objection;
    if (found.length > 0) return found;
    const nothing = `It has no providerID, and the operator found nothing to delete for it in ${plan.clouds[0]?.label}.`;
    return (await this.#handOver(keeping, holds)) ?? done(nothing);
  }

  /** Marks lead a new plan to the parts that an earlier one left. If some could not be marked, a person must decide. */
  async #objectionTo(unsealed: Plan, fresh: Plan): Promise<Outcome | undefined> {
    const [{ provider = "", scope = undefined } = {}] = fresh.clouds;
    const listed = unsealed.steps.filter(isOwnDeletion).flatMap(({ address, uid }) => {
      const parts = parseAddress(address);
      return parts.provider === provider ? { address: formatAddress({ ...parts, scope }), uid } : [];
    });
    const living = await unaccountedFor(listed, fresh, (request) => this.#advance(request));
    if (!Array.isArray(living)) return outcomeOf(living);
    if (living.length === 0) return undefined;
    return refused(
      "Its stored plan does not have the operator's seal for this Machine and providerID, so it was not run. " +
        `That plan lists ${living.join(", ")}, which nothing in the cloud ties to this Machine. ` +
        `Delete those with a Teardown if they are its parts, or remove the annotation ${keyOf("state")} to leave them.`,
    );
  }
}
