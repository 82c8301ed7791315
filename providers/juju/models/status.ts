import { hasClass } from "../../../src/model/index.ts";
import type { Controller } from "../api/controller.ts";
import { HUNG_UP } from "../api/errors.ts";
import { offersRead, READS } from "../api/reads.ts";
import type * as replies from "../api/replies.ts";
import type { JujuContext } from "../client.ts";
import { describedModels, fetchFrom, findModel, isWanted, listModels, requireAdmin, type Wanted } from "./listing.ts";
import type { Model } from "./model.ts";
import { buildView, offersOf, type View } from "./view.ts";

/** Also logs in to the model meanwhile, for the status that follows. */
async function listOffers({ controller, owner, summary, uuid }: Model): Promise<replies.ListedOffer[]> {
  try {
    const request = offersRead(owner, summary.name);
    const [{ results }] = await Promise.all([controller.read(request, request.schema), controller.login(uuid)]);
    return results;
  } catch (error) {
    // The status that follows tells whether the model has really gone.
    if (hasClass(error, "gone")) return [];
    throw error;
  }
}

/** `mayOffer` is false if it had no offer when last seen, which spares a call unless it has one now. */
async function fetchView(model: Model, mayOffer: boolean, tellsTime: boolean): Promise<View | undefined> {
  requireAdmin(model);
  // In this order, a connection that goes between the two calls cannot look like one that the list left out.
  const listed = mayOffer ? await listOffers(model) : [];
  const status = await fetchFrom(model, { ...READS.status, tellsTime });
  if (!status) return undefined;
  if (!mayOffer && Object.keys(status.offers).length > 0) return fetchView(model, true, tellsTime);
  // The list is cut short, with no error, when one relation cannot be loaded.
  if (offersOf(status, listed).some((offer) => offer.unlisted > 0 || !offer.uuid))
    listed.push(...(await listOffers(model)));
  return buildView(model, status, listed);
}

/** Undefined if the model has just gone. */
export function viewOf(context: JujuContext, model: Model): Promise<View | undefined> {
  const { client } = context;
  return context.once(`view of ${model.uuid}`, async () => {
    const read = (): Promise<View | undefined> =>
      fetchView(model, client.known.get(model.uuid)?.offers.length !== 0, model.controller === client.own);
    const pacer = client.pacerOf(model.uuid);
    const view = await (pacer?.[context.phase === "wait" ? "recent" : "fresh"](read) ?? read());
    if (view) client.known.set(model.uuid, view);
    else client.known.delete(model.uuid);
    return view;
  });
}

export async function findView(
  context: JujuContext,
  controller: Controller,
  wanted: Wanted,
): Promise<View | undefined> {
  const known = [...context.client.known.values()].find(
    ({ model }) => model.controller === controller && isWanted(model, wanted),
  );
  const unlessHungUp = (error: unknown): undefined => {
    if (!hasClass(error, "transient") || error.code !== HUNG_UP) throw error;
  };
  const view = known && (await viewOf(context, known.model).catch(unlessHungUp));
  if (view) return view;
  const model = await findModel(context, controller, wanted);
  return model && viewOf(context, model);
}

async function viewsOf(context: JujuContext, models: readonly Model[]): Promise<View[]> {
  return (await Promise.all(models.map((model) => viewOf(context, model)))).filter((view) => view !== undefined);
}

/** Every model in this scope that the user administers. */
export async function allViews(context: JujuContext): Promise<View[]> {
  const models = (await listModels(context)).filter((model) => model.isAdmin);
  return viewsOf(context, models);
}

/** The same, without those that cannot be read. */
export async function readableViews(context: JujuContext): Promise<View[]> {
  const models = (await describedModels(context)).filter((model) => model.isAdmin);
  const views = await Promise.allSettled(models.map((model) => viewOf(context, model)));
  return views.flatMap((view) => (view.status === "fulfilled" && view.value ? [view.value] : []));
}

/** The models in this scope that this session has read, as they are now. */
export function viewsRead(context: JujuContext): Promise<View[]> {
  const { known, own } = context.client;
  const models = [...known.values()].map(({ model }) => model).filter(({ controller }) => controller === own);
  return viewsOf(context, models);
}
