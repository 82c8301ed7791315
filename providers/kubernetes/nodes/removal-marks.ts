// The cordon, the taint and the annotations that show how far teardown has come with a node, and which of them are its own.

import { formatMoment } from "../../../src/model/moment.ts";
import { isReady, type Node, OUR_MANAGER, type Pod, UNSCHEDULABLE } from "../objects/shapes.ts";
import type { Change } from "../objects/writing.ts";

type Taint = NonNullable<NonNullable<Node["spec"]>["taints"]>[number];

const OUT_OF_SERVICE = { key: "node.kubernetes.io/out-of-service", value: "nodeshutdown", effect: "NoExecute" };
/** Kubernetes answers a cordon with a taint, and so dates it. */
const CORDON_TO_TAINT_MS = 60_000;

/** Dates the first cordon or taint. It tells a later run why the node is empty and its machine gone. */
const REMOVING = "teardown-removing";
/** When we did so. Someone may since have lifted ours and set their own, which then has another date. */
const CORDONED_AT = "teardown-cordoned";
const TAINTED_AT = "teardown-tainted";
/** Written as its turn begins. It tells a later run whose pods the drain has evicted. */
const TURN = "teardown-draining";

function isOutOfServiceTaint({ key, effect }: Taint): boolean {
  return key === OUT_OF_SERVICE.key && effect === OUT_OF_SERVICE.effect;
}

export function hasOutOfServiceTaint({ spec }: Node): boolean {
  return spec?.taints?.some(isOutOfServiceTaint) ?? false;
}

/** Kubernetes deletes every other pod of a node that is out of service, a DaemonSet's too. */
export function outlastsOutOfService({ spec }: Pod): boolean {
  return (spec?.tolerations ?? []).some(
    ({ key, operator, value, effect, tolerationSeconds }) =>
      (!key || key === OUT_OF_SERVICE.key) &&
      (!effect || effect === OUT_OF_SERVICE.effect) &&
      (operator === "Exists" || value === OUT_OF_SERVICE.value) &&
      tolerationSeconds === undefined,
  );
}

/** Declared powered off, and not contradicting that. */
export function isOutOfService(node: Node): boolean {
  return hasOutOfServiceTaint(node) && !isReady(node);
}

/** A run of ours has closed it, or found it closed, and nobody has undone that. */
export function isBeingRemoved(node: Node): boolean {
  const isClosed = node.spec?.unschedulable === true || hasOutOfServiceTaint(node);
  return isClosed && node.metadata.annotations?.[REMOVING] !== undefined;
}

export function closedSince({ metadata }: Node): number | undefined {
  return Date.parse(metadata.annotations?.[REMOVING] ?? "") || undefined;
}

/** A removal that someone has undone by hand leaves its annotations behind. */
function beginning(node: Node, now: number): Change["annotations"] {
  return isBeingRemoved(node) ? {} : { [REMOVING]: formatMoment(now), [TURN]: null };
}

export function turnNoteOf(node: Node): string | undefined {
  return isBeingRemoved(node) ? node.metadata.annotations?.[TURN] : undefined;
}

export function notingTurn(note: unknown): Change {
  return { spec: {}, annotations: { [TURN]: JSON.stringify(note) } };
}

export function cordoning(node: Node, now: number): Change {
  const ours = !node.spec?.unschedulable && { [CORDONED_AT]: formatMoment(now) };
  return { spec: { unschedulable: true }, annotations: { ...beginning(node, now), ...ours } };
}

export function tainting(node: Node, now: number): Change {
  if (hasOutOfServiceTaint(node)) return { spec: {}, annotations: beginning(node, now) };
  const timeAdded = formatMoment(now);
  const taints = [...(node.spec?.taints ?? []), { ...OUT_OF_SERVICE, timeAdded }];
  return { spec: { taints }, annotations: { ...beginning(node, now), [TAINTED_AT]: timeAdded } };
}

function hasOurCordon({ metadata, spec }: Node): boolean {
  if (metadata.cordonedBy?.some((manager) => manager !== OUR_MANAGER)) return false;
  const at = metadata.annotations?.[CORDONED_AT];
  const dated = spec?.taints?.find(({ key }) => key === UNSCHEDULABLE)?.timeAdded ?? at;
  return spec?.unschedulable === true && Date.parse(dated ?? "") - Date.parse(at ?? "") < CORDON_TO_TAINT_MS;
}

function isOurTaint(taint: Taint, { metadata }: Node): boolean {
  const at = metadata.annotations?.[TAINTED_AT];
  return isOutOfServiceTaint(taint) && at !== undefined && taint.timeAdded === at;
}

/** Which of `cordon` and `out-of-service taint` on the node are provably ours. */
export function ourClosures(node: Node): string[] {
  const isTainted = node.spec?.taints?.some((taint) => isOurTaint(taint, node));
  return [...(hasOurCordon(node) ? ["cordon"] : []), ...(isTainted ? ["out-of-service taint"] : [])];
}

export function lastClosedAt({ metadata: { annotations = {} } }: Node): number | undefined {
  const times = [annotations[CORDONED_AT], annotations[TAINTED_AT]].flatMap((at) => Date.parse(at ?? "") || []);
  return times.length > 0 ? Math.max(...times) : undefined;
}

/** Lifts our cordon and our taint, and no one else's. */
export function reopening(node: Node): Change {
  const taints = node.spec?.taints?.filter((taint) => !isOurTaint(taint, node));
  return {
    spec: { taints, ...(hasOurCordon(node) && { unschedulable: null }) },
    annotations: { [REMOVING]: null, [CORDONED_AT]: null, [TAINTED_AT]: null, [TURN]: null },
  };
}
