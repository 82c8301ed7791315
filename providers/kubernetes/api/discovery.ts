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

interface GroupList {
  readonly groups?: readonly {
    readonly name: string;
    readonly versions: readonly { readonly version: string }[];
    readonly preferredVersion?: { readonly version: string };
  }[];
}

interface ResourceList {
  readonly resources?: readonly { name: string; namespaced: boolean; verbs?: readonly string[] }[];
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

export async function discover(api: ApiClient): Promise<Discovery> {
  const { groups = [] } = await api.request<GroupList>({ method: "GET", path: "/apis" });
  const served = groups.flatMap(({ name, versions, preferredVersion }) => {
    const preferredFirst = [...(preferredVersion ? [preferredVersion] : []), ...versions].map((each) => each.version);
    return [...new Set(preferredFirst)].map((version) => ({ group: name, version }));
  });
  const answers = await Promise.all(
    [{ group: "", version: "v1" }, ...served].map(async (each) => {
      try {
        return { ...each, list: await resourcesAt(api, groupPath(each)) };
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
      const resource = { group, version, plural: name };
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
