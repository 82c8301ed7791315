// What follows, for every kind alike, from a resource being in a region and in a project.
import {
  CloudError,
  type Goal,
  isLive,
  type Kind,
  printable,
  RefusedError,
  type Resource,
  type ResourceRef,
} from "../../src/model/index.ts";
import type { Client } from "./api/client.ts";
import type { Look } from "./api/readers.ts";
import { whyNoIdOrName } from "./ids.ts";
import { asPlanned } from "./tags.ts";

/** A project has one id in every region, so in the wrong region a plan would find everything gone. */
function whyElsewhere(refs: readonly ResourceRef[], { client }: Look): string | undefined {
  const { region } = client.endpoints;
  const other = refs.find(({ planned }) => planned?.region !== undefined && planned.region !== region);
  const advice = "Set region_name or OS_REGION_NAME.";
  return other && printable(`The plan is for region ${other.planned?.region}, not ${region}. ${advice}`);
}

function checkingRegion(goal: Goal<Client>): Goal<Client> {
  return {
    ...goal,
    async checkPermission(refs, look) {
      const elsewhere = whyElsewhere(refs, look);
      if (elsewhere) throw new RefusedError("another-cloud", elsewhere);
      await goal.checkPermission?.(refs, look);
    },
  };
}

/** Lets `--keep` or a protect tag on a project cover all that is in it. */
function keptWithProject(resource: Resource, look: Look): Resource {
  const project = resource.data?.project;
  if (typeof project !== "string" || resource.foreignBecause) return resource;
  const [user, used] = [look.address("project", project), look.address(resource.kind, resource.id)];
  return {
    ...resource,
    facts: [...(resource.facts ?? []), { type: "wants", user, used, reason: "it is in the project" }],
  };
}

export function placed(kind: Kind<Client>): Kind<Client> {
  const { read, inspect, named, tagged, stale } = kind;
  const all = (resources: readonly Resource[], look: Look): Resource[] =>
    resources.map((resource) => keptWithProject(resource, look));
  return {
    // A kind that can be looked up by name has UUIDs for ids, unless it says otherwise.
    whyNoSuchId: named && whyNoIdOrName,
    ...kind,
    goals: Object.fromEntries(Object.entries(kind.goals).map(([name, goal]) => [name, checkingRegion(goal)])),
    async read(refs, look) {
      const elsewhere = whyElsewhere(refs, look);
      if (elsewhere) throw new CloudError("fatal", elsewhere, { code: "other-region" });
      const planned = new Map(refs.map((ref) => [ref.id, ref.planned]));
      const sightings = await read(refs, look);
      return sightings.map((seen) =>
        isLive(seen) ? keptWithProject(asPlanned(seen, planned.get(seen.id)), look) : seen,
      );
    },
    inspect:
      inspect &&
      (async (resources, look) =>
        (await inspect(resources, look)).map((found) => ({ ...found, resources: all(found.resources ?? [], look) }))),
    named: named && (async (names, look) => all(await named(names, look), look)),
    tagged: tagged && (async (filter, look) => all(await tagged(filter, look), look)),
    stale: stale && (async (look) => all(await stale(look), look)),
  };
}
