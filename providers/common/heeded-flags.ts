// Which flags can have an effect on a target of each kind. See `Kind.heeds`.
import { type IgnorableFlag, type Kind, TeardownError } from "../../src/model/index.ts";

/** By kind, the flags that its own goals and category do not show. `all` is for a kind that may hold anything. */
export type HeededFlags = Readonly<Record<string, readonly IgnorableFlag[] | "all">>;

/** For a cloud's machine, and for whatever takes machines along. */
export const AS_A_MACHINE: readonly IgnorableFlag[] = [
  "--cascade",
  "--force",
  "--unlock",
  "--snapshot-first",
  "--include volumes",
  "--include snapshots",
  "--include addresses",
];

type Declared = Pick<Kind<never>, "name" | "goals" | "category" | "selectedBy">;

function flagsOf({ goals, category, selectedBy }: Declared, listed: readonly IgnorableFlag[]): IgnorableFlag[] {
  const flags = [...listed];
  if (Object.values(goals).some(({ escalations }) => escalations?.length)) flags.push("--force");
  if (goals.unlocked) flags.push("--unlock");
  if (goals.snapshotted) flags.push("--snapshot-first");
  if (selectedBy?.includes("stale")) flags.push("--volume");
  if (category) flags.push(`--include ${category}`);
  if (flags.includes("--include volumes") || flags.includes("--include snapshots")) flags.push("--include data");
  return flags;
}

export function heeding<K extends Declared>(table: HeededFlags, kinds: readonly K[]): K[] {
  const stray = Object.keys(table).find((name) => !kinds.some((kind) => kind.name === name));
  if (stray) throw new TeardownError("provider-bug", `Flags are listed for "${stray}", which is no kind.`);
  return kinds.map((kind) => {
    const listed = table[kind.name] ?? [];
    return listed === "all" ? kind : { ...kind, heeds: flagsOf(kind, listed) };
  });
}
