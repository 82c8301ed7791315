// What the kinds share: a record as a resource, a read as sightings, and a deletion.
import {
  type Address,
  applyCommand,
  CloudError,
  command,
  type Fact,
  type Finding,
  type Goal,
  hasClass,
  InputError,
  type Kind,
  messageOf,
  printable,
  type Resource,
  type ResourceRef,
  type Sighting,
} from "../../src/model/index.ts";
import { SERVICES } from "./api/catalog.ts";
import type { Client, Query } from "./api/client.ts";
import { ENV_SCOPE } from "./api/config.ts";
import { byEach, byIds, type Found, isUuid, type Look, pathOf, present } from "./api/readers.ts";
import type { CloudRecord, Collection } from "./api/records.ts";
import { addNeutronTags, byTags, preferring, tagsOf } from "./tags.ts";

export type ToResource<R, Raw = R> = (record: R, look: Look) => Resource<Raw>;

/** Cinder and Octavia leave out the zone, and mean UTC. */
export function timeOf(text: string | null | undefined): number | undefined {
  const time = text ? Date.parse(/(Z|[+-]\d\d:?\d\d)$/.test(text) ? text : `${text}Z`) : Number.NaN;
  return Number.isNaN(time) ? undefined : time;
}

/** Whether the cloud wrote this timestamp within the last `ms`, by its own clock. */
export function isRecent(text: string | null | undefined, ms: number, look: Look): boolean {
  return look.cloudTime() - (timeOf(text) ?? 0) < ms;
}

/** For messages. */
export function nameOf(record: Pick<CloudRecord, "id" | "name">): string {
  return printable(record.name || record.id);
}

export function resourceOf<R extends CloudRecord>(
  kind: string,
  collection: Collection<R>,
  record: R,
  { client }: Look,
): Resource<R> {
  const project = collection.projectOf?.(record) || undefined;
  const isForeign = project !== undefined && project !== client.project.id && !client.isAdmin;
  return {
    kind,
    id: record.id,
    name: record.name || undefined,
    status: record.status,
    tags: tagsOf(record),
    createdAt: timeOf(record.created_at),
    foreignBecause: isForeign ? `it belongs to project ${project}` : undefined,
    data: { project: project ?? client.project.id, region: client.endpoints.region },
    raw: record,
  };
}

/** A link, made from the resource whose record shows it. It has none of that one's tags. */
export function linkOf<Raw>(kind: string, id: string, from: Resource, raw: Raw, facts: readonly Fact[]): Resource<Raw> {
  return { kind, id, data: from.data, raw, facts };
}

export function sightings<R, Raw>(found: Found<R>, toResource: (record: R) => Resource<Raw>): Sighting<Raw>[] {
  return [...found].map(([id, record]) => (record === null ? { id, gone: true } : toResource(record)));
}

/** Reads links whose id starts with the id of the record that shows them. That record is the proof of their absence. */
export function linkSightings<Raw>(
  refs: readonly ResourceRef[],
  holders: Found<unknown>,
  links: readonly Resource<Raw>[],
): Sighting<Raw>[] {
  const byId = new Map(links.map((link) => [link.id, link]));
  return refs
    .filter((ref) => holders.has(holderOf(ref).id))
    .map(({ id }): Sighting<Raw> => byId.get(id) ?? { id, gone: true });
}

/** The `read` of links that a record of `collection` shows by itself. */
export function linkReader<R extends CloudRecord, Raw>(
  collection: Collection<R>,
  linksOf: (record: R, look: Look) => readonly Resource<Raw>[],
): Kind<Client, Raw>["read"] {
  return async (refs, look) => {
    const holders = await byIds(look, collection, refs.map(holderOf));
    const links = present(holders).flatMap((record) => linksOf(record, look));
    return linkSightings(refs, holders, links);
  };
}

/** A link has no name but its id, and a malformed one would otherwise be reported as already gone. */
export function checkingIds(...parts: readonly string[]): NonNullable<Kind<Client, never>["named"]> {
  const isWellFormed = (pieces: readonly string[]): boolean =>
    pieces.length === parts.length && parts.every((part, at) => !part.endsWith(" id") || isUuid(pieces[at] ?? ""));
  return async (ids) => {
    const malformed = ids.find((id) => !isWellFormed(id.split("/")));
    if (malformed === undefined) return [];
    const shape = parts.map((part) => `<${part}>`).join("/");
    throw new InputError("bad-address", `"${printable(malformed)}" is not an id of this kind. Write it as ${shape}.`);
  };
}

export function holderOf(ref: ResourceRef): ResourceRef {
  return { id: ref.id.split("/")[0] ?? "", planned: ref.planned };
}

/** The words of an `openstack` command for this scope. */
export function openstackWords(scope: string, ...words: readonly string[]): string[] {
  return ["openstack", ...(scope === ENV_SCOPE ? [] : ["--os-cloud", scope]), ...words];
}

export function openstackCommand(scope: string, ...words: readonly string[]): string {
  return command(...openstackWords(scope, ...words));
}

export function forceCommand(address: Address): string {
  return applyCommand(address, "--force");
}

export async function remove<R extends CloudRecord>(
  { client }: Look,
  collection: Collection<R>,
  { id, raw }: Resource,
  query?: Query,
): Promise<void> {
  await client.request(collection.service, "DELETE", pathOf(collection, id), { query });
  client.noteAccepted(`delete ${id}`, raw);
}

/** A plain DELETE. `noun` is the kind as the `openstack` command spells it. */
export function deletion<R extends CloudRecord>(collection: Collection<R>, noun: string): Goal<Client, unknown> {
  return {
    act: (resource, look) => remove(look, collection, resource),
    native: ({ id }, scope) => openstackWords(scope, ...noun.split(" "), "delete", id),
    // Neutron has finished by the time it answers.
    typicalMs: collection.service === "network" ? 100 : undefined,
  };
}

/** Records with any of these names, and perhaps more. */
export function byNames<R extends CloudRecord>(
  look: Look,
  collection: Collection<R>,
  names: readonly string[],
): Promise<R[]> {
  const { service } = collection;
  if (!look.client.has(service)) {
    const { title } = SERVICES[service];
    throw new InputError("no-such-service", `The catalog lists no ${title} (${service}) here. Check the region.`);
  }
  // Nova's filter is a regular expression, in the database's dialect. A dot is safe in all of them.
  const pattern = (name: string): string => `^${name.replace(/[^\w -]+/g, ".+")}$`;
  const filters = names.map((name) => ({ name: service === "compute" ? pattern(name) : name }));
  return byEach(look, collection, filters);
}

/** `read`, `named`, `tagged` and `mark`, which are the same for all of Neutron. */
export function neutronReads<R extends CloudRecord>(
  collection: Collection<R>,
  toResource: ToResource<R>,
): Required<Pick<Kind<Client, R>, "read" | "named" | "tagged" | "mark">> {
  return {
    async read(refs, look) {
      const found = new Map(await byIds(look, collection, refs));
      // Neutron deletes before it answers, so its answer and then a list without the id are two proofs.
      for (const { id } of refs) {
        if (!found.has(id) && look.client.accepted(`delete ${id}`) !== undefined) found.set(id, null);
      }
      return sightings(found, (record) => toResource(record, look));
    },
    named: async (names, look) => (await byNames(look, collection, names)).map((record) => toResource(record, look)),
    tagged: async (filter, look) =>
      (await byTags(look, collection, filter)).map((record) => preferring(filter, record, toResource(record, look))),
    mark: ({ raw }, tags, look) => addNeutronTags(look, collection, raw, tags),
  };
}

/** No record says when its state began, but that cannot be later than its last change. */
export function lastChange({ updated_at, created_at }: CloudRecord): number | undefined {
  return timeOf(updated_at ?? created_at);
}

export function withEvidence<Raw>(
  resource: Resource<Raw>,
  evidence: string | false | undefined,
  since: number | undefined,
): Resource<Raw>[] {
  return evidence ? [{ ...resource, evidence, since }] : [];
}

/** What a service that is down could not tell us becomes a gap in the plan, so that the rest can go ahead. */
export async function orGaps(
  findings: Promise<readonly Finding[]>,
  owners: readonly Resource[],
  what: string,
  look: Look,
): Promise<readonly Finding[]> {
  try {
    return await findings;
  } catch (error) {
    if (!(error instanceof CloudError) || hasClass(error, "unauthenticated", "throttled")) throw error;
    return owners.map(({ kind, id }) => ({
      about: id,
      facts: [{ type: "gap", address: look.address(kind, id), what, reason: messageOf(error) }],
    }));
  }
}

/** Makes Neutron refuse a change if the record is no longer as we read it. */
export function unchangedSince({ revision_number }: CloudRecord): Record<string, string> {
  return revision_number === undefined ? {} : { "if-match": `revision_number=${revision_number}` };
}

/** Links that pass through `end`, and so must be cut before it can go. */
export function cutBefore(end: Resource, links: readonly Resource[], reason: string, look: Look): Finding {
  const address = look.address(end.kind, end.id);
  const facts = links.map(
    ({ kind, id }): Fact => ({ type: "link", link: look.address(kind, id), end: address, when: "before", reason }),
  );
  return { about: end.id, resources: links, facts };
}
