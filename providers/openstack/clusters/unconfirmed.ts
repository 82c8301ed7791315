// A namesake that shows its namespace nowhere may share the network, so a person must confirm what only that ties.
import { type Fact, printable } from "../../../src/model/index.ts";
import { OWNER_MARK } from "../../../src/model/mark-keys.ts";
import { UNTRACED } from "../../../src/model/plan.ts";
import { indexBy } from "../../common/collections.ts";
import type { Roll } from "./roll.ts";

export function unconfirmedIn(roll: Roll): Fact[] {
  const { holdings, known, names } = roll;
  const balancersOf = indexBy(roll.of("load-balancer"), ({ id }) => roll.members.get(id)?.witnesses ?? []);
  const { short = names.given } = names;
  const leadsElsewhere = names.hasNamesake || known.isTwofold(short) || known.isAmbiguous(short);
  const shortcut = leadsElsewhere
    ? ""
    : printable(
        `If no other namespace has such a cluster, a target with the name ${short} and no namespace covers it. `,
      );
  // An earlier run that marked a server had it confirmed.
  const servers = roll.of("server").filter(({ tags }) => !tags?.[OWNER_MARK]);
  return servers.flatMap((server): Fact[] => {
    const ports = holdings.portsOf(server);
    const hasNamespace = holdings.namesOn(ports, "port").includes(names.qualified ?? "");
    if (hasNamespace || !ports.some((port) => known.isOnlyPlaced(port, names))) return [];
    const block = (address: string, reason: string): Fact & { type: "blocks" } => ({
      type: "blocks",
      address,
      code: UNTRACED,
      reason: printable(`${reason}, and a cluster called ${short} in another namespace may have machines there too`),
      remedy: `${shortcut}If it belongs to this cluster, name ${address} as a target too. Otherwise add --keep ${address} to accept that it stays.`,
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
