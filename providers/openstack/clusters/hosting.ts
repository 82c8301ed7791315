// From a Kubernetes cluster's nodes to `openstack:cluster/NAME`.
import { type ClusterHosting, printable, RefusedError } from "../../../src/model/index.ts";
import type { OpenStackContext } from "../api/client.ts";
import { KINDS } from "../kinds/index.ts";
import type { Server } from "../services/nova.ts";
import { readHoldings } from "./holdings.ts";
import { ClusterNames } from "./names.ts";
import { isOfBastion } from "./short-names.ts";

const shortOf = (target: string): string => target.slice(target.indexOf("/") + 1);

export const clusters: ClusterHosting<OpenStackContext> = {
  kind: "cluster",
  // Ports outlast their servers, and a server's tags are too short for some names.
  markedKinds: ["network", "security-group", "port"],

  async ownersOf(servers, context) {
    const holdings = await readHoldings(KINDS, context, true);
    const names = await ClusterNames.in(holdings);
    const marked = servers.map((server) =>
      holdings.portsOf(server).flatMap((port) =>
        holdings.marksOn(port).map((mark) => ({
          name: mark.cluster,
          isUnplaced: mark.form === "port" && names.isUnplaced(port, mark.cluster),
          targets: names.targetsOf(port, mark),
        })),
      ),
    );
    // The nodes are all of one cluster, so those that show its namespace speak for the rest.
    const placed = marked.flat().filter(({ isUnplaced }) => !isUnplaced);
    const settled = new Set(placed.flatMap(({ name, targets }) => [name, ...targets.map(shortOf)]));
    const open = marked
      .flat()
      .find(({ name, isUnplaced, targets }) => targets.length > 1 || (isUnplaced && !settled.has(name)));
    if (open && names.isAmbiguous(open.name)) {
      const others = names.choicesFor(open.name).join(" or ");
      const message =
        `The nodes' markers have the name ${open.name} without a namespace, and teardown cannot tell whether they belong to ${others}, so nothing was changed. ` +
        "If such a target has only leftovers, its plan lists them, so delete those first by their addresses. Otherwise delete this cluster's resources by theirs.";
      throw new RefusedError("unknown-cluster", printable(message));
    }
    return servers.map((server, at) => {
      const own = holdings.namesOn([holdings.get(server.id)], "infra");
      const telling = marked[at]?.filter(({ name, isUnplaced }) => !isUnplaced || !settled.has(name)) ?? [];
      return own.length > 0 ? own : [...new Set(telling.flatMap(({ targets }) => targets))];
    });
  },

  networkOf: (resource) =>
    resource.kind === "server" && !isOfBastion(resource)
      ? Object.keys((resource.raw as Server).addresses ?? {})[0]
      : undefined,

  shouldBeNode: (resource) => resource.kind === "server" && resource.status === "ACTIVE" && !isOfBastion(resource),
};
