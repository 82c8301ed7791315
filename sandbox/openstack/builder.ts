import { randomHex, randomUuid } from "../core/random.ts";
import { addressIn } from "./cloud/addressing.ts";
import { associate, bindPort, routerFor, settleVolume } from "./cloud/lifecycle.ts";
import type {
  Account,
  Attachment,
  Backup,
  FloatingIp,
  Image,
  KeyPair,
  LoadBalancer,
  Network,
  Port,
  PortForwarding,
  Router,
  Row,
  Rule,
  Server,
  ServerGroup,
  Snapshot,
  Subnet,
  Trunk,
  Volume,
} from "./cloud/records.ts";
import { DHCP, ROUTER_GATEWAY, ROUTER_INTERFACE, type State } from "./cloud/state.ts";
import { Rows } from "./rows.ts";
import type * as Spec from "./specs.ts";

const MINUTE_MS = 60_000;

// The addresses below this one are for routers and for the next hops of static routes.
const FIRST_HOST = 10;

/** Puts things into one project, at once and with no API call. It checks nothing, so it can build broken states too. */
export class Builder {
  readonly account: Account;
  readonly #state: State;
  readonly #rows: Rows;
  readonly #hostsTaken: Map<string, number>;
  #defaultNetwork: Network | undefined;

  constructor(state: State, account: Account, hostsTaken: Map<string, number>) {
    this.#state = state;
    this.account = account;
    this.#rows = new Rows(state, account);
    this.#hostsTaken = hostsTaken;
  }

  /** A network with one subnet, unless `cidr` is null. */
  network({ cidr, dhcp, shared = false, external = false, ...common }: Spec.Network = {}): Network {
    const network = this.#state.networks.add({ ...this.#rows.withTags(common), shared, external });
    if (cidr !== null) this.subnet(network, { ...common, name: common.name && `${common.name}-subnet`, cidr, dhcp });
    return network;
  }

  subnet(network: Network, { cidr, dhcp = false, ...common }: Spec.Subnet = {}): Subnet {
    const { subnets } = this.#state;
    const subnet = subnets.add({
      ...this.#rows.withTags(common),
      network_id: network.id,
      cidr: cidr ?? `10.${subnets.size % 256}.0.0/16`,
      enable_dhcp: dhcp,
    });
    if (dhcp) this.port({ network, subnet, deviceOwner: DHCP, deviceId: `dhcp-${network.id}` });
    return subnet;
  }

  /** A network's first subnet. */
  subnetOf(network: Network): Subnet {
    const [subnet] = this.#state.subnets.where("network_id", network.id);
    if (!subnet) throw new Error(`the network ${network.name || network.id} has no subnet`);
    return subnet;
  }

  /** A router with a gateway to `public`, and an interface on each subnet of `networks`. */
  router({ networks = [], gateway = true, routes = [], ...common }: Spec.Router = {}): Router {
    const router = this.#state.routers.add({ ...this.#rows.withTags(common), routes });
    if (gateway) this.gateway(router);
    for (const network of networks) {
      for (const subnet of this.#state.subnets.where("network_id", network.id)) this.routerInterface(router, subnet);
    }
    return router;
  }

  gateway(router: Router): Port {
    const port = this.port({ network: this.#publicNetwork(), deviceOwner: ROUTER_GATEWAY, deviceId: router.id });
    this.#state.ports.update(port, { project_id: "" });
    return port;
  }

  routerInterface(router: Router, subnet: Subnet): Port {
    const network = this.#state.networks.get(subnet.network_id);
    const address = addressIn(subnet.cidr, 1);
    return this.port({ network, subnet, address, deviceOwner: ROUTER_INTERFACE, deviceId: router.id });
  }

  /** A group with the two egress rules that Neutron gives every group. */
  securityGroup({ sharedWith = [], ...common }: Spec.SecurityGroup = {}): Row {
    const group = this.#state.securityGroups.add({
      ...this.#rows.withTags(common),
      sharedWith: sharedWith.map((each) => each.projectId),
    });
    for (const ethertype of ["IPv4", "IPv6"]) this.rule(group, undefined, { direction: "egress", ethertype });
    return group;
  }

  /** A rule of `group` that admits the members of `remote`. */
  rule(group: Row, remote?: Row, { direction = "ingress", ethertype = "IPv4" }: Spec.Rule = {}): Rule {
    const ends = { security_group_id: group.id, remote_group_id: remote?.id ?? null };
    return this.#state.rules.add({ ...this.#rows.withTags({}), ...ends, direction, ethertype });
  }

  port({ network = this.#fallbackNetwork(), deviceId = "", deviceOwner = "", ...spec }: Spec.Port = {}): Port {
    const subnet = spec.subnet ?? this.#state.subnets.where("network_id", network.id)[0];
    const groups = spec.securityGroups ?? (deviceOwner.startsWith("network:") ? [] : this.#defaultGroups());
    return this.#state.ports.add({
      ...this.#rows.withTags(spec),
      network_id: network.id,
      subnet_id: subnet?.id ?? null,
      ip_address: spec.address ?? (subnet ? this.#nextAddress(subnet) : ""),
      device_id: deviceId,
      device_owner: deviceOwner,
      security_groups: groups.map((group) => group.id),
      sharedAddresses: (spec.answersFor ?? []).map((port) => port.ip_address),
      madeByNova: false,
    });
  }

  trunk(parent: Port, { subports = [], ...common }: Spec.Trunk = {}): Trunk {
    for (const port of subports) this.#state.ports.update(port, { device_owner: "trunk:subport" });
    const subport_ids = subports.map((port) => port.id);
    return this.#state.trunks.add({ ...this.#rows.withTags(common), port_id: parent.id, subport_ids });
  }

  floatingIp({ port, ...common }: Spec.FloatingIp = {}): FloatingIp {
    const network = this.#publicNetwork();
    const ip = this.#state.floatingIps.add({
      ...this.#rows.withTags(common),
      name: "",
      floating_network_id: network.id,
      floating_ip_address: this.#nextAddress(this.subnetOf(network)),
      port_id: null,
      router_id: null,
    });
    if (port) associate(this.#state, ip, port);
    return ip;
  }

  /** Forwards one TCP port of a floating IP that is associated with nothing. */
  forward(ip: FloatingIp, port: Port, external_port = 22): PortForwarding {
    this.#state.settings.portForwarding = true;
    this.#state.floatingIps.update(ip, { router_id: routerFor(this.#state, port) ?? null });
    return this.#state.forwardings.add({
      ...this.#rows.untagged({}),
      floatingip_id: ip.id,
      internal_port_id: port.id,
      external_port,
    });
  }

  /** A running server. Without `ports`, Nova makes one on `network`. */
  server({ status = "ACTIVE", ports, network, securityGroups, bootVolume, ...spec }: Spec.Server = {}): Server {
    const server = this.#state.servers.add({
      ...this.#rows.withTags(spec),
      metadata: spec.metadata ?? {},
      status,
      task_state: spec.taskState ?? null,
      running: status === "ACTIVE",
      host: spec.host ?? "compute-1",
      lockedBy: spec.lockedBy ?? null,
      image_id: bootVolume ? null : ((spec.image ?? this.#state.images.where("name", "sandbox")[0])?.id ?? null),
      key_name: spec.keyPair?.name ?? null,
      group_id: spec.group?.id ?? null,
      port_ids: [],
      fault: status === "ERROR" ? "The hypervisor reported a failure" : null,
      actions: [],
    });
    if (!ports) this.novaPort(server, { network, securityGroups });
    for (const port of ports ?? []) this.plug(port, server);
    if (bootVolume) this.attach(bootVolume, server, { root: true, deleteOnTermination: spec.deleteBootVolume ?? true });
    for (const volume of spec.volumes ?? []) this.attach(volume, server);
    return Object.assign(server, { updatedAt: server.createdAt });
  }

  /** Gives a server one more port, which was made beforehand and so outlives it. */
  plug(port: Port, server: Server): void {
    const isTwin = !port.madeByNova && Math.abs(port.createdAt - server.createdAt) < MINUTE_MS;
    if (isTwin) this.#state.ports.update(port, { createdAt: server.createdAt - MINUTE_MS });
    bindPort(this.#state, port, server);
  }

  /** Gives a server a port of Nova's own making, which has no name and goes with it. */
  novaPort(server: Server, spec: Pick<Spec.Port, "network" | "securityGroups"> = {}): Port {
    const port = this.port(spec);
    this.#state.ports.update(port, { madeByNova: true });
    this.plug(port, server);
    return port;
  }

  serverGroup({ policy = "anti-affinity", ...common }: Spec.ServerGroup = {}): ServerGroup {
    return this.#state.serverGroups.add({ ...this.#rows.untagged(common), policy });
  }

  keyPair(name: string): KeyPair {
    const fingerprint = randomHex(this.#state.world.random, 32).replace(/(..)(?!$)/g, "$1:");
    return this.#state.keyPairs.add({ ...this.#rows.untagged({ name }), user_id: this.account.userId, fingerprint });
  }

  volume({ size = 10, status = "available", multiattach = false, ...spec }: Spec.Volume = {}): Volume {
    const snapshot_id = spec.fromSnapshot?.id ?? null;
    return this.#state.volumes.add({
      ...this.#rows.withMetadata(spec),
      size,
      status,
      multiattach,
      bootable: false,
      snapshot_id,
    });
  }

  /** Give an id that no server has, as `{ id }`, for a volume that is attached to a server that is gone. */
  attach(volume: Volume, server: { readonly id: string }, spec: Spec.Attachment = {}): Attachment {
    const { root = false, deleteOnTermination = false, reserved = false } = spec;
    const others = this.#state.blockDevices(server.id).filter((each) => !each.root).length;
    const attachment = this.#state.attachments.add({
      ...this.#rows.untagged({}),
      volume_id: volume.id,
      instance_id: server.id,
      status: reserved ? "reserved" : "attached",
      device: root ? "/dev/vda" : `/dev/vd${(11 + (others % 25)).toString(36)}`,
      root,
      deleteOnTermination,
    });
    const updatedAt = Math.max(volume.updatedAt, attachment.createdAt);
    if (root) this.#state.volumes.update(volume, { bootable: true });
    settleVolume(this.#state, volume);
    // What is built has been so since it was made.
    Object.assign(volume, { updatedAt });
    return attachment;
  }

  snapshot(volume: Volume, { status = "available", ...common }: Spec.Snapshot = {}): Snapshot {
    return this.#state.snapshots.add({
      ...this.#rows.withMetadata(common),
      status,
      size: volume.size,
      volume_id: volume.id,
    });
  }

  backup(volume: Volume, { status = "available", parent, ...common }: Spec.Backup = {}): Backup {
    const source = { size: volume.size, volume_id: volume.id, parent_id: parent?.id ?? null };
    return this.#state.backups.add({ ...this.#rows.withMetadata(common), status, ...source });
  }

  image({ visibility = "private", properties = {}, members = [], ...spec }: Spec.Image = {}): Image {
    const flags = { visibility, protected: spec.protected ?? false, members: members.map((each) => each.projectId) };
    return this.#state.images.add({ ...this.#rows.withTags(spec), metadata: properties, ...flags });
  }

  /** A balancer with one listener, and the VIP port that Octavia keeps for it. */
  loadBalancer({ network, status = "ACTIVE", listeners = 1, ...spec }: Spec.LoadBalancer = {}): LoadBalancer {
    const row = this.#rows.withTags(spec);
    const owner = { deviceOwner: "Octavia", deviceId: `lb-${row.id}` };
    const port = this.port({ network, name: `octavia-lb-${row.id}`, securityGroups: [], ...owner });
    return this.#state.loadBalancers.add({
      ...row,
      provisioning_status: status,
      vip_port_id: port.id,
      vip_subnet_id: port.subnet_id,
      vip_network_id: port.network_id,
      vip_address: port.ip_address,
      listener_ids: Array.from({ length: listeners }, () => randomUuid(this.#state.world.random)),
      provider: spec.provider ?? "amphora",
      members: (spec.members ?? []).map(({ ip_address, subnet_id }) => ({ address: ip_address, subnet_id })),
      helper_port_ids: (spec.helperPorts ?? []).map(({ id }) => id),
    });
  }

  /** A server with two ports made beforehand, a trunk and a floating IP on the first, and a data volume. */
  machine(name: string, { network, securityGroups, ...spec }: Spec.Machine = {}): Spec.BuiltMachine {
    const port = (index: number): Port => this.port({ name: `${name}-port-${index}`, network, securityGroups });
    const ports = [port(0), port(1)] as const;
    const trunk = this.trunk(ports[0], { name: `${name}-trunk` });
    const volume = this.volume({ name: `${name}-data`, size: 100 });
    const server = this.server({ ...spec, name, ports, volumes: [volume] });
    return { server, ports, trunk, volume, floatingIp: this.floatingIp({ port: ports[0] }) };
  }

  #nextAddress(subnet: Subnet): string {
    const taken = this.#hostsTaken.get(subnet.id) ?? 0;
    this.#hostsTaken.set(subnet.id, taken + 1);
    return addressIn(subnet.cidr, FIRST_HOST + taken);
  }

  #defaultGroups(): Row[] {
    const groups = this.#state.securityGroups.where("name", "default");
    return groups.filter((group) => group.project_id === this.account.projectId);
  }

  #publicNetwork(): Network {
    const network = this.#state.networks.where("name", "public").find((each) => each.external);
    if (!network) throw new Error("the external network has been deleted");
    return network;
  }

  #fallbackNetwork(): Network {
    if (!this.#defaultNetwork || !this.#state.networks.has(this.#defaultNetwork.id)) {
      this.#defaultNetwork = this.network({ name: "private" });
      this.router({ name: "private-router", networks: [this.#defaultNetwork] });
    }
    return this.#defaultNetwork;
  }
}
