import { CloudError, command, hasClass, printable, type ResourceRef } from "../../../src/model/index.ts";
import type { JujuContext } from "../api/client.ts";
import type { Controller } from "../api/controller.ts";
import type { LoggedIn } from "../api/login.ts";
import { modelsRead, type Read } from "../api/reads.ts";
import { majorOf } from "../api/versions.ts";
import { type Listing, labelOf, type Model } from "./model.ts";

/** JAAS ignores `all`, and gives its own administrators no more than each model's access says. */
export const seesAllModels = ({ result, isJaas }: LoggedIn): boolean =>
  result["user-info"]["controller-access"] === "superuser" && !isJaas;

export async function fetchModels(controller: Controller): Promise<Listing> {
  const login = await controller.login();
  const { result } = login;
  const { identity } = result["user-info"];
  const all = seesAllModels(login);
  const request = modelsRead(identity, all);
  const { results } = await controller.read(request, request.schema);
  const models = results.flatMap(({ result: summary }) => {
    if (!summary) return [];
    const owner = summary.qualifier || summary["owner-tag"].replace(/^user-/, "");
    return {
      ...{ controller, summary, owner, uuid: summary.uuid, path: `${owner}/${summary.name}` },
      isAdmin: all || summary["user-access"] === "admin",
      user: identity.replace(/^user-/, ""),
      // JAAS reports the oldest of its controllers.
      major: Math.max(majorOf(result["server-version"]), majorOf(summary["agent-version"] ?? "")),
    };
  });
  const error = results.find((each) => each.error && !each.error.code.endsWith("not found"))?.error;
  const message = printable(`${controller.name} cannot describe one of its models: ${error?.message}`);
  return { models, failure: error ? new CloudError("transient", message, { code: "model-unreadable" }) : undefined };
}

function listing(context: JujuContext, controller: Controller, which = "first"): Promise<Listing> {
  const { client, phase } = context;
  const pacer = phase === "wait" && which === "first" && controller === client.own ? client.listPacer : undefined;
  const read = (): Promise<Listing> => fetchModels(controller);
  return context.once(`${which} list of models of ${controller.name}`, () => pacer?.recent(read, 0) ?? read());
}

/** Those that the controller can describe. */
export async function describedModels(context: JujuContext): Promise<Model[]> {
  return (await listing(context, context.client.own)).models;
}

/** Throws rather than leave one out. */
export async function listModels(context: JujuContext): Promise<Model[]> {
  const { models, failure } = await listing(context, context.client.own);
  if (failure) throw failure;
  return models;
}

/** Lists a second time before it says that nothing matches. `canProve`: the caller has a surer way to tell. */
export async function findModels(
  context: JujuContext,
  controller: Controller,
  matches: (model: Model) => boolean,
  canProve = false,
): Promise<Model[]> {
  const found = (await listing(context, controller)).models.filter(matches);
  if (found.length > 0) return found;
  const { models, failure } = await listing(context, controller, "second");
  if (failure && !canProve && !models.some(matches)) throw failure;
  return models.filter(matches);
}

/** A model by its path, or failing that by its uuid. */
export interface Wanted {
  readonly path?: string;
  readonly uuid?: string;
}

export function wantedBy(path: string, refs: readonly ResourceRef[]): Wanted {
  const uuid = refs.map((ref) => ref.planned?.model).find((each) => typeof each === "string");
  return { path, uuid };
}

export function isWanted(model: Model, { path, uuid }: Wanted): boolean {
  return path === undefined ? model.uuid === uuid : model.path === path;
}

/** Where the uuid is known, it says "none" only when the controller itself says that there is no such model. */
export async function findModel(
  context: JujuContext,
  controller: Controller,
  wanted: Wanted,
): Promise<Model | undefined> {
  const [model] = await findModels(context, controller, (each) => isWanted(each, wanted), !!wanted.uuid);
  const { uuid } = wanted;
  if (!model && uuid && (await context.once(`${uuid} on ${controller.name}`, () => controller.hasModel(uuid))))
    throw new CloudError("transient", `Model ${uuid} is missing from ${controller.name}'s list, but still answers.`);
  return model;
}

export type FindModel = typeof findModel;

/** Goes by one list, which may leave it out. */
export const findInOneList: FindModel = async (context, controller, wanted) =>
  (await listing(context, controller)).models.find((each) => isWanted(each, wanted));

export function requireAdmin(model: Model): void {
  if (model.isAdmin) return;
  const grant = command("juju", "grant", "-c", model.controller.name, model.user, "admin", model.path);
  const message = `${model.user} is not an admin of ${labelOf(model)}, so Juju hides its offers. Ask an admin to run: ${grant}`;
  throw new CloudError("forbidden", message, { code: "not-model-admin" });
}

/** Reads from a model's own socket. Undefined if the model has just gone. */
export async function fetchFrom<T>(model: Model, request: Read<T>): Promise<T | undefined> {
  try {
    return await model.controller.read({ ...request, model: model.uuid, about: model.path }, request.schema);
  } catch (error) {
    if (hasClass(error, "gone")) return undefined;
    throw error;
  }
}

/** The same, once for each context. */
export function readFrom<T>(context: JujuContext, model: Model, request: Read<T>): Promise<T | undefined> {
  return context.once(`${model.uuid} ${request.action} ${JSON.stringify(request.params)}`, () =>
    fetchFrom(model, request),
  );
}
