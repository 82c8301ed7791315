// The ports that were made for a server, once Nova has let them go or before it has bound them.
// Nothing in Neutron ties them to the server then, so they are known only by how their makers name and mark them.
import type { Fact, Resource } from "../../../src/model/index.ts";
import { OWN_TAG_PREFIX } from "../../../src/model/mark-keys.ts";
import { groupBy, indexBy } from "../../common/collections.ts";
import { type ItemFinding, warns } from "../../kit/index.ts";
import type { OpenStackContext } from "../api/client.ts";
import { perProject } from "../api/collection.ts";
import { distinct, idsOf, nameOf, recordsOf } from "../api/records.ts";
import { CLUSTER_API_DESCRIPTION, CLUSTER_API_TAG, CLUSTER_ID_TAG } from "../clusters/marks.ts";
import { PORTS, type Port } from "../services/neutron.ts";
import { SERVERS, type Server } from "../services/nova.ts";
import { serverPort } from "./server-parts.ts";

/** A failed build and a failed deletion both end in ERROR, and both clear the ports' `device_id`. */
const UNBOUND = new Set(["ERROR", "BUILD", "DELETED"]);

/** Operators often reset such a server to ACTIVE before they delete it, and then only its lack of ports shows that. */
export function mayHaveLostPorts({ status = "" }: Resource, bound: readonly unknown[]): boolean {
  return UNBOUND.has(status) || bound.length === 0;
}

/**
 * Cluster API and OpenShift's Machine API name a port `<server>-<index>` or `<server>-<suffix>`, and at first used the
 * server's own name. A suffix with a dash could as well be the port of a machine with a longer name.
 */
export function isClusterApis({ name, description, tags }: Port, server: string): boolean {
  const isMarked = description?.startsWith(CLUSTER_API_DESCRIPTION) || tags?.includes(CLUSTER_API_TAG);
  return Boolean(isMarked && name?.startsWith(server) && /^(-[^-]+)?$/.test(name.slice(server.length)));
}

/** OpenShift's installer gives `<cluster>-master-0` the port `<cluster>-master-port-0`, and likewise the other roles. */
function isInstallers({ name, tags = [] }: Port, server: string): boolean {
  const cluster = tags.find((tag) => tag.startsWith(CLUSTER_ID_TAG))?.slice(CLUSTER_ID_TAG.length);
  return server.startsWith(`${cluster}-`) && cluster !== undefined && name === installerName(server);
}

function installerName(server: string): string {
  return server.replace(/(-\d+)?$/, "-port$1");
}

/** A maker gives a port its server's tags, so two that each have a tag of their own are of different clusters. */
function tagsDisagree(port: Port, server: Server): boolean {
  const lacks = ({ tags = [] }: Port | Server, other: Port | Server): boolean =>
    (other.tags ?? []).some((tag) => !tag.startsWith(OWN_TAG_PREFIX) && !tags.includes(tag));
  return lacks(port, server) && lacks(server, port);
}

/** The names of the servers that a port's name could be derived from. */
function namesakesOf({ name }: Port): string[] {
  const parts = (name ?? "").split("-");
  const prefixes = parts.map((_, at) => parts.slice(0, at + 1).join("-"));
  return [...new Set([...prefixes, prefixes.at(-1)?.replace(/-port(-\d+)$/, "$1") ?? ""])].filter(Boolean);
}

function findingsIn(
  servers: readonly Server[],
  ports: readonly Port[],
  everyServer: readonly Server[],
  context: OpenStackContext,
): ItemFinding<Port>[] {
  const wanted = new Set(idsOf(servers));
  const byName = groupBy(distinct([...everyServer, ...servers]), ({ name }) => name);
  return ports
    .filter((port) => !port.device_id && !port.device_owner)
    .flatMap((port): ItemFinding<Port>[] => {
      const near = namesakesOf(port).flatMap((name) => byName.get(name) ?? []);
      const makers = near.filter(
        (server) =>
          [isClusterApis, isInstallers].some((isIts) => isIts(port, server.name ?? "")) && !tagsDisagree(port, server),
      );
      const [maker] = makers.length === 1 ? makers : [];
      if (maker) {
        const facts = serverPort(maker.id, port.id, false, context);
        return wanted.has(maker.id) ? [{ about: maker.id, items: [port], facts }] : [];
      }
      return near
        .filter(({ id }) => wanted.has(id))
        .map((server) => ({ about: server.id, facts: doubt(port, server, context) }));
    });
}

function doubt(port: Port, server: Server, context: OpenStackContext): Fact[] {
  const unless = context.address("port", port.id);
  const message =
    `The unattached port ${nameOf(port)} may have been made for ${nameOf(server)}, but nothing proves that, so the port stays. ` +
    `To delete it too, name ${unless}.`;
  return warns(context.address("server", server.id), "port-left", message, unless);
}

export function releasedPorts(
  servers: readonly Resource<Server>[],
  bound: readonly Port[],
  context: OpenStackContext,
): Promise<ItemFinding<Port>[]> {
  const portsOf = indexBy(bound, ({ device_id }) => [device_id]);
  const unbound = servers.filter((server) => mayHaveLostPorts(server, portsOf(server.id)));
  return perProject(context, unbound, async (_, project, some) => {
    const [ports, everyServer] = await Promise.all([
      PORTS.inProject(context, project),
      SERVERS.inProject(context, project),
    ]);
    return findingsIn(recordsOf(some), ports, everyServer, context);
  });
}
