import { type EdgeLabel, Graph, type GraphLabel, layout, type NodeLabel, type Point } from "@dagrejs/dagre";
import { obtain } from "../../model/collections.ts";

export interface Size {
  readonly width: number;
  readonly height: number;
}

/** All that a layout depends on. A thousand like machines have one shape, and are laid out once. */
export interface Shape {
  readonly boxes: readonly Size[];
  /** The size is that of the label. */
  readonly arrows: readonly (Size & { readonly from: number; readonly to: number })[];
}

export interface Layout extends Size {
  /** Centres, in the shape's order. */
  readonly boxes: readonly Point[];
  readonly arrows: readonly { readonly label: Point; readonly points: readonly Point[] }[];
}

/** What fits a page, or a README, without shrinking much. */
const GOOD_WIDTH = 1000;
const MARGIN = 12;
const COLUMNS = 4;

function layered(shape: Shape, rankdir: "LR" | "TB"): Layout {
  const graph = new Graph<GraphLabel, NodeLabel, EdgeLabel>({ multigraph: true });
  graph.setGraph({ rankdir, nodesep: 20, edgesep: 14, ranksep: 44, marginx: MARGIN, marginy: MARGIN });
  for (const [at, size] of shape.boxes.entries()) graph.setNode(`${at}`, { ...size });
  for (const [at, { from, to, ...size }] of shape.arrows.entries())
    graph.setEdge(`${from}`, `${to}`, { ...size, labelpos: "c" }, `${at}`);
  layout(graph);
  const { width = 0, height = 0 } = graph.graph();
  const centre = ({ x = 0, y = 0 }: Partial<Point>): Point => ({ x, y });
  // dagre aims a line at a box's centre, which can take it behind the next box. These meet the side that they face.
  const meet = (at: number, toward: Point): Point => {
    const { x = 0, y = 0, ...size } = graph.node(`${at}`);
    const slide = (offset: number, most: number): number => Math.max(-most, Math.min(most, offset / 3));
    return rankdir === "TB"
      ? { x: x + slide(toward.x - x, size.width / 3), y: y + (Math.sign(toward.y - y) * size.height) / 2 }
      : { x: x + (Math.sign(toward.x - x) * size.width) / 2, y: y + slide(toward.y - y, size.height / 4) };
  };
  return {
    width,
    height,
    boxes: shape.boxes.map((_, at) => centre(graph.node(`${at}`))),
    arrows: shape.arrows.map(({ from, to }, at) => {
      const edge = graph.edge(`${from}`, `${to}`, `${at}`);
      const label = centre(edge);
      const bends = edge.points?.slice(1, -1) ?? [];
      return { label, points: [meet(from, bends[0] ?? label), ...bends, meet(to, bends.at(-1) ?? label)] };
    }),
  };
}

/** With no arrows, a layered layout is one long row. */
function grid({ boxes }: Shape): Layout {
  const across = Math.max(0, ...boxes.map(({ width }) => width)) + 2 * MARGIN;
  const down = Math.max(0, ...boxes.map(({ height }) => height)) + 2 * MARGIN;
  return {
    width: across * Math.min(boxes.length, COLUMNS),
    height: down * Math.ceil(boxes.length / COLUMNS),
    boxes: boxes.map((_, at) => ({ x: ((at % COLUMNS) + 0.5) * across, y: (Math.floor(at / COLUMNS) + 0.5) * down })),
    arrows: [],
  };
}

export type Arrange = (shape: Shape) => Layout;

/** Left to right where that fits, and otherwise downwards unless that is much wider. */
export function arranger(): Arrange {
  const known = new Map<string, Layout>();
  return (shape) =>
    obtain(known, JSON.stringify(shape), () => {
      if (shape.arrows.length === 0) return grid(shape);
      const across = layered(shape, "LR");
      if (across.width <= GOOD_WIDTH) return across;
      const down = layered(shape, "TB");
      return down.width < across.width * 1.2 ? down : across;
    });
}
