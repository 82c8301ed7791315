// What follows, for every kind alike, from a resource being in a region and in a project.
import { CloudError, isLive, type Kind, printable, type Resource, type ResourceRef } from "../../src/model/index.ts";
import type { Client } from "./api/client.ts";
import type { Look } from "./api/readers.ts";
import { asPlanned } from "./tags.ts";

/** A project has one id in every region, so in the wrong region a plan would find everything gone. */
function checkRegion(refs: readonly ResourceRef[], { client }: Look): void {
  const { region } = client.endpoints;
  const other = refs.find(({ planned }) => planned?.region !== undefined && planned.region !== region);
  if (!other) return;
  const message = `The plan is for region ${other.planned?.region}, not ${region}. Set region_name or OS_REGION_NAME.`;
  throw new CloudError("fatal", printable(message), { code: "other-region" });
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
    ...kind,
    async read(refs, look) {
      checkRegion(refs, look);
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
