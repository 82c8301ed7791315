import type { AddressParts, JsonObject } from "../../src/model/index.ts";

/** Types whose `id` is the id of one of our kinds. */
const BY_ID: Readonly<Record<string, string>> = {
  compute_instance: "server",
  compute_servergroup: "server-group",
  compute_secgroup: "security-group",
  compute_floatingip: "floating-ip",
  blockstorage_volume: "volume",
  images_image: "image",
  lb_loadbalancer: "load-balancer",
  networking_floatingip: "floating-ip",
  networking_network: "network",
  networking_port: "port",
  networking_router: "router",
  networking_secgroup: "security-group",
  networking_secgroup_rule: "security-group-rule",
  networking_subnet: "subnet",
  networking_trunk: "trunk",
};

/** Types that are named by other attributes: the kind, then the parts of its id. */
const BY_ATTRIBUTES: Readonly<Record<string, readonly string[]>> = {
  compute_keypair: ["key-pair", "name"],
  compute_volume_attach: ["volume-attachment", "volume_id", "instance_id"],
  networking_floatingip_associate: ["floating-ip-association", "id", "port_id"],
  networking_router_interface: ["router-interface", "router_id", "id"],
  networking_router_route: ["route", "router_id", "destination_cidr", "next_hop"],
};

/** Types that are settings of another resource, and go with it. */
const SETTINGS = new Set([
  ...["lb_listener", "lb_pool", "lb_member", "lb_members", "lb_monitor", "lb_l7policy", "lb_l7rule"],
  ...["compute_interface_attach", "compute_floatingip_associate", "images_image_access"],
  ...["networking_subnet_route", "networking_port_secgroup_associate"],
]);

/** A Keystone project in a state is not a target: emptying it would reach far beyond the state. */
export function fromTerraform(type: string, attributes: JsonObject): readonly AddressParts[] | undefined {
  const name = /^openstack_(\w+)_v\d$/.exec(type)?.[1] ?? "";
  if (SETTINGS.has(name)) return [];
  const layout = Object.hasOwn(BY_ID, name)
    ? [BY_ID[name], "id"]
    : Object.hasOwn(BY_ATTRIBUTES, name) && BY_ATTRIBUTES[name];
  if (!layout) return undefined;
  const [kind, ...keys] = layout;
  const parts = keys.map((key) => attributes[key ?? ""]);
  return parts.every((part) => typeof part === "string" && part)
    ? [{ provider: "openstack", kind, id: parts.join("/") }]
    : undefined;
}
