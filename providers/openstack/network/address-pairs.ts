import { indexBy } from "../../common/collections.ts";
import { addressesOf, type ItemFinding, wants } from "../../kit/index.ts";
import type { OpenStackContext } from "../api/client.ts";
import { idsOf } from "../api/records.ts";
import type { Port } from "../services/neutron.ts";
import { portsBeside } from "./port-paths.ts";
import { isAmphoraPort } from "./port-roles.ts";

/** An unbound port may be there to reserve an address that other ports answer on, as for keepalived. */
export function sharersAmong(ports: readonly Port[]): (reserving: Port) => Port[] {
  const answering = indexBy(ports, ({ network_id, allowed_address_pairs }) =>
    (allowed_address_pairs ?? []).map(({ ip_address }) => `${network_id} ${ip_address.replace(/\/(32|128)$/, "")}`),
  );
  return ({ network_id, fixed_ips }) => fixed_ips.flatMap(({ ip_address }) => answering(`${network_id} ${ip_address}`));
}

export async function sharers(loose: readonly Port[], context: OpenStackContext): Promise<ItemFinding<Port>[]> {
  const sharersOf = sharersAmong(await portsBeside(loose, context));
  return loose.map((each) => {
    const items = sharersOf(each).filter((sharer) => !isAmphoraPort(sharer));
    const users = addressesOf(context, "port", idsOf(items));
    return {
      about: each.id,
      items,
      facts: wants(users, context.address("port", each.id), "it has that port's address as an allowed address pair"),
    };
  });
}
