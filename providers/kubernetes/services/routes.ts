// The balancers of Ingresses and Gateways.

import type { Front } from "../../../src/model/index.ts";
import { qualifiedName } from "../api/paths.ts";
import type { KubernetesContext } from "../cluster/cluster.ts";
import { typeOf } from "../objects/resource-types.ts";
import { idOf, isDeleting } from "../objects/shapes.ts";
import type { Inspector } from "../ownership/members.ts";
import { unlessUnseen } from "../ownership/unseen.ts";
import { inspectBalancers } from "./balancers.ts";
import { type Exposed, frontOf, managingCloudOf, routeKindOf, sharingKeysOf } from "./fronts.ts";

function expectsBalancer(context: KubernetesContext, front: Front): boolean {
  const canAnyTell = context.hostings.some(({ balancers }) => balancers?.manages);
  return canAnyTell ? managingCloudOf(context, front) !== undefined : Boolean(front.metadata.finalizers?.length);
}

export const inspectRoutes: Inspector = (members, context, resource) =>
  unlessUnseen(members, qualifiedName(resource), "whether a load balancer would be deleted with it", async () => {
    const type = typeOf<Exposed>(resource, members);
    const asFront = (route: Exposed): Front => frontOf(context, routeKindOf(resource), route);
    const routes = await context.client.get(
      context,
      type,
      members.map(({ object }) => idOf(object)),
    );
    const keysOf = (route: Exposed): string[] => {
      const front = asFront(route);
      return managingCloudOf(context, front) ? [...front.hosts, ...sharingKeysOf(context, front)] : [];
    };
    const same = await context.client.find(
      context,
      { name: "host", type, keysOf },
      [...routes.values()].flatMap(keysOf),
    );
    const users = members.flatMap(({ id: about, object }) => {
      const route = routes.get(idOf(object));
      if (!route) return [];
      const all = new Set(keysOf(route).flatMap((key) => same.get(key) ?? []));
      // To the controller, one that is being deleted has left the group already.
      const sharers = [...all].filter((other) => idOf(other) !== idOf(route) && !isDeleting(other)).map(asFront);
      const front = asFront(route);
      return [
        { about, front, sharers, expectsBalancer: expectsBalancer(context, front), isDeleting: isDeleting(route) },
      ];
    });
    return inspectBalancers(users, context);
  });
