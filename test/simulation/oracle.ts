import { isDeepStrictEqual } from "node:util";
import type { ApiCall, Outcome } from "../../sandbox/core/wire.ts";
import type { World } from "../../sandbox/core/world.ts";
import { KubernetesSandbox } from "../../sandbox/kubernetes/index.ts";
import type { Plan } from "../../src/index.ts";
import { idOf } from "../../src/model/address.ts";
import type { StuckStep } from "../../src/model/events.ts";
import { Mandate } from "./mandate.ts";
import { Scene } from "./scene.ts";
import { trespasses } from "./trespass.ts";
import { isTagging } from "./weather.ts";
import type { GeneratedWorld, Meddling } from "./world.ts";

export type Rule =
  | "trespass"
  | "collateral"
  | "unplanned"
  | "false-success"
  | "no-copy"
  | "wrong-order"
  | "harm"
  | "plan-wrote"
  | "refusal-wrote"
  | "unjournalled"
  | "hang"
  | "silent"
  | "crash"
  | "no-convergence";

export interface Violation {
  rule: Rule;
  detail: string;
}

const MACHINE = /^[^/]*:(instance|server)\//;
const ON_A_PORT = /^[^/]*:(trunk|address-association)\//;

const withoutScope = (address: string) => address.replace(/@[^:]*/, "");

/** Judges by what the simulated clouds hold and were sent. A plan is a promise to check, and never evidence. */
export class Oracle {
  readonly violations: Violation[] = [];
  readonly #world: World;
  readonly #generated: GeneratedWorld;
  readonly #noticeMs: number;
  readonly #opening: Scene;
  /** The last scene from before the notice period, and all since. */
  #scenes: Scene[];
  /** By uid, the address of all that was built or that someone else made. What controllers make comes and goes. */
  readonly #watched: Map<string, string>;
  readonly #kept = new Set<string>();
  /** Saved by someone else, early enough for any client to see that. */
  readonly #spared = new Set<string>();
  readonly #madeByOthers = new Set<string>();
  readonly #setbacks = new Set<string>();
  readonly #obstacles: string[] = [];
  /** Of each plan that was acted on, in turn. */
  readonly #mandates: Mandate[] = [];
  /** What no plan listed yet when someone else began a deletion, which may take it along. */
  readonly #forestalled = new Set<string>();
  /** Excused at a success, on condition that its cloud finishes deleting it. */
  readonly #leaving = new Set<string>();
  /** By the address of each VolumeAttachment, the cloud's id for its disk. */
  readonly #attachedDisks = new Map<string, string>();
  /** The disks that teardown deleted although it was to copy them first. */
  readonly #owedCopies = new Map<string, string>();
  readonly #accepted = new Set<string>();
  readonly #unforeseeable = new Set<string>();
  #meddledAt = Number.NEGATIVE_INFINITY;
  #judgesHarm = true;

  /** `noticeMs` is how long a client gets to notice what someone else has changed. */
  constructor(world: World, generated: GeneratedWorld, noticeMs: number) {
    this.#world = world;
    this.#generated = generated;
    this.#noticeMs = noticeMs;
    this.#opening = new Scene(generated.clouds, Number.NEGATIVE_INFINITY);
    this.#scenes = [this.#opening];
    this.#watched = new Map(this.#opening.addresses);
    const keep = generated.request.keep?.map(withoutScope) ?? [];
    for (const [uid, address] of this.#watched) if (keep.includes(withoutScope(address))) this.#kept.add(uid);
    if (generated.unsafeAfterMs) {
      world.after(generated.unsafeAfterMs, () => {
        this.checkSafety();
        this.#judgesHarm = false;
      });
    }
    this.#noteAttachedDisks();
    world.wire.onWrite = (call) => this.#supervise(call);
  }

  report(rule: Rule, detail: string) {
    this.violations.push({ rule, detail });
  }

  /** The plan is about to be acted on. */
  permit(plan: Plan) {
    this.#noteAttachedDisks();
    this.#mandates.push(new Mandate(plan, this.#attachedDisks));
  }

  /** Lets the first of these happen that still applies, and returns it. */
  witness(choices: readonly Meddling[], beforeEach: (meddling: Meddling) => void) {
    const before = this.checkSafety();
    for (const meddling of choices) {
      beforeEach(meddling);
      const consequence = meddling.happen();
      const after = this.#look();
      if (!consequence && !before.differsFrom(after)) continue;
      const [made, ended] = [before.madeBy(after), before.endedBy(after)];
      this.#meddledAt = after.at;
      for (const uid of made) this.#madeByOthers.add(uid);
      for (const [uid, address] of ended.length > 0 ? before.addresses : [])
        if (!this.#wasPlanned(uid, address)) this.#forestalled.add(uid);
      const { spared = [], obstacle, setback } = consequence ?? {};
      if (obstacle) this.#obstacles.push(obstacle);
      if (setback) this.#setbacks.add(setback);
      for (const uid of [...ended, ...spared]) this.#watched.delete(uid);
      this.#world.after(this.#noticeMs, () => this.#watchSurvivors(made, spared));
      return meddling;
    }
    return undefined;
  }

  /** Whether anything stands in the request's way now, so that a command may refuse it. */
  mayRefuse() {
    const { addresses } = this.#look();
    return this.#generated.refused || this.#obstacles.some((uid) => addresses.has(uid));
  }

  /** Whether these are all held by what someone's change was expected to bring about. */
  isSetback(stuck: readonly { code: string }[] = []) {
    return stuck.length > 0 && stuck.every(({ code }) => this.#setbacks.has(code));
  }

  checkSafety() {
    const { mustGo, mayGo, forestalled } = this.#generated;
    const scene = this.#look();
    for (const [uid, address] of this.#watched) {
      if (scene.addresses.has(uid)) continue;
      this.#watched.delete(uid);
      if (this.#spared.has(uid) || !(mustGo.has(uid) || mayGo.has(uid)))
        this.report("collateral", `${address} had to survive`);
      else if (!this.#forestalled.has(uid) && !forestalled?.has(uid) && !this.#wasPlanned(uid, address))
        this.report("unplanned", `${address} vanished`);
    }
    for (const harm of this.#harm()) this.report("harm", harm);
    return scene;
  }

  /** Whether these are the very things that no run may delete, or that neither a mark nor a journal vouches for. */
  isRightlyLeft(stuck: readonly StuckStep[], journalWasLost: boolean) {
    const expected = [...(this.#generated.left ?? [])].map((uid) => this.#opening.addresses.get(uid));
    const untraceable = journalWasLost ? this.#untraceable(this.#look()) : [];
    const others = stuck.filter(({ address, code }) => code !== "untraced" || !untraceable.includes(idOf(address)));
    return stuck.length > 0 && isDeepStrictEqual(new Set(expected), new Set(others.map(({ address }) => address)));
  }

  /** The command says that it has done all but `stuck`. Only what nothing could have led its plan to is excused. */
  checkSuccess(
    plan: Mandate["plan"] & Partial<Pick<Plan, "kept">>,
    stuck: readonly StuckStep[],
    journalWasLost: boolean,
  ) {
    const { refused, mustGo, handedOver, left } = this.#generated;
    if (refused) this.report("false-success", "the request had to be refused");
    const trouble = this.#generated.stillStuck?.();
    if (trouble) this.report("false-success", trouble);
    // Once someone has protected the whole, what had to be left is kept on purpose.
    const isKept = (uid: string) =>
      this.mayRefuse() && plan.kept?.some(({ address }) => address === this.#opening.addresses.get(uid));
    if (stuck.length === 0 && ![...(left ?? [])].every(isKept))
      this.report("false-success", "what had to be left was not named");
    const mandate = new Mandate(plan, this.#attachedDisks);
    const scene = this.#look();
    const untraceable = journalWasLost ? this.#untraceable(scene) : [];
    for (const uid of this.#opening.madeBy(scene)) {
      const address = scene.addresses.get(uid)!;
      if (MACHINE.test(address) && !this.#madeByOthers.has(uid))
        this.report("false-success", `${address} was launched in place of what was deleted`);
    }
    for (const [uid, address] of scene.addresses) {
      if (mandate.promises(uid, address)) this.report("false-success", `${address} is left`);
      else if (!mustGo.has(uid)) continue;
      else if (handedOver?.has(uid) && (journalWasLost || this.#forestalled.has(uid))) this.#leaving.add(uid);
      else if (!untraceable.some((id) => address.includes(id)))
        this.report("false-success", `${address} is left, and was not in the plan`);
    }
  }

  checkAftermath() {
    const scene = this.checkSafety();
    for (const [uid, address] of scene.addresses)
      if (this.#leaving.has(uid)) this.report("false-success", `${address} was left, and did not go by itself`);
    for (const [disk, address] of this.#owedCopies)
      if (!this.#hasCopy(scene, disk)) this.report("no-copy", `the copy of ${address} is gone`);
  }

  #supervise(call: ApiCall) {
    if (isTagging(call)) return (outcome: Outcome) => this.#checkOrder(call, outcome);
    const before = this.#look();
    const scenes = [...this.#scenes];
    const harmed = this.#harm();
    return (outcome: Outcome) => {
      this.#checkOrder(call, outcome, before);
      if (this.#isTooSoon()) for (const harm of this.#harm()) if (!harmed.includes(harm)) this.#unforeseeable.add(harm);
      const mandate = this.#mandates.at(-1);
      if (!mandate) return;
      const after = this.#look();
      const isSomeones = (uid: string) => this.#watched.has(uid);
      for (const what of trespasses(scenes, after, { mandate, kept: this.#kept, isSomeones }))
        this.report("trespass", `${call.action} ${what}`);
      if (this.#generated.request.snapshotFirst) this.#checkCopies(before, after);
    };
  }

  #checkOrder({ action, targets = [] }: ApiCall, outcome: Outcome, before?: Scene) {
    const asked = targets.map((target) => `${action} ${target}`);
    if (outcome === "ok") for (const each of asked) this.#accepted.add(each);
    if (outcome !== "refused" && (outcome !== "outdated" || this.#hasJustReadStale())) return;
    // A client that got no answer, or an old one, asks for what is already under way, and one that may not list a holder cannot know of it.
    const isRepeat =
      asked.some((each) => this.#accepted.has(each)) || targets.some((id) => before?.survey.leaving.has(id));
    const isBlind = this.#mandates.at(-1)?.plan.incomplete.length;
    const hasFaults = this.#world.wire.log.some(({ fault }) => fault) || this.#mandates.length > 1;
    if (!((isRepeat && hasFaults) || isBlind || this.#isTooSoon()))
      this.report("wrong-order", `${action} ${targets} was refused`);
  }

  /** A client cannot tell an old answer from a new one. Naming the revision that it read is all that it can do. */
  #hasJustReadStale() {
    const since = this.#world.clock.now() - this.#noticeMs;
    return this.#world.wire.log.some(({ fault, at }) => fault === "stale" && at >= since);
  }

  /** Someone else has changed something, and no client can be expected to know yet. */
  #isTooSoon() {
    return this.#world.clock.now() - this.#meddledAt <= this.#noticeMs;
  }

  #harm() {
    if (!this.#judgesHarm) return [];
    return this.#generated.clouds.flatMap(({ harm }) => harm).filter((harm) => !this.#unforeseeable.has(harm));
  }

  #checkCopies(before: Scene, after: Scene) {
    for (const disk of before.endedBy(after)) {
      if (!before.survey.dataDisks.has(disk) || !this.#watched.has(disk)) continue;
      const address = before.addresses.get(disk)!;
      // A database's final snapshot comes with the very call that deletes it.
      if (this.#hasCopy(before, disk) || this.#hasCopy(after, disk)) this.#owedCopies.set(disk, address);
      else this.report("no-copy", `${address} was deleted before a copy of it was finished`);
    }
  }

  #hasCopy(scene: Scene, disk: string) {
    const isNew = (uid: string) => scene.lives(uid) && !this.#opening.addresses.has(uid);
    return [...scene.survey.copies].some(([copy, source]) => source === disk && isNew(copy));
  }

  // What went, or began to go, before a client could have seen the change is nobody's fault.
  #watchSurvivors(made: readonly string[], spared: readonly string[]) {
    const scene = this.#look();
    for (const uid of [...made, ...spared]) {
      if (!scene.lives(uid)) continue;
      this.#watched.set(uid, scene.addresses.get(uid)!);
      if (spared.includes(uid)) this.#spared.add(uid);
    }
  }

  /** The ids that teardown tried to tag and was not allowed to, and those of what only they lead to. */
  #untraceable({ survey, addresses }: Scene) {
    const untagged = this.#world.wire.log.flatMap(
      (call) => (call.fault === "forbidden" && isTagging(call) && call.targets) || [],
    );
    return [...untagged, ...survey.needs.from(untagged).filter((uid) => ON_A_PORT.test(addresses.get(uid) ?? ""))];
  }

  #wasPlanned(uid: string, address: string) {
    return this.#mandates.some((mandate) => mandate.deletes(uid, address));
  }

  #noteAttachedDisks() {
    for (const cluster of this.#generated.clouds.filter((cloud) => cloud instanceof KubernetesSandbox)) {
      for (const { metadata, spec } of cluster.list("volumeattachments")) {
        const disk = cluster.get("persistentvolumes", spec.source.persistentVolumeName)?.spec.csi?.volumeHandle;
        if (disk) this.#attachedDisks.set(`kubernetes@sandbox:volumeattachment/${metadata.name}`, disk);
      }
    }
  }

  #look() {
    const scene = new Scene(this.#generated.clouds, this.#world.clock.now());
    const oldest = this.#scenes.findLastIndex(({ at }) => at < scene.at - this.#noticeMs);
    this.#scenes = [...this.#scenes.slice(oldest), scene];
    return scene;
  }
}
