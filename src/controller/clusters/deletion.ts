import {
  InputError,
  type Reconciled,
  type ReconcileState,
  RefusedError,
  type Step,
  type TeardownRequest,
} from "../../index.ts";
import { formatAddress, parseAddress } from "../../model/address.ts";
import { isCurrent } from "../../model/stored-plan.ts";
import { plural } from "../../model/text.ts";
import {
  ANNOTATIONS,
  annotationOf,
  inCloudAlone,
  keyOf,
  listOf,
  type Policy,
  policyOf,
  switchOf,
} from "../annotations.ts";
import { INFRASTRUCTURES, scopeOf } from "../credentials/infrastructure.ts";
import { EMPTIED_WORKLOAD, type Login } from "../credentials/logins.ts";
import type { Engine } from "../engines.ts";
import type { HookContext } from "../hooked-objects.ts";
import { type Outcome, rejected, unanswered } from "../outcome.ts";
import { nameOf } from "../recorder.ts";
import { AFTER_REJECTION_MS, isStalled, standingOf } from "../standing.ts";
import type { StateSlot } from "../state/store.ts";
import { marksNamespaces } from "../twins.ts";
import { answersTo, describeQuestions, questionsIn, withAnswers } from "./confirming.ts";
import {
  absentAmong,
  inScope,
  keptByMachines,
  keptFromOutside,
  noteOfKept,
  refuseSlips,
  refuseUnchecked,
  survivorsAmong,
  taggedIn,
  untaggedAmong,
} from "./kept.ts";
import { refuseNamesakes, WITHOUT_HOOK } from "./namesakes.ts";
import { type Details, notesOfPlan } from "./notes.ts";
import { describeKept, firstPlanOf, stillKept } from "./report.ts";
import { type Cluster, conditionOn } from "./shape.ts";
import { disksToPutOff, firstStageOf, isFirstStageDone } from "./stages.ts";
import { isStranded, whyStranded } from "./stranded.ts";
import type { Surroundings } from "./surroundings.ts";
import { clearedIn, wasStoppedByDoubt, whyUntraced } from "./untraced.ts";

export const WHILE_WAITING_MS = 5000;
const ITS_OWN_FINALIZER = "cluster.cluster.x-k8s.io";
const WITHOUT_CONTROLLERS = `If the cluster's own controllers are gone, add the annotation ${keyOf("force")}=true to have the operator do their work. That needs --permit force.`;
const WAY_OUT = `If the cluster is beyond repair, add the annotation ${keyOf("fromOutside")}=true to delete it without its API server.`;

/** Undefined if Cluster API has not said. */
function hasComeUp(cluster: Cluster): boolean | undefined {
  const condition = conditionOn(cluster, "ControlPlaneInitialized");
  return condition?.status === "True" || (condition?.status === "False" ? false : undefined);
}

/** One pass over a hooked Cluster that is being deleted. */
export class ClusterDeletion {
  readonly #cluster: Cluster;
  readonly #around: Surroundings;
  readonly #context: HookContext;
  readonly #signal: AbortSignal;
  /** `emptied` or `unemptied`, once the first stage is over. */
  readonly #released: string | undefined;
  /** Whether this pass depends on the cluster's API server. */
  #isInside = false;

  constructor(cluster: Cluster, around: Surroundings, context: HookContext, signal: AbortSignal) {
    this.#cluster = cluster;
    this.#around = around;
    this.#context = context;
    this.#signal = signal;
    this.#released = annotationOf(cluster, "released");
  }

  async run(slot: StateSlot): Promise<Outcome> {
    const { standing, ...outcome } = await this.#step(slot).catch(rejected).catch(unanswered);
    if (!standing || !this.#isInside || !isStalled(standing.phase)) return { ...outcome, standing };
    const mayForce = standing.phase === "Stuck" && annotationOf(this.#cluster, "force") === undefined;
    const message = [standing.message, ...(mayForce ? [WITHOUT_CONTROLLERS] : []), WAY_OUT].join(" ");
    return { ...outcome, standing: { ...standing, message } };
  }

  async #step(slot: StateSlot): Promise<Outcome> {
    const cluster = this.#cluster;
    const { machines, pools } = this.#around;
    if (this.#released && !this.#isDismantled()) {
      const nodes = pools.length > 0 ? plural(pools.length, "MachinePool") : "the control plane";
      const rest = machines.length > 0 ? plural(machines.length, "Machine") : nodes;
      const standing = { phase: "AwaitingMachines", message: `Waiting for Cluster API to delete ${rest}.` };
      return { standing, againMs: WHILE_WAITING_MS };
    }
    // No person approves this plan, and a volume that has outlived its Machine may have been kept on purpose.
    const policy = { ...policyOf(cluster, this.#context.permit), keepClusterData: true };
    const opened = await slot.open(annotationOf(cluster, "state"));
    const stored = opened?.isSealed ? opened.state : undefined;
    // The request must not change just because a kept resource has gone, unless it is planned again anyway.
    const { result, inherited } = await this.#keeping(policy, stored, stored?.plan.request.keep).catch((error) => {
      if (!stored || !(error instanceof InputError) || error.code !== "keep-not-found") throw error;
      return this.#keeping(policy, stored);
    });
    const { state, status, done, requeueAfterMs } = result;
    const toKeep = await this.#alsoToKeep(result);
    if (toKeep.some((each) => !inherited.includes(each)))
      return { notes: { kept: noteOfKept([...new Set([...inherited, ...toKeep])]) }, againMs: 0 };
    const { phase, message: usual } = standingOf(result, ANNOTATIONS);
    const { provider } = this.#around.infrastructure;
    const isBlockedInCloud = status.blockers.some(({ address }) => parseAddress(address).provider === provider);
    // Doing without the API server would not help with that.
    if (isBlockedInCloud) this.#isInside = false;
    const asked = describeQuestions(result, cluster, INFRASTRUCTURES[provider]) ?? usual;
    const message = isBlockedInCloud ? `${asked} ${WITHOUT_HOOK}` : asked;
    const untraced =
      this.#released && (await whyUntraced(result, cluster, provider, await this.#engine(), this.#signal));
    const doubt = untraced || (done && whyStranded(cluster));
    if (doubt) {
      const notes = { state: state && (await slot.pack(state)) };
      return { standing: { phase: "Stuck", message: doubt }, notes, againMs: AFTER_REJECTION_MS };
    }
    // Something of the cluster's may have been kept only for the sake of what was in doubt, which has now gone.
    if (done && wasStoppedByDoubt(cluster, state.plan)) return { notes: { state: null }, againMs: WHILE_WAITING_MS };
    if (done) {
      const left = await stillKept(state.plan, cluster, provider, await this.#engine(), this.#signal);
      for (const address of left) this.#log("Kept.", { address });
      // A later plan may find nothing of a cluster that an earlier one has deleted, which is no cause for doubt.
      const wasFound = this.#released === "emptied" || firstPlanOf(cluster).steps > 0;
      const summary = `${wasFound ? status.message : message}${describeKept(left, state.plan, cluster)}`;
      return { standing: { phase, message: summary }, notes: { state: null } };
    }
    // All of the cluster is to go, so what has appeared in it since the plan only calls for a new plan.
    if (!this.#released && status.stuck.some(({ code }) => code === "newcomer"))
      return { standing: { phase, message }, notes: { state: null }, againMs: requeueAfterMs };
    const releases = !this.#released && state !== undefined && isFirstStageDone(state);
    // A held Machine may be removed by force before it has handed over its list.
    const kept = (releases || status.reason === "Planned") && { kept: noteOfKept(inherited), keptUnchecked: null };
    const hasNews = releases || (!this.#released && ["Planned", "Blocked"].includes(status.reason));
    const taker = { cluster, provider, engine: () => this.#engine(), signal: this.#signal, log: this.#log.bind(this) };
    const learnt = hasNews && state && (await notesOfPlan(state.plan, releases, taker));
    const notes = { state: state && (await slot.pack(state)), ...learnt, ...kept };
    return { standing: { phase, message }, notes, againMs: releases ? 0 : requeueAfterMs };
  }

  #log(message: string, details: Details): void {
    this.#context.log("info", message, { kind: this.#cluster.kind, object: nameOf(this.#cluster), ...details });
  }

  /** Advances with what its Machines keep added to the policy. Those in `known` are taken to exist. */
  async #keeping(
    own: Policy,
    stored: ReconcileState | undefined,
    known: readonly string[] = [],
  ): Promise<{ result: Reconciled; inherited: string[] }> {
    const [cluster, { machines, infrastructure }] = [this.#cluster, this.#around];
    const { engine, scope } = await this.#context.logins.open(cluster.metadata.namespace ?? "", infrastructure);
    const whole = (address: string): string => inScope(address, infrastructure.provider, scope);
    const listed = [...new Set(keptByMachines(cluster, machines).map(whole))].sort();
    const unknown = listed.filter((each) => !known.includes(each));
    const absent = await absentAmong(unknown, cluster, engine, this.#signal);
    refuseSlips(machines, (address) => absent.includes(whole(address)));
    const checked = listOf(cluster, "kept").map(whole);
    refuseUnchecked(cluster, (address) => absent.includes(whole(address)) && !checked.includes(whole(address)));
    const inherited = listed.filter((each) => !absent.includes(each));
    const policy = inherited.length > 0 ? { ...own, keep: [...new Set([...(own.keep ?? []), ...inherited])] } : own;
    const result = (await this.#fromInside(policy, stored)) ?? (await this.#fromOutside(inCloudAlone(policy), stored));
    return { result, inherited };
  }

  /** What the plan deletes or doubts, although it has turned out to be meant to stay. */
  async #alsoToKeep(result: Reconciled): Promise<string[]> {
    const { state, status } = result;
    if (!state) return [];
    if (status.reason !== "Planned") return this.#released ? survivorsAmong(result) : untaggedAmong(result);
    const { provider } = this.#around.infrastructure;
    const tagged = await taggedIn(state.plan, provider, await this.#engine(), this.#signal);
    return this.#released ? [...tagged, ...clearedIn(state.plan, this.#cluster)] : tagged;
  }

  async #engine(): Promise<Engine> {
    const { namespace = "" } = this.#cluster.metadata;
    return (await this.#context.logins.open(namespace, this.#around.infrastructure)).engine;
  }

  /** Cluster API no longer makes anything again, and may be waiting for what we delete. */
  #isDismantled(): boolean {
    const { machines, pools, infrastructure } = this.#around;
    const hasFinished = !this.#cluster.metadata.finalizers?.includes(ITS_OWN_FINALIZER);
    return machines.length + pools.length === 0 && (infrastructure.stage !== "live" || hasFinished);
  }

  /** The cloud's clusters that make up this one. With a managed control plane, the network has the Cluster's own name. */
  #cloudTargets(): string[] {
    const { namespace = "", name } = this.#cluster.metadata;
    const { infrastructure } = this.#around;
    const { provider, managedName } = infrastructure;
    const [ownId] = INFRASTRUCTURES[provider].clusterIds(namespace, name);
    const scope = scopeOf(infrastructure, namespace);
    return [...new Set([managedName ?? ownId, ownId])].map((id) =>
      formatAddress({ provider, scope, kind: "cluster", id }),
    );
  }

  /** Undefined if the cluster's API server is not to be used. */
  async #fromInside(policy: Policy, stored: ReconcileState | undefined): Promise<Reconciled | undefined> {
    const { namespace = "", name } = this.#cluster.metadata;
    if (switchOf(this.#cluster, "fromOutside")) return undefined;
    // Its nodes lead to the first of the cloud's clusters. If they may do so by another name, that cluster is named too,
    // so that a plan from the outside finds this one's marks.
    const rules = INFRASTRUCTURES[this.#around.infrastructure.provider];
    const inCloud = this.#cloudTargets().slice(marksNamespaces(rules) ? 0 : 1);
    const request = withAnswers({ ...policy, targets: [`kubernetes:cluster/${name}`, ...inCloud] }, stored);
    if (this.#released)
      return stored?.plan.hosted && isCurrent(stored.plan, request)
        ? this.#advance(request, stored, EMPTIED_WORKLOAD)
        : undefined;
    const cameUp = hasComeUp(this.#cluster);
    if (cameUp === false) return undefined;
    this.#isInside = true;
    const workload = await this.#context.logins.workloadOf(namespace, name);
    const result = workload && (await this.#advance(request, stored, workload));
    const isGone = !result || (result.status.reason === "CloudError" && this.#isDismantled());
    // Only the API server leads to a disk without a marker, so giving up on a cluster that has run needs consent.
    if (!cameUp && isGone) this.#isInside = false;
    else if (!result) {
      const message = `The Secret ${namespace}/${name}-kubeconfig does not exist, so the operator cannot find the cluster's disks and load balancers. Restore it.`;
      throw new RefusedError("no-identity", message);
    }
    return this.#isInside ? result : undefined;
  }

  #fromOutside(
    { include = [], keep: listed = [], ...policy }: Policy,
    stored: ReconcileState | undefined,
  ): Promise<Reconciled> {
    // Only the API server knows which disks have the policy Retain, so a plan made without it must not take them for leftovers.
    const mayDeleteData = switchOf(this.#cluster, "fromOutside") || hasComeUp(this.#cluster) === false;
    const included = mayDeleteData ? include : include.filter((word) => word === "addresses");
    const isSafe = this.#released === "emptied" && included.every((word) => word === "addresses");
    const keep = keptFromOutside(listed, (address) => isSafe || isStranded(address, this.#cluster));
    const request = {
      ...policy,
      ...(included.length > 0 && { include: included }),
      ...(keep.length > 0 && { keep }),
      targets: this.#cloudTargets(),
    };
    return this.#advance(withAnswers(request, stored), stored);
  }

  async #advance(request: TeardownRequest, stored: ReconcileState | undefined, workload?: Login): Promise<Reconciled> {
    const [cluster, signal, { infrastructure }] = [this.#cluster, this.#signal, this.#around];
    const { engine } = await this.#context.logins.open(cluster.metadata.namespace ?? "", infrastructure, workload);
    const withhold = stored && (await this.#withheldOf(stored, engine));
    const advance = (more: readonly string[]): Promise<Reconciled> =>
      engine.advance(cluster, { ...request, targets: [...request.targets, ...more] }, stored, { signal, withhold });
    const first = await advance([]);
    const answers = await answersTo(first, cluster, this.#around, engine, signal);
    const result = answers.length > 0 ? await advance(answers) : first;
    if (result.state && (result.status.reason === "Planned" || questionsIn(result).length > 0))
      await refuseNamesakes(result.state.plan, cluster, this.#around, engine, this.#context.objects, signal).catch(
        (error: unknown) => {
          // Its API server has answered. Doing without that would settle no doubt, and could cost the retained disks.
          this.#isInside = false;
          throw error;
        },
      );
    return result;
  }

  async #withheldOf(stored: ReconcileState, engine: Engine): Promise<(step: Step) => boolean> {
    const { plan } = stored;
    if (!this.#released) {
      const first = firstStageOf(plan);
      return ({ id }) => !first.has(id);
    }
    const { provider, managedName, stage } = this.#around.infrastructure;
    const ownKinds = managedName && stage !== "gone" ? INFRASTRUCTURES[provider].managedControlPlane?.ownKinds : [];
    const living = async (steps: readonly Step[]): Promise<Step[]> => {
      const addresses = steps.map(({ address }) => address);
      const found = new Set((await engine.read(addresses, { signal: this.#signal })).map(({ address }) => address));
      return steps.filter(({ address }) => found.has(address));
    };
    // Once its controller has deleted one, the steps that come after it may be what that controller waits for.
    const left = await living(plan.steps.filter(({ address }) => ownKinds?.includes(parseAddress(address).kind ?? "")));
    const withheld = new Set([...left, ...(await living(disksToPutOff(stored, left)))].map(({ id }) => id));
    return ({ id }) => withheld.has(id);
  }
}
