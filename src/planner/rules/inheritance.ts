// A step that may not happen stops others too: those that exist for its sake, and those that would harm what now stays.
import type { Address } from "../../model/address.ts";
import { EMPTIED } from "../../model/interior.ts";
import { type Step, stepId } from "../../model/plan.ts";
import { isGrave, type Objection, type PlanRecord, type Situation } from "./situation.ts";

type Verdicts = Map<string, readonly Objection[]>;

/** Adds an objection for each step that follows from one that has its own. */
export function passOn(verdicts: Verdicts, steps: readonly Step[], { graph }: Situation, record: PlanRecord): void {
  const judged = new Set(steps.map(({ id }) => id));
  const queue = steps.filter((step) => isGrave(step) && verdicts.has(step.id));
  for (const step of queue) {
    const { address } = step;
    const [objection] = verdicts.get(step.id) ?? [];
    if (!objection) continue;
    const root = objection.inheritedFrom ?? address;
    const [cause = objection] = verdicts.get(stepId(root, "deleted")) ?? [];
    const stop = (other: Step | undefined, how: string, withdraws: Objection["withdraws"]): void => {
      if (!other || !judged.has(other.id) || verdicts.has(other.id)) return;
      const why = root === address ? ":" : `. The cause is ${graph.describe(root)}:`;
      const reason = `${how} ${graph.describe(address)}, which may no longer be ${step.goal}${why} ${cause.reason}`;
      verdicts.set(other.id, [{ ...cause, reason, heldBy: cause.heldBy ?? root, withdraws, inheritedFrom: root }]);
      if (other.goal === "deleted" || other.goal === EMPTIED) queue.push(other);
    };
    const deletionOf = (other: Address): Step | undefined => record.step(other);

    // A fresh plan would not begin to empty a container that is itself blocked.
    const isBlocked = objection.effect === "blocks";
    for (const child of record.stepsVia(address)) {
      const goesAnyway = record.isContent(child)
        ? objection.withdraws !== "all" && !isBlocked
        : child.origin === "cascade" && !objection.withdraws;
      if (!goesAnyway) stop(child, "it is in the plan only because of", "all");
    }
    for (const { to, managed } of graph.from(address, "takes")) {
      if (managed && record.managersOf(to).includes(address)) stop(deletionOf(to), "it belongs to", undefined);
    }
    for (const other of record.stepsOn(address)) {
      if (other.goal !== "preserved") stop(other, "this step only prepares for deleting", undefined);
    }
    for (const { as, from, automatic, volatile, goesFirst } of graph.to(address, "takes")) {
      // A fresh plan would keep what is protected and go on, but would not empty a node whose machine is locked.
      if (as === "extra" && goesFirst && cause.effect === "blocks")
        stop(deletionOf(from), "it must wait for", undefined);
      // A fresh plan would refuse or warn before it cut any link of this end, such as the route to a gateway.
      if (as === "link" && goesFirst && root === address && objection.effect === "blocks" && !objection.withdraws)
        stop(deletionOf(from), "it must wait for", undefined);
      if (as !== "link" && automatic && (!volatile || objection.code === "now-protected"))
        stop(deletionOf(from), "deleting it would make the cloud also delete", undefined);
    }
    // What has taken another's name is a newcomer, and has its own rule.
    if (objection.code === "namesake" && root === address) continue;
    for (const { as, to } of graph.keptBy(address)) {
      if (as !== "owner" && as !== "link") stop(deletionOf(to), "it is a dependency of", undefined);
      // A cluster that cannot then be deleted is not emptied.
      if (as === "owner" && step.goal === EMPTIED) stop(deletionOf(to), "it is deleted only to empty", "all");
      if (as === "owner" && objection.code === "locked") stop(record.step(to, EMPTIED), "it runs on", undefined);
    }
  }
}
