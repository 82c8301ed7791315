import { createHash } from "node:crypto";
import type { Blocker } from "../../index.ts";
import { groupBy, obtain } from "../../model/collections.ts";
import { formatDuration } from "../../model/duration.ts";
import { formatSize, plural } from "../../model/text.ts";
import { holdNotes, LEFT_TITLE, UNLISTED_TITLE } from "../views/sections.ts";
import { describeCloud, labelOf, totalSize } from "../views/words.ts";
import { type Diagram, diagrammer, thinned } from "./diagram.ts";
import { draw, LEGEND_SIZE, legend } from "./drawing.ts";
import { buttonFor, describeSpan, factsOf } from "./item-views.ts";
import { type Arrange, arranger } from "./layout.ts";
import { Markup, markup, plain } from "./markup.ts";
import { type Group, type Item, type Picture, SIGNS } from "./picture.ts";
import { PAGE_SCRIPT } from "./script.ts";
import { PAGE_STYLE } from "./style.ts";
import { timeline } from "./timeline.ts";

/** With more items than this, the overview stacks like ones. */
const SMALL = 16;
const MOST_CHAINED = 200;
const OUTCOMES = { done: "Finished in", left: "Stopped with something left after", interrupted: "Interrupted after" };

function policy(): string {
  const hash = (text: string): string => `'sha256-${createHash("sha256").update(text).digest("base64")}'`;
  return `default-src 'none'; script-src ${hash(PAGE_SCRIPT)}; style-src ${hash(PAGE_STYLE)}; base-uri 'none'; form-action 'none'`;
}

/** What the script needs for search and the side panel. With no `<` in it, nothing can end its element. */
function dataOf({ items, groups, timing }: Picture): Markup {
  const places = new Map(groups.flatMap((group, at) => group.items.map((item) => [item, at])));
  const reasons = new Map<string, number>();
  const described = items.map((item) => ({
    ...{ fate: item.fate, sign: SIGNS[item.fate], action: item.action, name: item.name, address: item.address },
    group: places.get(item),
    along: item.along.map(({ address, name = "" }) => `${address} ${name}`).join(" "),
    facts: factsOf(item, timing !== undefined),
    after: item.incoming.map(({ from, reason }) => [from.index, obtain(reasons, reason, () => reasons.size)]),
  }));
  const data = { items: described, reasons: [...reasons.keys()], titles: groups.map((group) => group.title) };
  const json = JSON.stringify(data, (_, value: unknown) => (typeof value === "string" ? plain(value) : value));
  return new Markup(json.replaceAll("<", "\\u003c"));
}

function problems({ plan, items }: Picture): Markup {
  const listed = (title: string, tone: string, rows: readonly Markup[]): Markup | false =>
    rows.length > 0 &&
    markup`<section class="problems ${tone}"><h2>${title} (${rows.length})</h2>
      <ul>${rows.map((row) => markup`<li>${row}</li>`)}</ul></section>`;
  const lines = (notes: readonly string[]): Markup[] => notes.map((note) => markup`<p>${note}</p>`);
  const held = (blocker: Blocker): Markup =>
    markup`<b>${labelOf(blocker)}</b> <code class="dim">${blocker.address}</code>${lines(holdNotes(blocker))}`;
  const stuck = items.flatMap((item) =>
    item.span?.hold ? markup`${buttonFor(item)}${lines(holdNotes(item.span.hold))}` : [],
  );
  const unlisted = plan.incomplete.map(({ what, reason }) => markup`<b>${what}</b>: ${reason}`);
  const warnings = plan.warnings.map(
    ({ address, message }) => markup`${address && markup`<code>${address}</code>: `}${message}`,
  );
  return markup`${listed("Blockers", "deleted", plan.blockers.map(held))}${listed("Stuck", "deleted", stuck)}
    ${listed(LEFT_TITLE, "deleted", (plan.left ?? []).map(held))}
    ${listed(UNLISTED_TITLE, "changed", unlisted)}${listed("Warnings", "changed", warnings)}`;
}

function canvas(diagram: Diagram, arrange: Arrange): Markup {
  const thin = thinned(diagram);
  const { width, height, body, isLabelled } = draw(thin, arrange, true);
  const omitted = diagram.arrows.length - thin.arrows.length;
  const note = omitted > 0 && `This drawing leaves out ${plural(omitted, "arrow")} that a longer path implies. `;
  return markup`<div class="canvas"><svg role="group" width="${width}"${" "}
    height="${height}" viewBox="0 0 ${width} ${height}">${body}</svg></div>
    ${(note || !isLabelled) && markup`<p class="dim">${note}Select a step to see everything that it waits for, and why.</p>`}`;
}

function card({ title, items }: Group, drawing: Markup): Markup {
  const held = items.some((item) => item.hold);
  const lost = totalSize(items.filter((item) => item.fate === "deleted"));
  const counts = [...groupBy(items, (item) => item.fate)]
    .sort(([a], [b]) => Number(b === "deleted") - Number(a === "deleted"))
    .map(([fate, like]) => markup`<span class="${fate}">${like.length} ${fate}</span> `);
  return markup`<details class="${held && "held"}">
    <summary><b>${held && "! "}${title}</b><small>${counts}${lost > 0 && `${formatSize(lost)} lost`}</small></summary>
    <template>${drawing}</template></details>`;
}

function graphs({ items, groups, chain }: Picture): Markup | false {
  if (items.length === 0) return false;
  const [diagramOf, arrange] = [diagrammer(chain), arranger()];
  const whole = groups.length === 1 ? diagramOf(items) : diagramOf(items, SMALL);
  const cards =
    groups.length > 1 &&
    markup`<section id="groups"><h2>By machine or container <small>${plural(groups.length, "group")}</small></h2>
      <div class="groups">${groups.map((group) => card(group, canvas(diagramOf(group.items), arrange)))}</div>
    </section>`;
  return markup`<section id="order"><div class="top">
    <h2>${groups.length === 1 ? groups[0]?.title : "The order"} ${whole.folded && markup`<small>similar steps are stacked</small>`}</h2>
    <svg role="img" aria-label="Legend" width="${LEGEND_SIZE.width}" height="${LEGEND_SIZE.height}">${legend()}</svg>
    </div>${canvas(whole, arrange)}</section>${cards}`;
}

function chainList({ chain }: Picture): Markup | false {
  const row = (item: Item, at: number): Markup => {
    const reason = item.incoming.find(({ from }) => from === chain[at - 1])?.reason;
    const notes = [item.span && describeSpan(item.span), reason].filter(Boolean).join(" · ");
    return markup`<li>${buttonFor(item)}<small>${notes}</small></li>`;
  };
  const more = chain.length > MOST_CHAINED && markup`<li>and ${chain.length - MOST_CHAINED} more</li>`;
  return (
    chain.length > 0 &&
    markup`<h2>Longest chain <small>${plural(chain.length, "step")}</small></h2>
      <ol id="chain">${chain.slice(0, MOST_CHAINED).map(row)}${more}</ol>`
  );
}

function headline({ verdict, timing, items }: Picture): string {
  if (!timing) return verdict;
  const steps = items.filter((item) => item.step);
  const done = steps.filter((item) => item.span?.state === "done").length;
  const ending = timing.outcome ? OUTCOMES[timing.outcome] : "No end recorded after";
  return `${ending} ${formatDuration(timing.durationMs)}: ${done} of ${plural(steps.length, "step")} done.`;
}

export function toPage(picture: Picture): string {
  const { plan, timing, verdict, footnotes } = picture;
  const context = [...plan.clouds.map(describeCloud), ...(timing ? [`run ${timing.runId ?? ""}`, verdict] : [])];
  const page = markup`<!doctype html><html lang="en"><head><meta charset="utf-8">
    <meta http-equiv="Content-Security-Policy" content="${new Markup(policy())}">
    <meta name="viewport" content="width=device-width, initial-scale=1">
    <title>teardown: ${headline(picture)}</title><style>${new Markup(PAGE_STYLE)}</style></head><body>
    <header><h1>${headline(picture)}</h1>
      <nav>${timing && markup`<a href="#timeline">Time</a>`}<a href="#order">Order</a>
      ${picture.groups.length > 1 && markup`<a href="#groups">Groups</a>`}
      <label><input id="fit" type="checkbox" checked> Fit to width</label>
      <input id="search" type="search" aria-label="Search" placeholder="Search names and ids (press /)"></nav></header>
    <div class="columns">
      <aside><div id="details" tabindex="-1" role="region" aria-label="Details"></div>
        <h2 id="count" role="status"></h2><div id="results"></div>${chainList(picture)}
        <h3>Keys</h3><p class="dim">/ searches. Tab moves. Enter shows a step. Esc returns to the graph.</p></aside>
      <main><p class="dim">${context.join(" · ")}</p>
        ${problems(picture)}${timing && timeline(picture, timing)}${graphs(picture)}
        ${footnotes.map((note) => markup`<p class="dim">${note}</p>`)}</main>
    </div>
    <script id="data" type="application/json">${dataOf(picture)}</script>
    <script>${new Markup(PAGE_SCRIPT)}</script></body></html>`;
  return `${page.source}\n`;
}
