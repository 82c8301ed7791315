import { RefusedError } from "../model/errors.ts";
import { withoutUndefined } from "../model/json.ts";
import type { Step } from "../model/plan.ts";
import { compareText, printable } from "../model/text.ts";
import type { Draft } from "./draft.ts";

const MOST_CYCLES_SHOWN = 5;
const MOST_EDGES_SHOWN = 30;

/** Lists the steps by depth and then by id, so that each follows all that it waits for. */
export function orderSteps(draft: Draft): Step[] {
  const { steps, after } = draft;
  const waitingFor = new Map([...after].map(([id, edges]) => [id, edges.size]));
  const successorsOf = draft.successors();
  const ordered: Step[] = [];
  let level = [...steps.keys()].filter((id) => !waitingFor.has(id));
  while (level.length > 0) {
    const next: string[] = [];
    for (const id of level.sort()) {
      const edges = [...(after.get(id) ?? [])].sort(([a], [b]) => compareText(a, b));
      const unordered = steps.get(id);
      if (unordered) {
        const { address, goal, ...rest } = unordered;
        ordered.push({
          id,
          address,
          goal,
          after: edges.map(([step, reason]) => ({ step, reason })),
          ...withoutUndefined(rest),
        });
      }
      for (const successor of successorsOf(id)) {
        const left = (waitingFor.get(successor) ?? 0) - 1;
        if (left > 0) waitingFor.set(successor, left);
        else if (waitingFor.delete(successor)) next.push(successor);
      }
    }
    level = next;
  }
  if (waitingFor.size > 0) throw cycleError(new Set(waitingFor.keys()), after);
  return ordered;
}

// Every unordered step waits for another, so following those edges must come back on itself.
function cycleError(unordered: ReadonlySet<string>, after: Draft["after"]): RefusedError {
  const visited = new Set<string>();
  const cycles: string[] = [];
  for (const start of [...unordered].sort()) {
    const path: { id: string; line: string }[] = [];
    let id = start;
    while (!visited.has(id)) {
      visited.add(id);
      const [first = id, reason] = [...(after.get(id) ?? [])].find(([step]) => unordered.has(step)) ?? [];
      path.push({ id, line: `    waits for ${printable(first)}: ${printable(reason ?? "")}` });
      id = first;
    }
    const loopStart = path.findIndex((entry) => entry.id === id);
    if (loopStart < 0) continue;
    const lines = path.slice(loopStart).map(({ line }) => line);
    if (lines.length > MOST_EDGES_SHOWN) lines.splice(MOST_EDGES_SHOWN - 1, lines.length - MOST_EDGES_SHOWN, "    ...");
    cycles.push([`  ${printable(id)}`, ...lines].join("\n"));
  }
  const shown = cycles.slice(0, MOST_CYCLES_SHOWN).join("\n");
  return new RefusedError(
    "cycle",
    `No order works, because these steps wait for each other:\n${shown}\nRemove one of these dependencies by hand, then plan again.`,
  );
}
