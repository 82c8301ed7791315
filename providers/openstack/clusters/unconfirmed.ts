// A namesake may show its namespace nowhere, so a person must confirm each machine that could just as well be that one's.
import { type Fact, printable } from "../../../src/model/index.ts";
import { UNTRACED } from "../../../src/model/plan.ts";
import { indexBy } from "../../common/collections.ts";
import type { Roll } from "./roll.ts";

export function unconfirmedIn(roll: Roll): Fact[] {
  const { holdings, known, names, split } = roll;
  const balancersOf = indexBy(roll.of("load-balancer"), ({ id }) => roll.members.get(id)?.witnesses ?? []);
  const { short = names.given } = names;
  const leadsElsewhere = split || names.hasNamesake || known.isTwofold(short) || known.isAmbiguous(short);
  const shortcut = leadsElsewhere
    ? ""
    : printable(
        `If no other namespace has such a cluster, a target with the name ${short} and no namespace covers it. `,
      );
  // An earlier run that marked a server had it confirmed.
  const servers = roll.of("server").filter((server) => !holdings.isMarkedFor(server, names.given));
  const tie = split ? "the name" : "the network";
  const danger = split
    ? `two clusters may be called ${short}, since ${split}`
    : `a cluster called ${short} in another namespace may have machines there too`;
  return servers.flatMap((server): Fact[] => {
    const ports = holdings.portsOf(server);
    const hasNamespace = holdings.namesOn(ports, "port").includes(names.qualified ?? "");
    if (hasNamespace || !ports.some((port) => roll.isUnconfirmed(port))) return [];
    const block = (address: string, what: string): Fact & { type: "blocks" } => ({
      type: "blocks",
      address,
      code: UNTRACED,
      reason: printable(`only ${tie} ties ${what} to this cluster, and ${danger}`),
      remedy: `${shortcut}If it belongs to this cluster, name ${address} as a target too. Otherwise add --keep ${address} to accept that it stays.`,
      unlessNamed: true,
    });
    const heldBy = roll.addressOf(server);
    const balancers = ports.flatMap((port) => balancersOf(roll.addressOf(port)));
    return [
      block(heldBy, "it"),
      ...balancers.map((balancer) => ({
        ...block(roll.addressOf(balancer), "one of its members"),
        heldBy,
        unlessHolderGoes: true,
      })),
    ];
  });
}
