import { recordIn } from "../../../src/model/json.ts";
import type { OpenStackContext } from "../api/client.ts";
import { Collection } from "../api/collection.ts";
import { hasStatus } from "../api/errors.ts";
import { listPages } from "../api/paging.ts";
import type { CloudRecord } from "../api/records.ts";
import type { Service } from "../api/service.ts";

export const octavia: Service = {
  name: "load-balancer",
  title: "Octavia",
  types: ["load-balancer"],
  version: "v2",
  mayBeSkipped: true,
  faultOf(text) {
    const message = recordIn(text)?.faultstring;
    return typeof message === "string" ? { type: "OctaviaFault", message } : undefined;
  },
};

export interface Balancer extends CloudRecord {
  readonly provisioning_status: string;
  readonly vip_address?: string;
  readonly vip_port_id?: string;
  readonly vip_subnet_id?: string;
  readonly vip_network_id?: string;
  readonly provider?: string;
  readonly pools?: readonly { readonly id: string }[];
}

/** What Octavia calls a pool's member. */
interface Backend {
  readonly address: string;
  readonly subnet_id?: string | null;
}

export const BALANCERS = new Collection<Balancer>(octavia, "loadbalancer", { base: "/lbaas/loadbalancers" });

export function isDeleted({ provisioning_status }: Balancer): boolean {
  return provisioning_status === "DELETED";
}

/** Where a balancer sends its traffic. It costs a request for each pool. */
export async function backendsOf(balancer: Balancer, context: OpenStackContext): Promise<Backend[]> {
  const read = async (poolId: string): Promise<Backend[]> => {
    const list = { service: octavia, path: `/lbaas/pools/${encodeURIComponent(poolId)}/members`, key: "members" };
    try {
      return (await listPages<Backend>(context.client, list, {})).items;
    } catch (error) {
      if (hasStatus(error, 404)) return [];
      throw error;
    }
  };
  const pools = await Promise.all((balancer.pools ?? []).map(({ id }) => context.once(`pool ${id}`, () => read(id))));
  // One that names no subnet is reached from the balancer's own.
  return pools.flat().map(({ address, subnet_id }) => ({ address, subnet_id: subnet_id ?? balancer.vip_subnet_id }));
}

/** Octavia has roles of its own, and a member without one has made no balancer. */
export async function projectBalancers(context: OpenStackContext, project?: string): Promise<Balancer[]> {
  try {
    return (await BALANCERS.inProject(context, project)).filter((balancer) => !isDeleted(balancer));
  } catch (error) {
    if (hasStatus(error, 403)) return [];
    throw error;
  }
}
