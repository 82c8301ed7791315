// A diagram as SVG elements, for the page and for a picture on its own.
import type { Point } from "@dagrejs/dagre";
import { type Arrow, type Box, type Diagram, orderOf } from "./diagram.ts";
import type { Arrange, Size } from "./layout.ts";
import { type Markup, markup, shorten, wrap } from "./markup.ts";
import { narrowLayout } from "./narrow-layout.ts";
import { type Fate, SIGNS } from "./picture.ts";

const BOX: Size = { width: 216, height: 46 };
const LABEL_WIDTH = 148;
/** Shrunk to fit a page, a wider drawing could not be read. */
const MOST_SHRUNK = 1350;
const LINE_HEIGHT = 13;
const ORIGIN: Point = { x: 0, y: 0 };

/** Square and solid, round and dashed, or a pill: the fates differ in shape, and in sign, as well as in colour. */
function outline(fate: Fate, { width, height }: Size, offset = 0): Markup {
  const radius = { deleted: 2, changed: height / 5, kept: height / 2 }[fate];
  return markup`<rect x="${offset}" y="${offset}" width="${width}" height="${height}" rx="${radius}"/>`;
}

function classes(flags: Readonly<Record<string, boolean>>): string {
  return Object.keys(flags)
    .filter((name) => flags[name])
    .join(" ");
}

function drawBox(box: Box, { x, y }: Point, interactive: boolean): Markup {
  const { fate, items, outside, held } = box;
  const action = held ? `held: ${box.action}` : box.action;
  const control = interactive && markup` tabindex="0" role="button" data-items="${items.map((i) => i.index).join()}"`;
  // Fonts differ, so a long line is fitted to the box rather than measured.
  const fitted = (text: string, fits: number): Markup | false =>
    text.length > fits && markup` textLength="${BOX.width - 42}" lengthAdjust="spacingAndGlyphs"`;
  const [top, bottom] = [shorten(action, 38), shorten(box.name, 25)];
  return markup`<g class="${classes({ box: true, [fate]: true, outside, held, chain: box.onChain })}"${control}${" "}
    transform="translate(${x - BOX.width / 2} ${y - BOX.height / 2})">
    <title>${action} ${box.name}${outside && " (in another group)"}</title>
    ${items.length > 1 && outline(fate, BOX, 4)}${outline(fate, BOX)}
    <text class="sign" x="18" y="29">${held ? "!" : SIGNS[fate]}</text>
    <text class="action" x="33" y="18"${fitted(top, 29)}>${top}</text>
    <text class="name" x="33" y="35"${fitted(bottom, 21)}>${bottom}</text></g>`;
}

function drawLine({ onChain, loss, reason }: Arrow, points: readonly Point[]): Markup {
  const [start = ORIGIN, end = ORIGIN, last = ORIGIN] = [points[0], points.at(-1), points.at(-2)];
  const bends = points.slice(1, -1).map((bend, at) => {
    const next = points[at + 2] ?? end;
    return markup`Q${bend.x} ${bend.y} ${(bend.x + next.x) / 2} ${(bend.y + next.y) / 2}`;
  });
  const angle = (Math.atan2(end.y - last.y, end.x - last.x) * 180) / Math.PI;
  return markup`<g class="${classes({ arrow: true, chain: onChain, loss })}"><title>${reason}</title>
    <path d="M${start.x} ${start.y}${bends}L${end.x} ${end.y}"/>
    <polygon points="1,0 -8,-4.5 -8,4.5" transform="translate(${end.x} ${end.y}) rotate(${angle})"/></g>`;
}

function drawReason(reason: string, lines: readonly string[], { x, y }: Point): Markup {
  const width = Math.max(0, ...lines.map((line) => line.length)) * 5.6 + 6;
  const top = y - (lines.length * LINE_HEIGHT) / 2;
  return markup`<g class="reason"><title>${reason}</title>
    <rect x="${x - width / 2}" y="${top - 2}" width="${width}" height="${lines.length * LINE_HEIGHT + 4}" rx="4"/>
    ${lines.map((line, at) => markup`<text x="${x}" y="${top + 10 + at * LINE_HEIGHT}">${line}</text>`)}</g>`;
}

export interface Drawing extends Size {
  readonly body: Markup;
  /** False if the arrows' reasons had to make way. */
  readonly isLabelled: boolean;
}

/** An interactive drawing that would be too wide is made narrow instead, since its page has the reasons elsewhere. */
export function draw(diagram: Diagram, arrange: Arrange, interactive: boolean): Drawing {
  const { boxes, arrows } = diagram;
  const order = orderOf(diagram);
  // An arrow that leads back is laid out the other way round, so that the layout follows that order.
  const leadsBack = arrows.map(({ from, to }) => order.indexOf(from) > order.indexOf(to));
  const labels = arrows.map(({ reason }) => wrap(reason, 25, 4));
  const shape = {
    boxes: boxes.map(() => BOX),
    arrows: arrows.map(({ from, to }, at) => {
      const ends = leadsBack[at] ? { from: to, to: from } : { from, to };
      return { ...ends, width: LABEL_WIDTH, height: (labels[at]?.length ?? 0) * LINE_HEIGHT + 4 };
    }),
  };
  const labelled = arrange(shape);
  const isLabelled = !interactive || labelled.width <= MOST_SHRUNK;
  const placed = isLabelled ? labelled : narrowLayout(shape, order);
  const routes = placed.arrows.map(({ points }, at) => (leadsBack[at] ? points.toReversed() : points));
  const body = markup`${arrows.map((arrow, at) => drawLine(arrow, routes[at] ?? []))}
    ${isLabelled && arrows.map(({ reason }, at) => drawReason(reason, labels[at] ?? [], placed.arrows[at]?.label ?? ORIGIN))}
    ${boxes.map((box, at) => drawBox(box, placed.boxes[at] ?? ORIGIN, interactive))}`;
  return { width: Math.ceil(placed.width), height: Math.ceil(placed.height), body, isLabelled };
}

export const LEGEND_SIZE: Size = { width: 560, height: 22 };

export function legend(): Markup {
  const keys = (["deleted", "changed", "kept"] as const).map(
    (fate, at) => markup`<g class="box ${fate}" transform="translate(${1 + at * 96} 2)">
      ${outline(fate, { width: 26, height: 18 })}<text class="sign" x="13" y="14">${SIGNS[fate]}</text>
      <text class="action" x="32" y="13">${fate}</text></g>`,
  );
  const line = (x: number, kind: string, text: string): Markup =>
    markup`<g class="${kind}" transform="translate(${x} 11)"><path d="M0 0H24"/>
      <polygon points="30,0 21,-4.5 21,4.5"/><text class="action" x="36" y="4">${text}</text></g>`;
  return markup`${keys}${line(274, "arrow", "goes before")}${line(396, "arrow chain", "longest chain")}`;
}
