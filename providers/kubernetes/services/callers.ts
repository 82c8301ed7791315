// What the API server itself calls a Service for: admission webhooks, aggregated APIs and conversion webhooks.
import { type Address, deleted, type Fact, type Finding, hasClass } from "../../../src/model/index.ts";
import { wants } from "../../kit/index.ts";
import { qualifiedName } from "../api/paths.ts";
import type { KubernetesContext } from "../cluster/cluster.ts";
import { type GroupName, reliesOn, serves } from "../finalizers/groups.ts";
import { DEFINITIONS } from "../objects/resource-names.ts";
import { byNamespace, type Index, type ObjectType, PODS, WEBHOOK_CONFIGURATIONS } from "../objects/resource-types.ts";
import { idOf, isReady, type KubeObject, type Pod, type Service } from "../objects/shapes.ts";
import { type Member, memberOf } from "../ownership/members.ts";
import { type Subject, type Unlisted, unseenBlocker } from "../ownership/unseen.ts";

interface ClientConfig {
  readonly service?: { readonly namespace: string; readonly name: string } | null;
}

interface Caller extends KubeObject {
  readonly webhooks?: readonly { readonly clientConfig?: ClientConfig }[];
  readonly spec?: ClientConfig & {
    readonly conversion?: { readonly webhook?: { readonly clientConfig?: ClientConfig } };
  };
}

function servicesCalledBy({ webhooks = [], spec }: Caller): string[] {
  const configs = [...webhooks.map(({ clientConfig }) => clientConfig), spec, spec?.conversion?.webhook?.clientConfig];
  return configs.flatMap((config) => (config?.service ? [idOf({ metadata: config.service })] : []));
}

function callers(group: string, plural: string, more: Partial<ObjectType<Caller>> = {}): Index<Caller> {
  const type = { group, version: "v1", plural, namespaced: false, wakes: [], ...more };
  return { name: "service", type, keysOf: servicesCalledBy };
}

const INDEXES = [
  ...WEBHOOK_CONFIGURATIONS.map(({ group, plural }) => callers(group, plural)),
  callers("apiregistration.k8s.io", "apiservices"),
  // Their schemas can come to hundreds of megabytes.
  callers("apiextensions.k8s.io", "customresourcedefinitions", {
    isBulky: true,
    trim: ({ metadata, spec }) => ({ metadata, spec: { conversion: spec?.conversion } }),
  }),
];

/** The callers of each of these Services, by its id, and the lists that this user may not read. */
async function callersOf(
  context: KubernetesContext,
  ids: readonly string[],
): Promise<{ of(id: string): Member[]; unlisted: Unlisted[] }> {
  const unlisted: Unlisted[] = [];
  const find = async (index: Index<Caller>) => {
    try {
      return [{ type: index.type, found: await context.client.find(context, index, ids) }];
    } catch (error) {
      if (!hasClass(error, "forbidden")) throw error;
      unlisted.push({ what: qualifiedName(index.type), error });
      return [];
    }
  };
  const lists = (await Promise.all(INDEXES.map(find))).flat();
  const of = (id: string): Member[] =>
    lists.flatMap(({ type, found }) => (found.get(id) ?? []).map((caller) => memberOf(context, type, caller)));
  return { of, unlisted };
}

function callerFacts({ address: user, resource, object }: Member, used: Address): Fact[] {
  if (qualifiedName(resource) !== DEFINITIONS) {
    return [
      { type: "uses", user, used, reason: "the API server calls this Service for it, and those calls would fail" },
    ];
  }
  // Deleting a definition deletes its objects in every namespace, which is more than --cascade should decide.
  const reason = `the objects of ${idOf(object)} cannot be read without this Service, which converts them`;
  const remedy = `name ${user} too, which deletes all of its objects, or set its conversion strategy to None`;
  return [
    { type: "blocks", address: used, heldBy: user, unlessHolderGoes: true, code: "in-use", reason, remedy },
    { type: "wants", user, used, reason },
    { type: "order", step: deleted(used), first: deleted(user), reason },
  ];
}

/** A caller that is kept needs the pods that answer as much as the Service. */
async function backendsOf({ metadata, spec }: Service, context: KubernetesContext): Promise<Pod[] | undefined> {
  const { namespace = "" } = metadata;
  const selector = Object.entries(spec?.selector ?? {});
  if (selector.length === 0) return undefined;
  const pods = (await context.client.find(context, byNamespace(PODS), [namespace])).get(namespace) ?? [];
  return pods.filter((pod) => selector.every(([key, value]) => pod.metadata.labels?.[key] === value));
}

/** A caller goes before all that answers it. A webhook that still answers stays until the finalizers are removed. */
function orderFacts(
  context: KubernetesContext,
  callers: readonly Member[],
  answering: readonly Address[],
  namespace: string | undefined,
  isAnswered: boolean,
): Fact[] {
  const group: GroupName[] = callers.length > 0 ? [["answering", namespace]] : [];
  const webhooks = callers.filter(({ resource }) => isAnswered && resource.plural.endsWith("webhookconfigurations"));
  return [
    ...callers.flatMap(({ address }) => reliesOn(context, address, group)),
    ...answering.flatMap((address) => serves(context, deleted(address), group)),
    ...webhooks.flatMap(({ address }) => serves(context, deleted(address), [["admission"]])),
  ];
}

export async function inspectCallers(
  services: readonly (Subject & { service: Service })[],
  context: KubernetesContext,
): Promise<Finding[]> {
  const { of, unlisted } = await callersOf(
    context,
    services.map(({ id }) => id),
  );
  const inspectOne = async ({ id, address, service }: (typeof services)[number]): Promise<Finding> => {
    const found = of(id);
    const pods = found.length > 0 ? await backendsOf(service, context) : [];
    const backends = (pods ?? []).map((pod) => context.address("pod", idOf(pod)));
    const reason = "it answers the API server's calls";
    const facts = [
      ...unlisted.map((each) => unseenBlocker(address, each, "whether the API server depends on this Service")),
      ...found.flatMap((caller) => callerFacts(caller, address)),
      ...orderFacts(context, found, [address, ...backends], service.metadata.namespace, pods?.some(isReady) ?? true),
      ...wants(
        found.map((caller) => caller.address),
        backends,
        reason,
      ),
    ];
    return { about: id, facts };
  };
  return Promise.all(services.map(inspectOne));
}
