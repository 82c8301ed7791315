// A cluster's ports and servers, and what was made for those servers. Cluster API marks a server only through its port.
import type { Resource } from "../../../src/model/index.ts";
import { indexBy } from "../../common/collections.ts";
import { type CloudRecord, nameOf } from "../api/records.ts";
import { isClusterApis, mayHaveLostPorts } from "../compute/released-ports.ts";
import type { LinkItem } from "../declaring/link-kind.ts";
import { subnetsOf } from "../network/port-roles.ts";
import type { Volume } from "../services/cinder.ts";
import type { FloatingIp, Port, Router } from "../services/neutron.ts";
import { clusterOfServerGroup, isInfraId, type Mark } from "./marks.ts";
import type { Roll } from "./roll.ts";
import { isOfBastion } from "./short-names.ts";

/** A short name is shared by the clusters of every namespace, so where there may be several a port needs a second sign. */
export function takePorts(roll: Roll): void {
  const { holdings, known } = roll;
  const { given, qualified, hasNamesake, isSupposed } = roll.names;
  const marked = roll.others<Port>("port").flatMap((port) => {
    const mark = holdings.marksOn(port).find((each) => each.form === "port" && roll.fits(each));
    return mark ? { port, mark, ties: known.tiesOf(port, mark.cluster) } : [];
  });
  const hasTiedNode = marked.some(({ port, ties }) => ties.length > 0 && !isOfBastion(port));
  const needsSign = given !== roll.names.short || hasNamesake || hasTiedNode;
  const claimed = marked.filter(({ ties }) => ties.includes(qualified ?? ""));
  // Without its control plane and all that has its namespace, a later run would take the disputed machines for the other cluster's.
  const isDisputed = claimed.some(
    ({ port, ties }) => ties.length > 1 && port.raw.device_id && !known.isTiedDirectly(port),
  );
  const wouldSettle =
    "deleting it would remove the evidence that some machines may belong to this cluster and not to its namesake";
  for (const { port, mark, ties } of marked) {
    const isPlain = !isSupposed && !known.isTwofold(mark.cluster) && (mark.cluster === qualified || !needsSign);
    const isClaimed = ties.includes(qualified ?? "");
    const isOnlyPlaced = !isPlain && known.isOnlyPlaced(port, roll.names);
    if (isOnlyPlaced) roll.mayHaveNamesake = true;
    if (roll.split && roll.isUnconfirmed(port) && !port.raw.device_id)
      roll.doubt(port, "untraced", mark, `two clusters may have that name, since ${roll.split}`);
    else if (isPlain) roll.takeFor(port, mark, undefined, known.witnessesOf(port, qualified));
    else if (isOnlyPlaced && !port.raw.device_id)
      roll.doubt(port, "untraced", mark, "only its network ties it to this cluster's namespace");
    else if (isClaimed && ties.length > 1)
      roll.doubt(port, "untraced", mark, `its cluster may be any of ${ties.join(", ")}`);
    else if (isClaimed && isDisputed && !known.isTiedDirectly(port)) roll.doubt(port, "untraced", mark, wouldSettle);
    else if (isClaimed) roll.takeFor(port, mark, undefined, known.witnessesOf(port, qualified));
    else if (ties.length === 0) {
      roll.doubt(port, "untraced", mark, "nothing shows which namespace's cluster of that name made it");
      if (port.raw.device_id) roll.mayHaveNamesake = true;
    } else if (claimed.length === 0 && known.mayOwn(port, qualified ?? ""))
      roll.doubt(port, "anothers", mark, `it is on the network of the control plane of ${ties.join(" and ")}`);
  }
  for (const resource of isDisputed ? holdings.all : []) {
    const mark = holdings.marksOn(resource).find((each) => each.form === "qualified" && roll.fits(each));
    if (!mark) continue;
    roll.members.delete(resource.id);
    roll.doubt(resource, "untraced", mark, wouldSettle);
  }
}

export function takeServers(roll: Roll): void {
  const { holdings } = roll;
  const loose = roll.of<Port>("port").filter(({ raw }) => !raw.device_id);
  const namesakes = indexBy(holdings.of("server"), ({ name }) => [name]);
  const groupOf = ({ raw }: Resource<Port>): Resource | undefined =>
    roll.of("security-group").find((group) => raw.security_groups?.includes(group.id) && isClusterApisGroup(group));
  const isClusterApisGroup = (group: Resource): boolean => holdings.namesOn([group], "qualified").length > 0;
  for (const server of roll.others("server")) {
    const { name = "" } = server;
    if (holdings.marksOn(server).length > 0) continue;
    const bound = holdings.portsOf(server).filter((port) => port.name === name || port.name?.startsWith(`${name}-`));
    const isUnbound = mayHaveLostPorts(server, holdings.portsOf(server)) && namesakes(name).length === 1;
    const released = isUnbound ? loose.filter(({ raw }) => isClusterApis(raw, name)) : [];
    const port = [...bound, ...released].find(({ id }) => roll.has(id));
    if (port) {
      const reason = `its port ${nameOf(port)} is named after it, and ${roll.members.get(port.id)?.reason}`;
      roll.take(server, reason, roll.known.witnessesOf(port, roll.names.qualified));
      continue;
    }
    // A machine's template can replace the description of its ports.
    const unmarked = name.startsWith(`${roll.names.short}-`)
      ? bound.filter((each) => holdings.marksOn(each).length === 0)
      : [];
    const group = unmarked.map(groupOf).find(Boolean);
    if (group)
      roll.take(server, `it is named after the cluster, and its port has Cluster API's group ${nameOf(group)}`);
  }
}

/** Whether the name begins with the cluster's, and with no longer infra id. */
function isNamedAfter(roll: Roll, name: string, infraIds: readonly string[]): boolean {
  const { given } = roll.names;
  return name.startsWith(`${given}-`) && !infraIds.some((id) => id.length > given.length && name.startsWith(`${id}-`));
}

function infraIdsIn({ holdings }: Roll): string[] {
  const ofGroups = holdings.of("server-group").flatMap((group) => clusterOfServerGroup(group) ?? []);
  return [...holdings.namesOn(holdings.all, "infra"), ...ofGroups];
}

/** Nova has no tags for them, so OpenShift marks one only by its name. */
export function takeServerGroups(roll: Roll): void {
  const [{ given }, infraIds] = [roll.names, infraIdsIn(roll)];
  const isOpenShift = roll.holdings.namesOn(roll.holdings.all, "infra").includes(given);
  if (!isOpenShift && !isInfraId(given)) return;
  // Without its random ending, only the cluster's other marks show that the name is an infra id.
  const witnesses = isInfraId(given) ? [] : [...roll.of("security-group"), ...roll.of("port")].slice(0, 1);
  for (const group of roll.holdings.of<{ members?: readonly string[] }>("server-group")) {
    const {
      name = "",
      raw: { members = [] },
    } = group;
    if (!isNamedAfter(roll, name, infraIds)) continue;
    const mark: Mark = { cluster: given, form: "infra", maker: "OpenShift", what: `the name ${name}` };
    const stranger = members.find((id) => !roll.has(id));
    if (stranger) roll.doubt(group, "anothers", mark, `server ${stranger} is in it, and is not the cluster's`);
    else if (clusterOfServerGroup(group) === given) roll.takeFor(group, mark, undefined, witnesses);
    else if (members.length > 0) roll.takeFor(group, mark, "only the cluster's servers are in it");
    else
      roll.doubt(
        group,
        "untraced",
        mark,
        "that name only begins with the cluster's name, and the group has no servers",
      );
  }
}

/** A machine's disks are made before its server, so they are left loose if that is never built. */
export function takeUnusedDisks(roll: Roll): void {
  const infraIds = infraIdsIn(roll);
  const ours = [...roll.of("port"), ...roll.of("server")];
  const ofMachine = indexBy(ours, ({ kind, name }) => [kind === "port" ? name?.replace(/-\d+$/, "") : name]);
  for (const volume of roll.others<Volume>("volume")) {
    const { description, attachments = [] } = volume.raw;
    const machine = /^(?:Root volume|Additional block device) for (\S+)$/.exec(description ?? "")?.[1];
    if (!machine || attachments.length > 0 || !volume.name?.startsWith(`${machine}-`)) continue;
    const isOpenShifts = isInfraId(roll.names.given) && isNamedAfter(roll, machine, infraIds);
    const witnesses = isOpenShifts ? [] : ofMachine(machine);
    if (isOpenShifts || witnesses.length > 0)
      roll.take(
        volume,
        `it has the description "${description}", which names one of the cluster's machines`,
        witnesses,
      );
  }
}

/** The cloud controller routes each node's pods to that node, also on a router that the user brought. */
export function takeRoutes(roll: Roll): void {
  const { holdings } = roll;
  const interfacesOf = indexBy(holdings.of<LinkItem<Port>>("router-interface"), ({ raw }) => [raw.holder.device_id]);
  for (const route of holdings.of<LinkItem<Router> & { to: string }>("route")) {
    const { holder, to } = route.raw;
    const subnets = roll.has(holder.id) ? [] : interfacesOf(holder.id).flatMap(({ raw }) => subnetsOf(raw.holder));
    const hops = subnets.flatMap((subnet) => holdings.portsAt(subnet, to));
    const own = hops.filter(({ id, raw }) => roll.has(raw.device_id) || (roll.has(id) && !raw.device_id));
    if (own[0]) roll.take(route, `its next hop is the cluster's port ${nameOf(own[0])}`, own);
  }
}

/** The installer associates the user's floating IPs with the ports that it is given for its virtual addresses. */
export function takeAssociations(roll: Roll): void {
  const tagsOn = indexBy(roll.of<LinkItem<CloudRecord>>("installer-tag"), ({ raw }) => [raw.holder.id]);
  for (const association of roll.holdings.of<LinkItem<FloatingIp>>("floating-ip-association")) {
    const tags = tagsOn(association.raw.holder.port_id ?? "");
    if (tags[0]) roll.take(association, `its port has the tag ${tags[0].name}, an ownership marker of OpenShift`, tags);
  }
}

/** Every maker marks a machine's ports, names them after it and makes them for it. One that fits none of that was brought. */
export function broughtPortsOf(server: Resource, roll: Roll): Resource<Port>[] {
  const { given, short = given } = roll.names;
  return roll.holdings.portsOf(server).filter(({ id, name = "", createdAt, raw }) => {
    const isOlder = (createdAt ?? Number.POSITIVE_INFINITY) < (server.createdAt ?? 0);
    const isNamedForIt = name.startsWith(server.name ?? "") || name.startsWith(`${short}-`);
    return isOlder && name !== "" && !isNamedForIt && !roll.has(id) && !roll.has(raw.network_id);
  });
}
