import {
  type ApiClient,
  ATTACHMENTS,
  type KubeObject,
  NODES,
  type Node,
  outageOf,
} from "../../providers/kubernetes/operator/index.ts";
import { type Blocker, type Clock, type Plan, type Step, TeardownError, type TeardownRequest } from "../index.ts";
import { parseAddress } from "../model/address.ts";
import { applyCommand } from "../model/advice.ts";
import { messageOf } from "../model/errors.ts";
import { command, printable } from "../model/text.ts";
import type { Advance } from "./advance.ts";
import type { Election } from "./election.ts";
import type { Metrics } from "./metrics.ts";
import type { Log, Power, SweepOptions } from "./options.ts";
import { pause } from "./pause.ts";
import type { Recorder, Subject } from "./recorder.ts";

const FOLLOWER_MS = 1000;
const MOST_EVENTS_PER_SWEEP = 50;
const WITH_HIDDEN = { include: ["hidden"] } as const;
const TO_SEE_HIDDEN =
  "If a list is denied, give the operator the role in deploy/sweep-delete-rbac.yaml. If a list fails or an API is down, " +
  "repair that, and a later sweep goes on. Or add --permit hidden to accept the loss.";
const SWEEP_AS_SUBJECT: Subject = { apiVersion: "", kind: "Sweep", metadata: { name: "volumeattachments" } };

export interface SweepContext {
  readonly api: ApiClient;
  readonly clock: Clock;
  readonly log: Log;
  readonly metrics: Metrics;
  readonly election: Election;
  readonly record: Recorder;
  readonly advance: Advance;
  /** `kubernetes@<context>`. */
  readonly cluster: string;
  readonly permit: readonly Power[];
}

interface Stale extends Pick<Step, "address" | "uid" | "reason"> {
  /** Set on one that may not be deleted, such as for want of proof that its machine is off: what to do about it. */
  readonly remedy?: string;
}

function subjectOf({ address, uid }: Stale): Subject {
  const metadata = { name: parseAddress(address).id ?? "", uid };
  return { apiVersion: "storage.k8s.io/v1", kind: "VolumeAttachment", metadata };
}

/** The sweep deletes nothing but attachments, so it leaves one that owns another object, or that may. */
function whyLeft({ blockers: [blocker], steps }: Plan, { address }: Stale): string | undefined {
  const leaving = (reason: string, remedy: string): string => `The sweep leaves this attachment: ${reason}. ${remedy}`;
  if (blocker?.code === "hidden-objects") return leaving(blocker.reason, TO_SEE_HIDDEN);
  if (blocker) return leaving(blocker.reason, `For the remedy, run ${command("teardown", "plan", address)}`);
  const owned = steps.find((step) => step.address !== address);
  return owned && leaving(`${owned.address} would be deleted with it`, `To free it, run ${applyCommand(address)}`);
}

/** Reports stale VolumeAttachments, or deletes a few at a time. It never forces, and so never touches a finalizer. */
export class Sweep {
  readonly #context: SweepContext;
  readonly #options: SweepOptions;
  /** What the last sweep found stale, by uid, and how far we have got with each. */
  #known = new Map<string | undefined, "seen" | "reported" | "left" | "asked">();

  constructor(context: SweepContext, options: SweepOptions) {
    this.#context = context;
    this.#options = options;
  }

  async run(stopping: AbortSignal): Promise<void> {
    const { clock, election, log, metrics } = this.#context;
    while (!stopping.aborted) {
      const leading = election.leadership();
      if (leading) {
        await this.#once(leading).catch((error) => {
          this.#known.clear();
          if (!leading.aborted) log("error", "A sweep failed.", { error: messageOf(error) });
        });
      } else {
        this.#known.clear();
        metrics.stale.reset();
        metrics.stoodDown.reset();
      }
      await pause(clock, leading ? this.#options.intervalMs : FOLLOWER_MS, stopping);
    }
  }

  async #once(signal: AbortSignal): Promise<void> {
    const { log, metrics, record } = this.#context;
    const stale = await this.#findStale(signal);
    const outage = await this.#outage();
    metrics.stale.set(stale.length);
    metrics.stoodDown.set(outage ? 1 : 0);
    log("info", "Swept.", { mode: this.#options.mode, stale: stale.length });
    if (outage) {
      this.#known.clear();
      return log("warn", `The sweep stands down: ${outage}.`);
    }
    // An attachment's age says nothing about how long it has been stale, so two sweeps in a row must agree.
    const confirmed = stale.filter(
      ({ uid, remedy }) => !remedy && this.#known.has(uid) && this.#known.get(uid) !== "asked",
    );
    this.#known = new Map(stale.map(({ uid }) => [uid, this.#known.get(uid) ?? "seen"]));
    for (const step of stale.filter(({ uid }) => this.#known.get(uid) === "seen").slice(0, MOST_EVENTS_PER_SWEEP)) {
      signal.throwIfAborted();
      const left = step.remedy ? ` The sweep leaves it. To free it, ${step.remedy}.` : "";
      await record(subjectOf(step), "Warning", "Stale", printable(`This attachment is stale: ${step.reason}.${left}`));
      this.#known.set(step.uid, "reported");
    }
    if (this.#options.mode !== "delete") return;
    // Those that were left before come last, so that they do not take the cap from the others.
    const wasLeft = ({ uid }: Stale): number => Number(this.#known.get(uid) === "left");
    confirmed.sort((a, b) => wasLeft(a) - wasLeft(b));
    await Promise.all(confirmed.slice(0, this.#options.limit).map((step) => this.#delete(step, signal)));
  }

  async #findStale(signal: AbortSignal): Promise<Stale[]> {
    const { advance, cluster } = this.#context;
    const { staleAfter } = this.#options;
    // This plan is never run, so it needs no right to see what an attachment owns.
    const request = { ...WITH_HIDDEN, targets: [`${cluster}:volumeattachment`], stale: true, staleAfter };
    const { state, status } = await advance(SWEEP_AS_SUBJECT, request, undefined, { signal });
    const gap = state?.plan.incomplete[0];
    if (!state || gap) throw new TeardownError("sweep-incomplete", gap?.reason ?? status.message);
    const { steps, blockers, left = [] } = state.plan;
    const held = new Map([...blockers, ...left].map((blocker) => [blocker.address, blocker]));
    const free = steps.filter(({ origin, address }) => origin === "filter" && !held.has(address));
    return [...free, ...(await this.#withUids([...held.values()]))];
  }

  // A plan has no step for these, and an Event is shown with its object only if it has the uid.
  async #withUids(held: readonly Blocker[]): Promise<Stale[]> {
    if (held.length === 0) return [];
    const { items } = await this.#context.api.list<KubeObject>(ATTACHMENTS, { metadataOnly: true });
    const uids = new Map(items.map(({ metadata }) => [metadata.name, metadata.uid]));
    return held.flatMap(({ address, reason, remedy }) => {
      const uid = uids.get(parseAddress(address).id ?? "");
      return uid ? [{ address, uid, reason, remedy }] : [];
    });
  }

  async #outage(): Promise<string | undefined> {
    const { items: nodes } = await this.#context.api.list<Node>(NODES, { trim: NODES.trim });
    return outageOf(nodes);
  }

  // The attacher finishes the deletion. If it does not, the attachment stays in the gauge, and takes none of the cap.
  async #delete(step: Stale, signal: AbortSignal): Promise<void> {
    const { advance, record, metrics, permit } = this.#context;
    const subject = subjectOf(step);
    const request: TeardownRequest = { targets: [step.address], ...(permit.includes("hidden") && WITH_HIDDEN) };
    const { state, status } = await advance(subject, request, undefined, { signal });
    const why = state && whyLeft(state.plan, step);
    if (why) {
      this.#known.set(step.uid, "left");
      return record(subject, "Warning", "Blocked", printable(why));
    }
    if (status.reason !== "Planned" || !state?.plan.steps.every(({ uid }) => uid === step.uid)) return;
    const result = await advance(subject, request, state, { signal });
    if (!result.done && result.status.reason !== "Deleting") {
      // One that is already being deleted is stuck on its attacher, and asking again would starve the others.
      if (result.status.reason === "Stuck") this.#known.set(step.uid, "asked");
      return record(subject, "Warning", result.status.reason, result.status.message);
    }
    this.#known.set(step.uid, "asked");
    metrics.swept.inc();
    await record(subject, "Normal", "Swept", printable(`Asked to delete this attachment: ${step.reason}.`));
  }
}
