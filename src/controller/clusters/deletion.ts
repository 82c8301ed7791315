import type { Plan, Reconciled, ReconcileState, TeardownRequest } from "../../index.ts";
import { formatAddress } from "../../model/address.ts";
import { digest } from "../../model/digest.ts";
import { plural, printable } from "../../model/text.ts";
import { ANNOTATIONS, annotationOf, inCloudAlone, keyOf, type Policy, policyOf, switchOf } from "../annotations.ts";
import type { ClusterInfrastructure } from "../credentials/infrastructure.ts";
import { INFRASTRUCTURES, scopeOf } from "../credentials/infrastructure.ts";
import { EMPTIED_WORKLOAD, type Login } from "../credentials/logins.ts";
import type { HookContext } from "../hooked-objects.ts";
import type { Machine } from "../machines/hooks.ts";
import { type Outcome, rejected } from "../outcome.ts";
import { isStalled, standingOf } from "../standing.ts";
import type { StateSlot } from "../state/store.ts";
import { refuseNamesakes } from "./namesakes.ts";
import type { Cluster } from "./shape.ts";
import { firstStageOf, isFirstStageDone } from "./stages.ts";

export const WHILE_WAITING_MS = 5000;
const MOST_NAMED = 10;
const ITS_OWN_FINALIZER = "cluster.cluster.x-k8s.io";
const WAY_OUT = `If the cluster is beyond repair, add the annotation ${keyOf("fromOutside")}=true to delete it without its API server.`;

/** What the other objects say of a Cluster. */
export interface Surroundings {
  readonly infrastructure: ClusterInfrastructure;
  readonly machines: readonly Machine[];
}

function neverCameUp({ status }: Cluster): boolean {
  return (
    status?.conditions?.some((each) => each.type === "ControlPlaneInitialized" && each.status === "False") === true
  );
}

function keptIn({ kept }: Plan): string {
  const more = kept.length > MOST_NAMED ? `, and ${kept.length - MOST_NAMED} more` : "";
  const named = kept.slice(0, MOST_NAMED).map(({ address }) => address);
  return kept.length > 0 ? printable(` The operator kept ${named.join(", ")}${more}.`) : "";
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
    const { standing, ...outcome } = await this.#step(slot).catch(rejected);
    const advice = this.#isInside && isStalled(standing?.phase ?? "") ? ` ${WAY_OUT}` : "";
    return { ...outcome, standing: standing && { ...standing, message: `${standing.message}${advice}` } };
  }

  async #step(slot: StateSlot): Promise<Outcome> {
    const cluster = this.#cluster;
    const { machines, infrastructure } = this.#around;
    if (this.#released && !this.#isDismantled()) {
      const rest = machines.length > 0 ? plural(machines.length, "Machine") : "the control plane";
      const standing = { phase: "AwaitingMachines", message: `Waiting for Cluster API to delete ${rest}.` };
      return { standing, againMs: WHILE_WAITING_MS };
    }
    const policy = policyOf(cluster, this.#context.permit);
    const opened = await slot.open(annotationOf(cluster, "state"));
    const stored = opened?.isSealed ? opened.state : undefined;
    const result = (await this.#fromInside(policy, stored)) ?? (await this.#fromOutside(inCloudAlone(policy), stored));
    const { state, status, done, requeueAfterMs } = result;
    const { phase, message } = standingOf(result, ANNOTATIONS);
    if (done) return { standing: { phase, message: `${message}${keptIn(state.plan)}` }, notes: { state: null } };
    if (state && status.reason === "Planned") refuseNamesakes(state.plan, cluster, infrastructure, machines);
    // All of the cluster is to go, so what has appeared in it since the plan only calls for a new plan.
    if (!this.#released && status.stuck.some(({ code }) => code === "newcomer"))
      return { standing: { phase, message }, notes: { state: null }, againMs: requeueAfterMs };
    const releases = !this.#released && state !== undefined && isFirstStageDone(state);
    const released = releases ? (state.plan.hosted ? "emptied" : "unemptied") : undefined;
    const notes = { state: state && (await slot.pack(state)), released };
    return { standing: { phase, message }, notes, againMs: releases ? 0 : requeueAfterMs };
  }

  /** Cluster API no longer makes anything again, and may be waiting for what we delete. */
  #isDismantled(): boolean {
    const { machines, infrastructure } = this.#around;
    const hasFinished = !this.#cluster.metadata.finalizers?.includes(ITS_OWN_FINALIZER);
    return machines.length === 0 && (infrastructure.isDeleting || hasFinished);
  }

  /** Undefined if the cluster's API server is not to be used. */
  async #fromInside(policy: Policy, stored: ReconcileState | undefined): Promise<Reconciled | undefined> {
    const { namespace = "", name } = this.#cluster.metadata;
    if (switchOf(this.#cluster, "fromOutside")) return undefined;
    const request = { ...policy, targets: [`kubernetes:cluster/${name}`] };
    if (this.#released) {
      const isCurrent = stored?.plan.hosted && digest(stored.plan.request) === digest(request);
      return isCurrent ? this.#advance(request, stored, EMPTIED_WORKLOAD) : undefined;
    }
    if (neverCameUp(this.#cluster)) return undefined;
    this.#isInside = true;
    const workload = await this.#context.logins.workloadOf(namespace, name);
    const result = workload && (await this.#advance(request, stored, workload));
    const isGone = result?.status.reason === "CloudError" && this.#isDismantled();
    this.#isInside = workload !== undefined && !isGone;
    return isGone ? undefined : result;
  }

  async #fromOutside({ include = [], ...policy }: Policy, stored: ReconcileState | undefined): Promise<Reconciled> {
    const { namespace = "", name } = this.#cluster.metadata;
    const { infrastructure } = this.#around;
    const { provider } = infrastructure;
    const [scope, id] = [scopeOf(infrastructure, namespace), INFRASTRUCTURES[provider].clusterId(namespace, name)];
    // Only the API server knows which disks have the policy Retain, so a plan made without it must not take them for leftovers.
    const mayDeleteData = switchOf(this.#cluster, "fromOutside") || neverCameUp(this.#cluster);
    const included = mayDeleteData ? include : include.filter((word) => word === "addresses");
    const targets = [formatAddress({ provider, scope, kind: "cluster", id })];
    return this.#advance({ ...policy, ...(included.length > 0 && { include: included }), targets }, stored);
  }

  async #advance(request: TeardownRequest, stored: ReconcileState | undefined, workload?: Login): Promise<Reconciled> {
    const { namespace = "" } = this.#cluster.metadata;
    const { engine } = await this.#context.logins.open(namespace, this.#around.infrastructure, workload);
    const first = stored && !this.#released ? firstStageOf(stored.plan) : undefined;
    const withhold = first && (({ id }: { id: string }): boolean => !first.has(id));
    return engine.advance(this.#cluster, request, stored, { signal: this.#signal, withhold });
  }
}
