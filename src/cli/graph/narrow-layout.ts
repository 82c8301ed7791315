// A layout that is never wider than a page: a few boxes to a row, with long arrows in the gutters between them.
import type { Point } from "@dagrejs/dagre";
import type { Layout, Shape } from "./layout.ts";

const COLUMNS = [0, 1, 2, 3];
const GUTTER = 40;
const ROW_GAP = 44;
/** How many arrows run side by side in a gutter before they overlap. */
const LANES = 7;

interface Cell {
  readonly row: number;
  readonly column: number;
}

/** Each box goes below those that it has arrows with, and as near to their columns as there is room. */
function cellsOf({ arrows }: Shape, order: readonly number[]): Map<number, Cell> {
  const cells = new Map<number, Cell>();
  const taken = new Set<string>();
  for (const at of order) {
    const neighbours = arrows.flatMap(({ from, to }) => (from === at ? to : to === at ? from : []));
    const above = neighbours.flatMap((other) => cells.get(other) ?? []);
    const wanted = above.length > 0 ? above.reduce((sum, { column }) => sum + column, 0) / above.length : 1.5;
    const nearest = [...COLUMNS].sort((a, b) => Math.abs(a - wanted) - Math.abs(b - wanted));
    for (let row = Math.max(0, ...above.map((cell) => cell.row + 1)); !cells.has(at); row++) {
      const column = nearest.find((each) => !taken.has(`${row} ${each}`));
      if (column === undefined) continue;
      taken.add(`${row} ${column}`);
      cells.set(at, { row, column });
    }
  }
  return cells;
}

/** Every arrow must follow `order`, which has the boxes' positions. This layout leaves no room for labels. */
export function narrowLayout(shape: Shape, order: readonly number[]): Layout {
  const cells = cellsOf(shape, order);
  const { width = 0, height = 0 } = shape.boxes[0] ?? {};
  const [across, down] = [width + GUTTER, height + ROW_GAP];
  const cellAt = (at: number): Cell => cells.get(at) ?? { row: 0, column: 0 };
  const centre = ({ row, column }: Cell): Point => ({ x: GUTTER / 2 + (column + 0.5) * across, y: (row + 0.5) * down });
  const used = new Map<number, number>();
  const route = (upper: Cell, lower: Cell): Point[] => {
    const [from, to] = [centre(upper), centre(lower)];
    const [top, bottom] = [from.y + height / 2, to.y - height / 2];
    const lean = (x: number, toward: number): number => x + Math.max(-width / 3, Math.min(width / 3, (toward - x) / 3));
    if (lower.row === upper.row + 1)
      return [
        { x: lean(from.x, to.x), y: top },
        { x: lean(to.x, from.x), y: bottom },
      ];
    const gutter =
      lower.column + (upper.column > lower.column || (upper.column === lower.column && lower.column > 1) ? 1 : 0);
    const lane = used.get(gutter) ?? 0;
    used.set(gutter, lane + 1);
    const x = gutter * across + (GUTTER * ((lane % LANES) + 1)) / (LANES + 1);
    const bends = [top + ROW_GAP * 0.6, top + ROW_GAP, bottom - ROW_GAP * 1.1, bottom - ROW_GAP * 0.7].map((y) => ({
      x,
      y,
    }));
    return [{ x: lean(from.x, x), y: top }, ...bends, { x: lean(to.x, x), y: bottom }];
  };
  return {
    width: COLUMNS.length * across + GUTTER,
    height: (Math.max(0, ...Array.from(cells.values(), ({ row }) => row)) + 1) * down,
    boxes: shape.boxes.map((_, at) => centre(cellAt(at))),
    arrows: shape.arrows.map(({ from, to }) => {
      const [start, end] = [cellAt(from), cellAt(to)];
      return { label: centre(start), points: route(start, end) };
    }),
  };
}
