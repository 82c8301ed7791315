// A network is enough to tie a server to the only cluster of its name. Beside a namesake, a person must confirm that.
import { type Fact, printable } from "../../../src/model/index.ts";
import { OWNER_MARK } from "../../../src/model/mark-keys.ts";
import { UNTRACED } from "../../../src/model/plan.ts";
import { indexBy } from "../../common/collections.ts";
import type { Roll } from "./roll.ts";

export function unconfirmedIn(roll: Roll): Fact[] {
  const { holdings, known, names } = roll;
  const balancersOf = indexBy(roll.of("load-balancer"), ({ id }) => roll.members.get(id)?.witnesses ?? []);
  // An earlier run that marked a server had it confirmed.
  const servers = roll.of("server").filter(({ tags }) => !tags?.[OWNER_MARK]);
  return servers.flatMap((server): Fact[] => {
    const ports = holdings.portsOf(server);
    const [namesake] = ports.flatMap((port) => known.neighbourOf(port, names.qualified ?? "") ?? []);
    if (!namesake) return [];
    const block = (address: string, reason: string): Fact & { type: "blocks" } => ({
      type: "blocks",
      address,
      code: UNTRACED,
      reason: printable(`${reason}, and the cluster ${namesake} may have machines there too`),
      remedy: `If it belongs to this cluster, name ${address} as a target too. Otherwise add --keep ${address}`,
      unlessNamed: true,
    });
    const heldBy = roll.addressOf(server);
    const balancers = ports.flatMap((port) => balancersOf(roll.addressOf(port)));
    return [
      block(heldBy, "only its network ties it to this cluster"),
      ...balancers.map((balancer) => ({
        ...block(roll.addressOf(balancer), "only a network ties one of its members to this cluster"),
        heldBy,
        unlessHolderGoes: true,
      })),
    ];
  });
}
