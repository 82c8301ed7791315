import { type Address, type AddressParts, parseAddress } from "./address.ts";
import { closure } from "./collections.ts";
import { KEEP_PLACEHOLDER } from "./dialect.ts";
import { isIdleForFree } from "./free-options.ts";
import type { Hold } from "./hold.ts";
import type { Step } from "./plan.ts";
import type { IgnorableFlag, Kind, Provider } from "./provider.ts";
import type { Options, TeardownRequest } from "./request.ts";
import { command } from "./text.ts";

const MOST_KEEPS_SHOWN = 10;
// The address is as `command` writes it: bare, or in single quotes. A sentence may end right after it.
const SUGGESTION =
  /\bteardown (?:apply|plan|free|explain) (?:'([a-z][a-z0-9-]*[@:][^']+)'|([a-z][a-z0-9-]*[@:][\w@%+=:,./-]*[\w=+%]))/g;

/** A command to suggest in a remedy. The engine adds the flags of the command that was run. */
export function applyCommand(address: Address, ...flags: readonly string[]): string {
  return command("teardown", "apply", address, ...flags);
}

/** Likewise, for the least change that gets it moving again. */
export function freeCommand(address: Address, ...flags: readonly string[]): string {
  return command("teardown", "free", address, ...flags);
}

/** The command that was run, for another target or with more flags. */
export function sameCommand(
  { action }: Pick<Options, "action">,
  address: Address,
  ...flags: readonly string[]
): string {
  return (action === "free" ? freeCommand : applyCommand)(address, ...flags);
}

function declarationsOf(providers: readonly Provider[], target: AddressParts): [Provider?, Kind?] {
  const provider = providers.find(({ name }) => name === target.provider);
  return [provider, provider?.kinds.find(({ name }) => name === target.kind)];
}

/** The flags that can have no effect on this target. */
export function flagsIgnoredBy(providers: readonly Provider[], target: AddressParts): IgnorableFlag[] {
  return declarationsOf(providers, target).flatMap((each) => each?.ignores ?? []);
}

/** Whether the flag can have an effect on this target. `takesUsers` says that the request may take what depends on it. */
export function isHeeded(
  flag: IgnorableFlag,
  providers: readonly Provider[],
  target: AddressParts,
  takesUsers = false,
): boolean {
  const [, { heeds = [flag] } = {}] = declarationsOf(providers, target);
  if (flagsIgnoredBy(providers, target).includes(flag)) return false;
  return heeds.includes(flag) || (takesUsers && heeds.includes("--cascade"));
}

/** The target is itself a copy, and these flags lead from it to no volume, so `--snapshot-first` would copy nothing. */
export function leadsToNoVolume(
  providers: readonly Provider[],
  target: AddressParts,
  { cascade, include = [] }: Pick<TeardownRequest, "cascade" | "include">,
): boolean {
  const [, kind] = declarationsOf(providers, target);
  return kind?.category === "snapshots" && !cascade && !include.includes("volumes") && !include.includes("data");
}

/** The command that was run. */
export interface Invocation {
  readonly request: Omit<TeardownRequest, "targets">;
  /** Whether the request itself chose this resource. */
  isTarget(address: Address): boolean;
  /** The steps that this resource brought into the plan. */
  stepsVia?(address: Address): readonly Pick<Step, "address">[];
  readonly providers: readonly Provider[];
  /** Flags that are no part of a request, such as `--state-dir`. */
  readonly sharedFlags: readonly (readonly string[])[];
}

const flag = (name: string, value: string | number | boolean | undefined): string[][] =>
  value === undefined || value === false ? [] : [value === true ? [name] : [name, String(value)]];

// Consent to delete more, or by force, was given for the targets alone. A guard holds for anything.
function flagsFor(address: Address, ownFlags: string, invocation: Invocation): (readonly string[])[] {
  const { request, isTarget, providers, sharedFlags } = invocation;
  const { keep = [], include = [] } = request;
  const target = parseAddress(address);
  const reach = / --(cascade|include (volumes|data))\b/.test(ownFlags)
    ? { cascade: true }
    : isTarget(address)
      ? request
      : {};
  // A final snapshot has no flag of its own, and a command without one would lose that copy.
  const wantsCopies = request.snapshotFirst || (request.finalSnapshots?.length ?? 0) > 0;
  const takesUsers = ownFlags.includes(" --cascade") || (isTarget(address) && request.cascade === true);
  const ifHeeded = (name: IgnorableFlag, words: string[][]): string[][] => {
    if (words.length === 0 || flagsIgnoredBy(providers, target).includes(name)) return [];
    if (isHeeded(name, providers, target, takesUsers)) return words;
    const taken = closure([address], (each) => invocation.stepsVia?.(each).map((step) => step.address));
    return [...taken].some((each) => isHeeded(name, providers, parseAddress(each))) ? words : [];
  };
  const heeded = (name: IgnorableFlag, value: Parameters<typeof flag>[1]): string[][] =>
    ifHeeded(name, flag(name, value));
  const guards = [
    ...(keep.length > MOST_KEEPS_SHOWN ? [KEEP_PLACEHOLDER] : keep).flatMap((kept) => flag("--keep", kept)),
    ...(request.except ?? []).flatMap((exception) => flag("--except", exception)),
    ...flag("--keep-cluster-data", target.kind === "cluster" && request.keepClusterData),
    ...heeded("--snapshot-first", wantsCopies && !leadsToNoVolume(providers, target, reach)),
    ...heeded("--fence-command", request.fenceCommand),
    ...heeded("--max-unavailable", request.maxUnavailable),
    ...flag("--max-deletions", request.maxDeletions),
  ];
  if (!isTarget(address)) return [...guards, ...sharedFlags];
  const consents = [
    ...include.flatMap((word) => ifHeeded(`--include ${word}`, flag("--include", word))),
    ...heeded("--cascade", request.cascade),
    ...ifHeeded("--force", [...flag("--force", request.force), ...flag("--force-after", request.forceAfter)]),
    ...heeded("--unlock", request.unlock),
    ...heeded("--assume-fenced", request.assumeFenced),
    ...(request.dropFinalizers ?? []).flatMap((name) => heeded("--drop-finalizer", name)),
  ];
  return [...consents, ...guards, ...sharedFlags];
}

/** Gives each command that a remedy suggests the flags of the one that was run. */
export function keepingFlags<T extends Pick<Hold, "remedy">>(hold: T, invocation: Invocation): T {
  const remedy = hold.remedy.replace(SUGGESTION, (suggestion, quoted, bare, at: number) => {
    const own = `${/^( --\S+( (?!--)\S+)?)*/.exec(hold.remedy.slice(at + suggestion.length))?.[0]} `;
    // `explain` reads no journal, and takes no selection.
    const flags = suggestion.startsWith("teardown explain")
      ? invocation.sharedFlags.filter(([name]) => name !== "--state-dir")
      : flagsFor(quoted ?? bare, own, invocation);
    const missing = flags
      .filter((words) => !suggestion.startsWith("teardown free") || !isIdleForFree(words))
      .filter(([name]) => name !== "--max-unavailable" || !own.includes(` ${name} `))
      .map((words) => command(...words))
      .filter((words) => !new RegExp(` ${words.replace(/\W/g, "\\$&")}[ .,;]`).test(own));
    return [suggestion, ...missing].join(" ");
  });
  const note = ` (Replace ${KEEP_PLACEHOLDER} with each address that you asked to keep.)`;
  return { ...hold, remedy: remedy.includes(KEEP_PLACEHOLDER) && !remedy.endsWith(note) ? remedy + note : remedy };
}
