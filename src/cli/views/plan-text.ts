import { printable } from "../../model/text.ts";
import type { Outline } from "./plan-outline.ts";
import { sectionLines } from "./sections.ts";
import type { Style } from "./style.ts";

export function planText({ clouds, sections, footnotes, verdict }: Outline, style: Style): string[] {
  return [
    ...clouds.map((cloud) => `In ${style.bold(printable(cloud))}`),
    ...(clouds.length > 0 ? [""] : []),
    ...sectionLines(sections, style),
    ...footnotes.map(printable),
    style.bold(verdict),
  ];
}
