import { createHash } from "node:crypto";
import { createTeardown, type Logger, type Provider, type Teardown, type TeardownOptions } from "../index.ts";
import { systemClock } from "../model/clock.ts";
import { obtain } from "../model/collections.ts";
import { type Advance, advanceWith } from "./advance.ts";
import type { Metrics } from "./metrics.ts";
import type { ControllerOptions } from "./options.ts";
import { confine } from "./policy.ts";

const IDLE_MS = 600_000;
const JUST_NOW_MS = 5000;

export interface Engine {
  readonly advance: Advance;
  readonly read: Teardown["read"];
  readonly tag: Teardown["tag"];
  /** Logs in to a `provider[@scope]`, and resolves with its description. */
  logIn(cloud: string, signal: AbortSignal): Promise<string>;
  /** Whether this `provider[@scope]` has just answered a request. Without a scope, any of the provider's clouds counts. */
  isAnswering(cloud: string): boolean;
}

/** One engine for each login, so that objects with the same login share their reads and no others share anything. */
export class Engines {
  /** The operator's own login, within `--allow`. */
  readonly own: Engine;
  readonly ownProviders: readonly Provider[];
  readonly #options: ControllerOptions;
  readonly #metrics: Metrics;
  readonly #byLogin = new Map<string, { readonly engine: Engine; usedAt: number }>();

  constructor(options: ControllerOptions, metrics: Metrics) {
    this.#options = options;
    this.#metrics = metrics;
    this.ownProviders = confine(options.engine.providers, options.allow);
    this.own = this.open({ providers: this.ownProviders });
  }

  open(overrides: Partial<TeardownOptions>): Engine {
    const { engine, log } = this.#options;
    const { clock = systemClock } = engine;
    const answeredAt = new Map<string, number>();
    const logger: Logger = {
      debug: (message, fields = {}) => {
        const cloud = `${fields.cloud}`;
        if (fields.outcome === "ok") answeredAt.set(cloud, clock.now()).set(cloud.replace(/@.*/, ""), clock.now());
        if (fields.outcome) this.#metrics.requests.inc({ cloud: fields.cloud ?? "", outcome: fields.outcome });
        log("debug", message, fields);
      },
    };
    // Each kind of object rewords the flags in its own way.
    const teardown = createTeardown({ ...engine, logger, advice: "flags", ...overrides });
    return {
      advance: advanceWith(teardown, log, this.#metrics),
      read: teardown.read,
      tag: teardown.tag,
      logIn: async (cloud, signal) => (await teardown.identify(cloud, { signal })).label,
      isAnswering: (cloud) => clock.now() - (answeredAt.get(cloud) ?? Number.NEGATIVE_INFINITY) < JUST_NOW_MS,
    };
  }

  /** A rotated Secret is another login, and so gets a new engine. */
  forLogin(login: unknown, optionsOf: () => Partial<TeardownOptions>): Engine {
    const now = (this.#options.engine.clock ?? systemClock).now();
    for (const [key, { usedAt }] of this.#byLogin) if (now - usedAt > IDLE_MS) this.#byLogin.delete(key);
    const key = createHash("sha256").update(JSON.stringify(login)).digest("hex");
    const entry = obtain(this.#byLogin, key, () => ({ engine: this.open(optionsOf()), usedAt: now }));
    entry.usedAt = now;
    return entry.engine;
  }
}
