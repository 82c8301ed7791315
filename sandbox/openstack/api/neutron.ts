import { STATUS_CODES } from "node:http";
import { z } from "zod";
import { contains } from "../cloud/addressing.ts";
import { associate, removeForwarding, removePort, routerFor } from "../cloud/lifecycle.ts";
import type { Port, Router, StaticRoute } from "../cloud/records.ts";
import { ROUTER_GATEWAY, ROUTER_INTERFACE, type State } from "../cloud/state.ts";
import { routesOf, rowOf, rowToChange, shown } from "./neutron-collection.ts";
import {
  floatingIps,
  networks,
  ports,
  routers,
  rules,
  securityGroups,
  subnetPools,
  subnets,
  subportsOf,
  trunks,
} from "./neutron-kinds.ts";
import { plainList } from "./plain-lists.ts";
import {
  ApiError,
  bodyOf,
  type Call,
  NO_CONTENT,
  type OpenCall,
  ok,
  owns,
  type Reply,
  refuse,
  type Service,
} from "./service.ts";

const EXTENSIONS = [
  "address-scope",
  "external-net",
  "extraroute",
  "extraroute-atomic",
  "pagination",
  "port-security-groups-filtering",
  "revision-if-match",
  "router",
  "security-group",
  "standard-attr-revisions",
  "standard-attr-tag",
];

const routesSchema = z.array(z.object({ destination: z.string(), nexthop: z.string() }));
const interfaceSchema = z.object({ port_id: z.string().optional(), subnet_id: z.string().optional() });
const extraRoutesSchema = z.object({ router: z.object({ routes: routesSchema }) });
const routerSchema = z.object({
  router: z.object({
    routes: routesSchema.nullish(),
    external_gateway_info: z.object({ network_id: z.string().optional() }).nullish(),
  }),
});

function extensions({ settings }: State): object[] {
  const optional = [
    ...(settings.trunks ? ["trunk", "trunk-details"] : []),
    ...(settings.portForwarding ? ["floating-ip-port-forwarding"] : []),
    ...(settings.validateNetworkFilters ? ["filter-validation"] : []),
  ];
  return [...EXTENSIONS, ...optional].map((alias) => ({ alias, name: alias }));
}

function interfaceNamed({ state, id, json }: OpenCall): Port | undefined {
  const { port_id, subnet_id } = interfaceSchema.safeParse(json).data ?? {};
  const interfaces = state.routerPorts(id, ROUTER_INTERFACE);
  return interfaces.find((port) => (port_id ? port.id === port_id : port.subnet_id === subnet_id));
}

function removeInterface(call: Call): Reply {
  const { state } = call;
  const router = rowToChange(routers, call);
  const { port_id, subnet_id } = bodyOf(call, interfaceSchema);
  if (!port_id && !subnet_id) refuse(400, "Either subnet_id or port_id must be specified", "BadRequest");
  const port = interfaceNamed(call);
  const lacks = `Router ${router.id} does not have an interface`;
  if (!port && port_id) refuse(404, `${lacks} with id ${port_id}`, "RouterInterfaceNotFound");
  const subnet = rowOf(subnets, call, port?.subnet_id ?? subnet_id);
  if (!port) refuse(404, `${lacks} on subnet ${subnet.id}`, "RouterInterfaceNotFoundForSubnet");
  const needed = `Router interface for subnet ${subnet.id} on router ${router.id} cannot be deleted, as it is required by`;
  const reached = state.floatingIps
    .where("router_id", router.id)
    .flatMap((ip) => [
      ip.port_id,
      ...state.forwardings.where("floatingip_id", ip.id).map((each) => each.internal_port_id),
    ]);
  if (reached.some((id) => state.ports.get(id)?.subnet_id === subnet.id)) {
    refuse(409, `${needed} one or more floating IPs.`, "RouterInterfaceInUseByFloatingIP");
  }
  if (router.routes.some((route) => contains(subnet.cidr, route.nexthop))) {
    refuse(409, `${needed} one or more routes.`, "RouterInterfaceInUseByRoute");
  }
  removePort(state, port);
  state.routers.update(router, {});
  return interfaceReply(router, port, subnet.id);
}

export function interfaceReply(router: Router, port: Port, subnetId: string): Reply {
  const ends = { port_id: port.id, network_id: port.network_id, subnet_id: subnetId, subnet_ids: [subnetId] };
  return ok({ id: router.id, tenant_id: router.project_id, ...ends });
}

const sameRoute = (a: StaticRoute, b: StaticRoute): boolean =>
  a.destination === b.destination && a.nexthop === b.nexthop;

function setRoutes(call: Call, router: Router, routes: readonly StaticRoute[]): Reply {
  const { state } = call;
  const reachable = state.ports
    .where("device_id", router.id)
    .flatMap((port) => state.subnets.get(port.subnet_id) ?? []);
  const added = routes.filter((route) => !router.routes.some((other) => sameRoute(route, other)));
  if (added.some(({ nexthop }) => !reachable.some(({ cidr }) => contains(cidr, nexthop)))) {
    refuse(400, "Invalid format for routes: the nexthop is not connected with router", "InvalidRoutes");
  }
  state.routers.update(router, { routes });
  return shown(routers, call, router);
}

function updateRouter(call: Call): Reply {
  const { state } = call;
  const router = rowToChange(routers, call);
  const { routes, external_gateway_info: gateway } = bodyOf(call, routerSchema).router;
  const [port] = state.routerPorts(router.id, ROUTER_GATEWAY);
  if (gateway?.network_id && !port) call.build.gateway(router);
  if (gateway !== undefined && !gateway?.network_id && port) {
    if (state.floatingIps.where("router_id", router.id).length > 0) {
      const why = `a gateway to external network ${port.network_id} is required by one or more floating IPs.`;
      refuse(
        409,
        `Gateway cannot be updated for router ${router.id}, since ${why}`,
        "RouterExternalGatewayInUseByFloatingIp",
      );
    }
    removePort(state, port);
  }
  return setRoutes(call, router, routes === undefined ? router.routes : (routes ?? []));
}

export function reachablePort(call: Call, id: string): Port {
  const port = rowOf(ports, call, id);
  if (routerFor(call.state, port)) return port;
  const message = `External network is not reachable from subnet ${port.subnet_id}.`;
  return refuse(404, message, "ExternalGatewayForFloatingIPNotFound");
}

function updateFloatingIp(call: Call): Reply {
  const ip = rowToChange(floatingIps, call);
  const { port_id } = bodyOf(call, z.object({ floatingip: z.object({ port_id: z.string().nullish() }) })).floatingip;
  associate(call.state, ip, port_id ? reachablePort(call, port_id) : undefined);
  return shown(floatingIps, call, ip);
}

function updatePort(call: Call): Reply {
  const port = rowToChange(ports, call);
  const text = z.string();
  const fields = { name: text, description: text, device_id: text, device_owner: text, security_groups: z.array(text) };
  const change = bodyOf(call, z.object({ port: z.strictObject(fields).partial() })).port;
  for (const id of change.security_groups ?? []) rowOf(securityGroups, call, id);
  call.state.ports.update(port, change);
  return shown(ports, call, port);
}

function removeSubports(call: Call): Reply {
  const { state } = call;
  const trunk = rowToChange(trunks, call);
  const named = bodyOf(call, z.object({ sub_ports: z.array(z.object({ port_id: z.string() })) })).sub_ports;
  const leaving = named.map(({ port_id }) => {
    if (!trunk.subport_ids.includes(port_id)) refuse(404, `SubPort ${port_id} cannot be found.`, "SubPortNotFound");
    return rowOf(ports, call, port_id);
  });
  for (const port of leaving) state.ports.update(port, { device_owner: "" });
  state.trunks.update(trunk, {
    subport_ids: trunk.subport_ids.filter((id) => !leaving.some((port) => port.id === id)),
  });
  return ok({ id: trunk.id, ...trunks.fields(state, trunk) });
}

function listOffers(call: Call): Reply {
  const groups = call.query.getAll("object_id").flatMap((id) => call.state.securityGroups.get(id) ?? []);
  const rbac_policies = groups
    .filter((group) => owns(call, group))
    .flatMap(({ id, project_id, sharedWith }) =>
      sharedWith.map((target_tenant) => ({
        id: `${id}:${target_tenant}`,
        project_id,
        object_id: id,
        object_type: "security_group",
        action: "access_as_shared",
        target_tenant,
      })),
    );
  return ok({ rbac_policies });
}

function error({ status, message, type }: ApiError): Reply {
  const generic = `HTTP${STATUS_CODES[status]?.replaceAll(" ", "")}`;
  return { status, body: { NeutronError: { type: type ?? generic, message, detail: "" } } };
}

export const neutron: Service = {
  name: "network",
  mount: "networking",
  version: "v2.0",
  open: {
    "GET /": ({ root }) =>
      ok({ versions: [{ id: "v2.0", status: "CURRENT", links: [{ rel: "self", href: `${root}/v2.0/` }] }] }),
  },
  routes: [
    plainList("address-scopes", "address_scopes"),
    ...routesOf(ports),
    ...routesOf(networks),
    ...routesOf(subnets),
    ...routesOf(subnetPools),
    ...routesOf(trunks),
    ...routesOf(floatingIps),
    ...routesOf(routers),
    ...routesOf(securityGroups),
    ...routesOf(rules),
    { on: "GET rbac-policies", handle: listOffers },
    { on: "GET extensions", handle: ({ state }) => ok({ extensions: extensions(state) }) },
    { on: "PUT ports/:id", handle: updatePort },
    {
      on: "PUT floatingips/:id",
      targets: ({ state, id }) => {
        const portId = state.floatingIps.get(id)?.port_id;
        return [portId ? `${id}/${portId}` : id];
      },
      handle: updateFloatingIp,
    },
    {
      on: "DELETE floatingips/:id/port_forwardings/:forwarding",
      targets: ({ id, subId }) => [`${id}/${subId}`],
      handle: (call) => {
        const forwarding = call.state.forwardings.get(call.subId);
        if (forwarding?.floatingip_id !== rowToChange(floatingIps, call).id) {
          refuse(404, `Port Forwarding ${call.subId} could not be found.`, "PortForwardingNotFound");
        }
        removeForwarding(call.state, forwarding);
        return NO_CONTENT;
      },
    },
    { on: "GET trunks/:id/get_subports", handle: (call) => ok({ sub_ports: subportsOf(rowOf(trunks, call)) }) },
    { on: "PUT trunks/:id/remove_subports", handle: removeSubports },
    { on: "PUT routers/:id", handle: updateRouter },
    {
      on: "PUT routers/:id/remove_router_interface",
      targets: (call) => [
        `${call.id}/${interfaceNamed(call)?.id ?? interfaceSchema.safeParse(call.json).data?.port_id}`,
      ],
      handle: removeInterface,
    },
    {
      on: "PUT routers/:id/remove_extraroutes",
      targets: ({ id, json }) => {
        const routes = extraRoutesSchema.safeParse(json).data?.router.routes ?? [];
        return routes.map(({ destination, nexthop }) => `${id}/${destination}/${nexthop}`);
      },
      handle: (call) => {
        const router = rowToChange(routers, call);
        const { routes } = bodyOf(call, extraRoutesSchema).router;
        const left = router.routes.filter((route) => !routes.some((other) => sameRoute(route, other)));
        return setRoutes(call, router, left);
      },
    },
  ],
  error,
  unknownPath: error(new ApiError(404, "The resource could not be found.")),
};
