// Providers and the planner give advice in the command line's flags. Whoever has no command line gets it in the
// settings that they do have.
import { INCLUDES } from "./include.ts";

/** How one kind of user changes a request. */
export interface Dialect {
  /** A request's key, with the value to give it if the advice has one. */
  setting(key: string, value: string | undefined): string;
  /** What this user calls a request of its own, such as "a request". */
  readonly another: string;
  /** Stands for "run the same command again". */
  readonly retry: string;
  /** Stands for `START_AFRESH`. */
  readonly afresh: string;
  /** Follows advice to name a target, for a user whose own object has no list of targets. */
  readonly naming?: string;
}

export const START_AFRESH = "Discard the stored state to make a new plan";
/** Stands for a list that is too long to repeat. It is no address, so a command that still has it is refused. */
export const KEEP_PLACEHOLDER = "YOUR_KEEP_LIST";

const ADDRESS = String.raw`'[a-z][a-z0-9-]*[@:][^']+'|(?:arn|[a-z][a-z0-9-]*)[@:][\w@%+=:,./*-]*[\w=+%*]`;
const AMOUNT = String.raw`\d[\w%]*`;

/** Each flag's key, and the values that may follow it. A flag without those is a switch. */
const FLAGS: Readonly<Record<string, readonly [key: string, values?: string]>> = {
  "assume-fenced": ["assumeFenced"],
  cascade: ["cascade"],
  "drop-finalizer": ["dropFinalizers", String.raw`[\w.-]+[./][\w./-]*\w`],
  "environment-tag": ["environmentTag", "(?!)"],
  except: ["except", "(?!)"],
  expired: ["expired", "(?!)"],
  "expiring-within": ["expiringWithin", AMOUNT],
  "fence-command": ["fenceCommand", "PROGRAM"],
  force: ["force"],
  "force-after": ["forceAfter", AMOUNT],
  include: ["include", String.raw`(?:${INCLUDES.join("|")})\b`],
  keep: ["keep", `${ADDRESS}|${KEEP_PLACEHOLDER}`],
  "keep-cluster-data": ["keepClusterData"],
  "max-deletions": ["maxDeletions", AMOUNT],
  "max-unavailable": ["maxUnavailable", AMOUNT],
  "must-exist": ["mustExist"],
  name: ["names", "(?!)"],
  "older-than": ["olderThan", AMOUNT],
  "owner-tag": ["ownerTag", "(?!)"],
  selector: ["selectors", "(?!)"],
  "snapshot-first": ["snapshotFirst"],
  stale: ["stale"],
  "stale-after": ["staleAfter", AMOUNT],
  tag: ["tags", String.raw`[\w./:-]+=[\w/-]*`],
  unlock: ["unlock"],
  volume: ["volume", String.raw`[\w.]+[-/][\w./-]*\w`],
  "api-share": ["apiShare", "(?!)"],
  timeout: ["timeoutMs", "(?!)"],
};
const LISTS = ["dropFinalizers", "include", "keep"];

/** What a program sets in place of a flag such as `--tag`, if anything. */
export function keyOfFlag(flag: string): string | undefined {
  return FLAGS[flag.replace(/^--/, "")]?.[0];
}

const FLAG = Object.entries(FLAGS)
  .map(([flag, [, values]]) => String.raw`--${flag}(?![\w=-])${values ? `(?: (?:${values}))?` : ""}`)
  .join("|");
// Another program's flags, and those of a command that has no request, stay as they are.
const FOREIGN = String.raw`\b(?:kubectl|openstack|cinder|aws|juju|teardown (?:scan|explain|doctor)) [a-z-].*?(?=[.;,](?: |$)|$)`;
const ADVICE = new RegExp(
  [
    `(?<foreign>${FOREIGN})`,
    String.raw`(?:\brun )?\bteardown (?<action>apply|plan|free) (?<target>${ADDRESS})(?<flags>(?: (?:${FLAG}))*)`,
    String.raw`(?<=\b(?:or|and) )--keep (?<kept>it|them|that|those)\b`,
    String.raw`(?<list>\bthe --keep list\b)`,
    String.raw`(?<retry>\b[Rr]un the same command(?: again)?)`,
    START_AFRESH,
    String.raw`(?<![\w-])(?:${FLAG})`,
  ].join("|"),
  "g",
);

/** For a program, which passes a request. */
export const REQUEST_KEYS: Dialect = {
  setting: (key, value) => (value === undefined ? key : `${key}: ${LISTS.includes(key) ? `[${value}]` : value}`),
  another: "a request",
  retry: "try again",
  afresh: START_AFRESH,
};

function settingFor(words: string, dialect: Dialect): string {
  const [, flag = "", value] = /^--(\S+)(?: '?(.*?)'?)?$/.exec(words) ?? [];
  const [key = flag, values] = FLAGS[flag] ?? [];
  return dialect.setting(key, values ? value : "true");
}

/** The same advice, for a user who cannot pass flags. */
export function reword(text: string, dialect: Dialect): string {
  return text.replace(ADVICE, (words: string, ...rest: unknown[]) => {
    const {
      foreign,
      action,
      target,
      flags = "",
      kept,
      list,
      retry,
    } = rest.at(-1) as Record<string, string | undefined>;
    if (foreign) return words;
    if (words === START_AFRESH) return dialect.afresh;
    if (kept) return `list ${kept} in ${dialect.setting("keep", undefined)}`;
    if (list) {
      const keep = dialect.setting("keep", undefined);
      return keep.startsWith("the ") ? `the list in ${keep}` : `the ${keep} list`;
    }
    if (retry)
      return retry.startsWith("R") ? dialect.retry.replace(/^./, (first) => first.toUpperCase()) : dialect.retry;
    if (!target) return settingFor(words, dialect);
    const settings = [
      ...(action === "free" ? ["action: free"] : []),
      `targets: [${target}]`,
      ...(flags.match(new RegExp(FLAG, "g")) ?? []).map((each) => settingFor(each, REQUEST_KEYS)),
    ];
    return `${words.startsWith("run ") ? "make " : ""}${dialect.another} with {${settings.join(", ")}}`;
  });
}

const PROSE = new Set(["reason", "remedy", "message", "evidence", "doubt"]);
// These hold no advice, and may be large or be the user's own words.
const VERBATIM = new Set(["request", "steps", "progress"]);

/** A copy of a plan, a result or an event, with all of its advice reworded. */
export function rewordAll<T>(value: T, dialect: Dialect): T {
  if (Array.isArray(value)) return value.map((each) => rewordAll(each, dialect)) as T;
  if (typeof value !== "object" || value === null) return value;
  const entries = Object.entries(value).map(([key, each]) => {
    if (typeof each === "string") return [key, PROSE.has(key) ? reword(each, dialect) : each];
    return [key, VERBATIM.has(key) ? each : rewordAll(each, dialect)];
  });
  return Object.fromEntries(entries) as T;
}
