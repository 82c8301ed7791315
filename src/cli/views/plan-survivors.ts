// The sections of a plan about what is still there afterwards.
import type { Step } from "../../index.ts";
import type { Contents, Survivor } from "./plan-contents.ts";
import { describeAction, forceNotes } from "./plan-deletions.ts";
import { countByKind } from "./plan-groups.ts";
import { type Heading, type Row, type Section, section } from "./sections.ts";
import { kindOf, labelOf } from "./words.ts";

const MOST_LOSSES = 5;

/** What is stopped or otherwise acted on, and what holds data, is listed whatever the limit. */
export function survivorSections(contents: Contents, limit: number, verbose: boolean): Section[] {
  const { changed, kept, named, holdsData } = contents;
  const describeLoss = (loss: Step): string =>
    loss.origin === "link" && loss.via && !loss.name && !verbose
      ? `it loses its ${kindOf(loss.address)} with ${labelOf(named(loss.via))}`
      : `it loses ${labelOf(loss)}`;
  const lossNotes = ({ losses, kept }: Survivor): string[] => {
    if (verbose) return losses.map(describeLoss);
    // "Released from" has already said it.
    if (kept?.released && losses.length === 1) return [];
    return losses.length > MOST_LOSSES ? [`it loses ${countByKind(losses)}`] : losses.map(describeLoss);
  };
  const rowOf = (survivor: Survivor): Row => ({
    resource: named(survivor.address),
    notes: [
      ...survivor.steps.flatMap((step) => [`teardown will ${describeAction(step)}`, ...forceNotes(step)]),
      ...(survivor.kept ? [survivor.kept.reason] : []),
      ...lossNotes(survivor),
    ],
  });
  const list = (heading: Heading, all: readonly Survivor[]): Section => {
    const isVital = ({ address, steps }: Survivor): boolean => steps.length > 0 || holdsData(named(address));
    const vital = all.filter(isVital);
    return section(heading, [...vital, ...all.filter((each) => !isVital(each))], Math.max(limit, vital.length), rowOf);
  };
  return [
    list({ title: `Changed, but not deleted (${changed.length})`, mark: "~", colour: "yellow" }, changed),
    list({ title: `Kept (${kept.length})`, mark: "=", colour: "green" }, kept),
  ];
}
