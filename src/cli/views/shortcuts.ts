import { closure, groupBy } from "../../model/collections.ts";

/** Leaves out each edge that a longer path covers, unless it must be kept. What can be reached stays the same. */
export function withoutShortcuts<Edge extends { readonly from: unknown; readonly to: unknown }>(
  edges: readonly Edge[],
  mustKeep: (edge: Edge) => boolean = () => false,
): Edge[] {
  const kept = new Set(edges);
  const leaving = groupBy(edges, ({ from }) => from);
  const next = (at: unknown): unknown[] => (leaving.get(at) ?? []).filter((edge) => kept.has(edge)).map(({ to }) => to);
  for (const edge of edges.filter((each) => !mustKeep(each))) {
    kept.delete(edge);
    if (!closure(next(edge.from), next).has(edge.to)) kept.add(edge);
  }
  return edges.filter((edge) => kept.has(edge));
}
