import { type Fact, plural } from "../../../src/model/index.ts";
import type { Offer } from "../contents/contents.ts";
import { defineContentKind, type Placed } from "../contents/define-kind.ts";
import { trailFacts } from "../cross-model/trail.ts";
import { addressIn, labelOf } from "../models/model.ts";
import { NAME } from "../models/names.ts";
import { forceRemedy } from "../removal/holds.ts";
import { forcing, forcingModel } from "../removal/ladder.ts";
import { removeOffer } from "../removal/removals.ts";

const native = ({ contents, name }: Placed): string[] => ["juju", "remove-offer", `${labelOf(contents.model)}.${name}`];

function miscount({ connections, unlisted }: Offer): string {
  return `Juju counts ${plural(connections.length + unlisted, "connection")} but lists ${connections.length}, so the count matches no relation`;
}

function warnings({ entity, address }: Placed<Offer>): Fact[] {
  const message = `Offer ${entity.name}: ${miscount(entity)}. Only --force removes it, which cuts off any consumer that is hidden.`;
  return entity.unlisted > 0 ? [{ type: "warns", address, code: "connection-count", message }] : [];
}

export const offer = defineContentKind<Offer>({
  name: "offer",
  summary: "An application offered to other models. Its consumers' relations are removed.",
  example: "admin/default.etcd",
  namePattern: NAME,
  find({ offers }, name, _, { planned }) {
    const entity = offers.find((each) => each.name === name);
    // Status proves that it exists even when the list of offers, which has its uuid, skips it.
    const uid = entity?.uuid ?? (typeof planned?.offer === "string" ? planned.offer : undefined);
    return (
      entity && {
        entity,
        uid,
        status: `${entity.connections.length + entity.unlisted} connected`,
        data: { offer: uid ?? null },
      }
    );
  },
  inspect: (placed, context) =>
    Promise.all(
      placed.map(async (each) => [...warnings(each), ...(await trailFacts(context, each.contents, each.address))]),
    ),
  deleted: {
    observe({ raw }, options) {
      const [connection] = raw.entity.connections;
      const remedy = forceRemedy(options);
      if (raw.entity.unlisted > 0)
        return { state: "held", hold: { code: "connection-count", reason: miscount(raw.entity), remedy } };
      if (!connection && raw.asked)
        return {
          state: "held",
          hold: { code: "offer-lingers", reason: "Juju accepted its removal, but still lists it", remedy },
        };
      if (!connection) return { state: "ready" };
      const heldBy = addressIn(raw.contents.model, "relation", connection.id);
      const reason = `it still has relation ${connection.id}, from model ${connection.consumerUuid}`;
      return {
        state: "held",
        hold: { code: "offer-connected", heldBy, reason, remedy: "Plan again, so that the relation is removed first." },
      };
    },
    act: ({ raw }) => removeOffer(raw.contents.model, raw.name),
    escalations: [forcing("offer"), forcing("application", ({ entity }) => entity.application), forcingModel()],
    typicalMs: 500,
    patienceMs: 2 * 60_000,
    native: ({ raw }) => native(raw),
  },
});
