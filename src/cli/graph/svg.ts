import { diagrammer, thinned } from "./diagram.ts";
import { draw, LEGEND_SIZE, legend } from "./drawing.ts";
import { arranger } from "./layout.ts";
import { Markup, markup } from "./markup.ts";
import type { Picture } from "./picture.ts";
import { DRAWING_STYLE } from "./style.ts";

const PADDING = 20;
const HEADING = 44;

/** It paints its own background, so it is legible even where the page's theme is not the viewer's. */
export function toSvg({ items, chain, verdict }: Picture): string {
  const drawn = draw(thinned(diagrammer(chain)(items)), arranger(), false);
  const width = Math.max(drawn.width, LEGEND_SIZE.width, verdict.length * 9) + 2 * PADDING;
  const height = HEADING + drawn.height + LEGEND_SIZE.height + 2 * PADDING;
  const svg = markup`<svg xmlns="http://www.w3.org/2000/svg" role="img" width="${width}" height="${height}"${" "}
    viewBox="0 0 ${width} ${height}"><title>${verdict}</title><style>${new Markup(DRAWING_STYLE)}</style>
    <rect class="paper" x="0.5" y="0.5" width="${width - 1}" height="${height - 1}" rx="8"/>
    <text class="heading" x="${PADDING}" y="32">${verdict}</text>
    <g transform="translate(${(width - drawn.width) / 2} ${HEADING + 4})">${drawn.body}</g>
    <g transform="translate(${PADDING} ${height - LEGEND_SIZE.height - 14})">${legend()}</g></svg>`;
  return `${svg.source}\n`;
}
