import { z } from "zod";
import type { JournalStore } from "../model/api.ts";
import { InputError } from "../model/errors.ts";
import type { Run, RunEvent } from "../model/events.ts";
import { jsonIn } from "../model/json.ts";
import { parsePlan } from "../model/plan-schema.ts";
import { selectionKey, type TeardownRequest } from "../model/request.ts";
import { validate } from "../model/validate.ts";

const text = z.string();
const at = z.number().min(0).max(8e15);
const hold = z.looseObject({ code: text, reason: text, remedy: text });
const step = { at, step: text, address: text, goal: text };

const headerSchema = z.looseObject({
  type: z.literal("journal"),
  version: z.literal(1),
  id: text,
  startedAt: at,
  operator: text,
  users: z.record(text, text),
  plan: z.unknown(),
});

const eventSchema = z.discriminatedUnion("type", [
  z.looseObject({ type: z.literal("started"), at, runId: text, steps: z.number() }),
  z.looseObject({ type: z.literal("drifted"), at, drift: z.array(hold.extend({ address: text })) }),
  z.looseObject({ type: z.literal("step-started"), ...step }),
  z.looseObject({ type: z.literal("step-acting"), ...step, attempt: z.number(), forced: text.optional() }),
  z.looseObject({ type: z.literal("step-waiting"), ...step, reason: text, hold: hold.optional() }),
  z.looseObject({ type: z.literal("step-done"), ...step, acted: z.boolean() }),
  z.looseObject({ type: z.literal("step-stuck"), ...step, hold }),
  z.looseObject({
    type: z.literal("request"),
    at,
    cloud: text,
    request: text,
    outcome: text,
    requestId: text.optional(),
  }),
  z.looseObject({ type: z.literal("warning"), at, message: text }),
  z.looseObject({
    type: z.literal("summary"),
    at,
    runId: text,
    outcome: z.enum(["done", "left", "interrupted"]),
    durationMs: z.number(),
    done: z.number(),
    deleted: z.number(),
    stuck: z.array(hold.extend({ step: text, address: text, goal: text, tried: z.array(text) })),
    pending: z.array(text),
    incomplete: z.array(z.looseObject({ what: text, reason: text })),
  }),
]) satisfies z.ZodType<RunEvent>;

/** Reads a journal. A line that a crash tore is left out. Throws InputError if it has no whole header. */
export function parseJournal(journal: string): Run {
  const [first = "", ...lines] = journal.replace(/^\uFEFF/, "").split("\n");
  const header = jsonIn(first);
  if (header === undefined)
    throw new InputError("bad-journal", "This is not a journal: its first line is not valid JSON.");
  const { id, startedAt, operator, users, plan } = validate(headerSchema, header, "journal");
  const events = lines.flatMap((line) => eventSchema.safeParse(jsonIn(line)).data ?? []);
  const summary = events.findLast((event) => event.type === "summary");
  const run = { id, startedAt, operator, users, plan: parsePlan(plan), events };
  if (!summary) return run;
  const { type: _type, at: _at, ...result } = summary;
  return { ...run, result };
}

/** Reads one journal at a time. `older` counts the names that come after each. */
export async function* newestFirst(
  store: JournalStore,
  names: readonly string[],
): AsyncGenerator<{ name: string; run: Run; older: number }> {
  const left = names.toSorted();
  for (let name = left.pop(); name !== undefined; name = left.pop()) {
    try {
      yield { name, run: parseJournal(await store.read(name)), older: left.length };
    } catch (error) {
      // A run that died while writing its header had changed nothing.
      if (!(error instanceof InputError)) throw error;
    }
  }
}

export async function readRuns(store: JournalStore, idPrefix = ""): Promise<Run[]> {
  const names = (await store.list()).filter((name) => name.startsWith(idPrefix));
  const runs: Run[] = [];
  for await (const { run } of newestFirst(store, names)) runs.push(run);
  return runs;
}

export function hasActed({ events }: Run): boolean {
  return events.some(({ type }) => type === "step-acting");
}

/** The last run of this selection that changed anything, unless it finished. */
export async function lastUnfinished(store: JournalStore, request: TeardownRequest): Promise<Run | undefined> {
  const ending = `.${selectionKey(request)}.jsonl`;
  const names = (await store.list()).filter((name) => name.endsWith(ending));
  for await (const { run } of newestFirst(store, names)) {
    if (run.result?.outcome === "done") return undefined;
    if (hasActed(run)) return run;
  }
  return undefined;
}
