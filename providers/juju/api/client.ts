import { type Context, InputError, printable, type Runtime, suggest } from "../../../src/model/index.ts";
import type { ModelContents } from "../contents/contents.ts";
import type { FirstSeen } from "../contents/namesakes.ts";
import type { Listing } from "../models/model.ts";
import type { Forced } from "../removal/left-instances.ts";
import { type ClientStore, noController } from "./config.ts";
import { Controller } from "./controller.ts";
import { Pacer } from "./pacer.ts";

export type JujuContext = Context<JujuClient>;

const UNREACHABLE_FOR_MS = 30_000;
// The list has every model of the controller. It is what shows that one has gone, which is often a run's last step.
const LIST_GAP_MS = 600;

/** The controller of one scope, and the user's others, which may hold the far side of a relation and are only read and annotated. */
export class JujuClient {
  readonly own: Controller;
  /** False if the user lets Juju destroy instances and volumes whose cloud we cannot ask. */
  readonly mustCheckCloud: boolean;
  /** The uids whose removal was accepted. A dying relation or offer reads the same as a living one. */
  readonly asked = new Set<string>();
  /** By the uuid of their model. */
  readonly forced = new Map<string, Forced>();
  readonly firstSeen = new Map<string, FirstSeen>();
  /** The controller on which each far side was last found. */
  readonly lastSeenOn = new Map<string, string>();
  /** By uuid, the contents of each model that has answered, as last read, so that watching one takes no list of them all. */
  readonly known = new Map<string, ModelContents>();
  /** Paces the list of this scope's models while steps wait. Undefined under `reconcile`, as with `pacerOf`. */
  readonly listPacer: Pacer<Listing> | undefined;
  readonly #all: readonly Controller[];
  readonly #runtime: Runtime;
  readonly #pacers = new Map<string, Pacer<ModelContents | undefined>>();
  readonly #unreachable = new Map<Controller, { readonly until: number; readonly why: string }>();

  constructor(runtime: Runtime, store: ClientStore, scope: string, mustCheckCloud: boolean) {
    if (store.controllers.size === 0) throw noController(store);
    this.listPacer = runtime.mayWatch ? new Pacer(runtime.clock, LIST_GAP_MS) : undefined;
    const changed = (uuid: string): void => this.#pacers.get(uuid)?.outdate();
    this.#all = [...store.controllers].map(([name, register]) => new Controller(runtime, name, register, changed));
    this.#runtime = runtime;
    this.mustCheckCloud = mustCheckCloud;
    const own = this.#all.find(({ name }) => name === scope);
    if (!own) {
      const known = suggest(scope, [...store.controllers.keys()]);
      throw new InputError("unknown-scope", `${store.source} has no Juju controller "${printable(scope)}". ${known}`);
    }
    this.own = own;
  }

  /** Paces a model's status. Undefined under `reconcile`, which never sleeps, and whose caller sets the pace. */
  pacerOf(uuid: string): Pacer<ModelContents | undefined> | undefined {
    if (this.#runtime.mayWatch && !this.#pacers.has(uuid)) this.#pacers.set(uuid, new Pacer(this.#runtime.clock));
    return this.#pacers.get(uuid);
  }

  /** Every controller, the likeliest first. */
  controllers(likeliest: string | undefined): Controller[] {
    return [...new Set([...this.#all.filter(({ name }) => name === likeliest), this.own, ...this.#all])];
  }

  /** Why it failed a moment ago, so that a dead controller's timeouts are not sat through at every read. */
  whyUnreachable(controller: Controller): string | undefined {
    const failure = this.#unreachable.get(controller);
    return failure && failure.until > this.#runtime.clock.now() ? failure.why : undefined;
  }

  noteUnreachable(controller: Controller, why: string): void {
    this.#unreachable.set(controller, { until: this.#runtime.clock.now() + UNREACHABLE_FOR_MS, why });
  }

  close(): void {
    for (const controller of this.#all) controller.close();
  }
}
