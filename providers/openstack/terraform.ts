import { type TerraformSupport, textAt } from "../../src/model/index.ts";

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

/** Types that go with another resource, and the attributes that may name it. */
const PARENTS: Readonly<Record<string, readonly string[]>> = {
  compute_floatingip_associate: ["instance_id"],
  compute_interface_attach: ["instance_id", "port_id"],
  images_image_access: ["image_id"],
  lb_l7policy: ["listener_id"],
  lb_l7rule: ["l7policy_id"],
  lb_listener: ["loadbalancer_id"],
  lb_member: ["pool_id"],
  lb_members: ["pool_id"],
  lb_monitor: ["pool_id"],
  lb_pool: ["loadbalancer_id", "listener_id"],
  networking_port_secgroup_associate: ["port_id"],
  networking_subnet_route: ["subnet_id"],
};

/** A Keystone project in a state is not a target: emptying it would reach far beyond the state. */
export const terraform: TerraformSupport = {
  prefix: "openstack_",
  scopeIsRegion: false,
  reader: () => (type, attributes) => {
    const name = /^openstack_(\w+)_v\d$/.exec(type)?.[1] ?? "";
    const read = (key = ""): string | undefined => textAt(attributes, key);
    if (Object.hasOwn(PARENTS, name)) return { goesWith: PARENTS[name]?.flatMap((key) => read(key) ?? []) };
    const layout = Object.hasOwn(BY_ID, name)
      ? [BY_ID[name], "id"]
      : Object.hasOwn(BY_ATTRIBUTES, name) && BY_ATTRIBUTES[name];
    if (!layout) return {};
    const [kind, ...keys] = layout;
    // Each user has key pairs of their own, so the name alone could mean another key of whoever runs this.
    const parts = [...keys.map(read), ...(kind === "key-pair" ? [read("fingerprint") ?? []].flat() : [])];
    return {
      targets: parts.every(Boolean) ? [{ provider: "openstack", kind, id: parts.join("/") }] : [],
      account: read("tenant_id") ?? read("project_id") ?? (kind === "image" ? read("owner") : undefined),
      region: read("region"),
    };
  },
};
