// Reads Karpenter's NodePools.
import type { Hold, Resource } from "../../../src/model/index.ts";
import { warns } from "../../kit/index.ts";
import { resourceNamed } from "../api/discovery.ts";
import type { ApiResource } from "../api/paths.ts";
import type { KubernetesContext } from "../cluster/cluster.ts";
import { identityOf } from "../objects/identity.ts";
import { NODE_POOLS } from "../objects/resource-names.ts";
import type { KubeObject } from "../objects/shapes.ts";
import { finalizerHold } from "../objects/terminating.ts";
import { listIn } from "../ownership/contents.ts";

export interface PoolState {
  readonly pool: KubeObject;
  readonly resource: ApiResource;
  readonly hold: Hold | undefined;
}

export async function poolResource(context: KubernetesContext): Promise<ApiResource | undefined> {
  return resourceNamed(await context.client.discovery(context), NODE_POOLS);
}

export async function allNodePools(context: KubernetesContext): Promise<Resource<PoolState>[]> {
  const resource = await poolResource(context);
  if (!resource) return [];
  return (await listIn(context, resource, undefined)).map((pool) => {
    const identity = identityOf("nodepool", pool);
    const message = `the nodes of the NodePool ${identity.id} are not drained, and keep running until their machines are deleted`;
    return {
      ...identity,
      facts: warns(context.address("nodepool", identity.id), "nodes-stay", message),
      raw: { pool, resource, hold: finalizerHold(context, resource, pool) },
    };
  });
}
