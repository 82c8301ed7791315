// Turns items into few enough boxes and arrows to lay out, and to read.
import { groupBy, obtain } from "../../model/collections.ts";
import { formatSize } from "../../model/text.ts";
import { withoutShortcuts } from "../views/shortcuts.ts";
import { totalSize } from "../views/words.ts";
import type { Fate, Item, Link } from "./picture.ts";

/** One item, or a stack of like ones. */
export interface Box {
  readonly items: readonly Item[];
  readonly fate: Fate;
  readonly action: string;
  readonly name: string;
  /** It belongs to another group, and is shown for its arrows. */
  readonly outside: boolean;
  readonly onChain: boolean;
  readonly held: boolean;
}

export interface Arrow {
  /** Positions in `boxes`. */
  readonly from: number;
  readonly to: number;
  readonly reason: string;
  readonly onChain: boolean;
  /** It leads to what stays, and orders nothing. */
  readonly loss: boolean;
}

export interface Diagram {
  readonly boxes: readonly Box[];
  readonly arrows: readonly Arrow[];
  readonly folded: boolean;
}

const MOST_BOXES = 40;
const FEW_ARROWS = 14;

const likeness = (item: Item): string => `${item.action} ${item.hold !== undefined}`;

/** Stacks as little as will do. Depth keeps apart the ports that go before a server and those that go after it. */
function stacksOf(items: readonly Item[], most: number): Item[][] {
  if (items.length <= most) return items.map((item) => [item]);
  const byDepth = groupBy(items, (item) => `${likeness(item)} ${item.depth}`);
  return [...(byDepth.size <= MOST_BOXES ? byDepth : groupBy(items, likeness)).values()];
}

function boxOf(items: readonly Item[], outside: boolean, chain: ReadonlyMap<Item, number>): Box[] {
  const [first] = items;
  if (!first) return [];
  const size = totalSize(items);
  return [
    {
      items,
      outside,
      fate: first.fate,
      action: size > 0 ? `${first.action} · ${formatSize(size)}` : first.action,
      name: items.length === 1 ? first.name : `× ${items.length}`,
      onChain: items.some((item) => chain.has(item)),
      held: first.hold !== undefined,
    },
  ];
}

/** A busy diagram can be read only without the arrows that a longer path covers. */
export function thinned(diagram: Diagram): Diagram {
  if (diagram.arrows.length <= FEW_ARROWS) return diagram;
  return { ...diagram, arrows: withoutShortcuts(diagram.arrows, ({ onChain, loss }) => onChain || loss) };
}

/** The boxes' positions, from first to last. Where stacks wait for each other, the one whose steps run earlier leads. */
export function orderOf({ boxes, arrows }: Diagram): number[] {
  const depths = boxes.map(({ items }) => items.reduce((sum, { depth }) => sum + depth, 0) / items.length);
  const waiting = new Set([...boxes.keys()].sort((a, b) => (depths[a] ?? 0) - (depths[b] ?? 0)));
  const incoming = groupBy(arrows, ({ to }) => to);
  const isReady = (at: number): boolean => !incoming.get(at)?.some(({ from }) => waiting.has(from));
  return boxes.map(() => {
    const [earliest = 0] = waiting;
    const next = [...waiting].find(isReady) ?? earliest;
    waiting.delete(next);
    return next;
  });
}

/** Makes diagrams of parts of one picture. Each includes the steps outside it that it has edges with. */
export function diagrammer(longest: readonly Item[]): (items: readonly Item[], most?: number) => Diagram {
  const chain = new Map(longest.length > 1 ? longest.map((item, at) => [item, at]) : []);
  const onChain = ({ from, to }: Link): boolean => chain.get(to) === (chain.get(from) ?? Number.NaN) + 1;

  return (items, most = MOST_BOXES) => {
    const inside = new Set(items);
    const links = new Set(items.flatMap((item) => [...item.incoming, ...item.outgoing]));
    const earlier = new Set([...links].map(({ from }) => from).filter((item) => !inside.has(item)));
    const later = new Set([...links].map(({ to }) => to).filter((item) => !inside.has(item) && !earlier.has(item)));
    const outer = [earlier, later].flatMap((side) => [...groupBy(side, likeness).values()]);
    const boxes = [
      ...stacksOf(items, most).flatMap((stack) => boxOf(stack, false, chain)),
      ...outer.flatMap((stack) => boxOf(stack, true, chain)),
    ];
    const places = new Map(boxes.flatMap((box, at) => box.items.map((item) => [item, at])));
    const bundles = new Map<string, { from: number; to: number; links: Link[] }>();
    for (const link of links) {
      const [from = 0, to = 0] = [places.get(link.from), places.get(link.to)];
      if (from !== to) obtain(bundles, `${from} ${to}`, () => ({ from, to, links: [] })).links.push(link);
    }
    const arrows = Array.from(bundles.values(), ({ from, to, links: bundle }): Arrow => {
      const [reason = "", ...others] = new Set(bundle.map((link) => link.reason));
      return {
        from,
        to,
        reason: others.length > 0 ? `${reason} (and ${others.length} more)` : reason,
        onChain: bundle.some(onChain),
        loss: bundle.every((link) => !link.to.step),
      };
    });
    arrows.sort((a, b) => a.from - b.from || a.to - b.to);
    return { boxes, arrows, folded: boxes.some((box) => box.items.length > 1) };
  };
}
