// A port whose cluster is in doubt puts its server in doubt too, and all that works for that server.
import { type Doubtful, printable, type Resource } from "../../../src/model/index.ts";
import { indexBy, uniqueBy } from "../../common/collections.ts";
import type { Balancer } from "../services/octavia.ts";
import { takeRoutes, takeServers, takeUnusedDisks } from "./machines.ts";
import { reasonFor } from "./marks.ts";
import { Roll } from "./roll.ts";
import { takeServices } from "./services.ts";

/** The roll's doubts, with what the cluster would have or leave if the ports in doubt, and what is left for their sake, were its own. */
async function withFollowers(roll: Roll): Promise<Doubtful[]> {
  const { holdings } = roll;
  const isSeed = ({ resource, standing }: Doubtful): boolean =>
    standing !== "anothers" &&
    (resource.kind === "port" ||
      (standing === "untraced" && holdings.namesOn([resource], "qualified").includes(roll.names.qualified ?? "")));
  const seeds = [...roll.doubtful.values()].filter(isSeed);
  if (seeds.length === 0) return [...roll.doubtful.values()];
  const wider = await Roll.for(holdings, roll.names.given);
  wider.mayHaveNamesake = true;
  for (const member of [...roll.members.values(), ...seeds]) wider.members.set(member.resource.id, member);
  for (const stage of [takeServers, takeServices, takeUnusedDisks, takeRoutes]) await stage(wider);

  const { keepClusterData } = holdings.context.options;
  const followers = [...wider.members.values()].map(({ resource, reason, witnesses }): Doubtful => {
    // Data that would be kept anyway is no reason for a run to fail.
    const isKept = resource.precious || (keepClusterData && ["volume", "snapshot"].includes(resource.kind));
    const [mark] = holdings.marksOn(resource);
    const doubt = `${mark ? reasonFor(mark) : reason}, but it is used with a machine that may be another cluster's`;
    return {
      resource,
      witnesses,
      standing: isKept ? "anothers" : "untraced",
      reason: resource.kind === "server" ? reason : doubt,
    };
  });
  // The last entry for a resource wins.
  const all = [...wider.doubtful.values(), ...roll.doubtful.values(), ...followers, ...seeds];
  return uniqueBy(all, ({ resource }) => resource.id).filter(({ resource }) => !roll.has(resource.id));
}

/** Adds the servers or the load balancers that each works for. */
async function withUsers(roll: Roll, all: readonly Doubtful[]): Promise<Doubtful[]> {
  const { holdings } = roll;
  const balancersAt = indexBy(holdings.of<Balancer>("load-balancer"), ({ raw }) => [raw.vip_port_id]);
  const usersOf = async (resource: Resource): Promise<(Resource | undefined)[]> => {
    const served = resource.kind === "port" ? [resource.id] : await holdings.servedBy(resource);
    const isAddress = resource.kind === "floating-ip";
    return served.map((id) => holdings.serverOf(holdings.get(id)) ?? (isAddress ? balancersAt(id)[0] : undefined));
  };
  return Promise.all(
    all.map(async (each) => {
      const users = each.standing === "untraced" ? await usersOf(each.resource) : [];
      const isKnown = users.every((user) => user !== undefined);
      return isKnown ? { ...each, usedBy: users.map((user) => roll.addressOf(user)) } : each;
    }),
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
  const all = await withUsers(roll, await withFollowers(roll));
  const leadsElsewhere = hasNamesake || known.isTwofold(short);
  if (short === given || leadsElsewhere || all.every(({ standing }) => standing !== "untraced")) return all;
  // The short name is refused for as long as the cluster has what this plan deletes.
  const now = isSupposed || !known.isAmbiguous(short) ? await gather(short) : undefined;
  const isCovered = ({ kind, id }: Resource): boolean => now?.has(id) ?? ["server", "port"].includes(kind);
  const target = holdings.context.address("cluster", `${short}${suffix}`);
  const advice = printable(
    `If no other namespace has a cluster called ${short}, the target ${target} covers it${now ? "" : " once this plan has run"}.`,
  );
  return all.map((each) => (isCovered(each.resource) ? { ...each, advice } : each));
}
