// How the page speaks of one item.
import { formatDuration } from "../../model/duration.ts";
import { formatSize } from "../../model/text.ts";
import { STANDING_BY } from "../views/plan-deletions.ts";
import { labelOf } from "../views/words.ts";
import { type Markup, markup } from "./markup.ts";
import { type Item, SIGNS } from "./picture.ts";
import type { Span } from "./timing.ts";

export function buttonFor({ index, fate, action, name }: Item): Markup {
  return markup`<button class="${fate}" data-items="${index}"><i>${SIGNS[fate]}</i>${action} <b>${name}</b></button>`;
}

export function describeSpan({ start, end, state }: Span): string {
  return `${state === "done" ? "" : `${state}, `}${formatDuration(end - start)}`;
}

/** The headed paragraphs of the side panel. */
export function factsOf({ reason, along, sizeGiB, step, span, hold }: Item, isRun: boolean): [string, string][] {
  const ran = span ? `${describeSpan(span)}, from ${formatDuration(span.start)} into the run` : "never started";
  const facts: [string, string | false | undefined][] = [
    ["Held", hold?.reason],
    ["Remedy", hold?.remedy],
    ["Why", reason],
    ["Links that go with it", along.map(labelOf).join(", ")],
    ["Data", sizeGiB !== undefined && formatSize(sizeGiB)],
    ["Who acts", step?.standby && STANDING_BY],
    ["If it gets stuck", step?.escalations?.join("; then ")],
    ["In this run", isRun && step && [ran, ...(span?.notes ?? [])].join("; ")],
  ];
  return facts.filter((fact): fact is [string, string] => Boolean(fact[1]));
}
