import {
  type Fact,
  type Finding,
  type Hold,
  hasClass,
  type Resource,
  type ResourceRef,
  type Sighting,
} from "../../../src/model/index.ts";
import { groupBy } from "../../common/collections.ts";
import { wants } from "../../kit/index.ts";
import { resourceNamed } from "../api/discovery.ts";
import { hasReason } from "../api/errors.ts";
import { type ApiResource, qualifiedName } from "../api/paths.ts";
import { reachableCloudOnceGone } from "../cloud/reach.ts";
import type { KubernetesContext } from "../cluster/cluster.ts";
import { permissionOnObjects } from "../cluster/permissions.ts";
import { defineObjectKind } from "../finalizers/object-kind.ts";
import { isSoleOwner, placeFact } from "../namespaces/placement.ts";
import { identityOf } from "../objects/identity.ts";
import { kubectl } from "../objects/kubectl.ts";
import { partsOf, refuseMisspelling, whyNoSuchId } from "../objects/object-ids.ts";
import { labelSelectorFor, withTombstones } from "../objects/reading.ts";
import { NAMESPACES } from "../objects/resource-types.ts";
import { finalizerHold, observeDeletion } from "../objects/terminating.ts";
import { deleteObject } from "../objects/writing.ts";
import { contentsOf, EVERYWHERE, labelledObjects, listIn } from "../ownership/contents.ts";
import { collectedWith, inspectDependents } from "../ownership/dependents.ts";
import { isNodeRecord, isOwnedByPodOrNode, type Member, memberOf } from "../ownership/members.ts";
import { inspectSideEffects } from "../ownership/side-effects.ts";

interface ObjectState extends Member {
  readonly hold: Hold | undefined;
}

function describeObject(member: Member, context: KubernetesContext): Resource<ObjectState> {
  const { id, address: user, resource, object } = member;
  const { namespace } = object.metadata;
  const facts = [
    ...wants(user, namespace ? context.address("namespace", namespace) : [], "it is in the namespace"),
    ...wants(
      user,
      isNodeRecord(member) ? context.address("node", object.metadata.name) : [],
      "it is deleted with the Node",
    ),
  ];
  return {
    ...identityOf("object", object),
    id,
    facts,
    raw: { ...member, hold: finalizerHold(context, resource, object) },
  };
}

async function isUndefined(context: KubernetesContext, resource: ApiResource): Promise<boolean> {
  return !resourceNamed(await context.client.discovery(context, { exhaustive: true }), qualifiedName(resource));
}

// A RoleBinding goes with its namespace, and with it the right to see that the rest has gone too.
async function remainingIn(
  context: KubernetesContext,
  resource: ApiResource,
  namespace: string | undefined,
): Promise<Member[]> {
  try {
    return (await listIn(context, resource, namespace)).map((object) => memberOf(context, resource, object));
  } catch (error) {
    if (hasReason(error, "NotFound", "HTTP404") && (await isUndefined(context, resource))) return [];
    if (!namespace || !hasClass(error, "forbidden")) throw error;
    if ((await context.client.get(context, NAMESPACES, [namespace], { fresh: true })).size === 0) return [];
    throw error;
  }
}

async function read(refs: readonly ResourceRef[], context: KubernetesContext): Promise<Sighting<ObjectState>[]> {
  const discovery = await context.client.discovery(context);
  const readList = async (ids: string[]): Promise<Sighting<ObjectState>[]> => {
    const [first = ""] = ids;
    if (context.phase === "plan") refuseMisspelling(discovery, first);
    const { resource: name, namespace } = partsOf(first);
    const resource = resourceNamed(discovery, name);
    if (!resource) return [];
    const wanted = new Set(ids);
    const members = (await remainingIn(context, resource, namespace)).filter(({ id }) => wanted.has(id));
    return withTombstones(
      ids,
      members.map((member) => describeObject(member, context)),
    );
  };
  const valid = refs.map(({ id }) => id).filter((id) => !whyNoSuchId(id));
  const lists = groupBy(valid, (id) => id.slice(0, id.lastIndexOf("/")));
  return (await Promise.all([...lists.values()].map(readList))).flat();
}

/** Its place in its namespace, and what it owns. */
async function ownershipFacts(resource: Resource<ObjectState>, context: KubernetesContext): Promise<Fact[]> {
  const { object } = resource.raw;
  const { namespace } = object.metadata;
  if (!namespace)
    return (await Promise.all(EVERYWHERE.map((place) => collectedWith(resource.raw, place, context)))).flat();
  const contents = await contentsOf(context, namespace);
  return [
    placeFact(context, resource.raw, isSoleOwner(resource.raw, contents)),
    ...(await collectedWith(resource.raw, namespace, context)),
  ];
}

async function inspectOwnedByPodOrNode(members: readonly Member[], context: KubernetesContext): Promise<Finding[]> {
  const findings = await inspectDependents(members, context);
  const owners = new Set(
    findings.flatMap(({ about, facts }) => (facts.some(({ type }) => type === "part") ? [about] : [])),
  );
  const placed = members.filter(({ object }) => object.metadata.namespace);
  return [
    ...findings,
    ...placed.map((member) => ({ about: member.id, facts: [placeFact(context, member, owners.has(member.id))] })),
  ];
}

export const object = defineObjectKind<ObjectState>((member) => member, {
  name: "object",
  summary:
    "Any other object, with what it owns and what its controller deletes. A finalizer is removed only when a flag asks.",
  testedOn: "real",
  entrustsTo: reachableCloudOnceGone,
  read,
  whyNoSuchId,

  // No request selects objects by label. This is for other providers, whose own systems delete by label.
  async list({ tags }, context) {
    const selector = tags && labelSelectorFor(tags);
    if (tags && !selector) return [];
    return (await labelledObjects(context, selector)).map((member) => describeObject(member, context));
  },

  async inspect(objects, context) {
    const [attendants, owned, sideEffects] = await Promise.all([
      inspectOwnedByPodOrNode(
        objects.map(({ raw }) => raw).filter(({ object }) => isOwnedByPodOrNode(object)),
        context,
      ),
      Promise.all(
        objects
          .filter(({ raw }) => !isOwnedByPodOrNode(raw.object))
          .map(async (resource) => ({ about: resource.id, facts: await ownershipFacts(resource, context) })),
      ),
      inspectSideEffects(
        objects.map(({ raw }) => raw),
        context,
      ),
    ]);
    return [...attendants, ...owned, ...sideEffects];
  },

  goals: {
    deleted: {
      observe: ({ raw }) => observeDeletion(raw.object, raw.hold),
      act: ({ raw }, context) => deleteObject(context, raw.resource, raw.object),
      typicalMs: 300,
      checkPermission: permissionOnObjects("delete"),
      native: ({ raw }, scope) => kubectl(scope, "delete", raw.resource, raw.object.metadata),
    },
  },
});
