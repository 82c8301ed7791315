// A cross-model relation is two records with unrelated ids. They are matched by what both sides do show: the offer's
// URL, the offered endpoint, and the consuming model's uuid.
import { hasClass, TeardownError } from "../../../src/model/index.ts";
import type { Controller } from "../api/controller.ts";
import type { JujuContext } from "../client.ts";
import { type FindModel, findModel, glanceForModel } from "../models/listing.ts";
import { findView } from "../models/status.ts";
import {
  type Connection,
  isTerminated,
  type Offer,
  type Relation,
  relationsOf,
  type Saas,
  type View,
} from "../models/view.ts";

export type NotFound =
  /** Every controller answered, and none has it. It may still be on one that the user has not registered. */
  | { readonly state: "missing"; readonly searched: readonly string[] }
  | { readonly state: "unreachable"; readonly why: string };

export type Offerer =
  | { readonly state: "found"; readonly view: View; readonly offer: Offer; readonly connections: readonly Connection[] }
  /** The offer went first, and took its half of every relation. */
  | { readonly state: "terminated" }
  | NotFound;

export type Consumer =
  | {
      readonly state: "found";
      readonly view: View;
      readonly saas: readonly Saas[];
      /** Its relations to the connection's endpoint. The connection is the other half of one of them, or an orphan. */
      readonly relations: readonly Relation[];
    }
  | NotFound;

/** Asks each controller in turn, until one has it. Proof that a controller lacks it costs more, and so comes last. */
async function search<T>(
  { client }: JujuContext,
  key: string,
  hint: string | undefined,
  look: (controller: Controller, find: FindModel) => Promise<T | undefined>,
): Promise<T | NotFound> {
  const controllers = client.controllers(client.lastSeenOn.get(key) ?? hint);
  const failures = new Map<Controller, string>();
  const ask = async (controller: Controller, find: FindModel): Promise<T | undefined> => {
    const known = client.whyUnreachable(controller);
    if (known) failures.set(controller, known);
    if (failures.has(controller)) return undefined;
    try {
      const found = await look(controller, find);
      if (found) client.lastSeenOn.set(key, controller.name);
      return found;
    } catch (error) {
      if (!(error instanceof TeardownError) || hasClass(error, "throttled")) throw error;
      if (error.code === "unreachable" || hasClass(error, "unauthenticated"))
        client.noteUnreachable(controller, error.message);
      failures.set(controller, error.message);
      return undefined;
    }
  };
  for (const controller of controllers) {
    const found = await ask(controller, glanceForModel);
    if (found) return found;
  }
  const found = (await Promise.all(controllers.map((each) => ask(each, findModel)))).find(Boolean);
  if (found) return found;
  return failures.size > 0
    ? { state: "unreachable", why: [...failures.values()].join(" ") }
    : { state: "missing", searched: controllers.map(({ name }) => name).sort() };
}

/** The offer behind a SAAS entry, with its connections from this model. */
export function offererOf(context: JujuContext, { model }: View, saas: Saas): Promise<Offerer> {
  const key = `offerer of ${model.uuid} ${saas.name}`;
  return context.once(key, async (): Promise<Offerer> => {
    if (isTerminated(saas)) return { state: "terminated" };
    // The prefix is whatever the consuming user called that controller, so it is only a hint.
    const [, hint = model.controller.name, path = "", name] = /^(?:([^:/]+):)?([^:]+)\.([^.:/]+)$/.exec(saas.url) ?? [];
    let namesake: Offerer | undefined;
    const result = await search(context, key, hint, async (controller, find): Promise<Offerer | undefined> => {
      const view = await findView(context, controller, { path }, find);
      const offer = view?.offers.find((each) => each.name === name);
      if (!view || !offer) return undefined;
      const connections = offer.connections.filter((each) => each.consumerUuid === model.uuid);
      const found = { state: "found", view, offer, connections } as const;
      if (connections.length > 0 || context.client.lastSeenOn.get(key) === controller.name) return found;
      // Only a connection from this model proves that it is the same offer, so look further first.
      if (controller.name === hint) namesake = found;
      return undefined;
    });
    return result.state === "found" ? result : (namesake ?? result);
  });
}

export const offeredEndpoint = (relation: Relation, saas: Saas): string | undefined =>
  relation.endpoints.find((end) => end.application === saas.name)?.name;

/** The model with this uuid, on whichever controller has it. */
export function viewByUuid(
  context: JujuContext,
  uuid: string,
  hint?: string,
): Promise<{ readonly state: "found"; readonly view: View } | NotFound> {
  const key = `model ${uuid}`;
  return context.once(key, () =>
    search(context, key, hint, async (controller, find) => {
      const view = await findView(context, controller, { uuid }, find);
      return view && ({ state: "found", view } as const);
    }),
  );
}

/** Whether a SAAS entry's URL is this offer's, apart from the controller, which it gives only as a nickname. */
export const hasUrlOf = ({ url }: Saas, { model }: View, offer: string): boolean =>
  url.replace(/^[^:/]+:/, "") === `${model.path}.${offer}`;

/** The model that made a connection. A connection does not name its controller. */
export async function consumerOf(
  context: JujuContext,
  own: View,
  offer: Offer,
  connection: Connection,
): Promise<Consumer> {
  const { consumerUuid: uuid, endpoint } = connection;
  const found = await viewByUuid(context, uuid);
  if (found.state !== "found") return found;
  const { view } = found;
  const saas: Saas[] = [];
  for (const each of view.saas.filter((entry) => hasUrlOf(entry, own, offer.name))) {
    // Another controller may have an offer at the same URL.
    const offerer = await offererOf(context, view, each);
    if (offerer.state === "unreachable") return offerer;
    if (offerer.state === "found" && offerer.view.model.uuid === own.model.uuid) saas.push(each);
  }
  const relations = saas.flatMap((each) =>
    relationsOf(view, each.name).filter((relation) => offeredEndpoint(relation, each) === endpoint),
  );
  return { state: "found", view, saas, relations };
}

export function whyNotFound(far: NotFound): string {
  return far.state === "missing"
    ? `is on none of your controllers (${far.searched.join(", ")})`
    : `cannot be read: ${far.why.replace(/\.$/, "")}`;
}
