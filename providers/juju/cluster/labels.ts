// Which objects Juju deletes with a Kubernetes model or application, besides the namespace. It goes by their labels.

import {
  type Address,
  formatAddress,
  type Lookup,
  matchesTags,
  parseAddress,
  type TagFilter,
} from "../../../src/model/index.ts";
import { type Found, isFound } from "../../common/lookups.ts";
import type { JujuContext } from "../api/client.ts";
import type { Model } from "../models/model.ts";

/** A model's namespace, once it is known to be that model's. */
export interface ModelNamespace {
  readonly model: Model;
  readonly namespace: Found;
}

export interface Taken {
  readonly surely: readonly Found[];
  /** Only some releases delete these. Nothing shows that they are this model's, so we never do. */
  readonly perhaps: readonly Found[];
  /** Set if a search failed, so that there may be more. */
  readonly failure: Lookup | undefined;
}

const DEFINITIONS = "customresourcedefinitions.apiextensions.k8s.io";
const CLUSTER_ROLES = ["clusterroles.rbac.authorization.k8s.io", "clusterrolebindings.rbac.authorization.k8s.io"];
/** The built-in resources that Juju deletes by label. It does the same with every custom one. */
const BUILT_IN = new Set([
  ...[DEFINITIONS, ...CLUSTER_ROLES, "storageclasses.storage.k8s.io"],
  ...["mutating", "validating"].map((sort) => `${sort}webhookconfigurations.admissionregistration.k8s.io`),
  ...["statefulsets.apps", "deployments.apps", "daemonsets.apps", "services", "ingresses.networking.k8s.io"],
  ...["configmaps", "secrets", "serviceaccounts"],
  ...["roles.rbac.authorization.k8s.io", "rolebindings.rbac.authorization.k8s.io"],
]);

const MODEL_NAME = "model.juju.is/name";
export const MODEL_UUID = "model.juju.is/id";
export const OLDEST_MODEL_KEY = "juju-model";
const CREATED_BY = "app.juju.is/created-by";
const LIFECYCLE = "juju-resource-lifecycle";
const MANAGED: TagFilter = { "app.kubernetes.io/managed-by": ["juju"] };

/** The labels of a model, and the keys for an application and its operator. The namespace shows which of Juju's schemes it uses. */
function schemeOf({ model, namespace }: ModelNamespace): {
  ofModel: TagFilter;
  ofJuju: TagFilter;
  app: string;
  operator: string;
} {
  const { name } = model.summary;
  const newestFirst: TagFilter[] = [{ [MODEL_NAME]: [name], [MODEL_UUID]: [model.uuid] }, { [MODEL_NAME]: [name] }];
  const ofModel = newestFirst.find((labels) => has(namespace, labels));
  return ofModel
    ? { ofModel, ofJuju: MANAGED, app: "app.kubernetes.io/name", operator: "operator.juju.is/name" }
    : { ofModel: { [OLDEST_MODEL_KEY]: [name] }, ofJuju: {}, app: "juju-app", operator: "juju-operator" };
}

function inCluster({ namespace }: ModelNamespace, kind: string, id?: string): Address {
  return formatAddress({ ...parseAddress(namespace.address), kind, id });
}

function placeOf({ resource: { kind, id } }: Found): { resource: string; namespace?: string; name?: string } {
  const [resource = "", ...names] = (kind === "service" ? `services/${id}` : id).split("/");
  return { resource, namespace: names.at(-2), name: names.at(-1) };
}

const has = ({ resource }: Found, labels: TagFilter): boolean =>
  Object.keys(labels).length === 0 || matchesTags(resource.tags, labels);

/** Of what the searches found, all that is in the model's namespace or in none, and of a resource that Juju deletes. */
async function deletable(
  context: JujuContext,
  home: ModelNamespace,
  lookups: readonly Lookup[],
  outlasting: readonly string[],
): Promise<{ found: Found[]; failure: Lookup | undefined }> {
  const near = lookups.filter(isFound).filter((each) => {
    const { namespace } = placeOf(each);
    return namespace === undefined || namespace === home.model.summary.name;
  });
  const resources = [...new Set(near.map((each) => placeOf(each).resource))].filter((each) => !BUILT_IN.has(each));
  const definitions = await context.lookup(
    resources.map((each) => inCluster(home, "object", `${DEFINITIONS}/${each}`)),
  );
  const custom = new Set(resources.filter((_, index) => definitions[index]?.state === "found"));
  const found = near.filter((each) => {
    const { resource } = placeOf(each);
    const isSpared = has(each, { [LIFECYCLE]: outlasting }) && (resource === DEFINITIONS || custom.has(resource));
    return !isSpared && (BUILT_IN.has(resource) || custom.has(resource));
  });
  return { found, failure: [...lookups, ...definitions].find(({ state }) => state === "unknown") };
}

/** The cluster-wide objects. The rest go with the namespace. */
export async function takenWithModel(context: JujuContext, home: ModelNamespace): Promise<Taken> {
  const labelled = await context.lookupTagged(inCluster(home, "object"), schemeOf(home).ofModel);
  const wide = labelled.filter((each) => !isFound(each) || placeOf(each).namespace === undefined);
  const { found, failure } = await deletable(context, home, wide, ["persistent"]);
  return { surely: found, perhaps: [], failure };
}

/** One search for all these applications of a model. The result tells what goes with each. */
export async function takenWithApplications(
  context: JujuContext,
  home: ModelNamespace,
  names: readonly string[],
): Promise<(name: string) => Taken> {
  const { model } = home;
  const { ofModel, ofJuju, app, operator } = schemeOf(home);
  // Only the charms that Juju 4 has dropped have an operator of their own.
  const keys = [app, CREATED_BY, ...(model.major < 4 ? [operator] : [])];
  const searches = ["object", "service"].flatMap((kind) =>
    keys.map((key) => context.lookupTagged(inCluster(home, kind), { [key]: names })),
  );
  // Charms replace these with Services of their own making, and Juju deletes them by name.
  const servicesOf = (name: string): Address[] =>
    [name, `${name}-endpoints`].map((each) => inCluster(home, "service", `${model.summary.name}/${each}`));
  const lookups = await Promise.all([...searches, context.lookup(names.flatMap(servicesOf))]);
  const distinct = new Map(lookups.flat().map((each) => [isFound(each) ? each.address : each, each]));
  const { found, failure } = await deletable(context, home, [...distinct.values()], ["model", "persistent"]);
  const namesModel = MODEL_UUID in ofModel;
  const isOwn = (object: Found, name: string): boolean => {
    const place = placeOf(object);
    if (namesModel && has(object, { [CREATED_BY]: [name], ...ofModel })) return true;
    if (has(object, { [app]: [name], ...ofModel })) return true;
    if (!has(object, ofJuju)) return false;
    if (place.namespace !== undefined) return has(object, { [app]: [name] }) || has(object, { [operator]: [name] });
    return CLUSTER_ROLES.includes(place.resource) && place.name === `${model.summary.name}-${name}`;
  };
  return (name) => {
    const services = servicesOf(name);
    const surely = found.filter((each) => services.includes(each.address) || isOwn(each, name));
    const created = namesModel ? [] : found.filter((each) => has(each, { [CREATED_BY]: [name] }));
    return { surely, perhaps: created.filter((each) => !surely.includes(each)), failure };
  };
}
