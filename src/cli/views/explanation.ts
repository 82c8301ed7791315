import type { Explanation } from "../../index.ts";
import type { Cause, Holder } from "../../model/api.ts";
import { closure } from "../../model/collections.ts";
import { NOT_DELETED } from "../../model/hold.ts";
import { plural, printable } from "../../model/text.ts";
import { nameByKind } from "./plan-groups.ts";
import { LIST_LIMIT, listLimit, type Row, resourceText, section, sectionLines } from "./sections.ts";
import type { Style } from "./style.ts";
import { labelOf } from "./words.ts";

// Deeper holders are not indented further, so that a long chain does not print a quadratic number of spaces.
const MOST_INDENTS = 12;
/** In a longer chain, only the way to a fault is drawn, and the rest is counted. */
const SHORT_CHAIN = 10;
/** More healthy dependencies than this are not for deleting one at a time. */
const FEW_HEALTHY = 3;

type Root = Holder & { readonly cause: Cause };

export interface ExplanationOptions {
  readonly verbose: boolean;
  /** The command that plans the target's deletion, where something healthy holds it. */
  readonly next?: string;
}

/** It holds the target only because nobody has deleted it. */
export function isHealthyRoot({ cause }: Holder): boolean {
  return cause?.code === NOT_DELETED;
}

function holderLines(holder: Holder, style: Style): string[] {
  const indent = "  ".repeat(Math.min(holder.depth, MOST_INDENTS));
  const status = holder.status ? ` [${printable(holder.status)}]` : "";
  return [
    `${indent}${holder.depth > 0 ? "held by " : ""}${resourceText(holder, style)}${status}`,
    ...(holder.because ? [`${indent}  ${style.dim(printable(holder.because))}`] : []),
  ];
}

function chainLines(holders: readonly Holder[], faults: readonly Root[], style: Style, verbose: boolean): string[] {
  if (verbose || holders.length <= SHORT_CHAIN) return holders.flatMap((holder) => holderLines(holder, style));
  const held = new Map(holders.map(({ address, holds }) => [address, holds ? [holds] : []]));
  const toFaults = closure(
    faults.map(({ address }) => address),
    (address) => held.get(address),
  );
  const drawn = new Set(
    holders.filter(({ address, depth }) => depth === 0 || toFaults.has(address)).slice(0, LIST_LIMIT),
  );
  const rest = holders.filter((holder) => !drawn.has(holder));
  const counted = `  ${drawn.size > 1 ? "and" : "held"} by ${plural(rest.length, "resource")}, directly or not; --verbose shows how:`;
  return [
    ...[...drawn].flatMap((holder) => holderLines(holder, style)),
    ...(rest.length > 0 ? [counted, ...nameByKind(rest).map((line) => `    ${printable(line)}`)] : []),
  ];
}

const hasGap = ({ cause }: Root): boolean => cause.unlisted !== undefined;

function commandNotes(label: string, { remedy, native }: Cause): string[] {
  return [`${label}: ${remedy}`, ...(native ? [`or by hand: ${native}`] : [])];
}

function healthyRow(root: Root): Row {
  return {
    resource: root,
    notes: [...(hasGap(root) ? [root.cause.evidence] : []), ...commandNotes("to delete it", root.cause)],
  };
}

export function explanationLines(explanation: Explanation, style: Style, options: ExplanationOptions): string[] {
  const { target, lookedIn, holders } = explanation;
  const { verbose, next } = options;
  const [subject] = holders;
  if (!subject) return [printable(`${target} is already gone (looked in ${lookedIn}).`)];
  const limit = listLimit(verbose);
  const roots = holders.filter((holder): holder is Root => holder.cause !== undefined);
  const [faults, healthy] = [roots.filter((root) => !isHealthyRoot(root)), roots.filter(isHealthyRoot)];
  const listed = verbose || healthy.length <= FEW_HEALTHY ? healthy : healthy.filter(hasGap);
  const sections = [
    section({ title: plural(faults.length, "root cause"), mark: "x", colour: "red" }, faults, limit, (fault) => ({
      resource: fault,
      notes: [fault.cause.evidence, ...commandNotes("remedy", fault.cause)],
    })),
    section({ title: "Not stuck, but not deleted yet", mark: "=", colour: "green" }, listed, limit, healthyRow),
  ];
  const why =
    holders.length > 1
      ? "The resources that hold it are healthy, and have to be deleted or detached first"
      : "Nothing that teardown can see holds it";
  const verdict =
    healthy.length > 0 ? `No fault was found with ${labelOf(subject)}. ${why}.` : "No root cause was found.";
  const lines = [
    ...chainLines(holders, faults, style, verbose),
    "",
    ...sectionLines(sections, style),
    ...(faults.length === 0 ? [style.bold(printable(verdict))] : []),
    ...(next ? [printable(`To see what deleting it would take, run: ${next}`)] : []),
  ];
  return lines.at(-1) === "" ? lines.slice(0, -1) : lines;
}
