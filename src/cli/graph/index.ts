import { toDot } from "./dot.ts";
import { toMermaid } from "./mermaid.ts";
import { toPage } from "./page.ts";
import { type GraphInput, pictureOf } from "./picture.ts";
import { toSvg } from "./svg.ts";

const FORMATS = { html: toPage, svg: toSvg, dot: toDot, mermaid: toMermaid };

/** Draws a plan, or with `events` a run. The same input always gives the same text. */
export function renderGraph(input: GraphInput, format: "html" | "svg" | "dot" | "mermaid"): string {
  return FORMATS[format](pictureOf(input, format === "dot"));
}
