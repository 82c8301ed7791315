import { groupBy } from "../../model/collections.ts";
import { formatDuration } from "../../model/duration.ts";
import { buttonFor, describeSpan } from "./item-views.ts";
import { type Markup, markup } from "./markup.ts";
import { type Item, type Picture, SIGNS } from "./picture.ts";
import type { Span, Timing } from "./timing.ts";

const MOST_LANES = 40;
const SLOWEST = 5;
const TICKS_MS = [0.1, 0.5, 1, 2, 5, 10, 15, 30, 60, 120, 300, 600, 1800, 3600].map((seconds) => seconds * 1000);

type Timed = Item & { readonly span: Span };

const isTimed = (item: Item): item is Timed => item.span !== undefined;
const lengthOf = ({ span }: Timed): number => span.end - span.start;

/** The stretches in which any of them was under way. They come in order of their starts. */
function busyStretches(spans: readonly Span[]): { start: number; end: number }[] {
  const stretches: { start: number; end: number }[] = [];
  for (const { start, end } of spans) {
    const last = stretches.at(-1);
    if (last && start <= last.end) last.end = Math.max(last.end, end);
    else stretches.push({ start, end });
  }
  return stretches;
}

export function timeline({ items, chain }: Picture, { durationMs, spans }: Timing): Markup {
  const percent = (ms: number): number => (100 * ms) / Math.max(1, durationMs);
  const stride = TICKS_MS.find((ms) => durationMs / ms <= 7) ?? Math.ceil(durationMs / 7 / 3_600_000) * 3_600_000;
  const ticks = Array.from({ length: Math.floor(durationMs / stride) + 1 }, (_, at) => at * stride);
  const rules = ticks.map((ms) => markup`<line x1="${percent(ms)}%" x2="${percent(ms)}%" y1="-4" y2="20"/>`);
  const bar = (start: number, end: number, kind = "busy"): Markup =>
    markup`<rect class="${kind}" x="${percent(start)}%" y="3" width="${Math.max(0.2, percent(end - start))}%" height="10"/>`;
  const lane = (kind: string, label: Markup, bars: readonly Markup[], note: string): Markup =>
    markup`<div class="lane ${kind}">${label}<svg aria-hidden="true">${rules}${bars}</svg><small>${note}</small></div>`;
  const onChain = new Set(chain);

  const stepLane = (item: Timed): Markup => {
    const { start, acted, end, state } = item.span;
    const bars = [bar(start, acted ?? end, "idle"), ...(acted === undefined ? [] : [bar(acted, end)])];
    const kind = state === "stuck" ? "held" : onChain.has(item) ? "chain" : "";
    return lane(kind, buttonFor(item), bars, `${onChain.has(item) ? "◆ " : ""}${describeSpan(item.span)}`);
  };
  const busy = (some: readonly Span[]): Markup[] => busyStretches(some).map(({ start, end }) => bar(start, end));
  const kindLane = ([action, like]: [string, Timed[]]): Markup => {
    const lengths = like.map(lengthOf).sort((a, b) => a - b);
    const [median = 0, longest = 0] = [lengths[lengths.length >> 1], lengths.at(-1)];
    const fate = like[0]?.fate ?? "deleted";
    const label = markup`<button class="${fate}" data-items="${like.map(({ index }) => index).join()}">
      <i>${SIGNS[fate]}</i>${action} <b>× ${like.length}</b></button>`;
    return lane(
      "",
      label,
      busy(like.map(({ span }) => span)),
      `${formatDuration(median)} / ${formatDuration(longest)}`,
    );
  };

  const timed = items.filter(isTimed).sort((a, b) => a.span.start - b.span.start);
  const marks = [...spans].flatMap(([id, span]) => (id.startsWith("marked:") ? [span] : []));
  const marking =
    marks.length > 0 && lane("", markup`<small>bookkeeping tags × ${marks.length}</small>`, busy(marks), "");
  const slowest = timed.toSorted((a, b) => lengthOf(b) - lengthOf(a)).slice(0, SLOWEST);
  const lanes =
    timed.length <= MOST_LANES
      ? markup`${marking}${timed.map(stepLane)}`
      : markup`<h3>By kind, with the median and the longest step</h3>
        ${marking}${[...groupBy(timed, (item) => item.action)].map(kindLane)}
        <h3>The longest chain</h3>${chain.filter(isTimed).slice(-MOST_LANES).map(stepLane)}
        <h3>The slowest steps</h3>${slowest.map(stepLane)}`;
  const axis = ticks.map(
    (ms) => markup`<text x="${percent(ms)}%" y="11" text-anchor="middle">${ms ? formatDuration(ms) : "0"}</text>`,
  );
  return markup`<section id="timeline"><div class="top"><h2>Where the time went</h2>
    <small>Hollow: before any call of ours. Solid: from the first call. ◆ On the longest chain.</small></div>
    <div class="lane"><span></span><svg aria-hidden="true">${axis}</svg><span></span></div>${lanes}</section>`;
}
