import { type Fact, printable } from "../../../src/model/index.ts";
import type { JujuContext } from "../api/client.ts";
import { isTerminated, relationsOf, type Saas } from "../contents/contents.ts";
import { defineContentKind, type Placed } from "../contents/define-kind.ts";
import { identityOf, namesakeFacts } from "../contents/namesakes.ts";
import { STOPS_WORKER } from "../contents/structure.ts";
import { offererOf } from "../cross-model/far-side.ts";
import { connectionFacts } from "../cross-model/pairing.ts";
import { jujuCommand } from "../models/model.ts";
import { NAME } from "../models/names.ts";
import { forceRemedy } from "../removal/holds.ts";
import { forcing, forcingModel } from "../removal/ladder.ts";
import { removeSaas } from "../removal/removals.ts";

const native = ({ contents, name }: Placed): string[] => jujuCommand(contents.model, "remove-saas", name);

/** The offerer may still hold a relation that this side has already dropped. */
async function farSideFacts({ contents, entity, address }: Placed<Saas>, context: JujuContext): Promise<Fact[]> {
  const offerer = await offererOf(context, contents, entity);
  // A relation would speak for itself.
  if (offerer.state !== "found" && relationsOf(contents, entity.name).length > 0) return [];
  return connectionFacts(offerer, entity.url, address, STOPS_WORKER);
}

export const saas = defineContentKind<Saas>({
  name: "saas",
  summary: "A consuming model's entry for an offer. --stale selects the terminated ones.",
  example: "admin/k8s-worker/etcd",
  namePattern: NAME,
  async find(contents, name, context, ref) {
    const entity = contents.saas.find((each) => each.name === name);
    if (!entity) return undefined;
    // One that is dying or terminated can serve nobody, whichever it is.
    const facts = entity.dying || isTerminated(entity) ? [] : namesakeFacts(context, contents, "saas", name, ref);
    const data = await identityOf(context, contents, "saas", name);
    return { entity, status: entity.status, facts, data };
  },
  inspect: (placed, context) => Promise.all(placed.map((each) => farSideFacts(each, context))),
  staleness: {
    suspects: (contents) => contents.saas.map(({ name }) => name),
    whyStale: ({ entity }) =>
      isTerminated(entity)
        ? { evidence: `it is terminated: offer ${entity.url} was removed before it`, since: entity.since }
        : undefined,
  },
  deleted: {
    observe({ raw }, options) {
      const { entity, contents, asked } = raw;
      // A terminated entry can read as dead without anyone having asked for its removal.
      if (!asked && (!entity.dying || isTerminated(entity))) return { state: "ready" };
      const relations = relationsOf(contents, entity.name).map(({ id }) => id);
      const reason =
        `Juju accepted its removal, but it is still ${entity.status}${entity.info && ` (${entity.info})`}, ` +
        `with ${relations.length > 0 ? `relation ${relations.join(", ")}` : "no relation"} to ${entity.url}`;
      const remedy = forceRemedy(options);
      return {
        state: "held",
        hold: { code: isTerminated(entity) ? "saas-terminated" : "saas-lingers", reason: printable(reason), remedy },
      };
    },
    act: ({ raw }) => removeSaas(raw.contents.model, raw.name),
    escalations: [forcing("saas"), forcingModel()],
    typicalMs: 1000,
    patienceMs: 5 * 60_000,
    native: ({ raw }) => native(raw),
  },
});
