// What a stack has made, with all that its nested stacks have, and what Heat will do with each when the stack goes.

import { unescape as unescapeQuery } from "node:querystring";
import { CloudError, hasClass, unlessGone } from "../../../src/model/index.ts";
import { isRecord } from "../../../src/model/json.ts";
import type { OpenStackContext } from "../api/client.ts";
import { isUuid } from "../api/records.ts";
import type { Service } from "../api/service.ts";
import { containerIn, readContainer } from "../objects/containers.ts";
import { areApart } from "../projects/sharing.ts";
import { designate, RECORD_SETS } from "../services/designate.ts";
import { heat, isDeleted, pathOf, type Stack } from "../services/heat.ts";
import { manila } from "../services/manila.ts";
import { PORTS } from "../services/neutron.ts";
import { swift } from "../services/swift.ts";
import { isHeatsOwn, kindOfType, STACK_RESOURCE } from "./member-types.ts";

/** Heat lowers this to the depth that it allows. */
const EVERY_DEPTH = "100";

interface Summary {
  readonly resource_name: string;
  readonly resource_type: string;
  readonly resource_status: string;
  readonly resource_status_reason?: string;
  readonly physical_resource_id?: string;
  readonly updated_time?: string;
  readonly links?: readonly { readonly rel: string; readonly href: string }[];
}

/**
 * - `copied`: Heat keeps a backup or an image of it, and then deletes it.
 * - `conditional`: a function in the template decides.
 * - `unknown`: Heat no longer shows its template, as once a deletion has begun.
 * - `missed`: it is a container of another project, which neither we nor Heat, acting as us, can reach.
 */
export type Fate = "deleted" | "copied" | "retained" | "conditional" | "unknown" | "missed";

export interface Member {
  /** Its name, after those of the nested stacks that it is in. */
  readonly path: string;
  readonly type: string;
  readonly kind: string;
  readonly id: string;
  /** Its id in its own service, where that is fit to be shown. */
  readonly shownId: string | undefined;
  readonly fate: Fate;
  /** Why Heat has failed to delete it. */
  readonly failure: string | undefined;
  /** The id of a container in the login's own project, which Heat would take for this one. */
  readonly namesake: string | undefined;
}

type Named = Pick<Stack, "stack_name" | "id">;

/** Only the name and the id are taken from a link, so that none can lead to another host. */
function linked({ links = [] }: Summary, rel: "stack" | "nested"): Named | undefined {
  const [, name, id] = /\/stacks\/([^/]+)\/([^/]+)$/.exec(links.find((link) => link.rel === rel)?.href ?? "") ?? [];
  return name && id ? { stack_name: unescapeQuery(name), id } : undefined;
}

function summariesOf(stack: Stack, context: OpenStackContext): Promise<Summary[]> {
  return context.once(`resources of ${stack.id}`, async () => {
    const extras = { query: { nested_depth: EVERY_DEPTH }, expect: "resources" };
    const body = await context.client.request(heat, "GET", `${pathOf(stack)}/resources`, extras).catch(unlessGone);
    return (body?.resources ?? []) as Summary[];
  });
}

function fateIn(definition: unknown): Fate {
  const { deletion_policy, DeletionPolicy, external_id } = isRecord(definition) ? definition : {};
  const policy = external_id ? "retain" : (deletion_policy ?? DeletionPolicy ?? "delete");
  if (typeof policy !== "string") return "conditional";
  return /^delete$/i.test(policy) ? "deleted" : /^snapshot$/i.test(policy) ? "copied" : "retained";
}

/** By member. A template can be large, so it is read again only once `version` has changed. */
function fatesIn(stack: Named, version: string, { client }: OpenStackContext): Promise<ReadonlyMap<string, Fate>> {
  return client.learn(`template ${stack.id} ${version}`, async () => {
    const template = (await client.request(heat, "GET", `${pathOf(stack)}/template`).catch(unlessGone)) ?? {};
    const definitions = template.resources ?? template.Resources;
    return new Map(
      Object.entries(isRecord(definitions) ? definitions : {}).map(([name, each]) => [name, fateIn(each)]),
    );
  });
}

/** Heat's ids for these are not ours. Undefined if it is gone. */
async function idOf(
  kind: string,
  physical: string,
  stack: Stack,
  context: OpenStackContext,
): Promise<string | undefined> {
  const project = stack.project ?? context.client.project.id;
  const [router = "", end = ""] = physical.split(/:(?:\w+=)?/);
  switch (kind) {
    case "container":
      return `${project}/${physical}`;
    case "router-gateway":
      return router;
    case "router-interface": {
      const ports = await PORTS.where(context, "device_id", router);
      const port = ports.find(
        ({ id, fixed_ips }) => id === end || fixed_ips.some(({ subnet_id }) => subnet_id === end),
      );
      return port && `${router}/${port.id}`;
    }
    case "record-set": {
      const zones = await context.once(`zones of record sets ${project}`, async () => {
        const all = await RECORD_SETS.inProject(context, project);
        return new Map(all.map(({ id, zone_id }) => [id, zone_id]));
      });
      return zones.has(physical) ? `${zones.get(physical)}/${physical}` : undefined;
    }
    default:
      return physical;
  }
}

const SERVICES: Readonly<Record<string, Service>> = { container: swift, share: manila, zone: designate };

/** What we cannot see, as an administrator mostly cannot see another project's containers, is left to the stack. */
async function isReadable(
  kind: string,
  physical: string,
  project: string,
  context: OpenStackContext,
): Promise<boolean> {
  const service = SERVICES[kind];
  if (service && !context.client.has(service)) return false;
  if (kind !== "container") return true;
  return readContainer(containerIn(project, physical), context).then(
    () => true,
    (error: unknown) => (hasClass(error, "forbidden") ? false : Promise.reject(error)),
  );
}

/** What is retained higher up is not visited at all. */
const PRECEDENCE: readonly Fate[] = ["retained", "conditional", "unknown"];

async function readMembers(stack: Stack, context: OpenStackContext): Promise<Member[]> {
  const summaries = await summariesOf(stack, context);
  const own = context.client.project.id;
  const nesting = new Map(summaries.map((each) => [linked(each, "nested")?.id, each]));
  const lastChange = summaries.reduce((last, { updated_time = "" }) => (updated_time > last ? updated_time : last), "");
  const version = `${stack.stack_status} ${stack.updated_time} ${lastChange} ${summaries.length}`;
  const chainOf = (summary: Summary): Summary[] => {
    const within = linked(summary, "stack")?.id ?? stack.id;
    const outer = within === stack.id ? undefined : nesting.get(within);
    return outer && outer !== summary ? [...chainOf(outer), summary] : [summary];
  };
  const fateOf = async (summary: Summary): Promise<Fate> => {
    // Heat would not have tried to delete what it retains.
    if (/^DELETE_(FAILED|IN_PROGRESS)$/.test(summary.resource_status)) return "deleted";
    return (await fatesIn(linked(summary, "stack") ?? stack, version, context)).get(summary.resource_name) ?? "unknown";
  };
  const memberOf = async (summary: Summary): Promise<Member[]> => {
    const { resource_type: type, resource_status: status, physical_resource_id: physical } = summary;
    if (!physical || status === "DELETE_COMPLETE" || isHeatsOwn(type) || linked(summary, "nested")) return [];
    const known = kindOfType(type);
    const kind = (await isReadable(known, physical, stack.project ?? own, context)) ? known : STACK_RESOURCE;
    const chain = chainOf(summary);
    const path = chain.map(({ resource_name }) => resource_name).join("/");
    const id = kind === STACK_RESOURCE ? `${stack.id}/${path}` : await idOf(kind, physical, stack, context);
    if (!id) return [];
    const fates = await Promise.all(chain.map(fateOf));
    const stated = PRECEDENCE.find((each) => fates.includes(each)) ?? fates.at(-1) ?? "unknown";
    // Heat looks for a container in the project of whoever deletes the stack.
    const isAstray = known === "container" && stated !== "retained" && areApart(stack.project, own);
    const namesake =
      isAstray && (await isReadable(known, physical, own, context))
        ? await readContainer(containerIn(own, physical), context)
        : undefined;
    const fate = isAstray && kind !== known ? "missed" : stated;
    const failure = status === "DELETE_FAILED" ? (summary.resource_status_reason ?? "") : undefined;
    return [
      { path, type, kind, id, shownId: isUuid(physical) ? physical : undefined, fate, failure, namesake: namesake?.id },
    ];
  };
  return (await Promise.all(summaries.map(memberOf))).flat();
}

export function membersOf(stack: Stack, context: OpenStackContext): Promise<Member[]> {
  if (isDeleted(stack)) return Promise.resolve([]);
  return context.once(`members of ${stack.id}`, () =>
    readMembers(stack, context).catch((error: unknown) => {
      // Heat has shown us the stack, so this must not pass for a service that is kept from us.
      if (!hasClass(error, "forbidden")) throw error;
      throw new CloudError("fatal", `The resources of the stack ${stack.id} cannot be read. ${error.message}`);
    }),
  );
}

interface Made {
  readonly version: string;
  readonly ids: readonly string[];
}

/** Undefined while the stack may be gaining resources. */
function versionOf({ stack_status, updated_time }: Stack): string | undefined {
  return /^(?!DELETE).*_IN_PROGRESS$/.test(stack_status) ? undefined : `${stack_status} ${updated_time}`;
}

/** The ids of all that it has made, as Heat has them. It takes one read, which a check spares if the stack is unchanged. */
export async function physicalIdsOf(stack: Stack, context: OpenStackContext): Promise<readonly string[]> {
  const byStack = await context.client.learn("made by stacks", async () => new Map<string, Made>());
  const [known, version] = [byStack.get(stack.id), versionOf(stack)];
  if (context.phase !== "plan" && known && known.version === version) return known.ids;
  const ids = (await summariesOf(stack, context)).flatMap(({ physical_resource_id }) => physical_resource_id || []);
  if (version) byStack.set(stack.id, { version, ids });
  return ids;
}
