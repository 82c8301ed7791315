// A port whose cluster is in doubt puts its server in doubt too, and all that works for that server.
import { type Doubtful, printable } from "../../../src/model/index.ts";
import { takeRoutes, takeServers, takeUnusedDisks } from "./machines.ts";
import { Roll } from "./roll.ts";
import { takeServices } from "./services.ts";

/** What the cluster would have, or leave, if those ports were its own. */
async function behindDoubtfulPorts(roll: Roll): Promise<Doubtful[]> {
  const ports = [...roll.doubtful.values()].filter(({ resource }) => resource.kind === "port");
  if (ports.length === 0) return [];
  const wider = await Roll.for(roll.holdings, roll.names.given);
  wider.mayHaveNamesake = true;
  for (const member of [...roll.members.values(), ...ports]) wider.members.set(member.resource.id, member);
  for (const stage of [takeServers, takeServices, takeUnusedDisks, takeRoutes]) await stage(wider);

  const { keepClusterData } = roll.holdings.context.options;
  const taken = [...wider.members.values()].map(({ resource, reason }): Doubtful => {
    // Data that would be kept anyway is no reason for a run to fail.
    const isKept = resource.precious || (keepClusterData && ["volume", "snapshot"].includes(resource.kind));
    const why = resource.kind === "server" ? "" : ", but that rests on a machine whose namespace nothing shows";
    return { resource, standing: isKept ? "anothers" : "untraced", reason: `${reason}${why}` };
  });
  return [...taken, ...wider.doubtful.values()].filter(
    ({ resource: { id } }) => !roll.has(id) && !roll.doubtful.has(id),
  );
}

/** All that may be the cluster's, and is no member. `suffix` is what follows the cluster's name in the target. */
export async function doubtfulIn(
  roll: Roll,
  suffix: string,
  gather: (name: string) => Promise<Roll>,
): Promise<Doubtful[]> {
  const { holdings, known, names } = roll;
  const { given, isSupposed, hasNamesake, short = given } = names;
  const all = [...roll.doubtful.values(), ...(await behindDoubtfulPorts(roll))];
  const leadsElsewhere = hasNamesake || known.isTwofold(short) || (!isSupposed && known.isAmbiguous(short));
  if (short === given || leadsElsewhere || all.every(({ standing }) => standing !== "untraced")) return all;
  const byShortName = await gather(short);
  const target = holdings.context.address("cluster", `${short}${suffix}`);
  const hint = printable(`. If no other namespace has a cluster called ${short}, the target ${target} covers it`);
  return all.map((each) =>
    each.standing === "untraced" && byShortName.has(each.resource.id)
      ? { ...each, reason: `${each.reason}${hint}` }
      : each,
  );
}
