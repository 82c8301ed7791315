// The sections of a plan about what is deleted.
import type { Step } from "../../index.ts";
import { groupBy } from "../../model/collections.ts";
import { compareText, formatSize, plural } from "../../model/text.ts";
import { type Contents, passengersByCarrier } from "./plan-contents.ts";
import { countByKind, groupByOwner, nameByKind } from "./plan-groups.ts";
import { type Row, type Section, SUMMARY_LIMIT, section } from "./sections.ts";
import { kindOf, labelOf, toDo, totalSize } from "./words.ts";

const ALL = Number.POSITIVE_INFINITY;
const MOST_LINKS_NAMED = 3;
const RED = { mark: "-", colour: "red" } as const;
export const STANDING_BY = "its own controller should do this; teardown steps in only with --force";

export function forceNotes({ standby, escalations = [] }: Step): string[] {
  return [
    ...(standby ? [STANDING_BY] : []),
    ...(escalations.length > 0 ? [`if it gets stuck: ${escalations.join("; then ")}`] : []),
  ];
}

/** `stop this instance: <why>`. */
export function describeAction({ goal, address, reason }: Step): string {
  return `${toDo(goal, `this ${kindOf(address)}`)}: ${reason}`;
}

export function whyDeleted(step: Step): string {
  return `${step.reason}${step.implicit ? "; it is deleted automatically" : ""}`;
}

function describeLinks(links: readonly Step[]): string {
  const canBeNamed = links.length <= MOST_LINKS_NAMED && links.every(({ name }) => name);
  return canBeNamed ? links.map(labelOf).join(", ") : countByKind(links);
}

function summarySections(contents: Contents, heading: string): Section[] {
  const { deletions, preparations, passengers, named, isMachine } = contents;
  const resources = deletions.filter((step) => !passengers.has(step));
  const owners = [...groupByOwner(deletions, isMachine)]
    .map(([address, steps]) => ({
      address,
      parts: steps.filter((step) => step.address !== address && !passengers.has(step)),
    }))
    .filter(({ address, parts }) => parts.length > 0 || isMachine(address))
    .sort((a, b) => Number(isMachine(b.address)) - Number(isMachine(a.address)) || b.parts.length - a.parts.length);
  const first = [...groupBy(preparations, (step) => step.goal)].map(([goal, steps]) => toDo(goal, countByKind(steps)));
  const forceful = [...deletions, ...preparations].flatMap((step) => step.escalations ?? []);
  const force = [...groupBy(forceful, (what) => what)].map(([what, all]) => `${what} (${plural(all.length, "step")})`);
  const links = passengers.size > 0 ? [`links that go with them: ${countByKind([...passengers.keys()])}`] : [];
  const list = (title: string, mark: string, texts: readonly string[]): Section =>
    section({ ...RED, title, mark }, texts, ALL, (text) => ({ text }));
  return [
    list(`${heading}, by kind (${deletions.length})`, "-", [...nameByKind(resources), ...links]),
    section({ ...RED, title: `${heading}, by owner` }, owners, SUMMARY_LIMIT, ({ address, parts }) => ({
      resource: named(address),
      notes: parts.length > 0 ? [`together with ${countByKind(parts)}`] : [],
    })),
    list("Before they are deleted", "~", first),
    list("Forced, if the normal way stalls", "!", force),
  ];
}

export interface DeletionOptions {
  readonly verbose: boolean;
  readonly summarised: boolean;
  readonly blocked: boolean;
}

/** Every store of data has a row of its own, however long the plan. Everything else is at least counted by its kind. */
export function deletionSections(contents: Contents, { verbose, summarised, blocked }: DeletionOptions): Section[] {
  const { deletions, passengers, holdsData, isMachine } = contents;
  const preparing = groupBy(contents.preparations, ({ address }) => address);
  const carried = verbose ? undefined : passengersByCarrier(contents);
  const rowOf = (step: Step): Row => {
    const before = preparing.get(step.address) ?? [];
    const links = carried?.get(step.address);
    const backing = contents.backings.get(step.address);
    const notes = [
      whyDeleted(step),
      ...(backing ? [`its data is on ${labelOf(backing)}, and is counted only once`] : []),
      ...before.flatMap((first) => [`first, ${describeAction(first)}`, ...forceNotes(first)]),
      ...forceNotes(step),
      ...(links ? [`links that go with it: ${describeLinks(links)}`] : []),
    ];
    return { resource: step, notes };
  };
  const data = deletions.filter(holdsData).sort((a, b) => (b.sizeGiB ?? ALL) - (a.sizeGiB ?? ALL) || 0);
  const rank = ({ origin, address, implicit }: Step): number =>
    origin === "named" ? 0 : isMachine(address) ? 1 : origin === "link" ? 4 : implicit ? 3 : 2;
  const others = deletions
    .filter((step) => !holdsData(step) && (verbose || !passengers.has(step)))
    .sort((a, b) => rank(a) - rank(b) || compareText(kindOf(a.address), kindOf(b.address)));

  const heading = blocked ? "Would be deleted" : "Deleted";
  const dataTitle = `${heading}, with its data (${[data.length, amountOf(data, contents)].filter(Boolean).join(", ")})`;
  const folded = verbose || passengers.size === 0 ? "" : `, and ${plural(passengers.size, "link")}`;
  const title = `${data.length > 0 ? `${heading} as well` : heading} (${others.length}${folded})`;
  const briefly = new Set(summarised ? data.slice(SUMMARY_LIMIT) : []);
  return [
    section({ ...RED, title: dataTitle }, data, ALL, (step) => (briefly.has(step) ? { resource: step } : rowOf(step))),
    ...(summarised ? summarySections(contents, heading) : [section({ ...RED, title }, others, ALL, rowOf)]),
  ];
}

/** How much these stores hold, if the size of any is known. */
export function amountOf(stores: readonly Step[], { backings }: Contents): string | undefined {
  const size = totalSize(stores.filter(({ address }) => !backings.has(address)));
  if (size === 0) return undefined;
  return `${stores.some(({ sizeGiB }) => sizeGiB === undefined) ? "at least " : ""}${formatSize(size)}`;
}
