import { CloudError, hasClass, messageOf } from "../../../src/model/index.ts";
import type { ApiClient } from "./client.ts";
import { type ApiResource, groupPath, qualifiedName } from "./paths.ts";

export interface Discovery {
  /** What can be listed and deleted in a namespace, by qualified name, each at its most preferred version. */
  readonly namespaced: ReadonlyMap<string, ApiResource>;
  /** The same for what is in no namespace. */
  readonly clusterScoped: ReadonlyMap<string, ApiResource>;
  /** API services that are registered but do not answer. */
  readonly unavailable: readonly { readonly group: string; readonly version: string; readonly why: string }[];
}

const TRIES_BEFORE_DOWN = 4;

// With this, one reply describes every group. A server older than 1.30 answers with their names alone.
const AGGREGATED = "application/json;g=apidiscovery.k8s.io;v=v2;as=APIGroupDiscoveryList,application/json";

interface DescribedVersion {
  readonly version: string;
  readonly freshness?: string;
  readonly resources?: readonly {
    resource: string;
    scope: string;
    verbs?: readonly string[];
    responseKind?: { kind: string };
  }[];
}

interface GroupList {
  /** Versions are in order of preference. */
  readonly items?: readonly {
    readonly metadata: { readonly name: string };
    readonly versions?: readonly DescribedVersion[];
  }[];
  readonly groups?: readonly {
    readonly name: string;
    readonly versions: readonly { readonly version: string }[];
    readonly preferredVersion?: { readonly version: string };
  }[];
}

interface ResourceList {
  readonly resources?: readonly {
    name: string;
    kind?: string | undefined;
    namespaced: boolean;
    verbs?: readonly string[] | undefined;
  }[];
}

// The usual retries would add half a minute to every look at a cluster whose metrics server is down.
async function resourcesAt(api: ApiClient, path: string): Promise<ResourceList> {
  for (let tries = 1; ; tries++) {
    try {
      return await api.request<ResourceList>({ method: "GET", path, mayBeDown: true });
    } catch (error) {
      if (!hasClass(error, "fatal") || tries === TRIES_BEFORE_DOWN) throw error;
    }
  }
}

/** A group's version, with its resources if they came along. */
interface Served {
  readonly group: string;
  readonly version: string;
  readonly known?: ResourceList | undefined;
}

function listFrom({ freshness, resources = [] }: DescribedVersion): ResourceList | undefined {
  // Its own server is asked, and its answer says what is wrong.
  if (freshness === "Stale") return undefined;
  return {
    resources: resources.map(({ resource, scope, verbs, responseKind }) => ({
      name: resource,
      kind: responseKind?.kind,
      namespaced: scope === "Namespaced",
      verbs,
    })),
  };
}

function servedIn({ items, groups = [] }: GroupList): Served[] {
  if (items) {
    return items.flatMap(({ metadata, versions = [] }) =>
      versions.map((each) => ({ group: metadata.name, version: each.version, known: listFrom(each) })),
    );
  }
  return groups.flatMap(({ name, versions, preferredVersion }) => {
    const preferredFirst = [...(preferredVersion ? [preferredVersion] : []), ...versions].map((each) => each.version);
    return [...new Set(preferredFirst)].map((version) => ({ group: name, version }));
  });
}

// Nothing can add a resource to the core group.
const coreOf = new WeakMap<ApiClient, ResourceList>();

export async function discover(api: ApiClient): Promise<Discovery> {
  const served = servedIn(await api.request<GroupList>({ method: "GET", path: "/apis", accept: AGGREGATED }));
  const answers = await Promise.all(
    [{ group: "", version: "v1", known: coreOf.get(api) }, ...served].map(async ({ known, ...each }: Served) => {
      try {
        const list = known ?? (await resourcesAt(api, groupPath(each)));
        if (!each.group) coreOf.set(api, list);
        return { ...each, list };
      } catch (error) {
        if (!each.group || !hasClass(error, "transient", "fatal", "forbidden")) throw error;
        return { ...each, why: messageOf(error) };
      }
    }),
  );
  const namespaced = new Map<string, ApiResource>();
  const clusterScoped = new Map<string, ApiResource>();
  for (const { group, version, ...answer } of answers) {
    for (const { name, verbs = [], ...listed } of "list" in answer ? (answer.list.resources ?? []) : []) {
      const resource = { group, version, plural: name, kind: listed.kind };
      const deletable = !name.includes("/") && verbs.includes("list") && verbs.includes("delete");
      const known = listed.namespaced ? namespaced : clusterScoped;
      if (deletable && !known.has(qualifiedName(resource))) known.set(qualifiedName(resource), resource);
    }
  }
  return { namespaced, clusterScoped, unavailable: answers.filter((answer) => "why" in answer) };
}

/** Undefined if the cluster does not serve it. Throws if its API service is down, since that proves nothing. */
export function resourceNamed(
  { namespaced, clusterScoped, unavailable }: Discovery,
  name: string,
): ApiResource | undefined {
  const resource = namespaced.get(name) ?? clusterScoped.get(name);
  const down = unavailable.find(({ group }) => name.slice(name.indexOf(".") + 1) === group);
  if (!resource && down) throw new CloudError("transient", down.why);
  return resource;
}
