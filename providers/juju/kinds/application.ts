import { type Fact, type Hold, plural } from "../../../src/model/index.ts";
import { workloadFacts } from "../cluster/namespace.ts";
import { type Application, applicationsOf, relationsOf } from "../contents/contents.ts";
import { defineContentKind, type Placed } from "../contents/define-kind.ts";
import { identityOf, namesakeFacts } from "../contents/namesakes.ts";
import { trailFacts } from "../cross-model/trail.ts";
import { jujuCommand } from "../models/model.ts";
import { NAME } from "../models/names.ts";
import { observeLife, unitHold } from "../removal/holds.ts";
import { forcing, forcingModel } from "../removal/ladder.ts";
import { removeApplication } from "../removal/removals.ts";

/** A relation goes only when the units at both of its ends have left it, so a neighbour's unit can hold it too. */
function holdOn({ contents, name }: Placed<Application>): Hold | undefined {
  const related = new Set(relationsOf(contents, name).flatMap((relation) => applicationsOf(contents, relation)));
  const own = contents.units.filter((unit) => unit.application === name);
  return unitHold(contents.model, [...own, ...contents.units.filter((unit) => related.has(unit.application))]);
}

function inspect(placed: Placed<Application>): Fact[] {
  const { entity, contents, address } = placed;
  const facts: Fact[] = [];
  if (entity.unreadable)
    facts.push({ type: "gap", address, what: `the units of ${address}`, reason: entity.unreadable });
  const hold = holdOn(placed);
  if (hold) facts.push({ type: "warns", address, code: hold.code, message: `${hold.reason}. ${hold.remedy}` });
  const on = unitHold(
    contents.model,
    contents.units.filter((unit) => unit.dying && unit.application === entity.name),
  )?.heldBy;
  if (on && entity.dying)
    facts.push({ type: "waits", address, on, reason: "an application is removed only after its units" });
  return facts;
}

export const application = defineContentKind<Application>({
  name: "application",
  summary: "An application, with its offers, relations and units, and the machines that it leaves empty.",
  example: "admin/default/etcd",
  namePattern: NAME,
  annotated: true,
  async find(contents, name, context, ref) {
    const entity = contents.applications.find((each) => each.name === name);
    if (!entity) return undefined;
    const { providerId } = entity;
    // On Kubernetes, this settles whether it is the one that was planned.
    const plannedId = providerId && ref.planned?.providerId;
    return {
      entity,
      status: entity.dying ? "dying" : entity.status,
      uid: plannedId && plannedId !== providerId ? providerId : undefined,
      facts: plannedId || entity.dying ? [] : namesakeFacts(context, contents, "application", name, ref),
      data: { providerId, ...(await identityOf(context, contents, "application", name)) },
    };
  },
  async inspect(placed, context) {
    const [trails, workloads] = await Promise.all([
      Promise.all(placed.map(({ contents, address }) => trailFacts(context, contents, address))),
      workloadFacts(context, placed),
    ]);
    return placed.map((each, index) => [...inspect(each), ...(trails[index] ?? []), ...(workloads[index] ?? [])]);
  },
  deleted: {
    observe({ raw }) {
      const units = plural(raw.contents.units.filter((unit) => unit.application === raw.name).length, "unit");
      const relations = plural(relationsOf(raw.contents, raw.name).length, "relation");
      return observeLife(raw.entity.dying, holdOn(raw), `dying, with ${units} and ${relations} left`);
    },
    act: ({ raw }) => removeApplication(raw.contents.model, raw.name),
    escalations: [forcing("application"), forcingModel()],
    typicalMs: 10_000,
    native: ({ raw }) => jujuCommand(raw.contents.model, "remove-application", raw.name),
  },
});
