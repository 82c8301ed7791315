import {
  type Fact,
  type Finding,
  type Hold,
  hasClass,
  InputError,
  printable,
  type Resource,
  type ResourceRef,
  type Sighting,
} from "../../../src/model/index.ts";
import { groupBy } from "../../common/collections.ts";
import { wants } from "../../kit/index.ts";
import { type Discovery, resourceNamed } from "../api/discovery.ts";
import { hasReason } from "../api/errors.ts";
import { type ApiResource, isValidName, qualifiedName } from "../api/paths.ts";
import { reachableCloudOnceGone } from "../cloud/reach.ts";
import type { KubernetesContext } from "../cluster/cluster.ts";
import { permissionOnObjects } from "../cluster/permissions.ts";
import { defineObjectKind } from "../finalizers/object-kind.ts";
import { isSoleOwner, placeFact } from "../namespaces/placement.ts";
import { identityOf } from "../objects/identity.ts";
import { kubectl } from "../objects/kubectl.ts";
import { labelSelectorFor, withTombstones } from "../objects/reading.ts";
import { CALLERS, OWN_KINDS } from "../objects/resource-names.ts";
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

/** An id is `resource/namespace/name`, or `resource/name` outside any namespace. */
function partsOf(id: string): { resource: string; namespace: string | undefined } {
  const [resource = "", ...names] = id.split("/");
  return { resource, namespace: names.length > 1 ? names[0] : undefined };
}

function whyNoSuchId(id: string): string | undefined {
  const parts = id.split("/");
  const kind = OWN_KINDS.get(partsOf(id).resource);
  if (kind) return `it has a kind of its own, so write ${kind}/${parts.slice(1).join("/")}`;
  if (parts.length >= 2 && parts.length <= 3 && parts.every(isValidName)) return undefined;
  return "an object is written RESOURCE/NAMESPACE/NAME, as in deployments.apps/shop/web, or RESOURCE/NAME outside any namespace";
}

/** A resource that is not served may be one whose definition has gone. One that is misspelt must not pass for that. */
function refuseMisspelling(discovery: Discovery, id: string): void {
  const { resource, namespace } = partsOf(id);
  const refuse = (why: string): InputError =>
    new InputError("no-such-resource", printable(`object/${id} cannot exist: ${why}.`));
  if (resourceNamed(discovery, resource)) {
    const isNamespaced = discovery.namespaced.has(resource);
    if (isNamespaced === (namespace !== undefined)) return;
    throw refuse(`write it as object/${resource}/${isNamespaced ? "NAMESPACE/" : ""}NAME`);
  }
  const [word = "", ...group] = resource.toLowerCase().split(".");
  // kubectl also takes a version before the group, and the mere start of a group.
  const groupStart = group.join(".").replace(/^v\d+((alpha|beta)\d+)?(\.|$)/, "");
  const all = [...discovery.namespaced, ...discovery.clusterScoped];
  const meant = all.find(
    ([, served]) => [word, `${word}s`, `${word}es`].includes(served.plural) && served.group.startsWith(groupStart),
  );
  if (meant) throw refuse(`the cluster calls that resource ${meant[0]}`);
  // A definition's group has a dot in it, so any other is built in.
  if (!groupStart.includes("."))
    throw refuse("the cluster has no such resource. kubectl api-resources -o name lists them");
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
  if (!namespace) {
    const places = CALLERS.includes(qualifiedName(resource.raw.resource)) ? [undefined] : EVERYWHERE;
    return (await Promise.all(places.map((place) => collectedWith(resource.raw, place, context)))).flat();
  }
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
