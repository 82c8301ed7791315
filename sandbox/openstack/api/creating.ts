// The calls that make things, so that a client can set up the same fixture here and on a real cloud.
import { z } from "zod";
import { operate, settleVolume } from "../cloud/lifecycle.ts";
import type { Row } from "../cloud/records.ts";
import type { ServiceName } from "../cloud/state.ts";
import * as storage from "./cinder-lists.ts";
import { imageView } from "./glance.ts";
import { interfaceReply, reachablePort } from "./neutron.ts";
import { type Collection, rowOf, rowToChange, shown } from "./neutron-collection.ts";
import { floatingIps, networks, ports, routers, rules, securityGroups, subnets, trunks } from "./neutron-kinds.ts";
import { groupView, keyPairView } from "./nova.ts";
import { briefView } from "./nova-servers.ts";
import { bodyOf, type Call, ok, type Reply, type Route, refuse } from "./service.ts";

const id = z.string();
const named = z.object({ name: z.string().optional(), description: z.string().optional() });
const NEW = { ageMs: 0 };

function creating<T extends Row, Body>(
  collection: Collection<T>,
  schema: z.ZodType<Body>,
  make: (call: Call, body: Body) => T,
): Route {
  return {
    on: `POST ${collection.path}`,
    handle: (call) => {
      const body = bodyOf(call, z.record(z.literal(collection.singular), schema))[collection.singular] as Body;
      return shown(collection, call, make(call, body), 201);
    },
  };
}

const networkRoutes: readonly Route[] = [
  creating(networks, named, ({ build }, body) => build.network({ ...body, ...NEW, cidr: null })),
  creating(subnets, named.extend({ network_id: id, cidr: z.cidrv4() }), (call, { network_id, ...body }) =>
    call.build.subnet(rowOf(networks, call, network_id), { ...body, ...NEW }),
  ),
  creating(ports, named.extend({ network_id: id, security_groups: z.array(id).optional() }), (call, body) => {
    const groups = body.security_groups?.map((group) => rowOf(securityGroups, call, group));
    const network = rowOf(networks, call, body.network_id);
    return call.build.port({ ...body, ...NEW, network, securityGroups: groups });
  }),
  creating(
    trunks,
    named.extend({ port_id: id, sub_ports: z.array(z.object({ port_id: id })).default([]) }),
    (call, body) => {
      const parent = rowOf(ports, call, body.port_id);
      if (parent.device_id) refuse(409, `Port ${parent.id} is in use and cannot be a parent port.`, "ParentPortInUse");
      const subports = body.sub_ports.map(({ port_id }) => rowOf(ports, call, port_id));
      return call.build.trunk(parent, { ...body, ...NEW, subports });
    },
  ),
  creating(floatingIps, z.object({ port_id: id.optional() }), (call, { port_id }) =>
    call.build.floatingIp({ ...NEW, port: port_id ? reachablePort(call, port_id) : undefined }),
  ),
  creating(routers, named.extend({ external_gateway_info: z.object({ network_id: id }).optional() }), (call, body) =>
    call.build.router({ ...body, ...NEW, gateway: body.external_gateway_info !== undefined }),
  ),
  creating(securityGroups, named, ({ build }, body) => build.securityGroup({ ...body, ...NEW })),
  creating(rules, z.object({ security_group_id: id, remote_group_id: id.optional(), direction: id }), (call, body) => {
    const remote = body.remote_group_id ? rowOf(securityGroups, call, body.remote_group_id) : undefined;
    return call.build.rule(rowOf(securityGroups, call, body.security_group_id), remote, body);
  }),
  {
    on: "PUT routers/:id/add_router_interface",
    handle: (call) => {
      const router = rowToChange(routers, call);
      const subnet = rowOf(subnets, call, bodyOf(call, z.object({ subnet_id: id })).subnet_id);
      return interfaceReply(router, call.build.routerInterface(router, subnet), subnet.id);
    },
  },
];

const serverSchema = z.object({
  server: z.object({
    name: z.string(),
    metadata: storage.metadataSchema.optional(),
    networks: z.array(z.object({ uuid: id.optional(), port: id.optional() })),
    block_device_mapping_v2: z
      .array(
        z.object({
          uuid: id,
          source_type: z.enum(["volume", "image"]),
          boot_index: z.number().optional(),
          delete_on_termination: z.boolean().optional(),
        }),
      )
      .default([]),
  }),
});

function createServer(call: Call): Reply {
  const { state, build } = call;
  const { name, metadata, networks: nics, block_device_mapping_v2: devices } = bodyOf(call, serverSchema).server;
  const wires = nics.map((nic) => (nic.port ? rowOf(ports, call, nic.port) : rowOf(networks, call, nic.uuid ?? "")));
  const disks = devices
    .filter((device) => device.source_type === "volume")
    .map((device) => ({ ...device, volume: storage.rowOf(storage.volumes, call, device.uuid) }));
  const server = build.server({ ...NEW, name, metadata, ports: [], status: "BUILD", taskState: "spawning" });
  for (const wire of wires) {
    if ("device_id" in wire) build.plug(wire, server);
    else build.novaPort(server, { network: wire });
  }
  for (const { volume, boot_index, delete_on_termination } of disks) {
    build.attach(volume, server, { root: boot_index === 0, deleteOnTermination: delete_on_termination });
  }
  if (disks.some((disk) => disk.boot_index === 0)) state.servers.update(server, { image_id: null });
  operate(state, "create-server", server.id, () => {
    if (server.task_state !== "spawning") return;
    state.servers.update(server, { status: "ACTIVE", task_state: null, running: true });
  });
  return { status: 202, body: { server: briefView(call, server) } };
}

const computeRoutes: readonly Route[] = [
  { on: "GET flavors", handle: () => ok({ flavors: [{ id: "1", name: "sandbox" }] }) },
  { on: "POST servers", handle: createServer },
  {
    on: "POST os-server-groups",
    handle: (call) => {
      const schema = z.object({ server_group: named.extend({ policy: z.string().optional() }) });
      return ok({ server_group: groupView(call, call.build.serverGroup(bodyOf(call, schema).server_group)) });
    },
  },
  {
    on: "POST os-keypairs",
    handle: (call) => {
      const { name } = bodyOf(call, z.object({ keypair: z.object({ name: z.string() }) })).keypair;
      if (call.state.keyPairs.where("name", name).some((pair) => pair.user_id === call.account.userId)) {
        refuse(409, `Key pair '${name}' already exists.`);
      }
      return { status: call.minor >= 2 ? 201 : 200, body: { keypair: keyPairView(call, call.build.keyPair(name)) } };
    },
  },
];

const volumeRoutes: readonly Route[] = [
  {
    on: "POST volumes",
    handle: (call) => {
      const schema = z.object({
        volume: named.extend({ size: z.int().min(1), metadata: storage.metadataSchema.optional() }),
      });
      const { metadata, ...body } = bodyOf(call, schema).volume;
      const volume = call.build.volume({ ...body, ...NEW, tags: metadata, status: "creating" });
      operate(call.state, "create-volume", volume.id, () => settleVolume(call.state, volume));
      return { status: 202, body: { volume: storage.volumes.view(call, volume) } };
    },
  },
  {
    on: "POST attachments",
    since: 27,
    handle: (call) => {
      const { attachment } = bodyOf(call, z.object({ attachment: z.object({ volume_uuid: id, instance_uuid: id }) }));
      const volume = storage.rowOf(storage.volumes, call, attachment.volume_uuid);
      const made = call.build.attach(volume, { id: attachment.instance_uuid }, { reserved: true });
      return ok({ attachment: storage.attachments.view(call, made) });
    },
  },
];

const imageRoutes: readonly Route[] = [
  {
    on: "POST images",
    handle: (call) => {
      const body = bodyOf(call, named.extend({ protected: z.boolean().optional(), visibility: z.string().optional() }));
      return { status: 201, body: imageView(call.build.image({ ...body, ...NEW })) };
    },
  },
];

export const creatingRoutes: Partial<Record<ServiceName, readonly Route[]>> = {
  compute: computeRoutes,
  network: networkRoutes,
  volume: volumeRoutes,
  image: imageRoutes,
};
