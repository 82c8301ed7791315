// What follows, for every kind alike, from a resource being in a region and in a project.
import {
  CloudError,
  type Finding,
  type Goal,
  hasClass,
  isLive,
  type JsonObject,
  type Options,
  printable,
  RefusedError,
  type Resource,
  type ResourceRef,
} from "../../../src/model/index.ts";
import { mapValues } from "../../common/collections.ts";
import {
  addressesOf,
  type Declaration,
  declareKind,
  type Listing,
  orUnlisted,
  type Piece,
  partOf,
  pluralOf,
  type Search,
  wants,
  warns,
} from "../../kit/index.ts";
import type { OpenStackClient, OpenStackContext } from "../api/client.ts";
import { projectIn } from "../api/collection.ts";
import { type CloudRecord, idsOf } from "../api/records.ts";
import { howToSkip, type Service } from "../api/service.ts";
import { whyNoIdOrName, whyNoLink } from "../naming/impossible-ids.ts";
import { everyTagValue, withPlannedTags, withTagsAskedFor } from "./tags.ts";

/** How people and Terraform name a kind's resources. What is under naming/ is made from this. */
interface Naming {
  /** For a link: what its id is made of. */
  readonly idParts?: readonly string[];
  /** Terraform's types for it, without `openstack_` and their version. */
  readonly terraform?: readonly string[];
  /** The parts of its id. Default: the attribute `id`. With any part missing there is no target. */
  terraformId?(read: (attribute: string) => string | undefined): (string | undefined)[];
  /** Terraform's types that go with it, each with the attributes that may name what it is a part of. */
  readonly terraformParts?: Readonly<Record<string, readonly string[]>>;
}

export interface OpenStackKind extends Piece<OpenStackClient>, Naming {
  readonly service: Service;
  /** The project of each record that the context lists. It is set for a kind that can be listed across projects. */
  projectsOf?(context: OpenStackContext): Promise<readonly (string | undefined)[]>;
}

export type OpenStackDeclaration<Item, Raw extends Item = Item> = Declaration<OpenStackClient, Item, Raw> & Naming;
export type OpenStackListing<Item, Raw extends Item = Item> = Listing<OpenStackClient, Item, Raw>;
export type OpenStackSearch<Item, Raw = Item> = Search<OpenStackClient, Item, Raw>;
export type OpenStackGoal<Raw = unknown> = Goal<OpenStackClient, Raw>;

/** For a change that the service has made by the time it answers. */
export const AT_ONCE_MS = 100;

/** The `data` of what is in a project. */
export function placeOf(project: string | undefined, { client }: OpenStackContext): JsonObject {
  return { project: project || client.project.id, region: client.endpoints.region };
}

/** A service that is down tells us no more than one that refuses. */
export function isUnlistable(error: unknown): boolean {
  return error instanceof CloudError && !hasClass(error, "unauthenticated", "throttled");
}

/** What could not be listed becomes a gap in the plan, so that the rest can go ahead. */
export function orGaps(
  search: Promise<readonly Finding[]>,
  owners: readonly Resource[],
  what: string,
  context: OpenStackContext,
): Promise<readonly Finding[]> {
  return orUnlisted(search, owners, { what, isUnlistable }, context);
}

/** A refused list is only a warning where the request would have kept all that the list could show. */
function harmlessRefusalBy({ title, holdsOnlyData }: Service, { include }: Options): string | undefined {
  return holdsOnlyData && !include.includes("data")
    ? `${title} does not let these credentials list its contents, so teardown did not search it. Whatever is stored there stays.`
    : undefined;
}

/** Adds the way out for a login that will never have a role in the service. */
function advised(error: unknown, service: Service): unknown {
  if (!service.mayBeSkipped || !hasClass(error, "forbidden")) return error;
  const message = `${error.message.replace(/\.?$/, ".")} ${howToSkip(service)}`;
  return new CloudError("forbidden", message, { requestId: error.requestId });
}

/** The way from each project to what it holds. */
export function inEachProject<Item, Raw extends Item = Item>(
  service: Service,
  kind: { readonly name: string; readonly plural?: string },
  list: (context: OpenStackContext, project: string) => Promise<readonly Item[]>,
): OpenStackSearch<Item, Raw> {
  return async (projects, context, describe) => {
    const contentsOf = async (id: string): Promise<Finding[]> => {
      const project = context.address("project", id);
      try {
        const resources = (await describe(await list(context, id))).filter((each) => !each.foreignBecause);
        const parts = addressesOf(context, kind.name, idsOf(resources));
        const facts = partOf(parts, project, { when: "before", reason: "it is in the project" });
        return [{ about: id, resources, facts }];
      } catch (error) {
        const warning = hasClass(error, "forbidden") && harmlessRefusalBy(service, context.options);
        if (!warning) throw advised(error, service);
        return [{ about: id, facts: warns(project, "not-searched", warning) }];
      }
    };
    const searches = projects.map((each) => orGaps(contentsOf(each.id), [each], pluralOf(kind), context));
    return (await Promise.all(searches)).flat();
  };
}

/** The same look, in which an administrator's lists are of every project. */
export function everywhere(context: OpenStackContext): OpenStackContext {
  return { ...context, isEverywhere: true, once: (key, load) => context.once(`everywhere ${key}`, load) };
}

/** The same look, in which an administrator's lists are of another project. */
export function lookingInto(otherProject: string, context: OpenStackContext): OpenStackContext {
  return { ...context, otherProject, once: (key, load) => context.once(`in ${otherProject} ${key}`, load) };
}

/** A project has one id in every region, so in the wrong region a plan would find everything gone. */
function whyElsewhere(refs: readonly ResourceRef[], { client }: OpenStackContext): string | undefined {
  const { region } = client.endpoints;
  const other = refs.find(({ planned }) => planned?.region !== undefined && planned.region !== region);
  const advice = "Set region_name or OS_REGION_NAME.";
  return other && printable(`The plan is for region ${other.planned?.region}, not ${region}. ${advice}`);
}

function inItsRegion(goal: OpenStackGoal): OpenStackGoal {
  return {
    ...goal,
    async checkPermission(refs, context) {
      const elsewhere = whyElsewhere(refs, context);
      if (elsewhere) throw new RefusedError("another-cloud", elsewhere);
      await goal.checkPermission?.(refs, context);
    },
  };
}

export function openStackKind<Item, Raw extends Item = Item>(
  service: Service,
  listing: OpenStackListing<Item, Raw>,
  declaration: OpenStackDeclaration<NoInfer<Item>, NoInfer<Raw>>,
): OpenStackKind {
  const { idParts } = declaration;
  const kind = declareKind<OpenStackClient, Item, Raw>(
    { isUnlistable, ...listing },
    {
      whyNoSuchId: idParts ? (id) => whyNoLink(idParts, id) : whyNoIdOrName,
      ifForbidden: (options) => harmlessRefusalBy(service, options),
      ...declaration,
      describe(raw, self, context) {
        const own = declaration.describe?.(raw, self, context) ?? {};
        // This lets `--keep` or a protect tag on a project cover all that is in it.
        const project = addressesOf(context, "project", own.foreignBecause ? undefined : projectIn(own.data));
        const values = own.tags && everyTagValue(raw as CloudRecord);
        return { ...own, ...values, facts: [...(own.facts ?? []), ...wants(project, self, "it is in the project")] };
      },
    },
  );
  const { diagnose } = kind;
  return {
    ...kind,
    service,
    goals: mapValues(kind.goals, inItsRegion),
    async read(refs, context) {
      const elsewhere = whyElsewhere(refs, context);
      if (elsewhere) throw new CloudError("fatal", elsewhere, { code: "other-region" });
      const planned = new Map(refs.map((ref) => [ref.id, ref.planned]));
      const sightings = await kind.read(refs, context);
      return sightings.map((seen) => (isLive(seen) ? withPlannedTags(seen, planned.get(seen.id)) : seen));
    },
    async list(hint, context) {
      // Only `scan` asks for any trouble. What can lead to a deletion stays within the login's own project.
      const isScan = hint.trouble === "any" && context.client.isAdmin;
      const listed = kind.list?.(hint, isScan ? everywhere(context) : context);
      const [{ tags }, resources = []] = [
        hint,
        await listed?.catch((error) => Promise.reject(advised(error, service))),
      ];
      return tags ? resources.map((resource) => withTagsAskedFor(resource, tags)) : resources;
    },
    diagnose:
      diagnose &&
      ((resources, context) => {
        const { isAdmin, project } = context.client;
        const isWider = isAdmin && resources.some(({ data }) => (projectIn(data) ?? project.id) !== project.id);
        return diagnose(resources, isWider ? everywhere(context) : context);
      }),
  };
}
