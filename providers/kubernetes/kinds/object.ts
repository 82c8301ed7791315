import {
  defineKind,
  type Hold,
  hasClass,
  type Resource,
  type ResourceRef,
  type Sighting,
} from "../../../src/model/index.ts";
import { groupBy } from "../../common/collections.ts";
import { resourceNamed } from "../api/discovery.ts";
import { type ApiResource, isValidName } from "../api/paths.ts";
import type { Cluster, Look } from "../cluster.ts";
import { contentsOf, dependentFacts, gapFacts, listIn, OWN_KINDS, objectId, placeFact } from "../contents.ts";
import type { KubeObject } from "../objects.ts";
import { requireAccess } from "../permissions.ts";
import { deleteObject, finalizerHold, identify, kubectl, observeDeletion, withTombstones } from "../resources.ts";

import { NAMESPACES } from "../types.ts";

interface ObjectState {
  readonly resource: ApiResource;
  readonly object: KubeObject;
  readonly hold: Hold | undefined;
}

function describeObject(resource: ApiResource, object: KubeObject, look: Look): Resource<ObjectState> {
  const id = objectId(resource, object);
  const used = look.address("namespace", object.metadata.namespace ?? "");
  return {
    ...identify("object", object),
    id,
    facts: [{ type: "wants", user: look.address("object", id), used, reason: "it is in the namespace" }],
    raw: { resource, object, hold: finalizerHold(look, resource, object) },
  };
}

function split({ id }: ResourceRef): string[] {
  return id.split("/");
}

// A RoleBinding goes with its namespace, and with it the right to see that the rest has gone too.
async function remainingIn(look: Look, resource: ApiResource, namespace: string): Promise<readonly KubeObject[]> {
  try {
    return await listIn(look, resource, namespace);
  } catch (error) {
    if (hasClass(error, "forbidden") && (await look.client.get(look, NAMESPACES, [namespace])).size === 0) return [];
    throw error;
  }
}

async function read(refs: readonly ResourceRef[], look: Look): Promise<Sighting<ObjectState>[]> {
  const valid = refs.filter((ref) => split(ref).length === 3 && split(ref).every(isValidName));
  const discovery = await look.client.discovery(look);
  const readList = async (group: ResourceRef[]): Promise<Sighting<ObjectState>[]> => {
    const [name = "", namespace = ""] = group.flatMap(split);
    const resource = OWN_KINDS.has(name) ? undefined : resourceNamed(discovery, name);
    if (!resource) return [];
    const ids = new Set(group.map(({ id }) => id));
    const objects = (await remainingIn(look, resource, namespace)).filter((object) =>
      ids.has(objectId(resource, object)),
    );
    return withTombstones(
      [...ids],
      objects.map((object) => describeObject(resource, object, look)),
    );
  };
  const lists = groupBy(valid, (ref) => split(ref).slice(0, 2).join("/"));
  return (await Promise.all([...lists.values()].map(readList))).flat();
}

export const object = defineKind<Cluster, ObjectState>({
  name: "object",
  summary: "Anything else in a namespace, with what it owns. No finalizer of it is ever removed.",
  testedOn: "real",
  read,

  inspect: (objects, look) =>
    Promise.all(
      objects.map(async (resource) => {
        const address = look.address("object", resource.id);
        const contents = await contentsOf(look, resource.raw.object.metadata.namespace ?? "");
        const member = contents.members.get(address);
        const facts = [...dependentFacts(address, resource, contents), ...gapFacts(address, contents)];
        return { about: resource.id, facts: member ? [placeFact(look, member, contents), ...facts] : facts };
      }),
    ),

  goals: {
    deleted: {
      observe: ({ raw }) => observeDeletion(raw.object, raw.hold),
      act: ({ raw }, look) => deleteObject(look, raw.resource, raw.object),
      typicalMs: 300,
      async checkPermission(refs, look) {
        const { namespaced } = await look.client.discovery(look);
        const check = async ([name, group]: [string | undefined, ResourceRef[]]): Promise<void> => {
          const resource = namespaced.get(name ?? "");
          if (resource)
            await requireAccess(
              look,
              { verb: "delete", resource },
              group.map(({ id }) => id),
            );
        };
        await Promise.all([...groupBy(refs, (ref) => split(ref)[0])].map(check));
      },
      native: ({ raw }, scope) => kubectl(scope, "delete", raw.resource, raw.object.metadata),
    },
  },
});
