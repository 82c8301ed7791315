import { hasClass } from "../../src/model/index.ts";
import type { JujuContext } from "./client.ts";
import type { Controller } from "./controller.ts";
import {
  fetchFrom,
  findModel,
  isDying,
  isWanted,
  listModels,
  type Model,
  requireAdmin,
  type Wanted,
} from "./models.ts";
import * as replies from "./replies.ts";

/** A model's contents, from one status call and one list of its offers. */
export interface View {
  readonly model: Model;
  readonly applications: readonly Application[];
  readonly units: readonly Unit[];
  readonly machines: readonly Machine[];
  /** Its own relations, and its halves of those that it consumes. */
  readonly relations: readonly Relation[];
  readonly saas: readonly Saas[];
  readonly offers: readonly Offer[];
}

export interface Entity {
  readonly name: string;
  readonly status: string;
  readonly dying: boolean;
}

export interface Application extends Entity {
  /** Why status could not describe it, and so may lack its units. */
  readonly unreadable: string | undefined;
}

export interface Unit extends Entity {
  readonly application: string;
  readonly machine: string | undefined;
  readonly principal: Unit | undefined;
  /** Why it runs no hooks. */
  readonly trouble: { readonly code: "hook-failed" | "agent-lost"; readonly message: string } | undefined;
}

export interface Machine extends Entity {
  readonly host: string | undefined;
  /** Undefined for a container, and until it is provisioned. */
  readonly instanceId: string | undefined;
  readonly trouble: string | undefined;
}

export type Relation = replies.FullStatus["relations"][number];

export interface Saas extends Entity {
  readonly url: string;
  readonly info: string;
}

/** The offerer's half of a cross-model relation. Status hides these. */
export interface Connection {
  readonly id: number;
  readonly consumerUuid: string;
  readonly endpoint: string;
  readonly status: string;
}

export interface Offer {
  readonly name: string;
  readonly uuid: string | undefined;
  readonly application: string;
  readonly connections: readonly Connection[];
  /** How many more connections Juju counts than it lists. */
  readonly unlisted: number;
}

function unitOf(name: string, status: replies.UnitStatus, principal?: Unit): Unit[] {
  const { "agent-status": agent, "workload-status": workload } = status;
  const failed = [workload, agent].find((each) => each.status === "error");
  const lost = agent.status === "lost" ? ({ code: "agent-lost", message: "its agent is lost" } as const) : undefined;
  const unit: Unit = {
    ...{ name, principal, status: workload.status, dying: isDying(agent.life) },
    application: name.slice(0, name.indexOf("/")),
    machine: status.machine || undefined,
    trouble: failed ? { code: "hook-failed", message: failed.info } : lost,
  };
  return [unit, ...Object.entries(status.subordinates).flatMap(([each, nested]) => unitOf(each, nested, unit))];
}

function machinesOf(statuses: Readonly<Record<string, replies.MachineStatus>>, host?: string): Machine[] {
  return Object.entries(statuses).flatMap(([name, status]) => {
    const { "agent-status": agent, "instance-status": instance, "instance-id": id } = status;
    const failed = [agent, instance].find((each) => /error|down/.test(each.status));
    const machine: Machine = {
      ...{ name, host, status: agent.status, dying: isDying(agent.life) },
      instanceId: host === undefined && id !== "" && id !== "pending" ? id : undefined,
      trouble: failed && `${failed.status} (${failed.info})`,
    };
    return [machine, ...machinesOf(status.containers, name)];
  });
}

function offersOf(status: replies.FullStatus, listed: readonly replies.ListedOffer[]): Offer[] {
  return Object.entries(status.offers).map(([name, counted]) => {
    const details = listed.filter((each) => each["offer-name"] === name);
    const byId = new Map(details.flatMap((each) => each.connections).map((each) => [each["relation-id"], each]));
    const connections = [...byId].map(([id, each]) => ({
      ...{ id, endpoint: each.endpoint, status: each.status.status },
      consumerUuid: each["source-model-tag"].replace(/^model-/, ""),
    }));
    const unlisted = Math.max(0, counted["total-connected-count"] - connections.length);
    return { name, uuid: details[0]?.["offer-uuid"], application: counted["application-name"], connections, unlisted };
  });
}

/** Also logs in to the model meanwhile, for the status that follows. */
async function listOffers({ controller, owner, path, summary, uuid }: Model): Promise<replies.ListedOffer[]> {
  const params = (version: number): { Filters: Record<string, string>[] } => ({
    Filters: [{ [version >= 6 ? "model-qualifier" : "owner-name"]: owner, "model-name": summary.name }],
  });
  try {
    const request = { action: "ApplicationOffers.ListApplicationOffers", about: path, params } as const;
    const [{ results }] = await Promise.all([controller.read(request, replies.offers), controller.login(uuid)]);
    return results;
  } catch (error) {
    // The status that follows tells whether the model has really gone.
    if (hasClass(error, "gone")) return [];
    throw error;
  }
}

/** `mayOffer` is false if it had no offer when last seen, which spares a call unless it has one now. */
async function fetchView(model: Model, mayOffer: boolean): Promise<View | undefined> {
  requireAdmin(model);
  // In this order, a connection that goes between the two calls cannot look like one that the list left out.
  const listed = mayOffer ? await listOffers(model) : [];
  const status = await fetchFrom(model, { action: "Client.FullStatus", params: { patterns: [] } }, replies.fullStatus);
  if (!status) return undefined;
  if (!mayOffer && Object.keys(status.offers).length > 0) return fetchView(model, true);
  // The list is cut short, with no error, when one relation cannot be loaded.
  if (offersOf(status, listed).some((offer) => offer.unlisted > 0 || !offer.uuid))
    listed.push(...(await listOffers(model)));
  const applications = Object.entries(status.applications);
  return {
    model,
    applications: applications.map(([name, each]) => ({
      ...{ name, status: each.status.status, dying: isDying(each.life) },
      unreadable: each.err?.message,
    })),
    units: applications.flatMap(([, { units }]) => Object.entries(units).flatMap(([name, unit]) => unitOf(name, unit))),
    machines: machinesOf(status.machines),
    relations: status.relations,
    saas: Object.entries(status["remote-applications"]).map(([name, each]) => ({
      ...{ name, status: each.status.status, dying: isDying(each.life) },
      ...{ url: each["offer-url"], info: each.status.info },
    })),
    offers: offersOf(status, listed),
  };
}

/** Undefined if the model has just gone. */
export function viewOf(context: JujuContext, model: Model): Promise<View | undefined> {
  const { client } = context;
  return context.once(`view of ${model.uuid}`, async () => {
    const read = (): Promise<View | undefined> => fetchView(model, client.known.get(model.uuid)?.offers.length !== 0);
    const pacer = model.controller.pacerOf(model.uuid);
    const view = await (pacer?.[context.sharesStatus ? "recent" : "fresh"](read) ?? read());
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
  const view = known && (await viewOf(context, known.model));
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

/** The models in this scope that this session has read, as they are now. */
export function viewsRead(context: JujuContext): Promise<View[]> {
  const { known, own } = context.client;
  const models = [...known.values()].map(({ model }) => model).filter(({ controller }) => controller === own);
  return viewsOf(context, models);
}

export const isTerminated = (saas: Saas): boolean => saas.status === "terminated";

export const relationsOf = (view: View, application: string): Relation[] =>
  view.relations.filter(({ endpoints }) => endpoints.some((end) => end.application === application));

/** The SAAS entry at one end, if this is the consumer's half of a cross-model relation. */
export const saasOf = (view: View, { endpoints }: Relation): Saas | undefined =>
  view.saas.find(({ name }) => endpoints.some((end) => end.application === name));

export const applicationsOf = (view: View, { endpoints }: Relation): string[] =>
  endpoints.map((end) => end.application).filter((name) => !view.saas.some((saas) => saas.name === name));
