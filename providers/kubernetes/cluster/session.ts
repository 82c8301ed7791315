import {
  CloudError,
  hasClass,
  type Identity,
  type Runtime,
  type Session,
  type Tags,
} from "../../../src/model/index.ts";
import { ApiClient } from "../api/client.ts";
import { accessTo, type ClusterAccess } from "../api/kubeconfig.ts";
import type { Logins } from "../api/logins.ts";
import { objectPath } from "../api/paths.ts";
import { inventories } from "../cloud/inventories.ts";
import { CLAIMS, NAMESPACES, NODES, SERVICES, VOLUMES } from "../objects/resource-types.ts";
import type { Namespace } from "../objects/shapes.ts";
import { listIn } from "../ownership/contents.ts";
import { Cluster, type KubernetesContext } from "./cluster.ts";

async function whoAmI(api: ApiClient): Promise<string | undefined> {
  try {
    const review = await api.request<{ status?: { userInfo?: { username?: string } } }>({
      method: "POST",
      path: "/apis/authentication.k8s.io/v1/selfsubjectreviews",
      readOnly: true,
      body: { apiVersion: "authentication.k8s.io/v1", kind: "SelfSubjectReview" },
    });
    return review.status?.userInfo?.username;
  } catch (error) {
    // Clusters older than 1.28 do not serve it.
    if (hasClass(error, "fatal", "forbidden")) return undefined;
    throw error;
  }
}

// A cluster has no id of its own. The uid of kube-system, which cannot be deleted, is the usual stand-in.
async function identifyCluster(api: ApiClient, { server, userName, source }: ClusterAccess): Promise<Identity> {
  const path = objectPath(NAMESPACES, { name: "kube-system" });
  const { metadata } = await api.request<Partial<Namespace>>({ method: "GET", path });
  if (!metadata?.uid)
    throw new CloudError("fatal", `${server.origin} is not a Kubernetes API server. Check ${source}.`);
  return { id: metadata.uid, label: `cluster at ${server.origin}`, user: (await whoAmI(api)) ?? userName, source };
}

const LABELLED = Object.entries({ node: NODES, namespace: NAMESPACES, pvc: CLAIMS, pv: VOLUMES, service: SERVICES });

// A selector cannot ignore letter case, so all the labels are read.
async function tagsInUse(
  keys: readonly string[],
  kinds: readonly string[],
  context: KubernetesContext,
): Promise<Tags[]> {
  const wanted = keys.map((key) => key.toLowerCase());
  const lists = LABELLED.filter(([kind]) => kinds.includes(kind)).map(([, type]) => listIn(context, type, undefined));
  const objects = (await Promise.allSettled(lists)).flatMap((list) => (list.status === "fulfilled" ? list.value : []));
  return objects
    .map(({ metadata }) => metadata.labels ?? {})
    .filter((labels) => Object.keys(labels).some((key) => wanted.includes(key.toLowerCase())));
}

export async function connect(scope: string, runtime: Runtime, logins: Logins): Promise<Session<Cluster>> {
  const access = accessTo(scope, runtime);
  const client = new Cluster(new ApiClient(access, runtime, logins), runtime, access.namespace);
  try {
    return {
      client,
      identity: await identifyCluster(client.api, access),
      inventories,
      tagsInUse,
      release: () => client.release(),
    };
  } catch (error) {
    await client.release();
    throw error;
  }
}
