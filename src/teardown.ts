import { Clouds } from "./access/clouds.ts";
import { parseTarget } from "./access/registry.ts";
import { applyPlan } from "./executor/apply.ts";
import { FileJournals } from "./journal/file-store.ts";
import { listRuns } from "./journal/listing.ts";
import { pruneRuns } from "./journal/prune.ts";
import { readRuns } from "./journal/read.ts";
import { unlessAborted, within } from "./model/abort.ts";
import type { Teardown, TeardownOptions } from "./model/api.ts";
import { DEFAULT_TIMEOUT_MS, parseDuration } from "./model/duration.ts";
import { InputError, RefusedError } from "./model/errors.ts";
import type { Plan } from "./model/plan.ts";
import { parsePlan } from "./model/plan-schema.ts";
import { parseRequest } from "./model/request.ts";
import { describeBlockers } from "./operations/blockers.ts";
import { explain } from "./operations/explain.ts";
import { planRequest } from "./operations/plan.ts";
import { read } from "./operations/read.ts";
import { reconcileOnce } from "./operations/reconcile.ts";
import { parseReconcileState } from "./operations/reconcile-state.ts";
import { findRemainder } from "./operations/remainder.ts";
import { scan } from "./operations/scan.ts";
import { tag } from "./operations/tag.ts";
import { traced } from "./operations/tracing.ts";
import { withRequestKeys } from "./operations/wording.ts";
import { deletionLimitBlockers } from "./planner/deletion-limit.ts";
import { effectsInJournal, unfinishedInJournal } from "./resume/unfinished.ts";
import { defaultStateDir, settingsOf } from "./settings.ts";

// A plan that this engine made so recently is applied without being read again as a whole.
const FRESH_PLAN_MS = 3000;

function checkTimeout(timeoutMs = 1): void {
  if (!(timeoutMs > 0)) throw new InputError("bad-options", "The timeout must be longer than 0, such as 30m.");
}

/** Makes an engine. It contacts nothing until it is used, and its operations share their rate limits. */
export function createTeardown(options: TeardownOptions): Teardown {
  const settings = settingsOf(options);
  const journals =
    options.journals ?? new FileJournals(options.stateDir ?? defaultStateDir(settings.env), settings.clock);
  const shared = new Clouds(settings, false);
  const madeAt = new WeakMap<Plan["steps"], number>();
  let sharers = 0;

  const withClouds = async <T>(work: (clouds: Clouds) => Promise<T>, own = settings): Promise<T> => {
    const clouds = new Clouds(own, true);
    try {
      return await work(clouds);
    } finally {
      await clouds.release();
    }
  };
  const sharing = async <T>(signal: AbortSignal | undefined, work: () => Promise<T>): Promise<T> => {
    signal?.throwIfAborted();
    sharers++;
    try {
      return await work();
    } finally {
      if (--sharers === 0) await shared.release();
    }
  };
  const reading = <T>(
    name: string,
    signal: AbortSignal | undefined,
    work: (clouds: Clouds) => Promise<T>,
  ): Promise<T> => traced(name, undefined, () => withClouds((clouds) => unlessAborted(work(clouds), signal)));

  const teardown: Teardown = {
    plan: (given, { signal, timeoutMs } = {}) =>
      reading("plan", signal, async (clouds) => {
        const request = parseRequest(given);
        checkTimeout(timeoutMs);
        const planning = planRequest(clouds, request, await unfinishedInJournal(journals, request));
        const plan = await within(planning, settings.clock, timeoutMs);
        madeAt.set(plan.steps, settings.clock.now());
        return plan;
      }),

    apply: (given, applyOptions = {}) =>
      traced("apply", applyOptions.onEvent, async (listen) => {
        const plan = parsePlan(given);
        checkTimeout(applyOptions.timeoutMs);
        const blockers = [
          ...plan.blockers,
          ...deletionLimitBlockers(plan.steps, plan.request.maxDeletions, settings.guards.maxDeletions),
        ];
        if (blockers.length > 0) throw new RefusedError("blocked", describeBlockers(blockers));
        return withClouds((clouds) =>
          applyPlan(plan, {
            ...applyOptions,
            onEvent: listen,
            clouds,
            journals,
            isFresh: settings.clock.now() - (madeAt.get(given.steps) ?? Number.NEGATIVE_INFINITY) < FRESH_PLAN_MS,
            begun: () => effectsInJournal(journals, plan),
            verify: () => findRemainder(clouds, plan),
          }),
        );
      }),

    free: async (request, { timeoutMs = DEFAULT_TIMEOUT_MS, ...applyOptions } = {}) => {
      const deadline = settings.clock.now() + timeoutMs;
      const plan = await teardown.plan({ ...request, action: "free" }, { signal: applyOptions.signal, timeoutMs });
      return teardown.apply(plan, { ...applyOptions, timeoutMs: Math.max(1, deadline - settings.clock.now()) });
    },

    reconcile: (request, state, reconcileOptions = {}) =>
      traced("reconcile", reconcileOptions.onEvent, async (listen) => {
        const checked = parseRequest(request);
        const stored = state ? parseReconcileState(state) : undefined;
        checkTimeout(reconcileOptions.timeoutMs);
        return sharing(reconcileOptions.signal, () =>
          reconcileOnce(shared, checked, stored, { ...reconcileOptions, onEvent: listen }),
        );
      }),

    read: (addresses, { signal, withNeighbours } = {}) =>
      traced("read", undefined, () =>
        sharing(signal, () => unlessAborted(read(shared, addresses, withNeighbours), signal)),
      ),

    tag: (addresses, tags, { signal } = {}) =>
      traced("tag", undefined, () =>
        sharing(signal, () => unlessAborted(tag(shared, addresses, tags, signal), signal)),
      ),

    explain: (target, { signal } = {}) => reading("explain", signal, (clouds) => explain(clouds, target)),

    scan: (names, { signal, ...options } = {}) => reading("scan", signal, (clouds) => scan(clouds, names, options)),

    // Guards are left out, since this is how a user learns the id to put in them.
    identify: (name, { signal, check } = {}) =>
      withClouds(
        async (clouds) => {
          const cloud = await unlessAborted(clouds.open(parseTarget(settings.providers, name)), signal);
          const identity = { ...cloud.session.identity, ...cloud.record };
          if (!check) return identity;
          if (!cloud.session.check)
            throw new InputError(
              "bad-options",
              `--check has no checks for ${cloud.record.provider}. Leave out --check.`,
            );
          return { ...identity, checks: await unlessAborted(cloud.session.check(), signal) };
        },
        { ...settings, guards: {} },
      ),

    runs: (id) => readRuns(journals, id),
    listRuns: (limit) => listRuns(journals, limit),
    pruneRuns: async (olderThan) => pruneRuns(journals, parseDuration(olderThan), settings.clock.now()),
  };
  return options.advice === "flags" ? teardown : withRequestKeys(teardown);
}
