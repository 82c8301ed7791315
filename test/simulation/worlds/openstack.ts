// Small random OpenStack worlds. What must go is worked out here from the ownership rules, never from a plan.

import type { World } from "../../../sandbox/core/world.ts";
import { deleteServer } from "../../../sandbox/openstack/cloud/lifecycle.ts";
import type { FloatingIp, Network, Port, Row, Server, Volume } from "../../../sandbox/openstack/cloud/records.ts";
import { OpenStackSandbox } from "../../../sandbox/openstack/index.ts";
import type { TeardownRequest } from "../../../src/model/request.ts";
import { type Include, PROTECT_TAG } from "../../../src/model/resource.ts";
import type { GeneratedWorld, Meddling, WorldGenerator } from "../world.ts";

const PROTECTED = { [PROTECT_TAG]: "" };

interface Disk {
  volume: Volume;
  diesWithServer: boolean;
  snapshots: Row[];
}

interface Machine {
  server: Server;
  ports: Port[];
  /** Its trunk and subport. */
  trunking: Row[];
  disks: Disk[];
  address?: FloatingIp;
}

/** A network with one to three machines, beside look-alikes in this project and the next. */
class Estate {
  readonly cloud: OpenStackSandbox;
  readonly network: Network;
  readonly machines: Machine[];
  readonly bystander: Server;
  readonly mustGo = new Set<string>();
  readonly mayGo = new Set<string>();
  readonly keep: string[] = [];
  readonly #world: World;

  constructor(world: World) {
    this.#world = world;
    this.cloud = new OpenStackSandbox(world, { pageSize: this.pick([2, 5, 1000, 1000]) });
    const { build } = this.cloud;
    this.network = build.network({ name: "cluster", cidr: "10.20.0.0/24", dhcp: this.chance(0.3) });
    const routes = this.chance(0.3) ? [{ destination: "10.99.0.0/24", nexthop: "10.20.0.5" }] : [];
    build.router({ name: "cluster-router", networks: [this.network], routes });
    this.machines = Array.from({ length: this.pick([1, 1, 2, 3]) }, (_, at) => this.#machine(`worker-${at + 1}`));
    // Nova's name filter is a pattern, so asking for worker-1 finds this one too.
    this.bystander = build.server({ name: "worker-10", network: this.network, tags: { cluster: "blueberry" } });
    this.cloud.buildIn("sandbox-other").server({ name: "worker-1", tags: { cluster: "blue" } });
  }

  chance(probability: number): boolean {
    return this.#world.random() < probability;
  }

  pick<T>(choices: readonly T[]): T {
    return choices[Math.floor(this.#world.random() * choices.length)]!;
  }

  #machine(name: string): Machine {
    const { build } = this.cloud;
    const port = (suffix: string) => build.port({ name: `${name}-${suffix}`, network: this.network });
    const server = build.server({ name, ports: [] });
    const machine: Machine = { server, ports: [], trunking: [], disks: [] };
    for (const suffix of this.pick([["a"], ["a", "b"]])) {
      if (this.chance(0.3)) {
        machine.ports.push(build.novaPort(server, { network: this.network }));
        continue;
      }
      const made = port(suffix);
      build.plug(made, server);
      machine.ports.push(made);
      if (suffix !== "a" || this.chance(0.5)) continue;
      const subports = this.chance(0.5) ? [port("vlan")] : [];
      machine.trunking.push(build.trunk(made, { name: `${name}-trunk`, subports }), ...subports);
    }
    if (this.chance(0.5)) machine.address = build.floatingIp({ port: machine.ports[0] });
    if (this.chance(0.4)) this.addDisk(machine, "root");
    if (this.chance(0.2)) this.addDisk(machine, "scratch");
    if (this.chance(0.6)) this.addDisk(machine, "data");
    return machine;
  }

  addDisk({ server, disks }: Machine, role: "root" | "scratch" | "data"): Disk {
    const volume = this.cloud.build.volume({ name: `${server.name}-${role}` });
    const disk = { volume, diesWithServer: role !== "data", snapshots: [] };
    this.cloud.build.attach(volume, server, { root: role === "root", deleteOnTermination: disk.diesWithServer });
    disks.push(disk);
    return disk;
  }

  diskOf(machine: Machine, role: "root" | "data"): Disk {
    return machine.disks.find(({ volume }) => volume.name.endsWith(role)) ?? this.addDisk(machine, role);
  }

  /** Sometimes saves it, with `--keep` or the protect tag. */
  spares(kind: string, row: Row, probability: number): boolean {
    if (!this.chance(probability)) return false;
    if (this.chance(0.5)) this.keep.push(`openstack:${kind}/${row.id}`);
    else this.cloud.tag(row, PROTECTED);
    return true;
  }

  /** Dooms these, and every link that has one of them at an end. */
  doom(rows: readonly Row[]): void {
    for (const uid of this.withLinks(rows)) this.mustGo.add(uid);
  }

  withLinks(rows: readonly Row[]): string[] {
    const ids = new Set(rows.map(({ id }) => id));
    const uids = this.cloud.items().map(({ uid }) => uid);
    return uids.filter((uid) => uid.split("/").some((part) => ids.has(part)));
  }

  /** A machine takes its parts. Its data volumes, snapshots and address go only when included. */
  doomMachine(machine: Machine, include: readonly Include[]): void {
    this.doom([machine.server, ...machine.ports, ...machine.trunking]);
    const { address } = machine;
    if (address && include.includes("addresses") && !this.spares("floating-ip", address, 0.15)) this.doom([address]);
    for (const disk of machine.disks) {
      const goes = (disk.diesWithServer || include.includes("volumes")) && !this.spares("volume", disk.volume, 0.25);
      // Cinder cannot delete a volume and keep its snapshots, so that request would be refused.
      if (this.chance(0.3) && (goes ? include.includes("snapshots") : !include.includes("snapshots"))) {
        disk.snapshots.push(this.cloud.build.snapshot(disk.volume));
      }
      if (goes) this.doom([disk.volume, ...disk.snapshots]);
    }
  }

  /** After meddling, these may or may not be reached. */
  excuse(uids: Iterable<string>): void {
    for (const uid of [...uids]) if (this.mustGo.delete(uid)) this.mayGo.add(uid);
  }

  /** After meddling, these must survive. */
  reprieve(rows: readonly Row[]): void {
    for (const { id } of rows) {
      this.mustGo.delete(id);
      this.mayGo.delete(id);
    }
  }

  finish(request: TeardownRequest, meddling: Meddling[], refused?: boolean): GeneratedWorld {
    const { mustGo, mayGo, keep } = this;
    return {
      clouds: [this.cloud],
      request: { ...request, ...(keep.length > 0 && { keep }) },
      mustGo,
      mayGo,
      meddling,
      refused,
    };
  }
}

function everythingOf({ server, ports, trunking, disks, address }: Machine): Row[] {
  const storage = disks.flatMap(({ volume, snapshots }) => [volume, ...snapshots]);
  return [server, ...ports, ...trunking, ...storage, ...(address ? [address] : [])];
}

/** `contained` is set when the request covers the network too, so that saving a machine saves much else. */
function meddlingWith(estate: Estate, machine: Machine, contained = false): Meddling[] {
  const { cloud, mustGo } = estate;
  const { state, build } = cloud;
  const { server, disks, address } = machine;
  const isLeaving = () => server.task_state === "deleting" || server.status === "DELETED";
  const isUntouched = () =>
    mustGo.has(server.id) && state.servers.has(server.id) && server.task_state === null && !isLeaving();
  const doomedDisk = (statuses: string[]) =>
    disks.find(
      ({ volume }) => mustGo.has(volume.id) && state.volumes.has(volume.id) && statuses.includes(volume.status),
    );

  const meddling: Meddling[] = [
    {
      name: `someone deletes ${server.name}`,
      anyTime: true,
      happen() {
        if (!isUntouched() || disks.some((disk) => disk.diesWithServer && !mustGo.has(disk.volume.id))) return;
        // If no plan has been stored yet, nothing leads to what the server leaves behind.
        if (!contained) estate.excuse(estate.withLinks(everythingOf(machine)));
        deleteServer(state, server);
      },
    },
    {
      name: `someone releases the address of ${server.name}`,
      anyTime: true,
      happen() {
        if (address && mustGo.has(address.id)) state.floatingIps.remove(address);
      },
    },
    {
      name: `someone protects ${server.name}`,
      happen() {
        if (!isUntouched()) return;
        cloud.tag(server, PROTECTED);
        estate.excuse(contained ? mustGo : estate.withLinks(everythingOf(machine)));
        const bound = machine.ports.filter(({ id }) => state.ports.has(id));
        const attached = disks.filter((disk) => disk.diesWithServer && disk.volume.status === "in-use");
        estate.reprieve([server, ...bound, ...attached.map(({ volume }) => volume)]);
      },
    },
    {
      name: `someone protects a volume of ${server.name}`,
      happen() {
        const disk = doomedDisk(["available", "in-use"]);
        if (!disk || (disk.diesWithServer && state.servers.has(server.id) && isLeaving())) return;
        cloud.tag(disk.volume, PROTECTED);
        estate.excuse(estate.withLinks(disk.snapshots));
        estate.reprieve([disk.volume]);
      },
    },
  ];
  if (contained) return meddling;
  return [
    ...meddling,
    {
      name: `someone attaches a freed volume of ${server.name} elsewhere`,
      happen() {
        const disk = doomedDisk(["available"]);
        if (!disk) return;
        build.attach(disk.volume, estate.bystander);
        estate.excuse(estate.withLinks(disk.snapshots));
        estate.reprieve([disk.volume]);
      },
    },
    {
      name: `someone plugs a freed port of ${server.name} in elsewhere`,
      happen() {
        const isFree = ({ id, device_id }: Port) =>
          state.ports.has(id) && !device_id && state.trunks.where("port_id", id).length === 0;
        const port = machine.ports.find(isFree);
        if (!port) return;
        build.plug(port, estate.bystander);
        estate.excuse(estate.withLinks(address ? [port, address] : [port]));
        estate.reprieve([port]);
      },
    },
  ];
}

function namesake(estate: Estate, { server }: Machine, isTargetedByName: boolean): Meddling {
  let made = false;
  return {
    name: `someone makes a new ${server.name}`,
    happen() {
      // Two servers of one name would only make the name ambiguous.
      if (made || (isTargetedByName && estate.cloud.state.servers.has(server.id))) return;
      made = true;
      const twin = estate.cloud.build.server({ name: server.name, network: estate.network, ageMs: 0 });
      // A stored plan spares it, but a command that plans afresh has named it.
      if (isTargetedByName) for (const id of [twin.id, ...twin.port_ids]) estate.mayGo.add(id);
    },
  };
}

function someIncludes(estate: Estate): Include[] {
  return (["volumes", "addresses", "snapshots"] as const).filter(() => estate.chance(0.5));
}

const namedMachines: WorldGenerator = (world) => {
  const estate = new Estate(world);
  const include = someIncludes(estate);
  const byName = estate.chance(0.5);
  const chosen = estate.machines.filter((_, at) => at === 0 || estate.chance(0.5));
  for (const machine of chosen) estate.doomMachine(machine, include);
  const unlock = estate.chance(0.15);
  if (unlock) estate.cloud.state.servers.update(chosen[0]!.server, { lockedBy: "owner" });
  const targets = chosen.map(({ server }) => `openstack:server/${byName ? server.name : server.id}`);
  const meddling = chosen.flatMap((machine) => [...meddlingWith(estate, machine), namesake(estate, machine, byName)]);
  return estate.finish({ targets, include, unlock }, meddling);
};

const taggedMachines: WorldGenerator = (world) => {
  const estate = new Estate(world);
  const { cloud } = estate;
  const tags = { cluster: "blue" };
  const include = someIncludes(estate);
  const meddling: Meddling[] = [];
  for (const [at, machine] of estate.machines.entries()) {
    if (at > 0 && estate.chance(0.3)) continue;
    if (estate.chance(0.5)) cloud.tag(machine.server, tags);
    else cloud.state.servers.update(machine.server, { metadata: tags });
    // What a filter selects and something saves is kept with all its parts, and the rest goes ahead.
    if (at > 0 && estate.spares("server", machine.server, 0.3)) continue;
    estate.doomMachine(machine, include);
    meddling.push(...meddlingWith(estate, machine), namesake(estate, machine, false));
  }
  if (estate.chance(0.5)) estate.doom([cloud.build.volume({ name: "claim", tags })]);
  if (estate.chance(0.3)) estate.doom([cloud.build.port({ name: "reserved", network: estate.network, tags })]);
  cloud.build.volume({ name: "claim", tags: { cluster: "green" } });
  return estate.finish({ targets: ["openstack"], tags, include }, meddling);
};

/** A data volume that is named by id is detached from a machine that stays. */
export const attachedVolume: WorldGenerator = (world) => {
  const estate = new Estate(world);
  const { volume } = estate.diskOf(estate.machines[0]!, "data");
  estate.doom([volume]);
  return estate.finish({ targets: [`openstack:volume/${volume.id}`] }, []);
};

const wholeProject: WorldGenerator = (world) => {
  const estate = new Estate(world);
  const { cloud, network } = estate;
  const { build, state } = cloud;
  const [first, ...others] = estate.machines;
  const groups = [build.securityGroup({ name: "control" }), build.securityGroup({ name: "workers" })] as const;
  const spare = build.volume({ name: "spare" });
  const loose: Row[] = [...groups, build.rule(groups[0], groups[1]), build.rule(groups[1], groups[0]), spare];
  if (estate.chance(0.3)) loose.push(build.backup(spare));
  if (estate.chance(0.3)) loose.push(build.image({ name: "golden" }));
  if (estate.chance(0.3)) loose.push(build.serverGroup({ name: "workers" }));
  if (estate.chance(0.3)) {
    const balancer = build.loadBalancer({ name: "api", network });
    loose.push(balancer, state.ports.get(balancer.vip_port_id)!);
  }
  // A key pair is its user's, not the project's.
  build.keyPair("operator");
  estate.doom([...loose, estate.bystander, ...state.ports.where("device_id", estate.bystander.id)]);

  const spared = others.filter((machine) => estate.spares("server", machine.server, 0.3));
  const doomed = estate.machines.filter((machine) => !spared.includes(machine));
  for (const machine of doomed) estate.doomMachine(machine, ["volumes", "addresses", "snapshots"]);
  // A machine that stays needs its network, and the router behind it.
  if (spared.length === 0) {
    const routers = state.routers.where("project_id", build.account.projectId);
    estate.doom([
      network,
      build.subnetOf(network),
      ...routers,
      ...state.ports.where("device_id", `dhcp-${network.id}`),
    ]);
  }
  const targets = [`openstack:project/${estate.pick(["sandbox", build.account.projectId])}`];
  return estate.finish({ targets }, meddlingWith(estate, first!, true));
};

const refusedRequest: WorldGenerator = (world) => {
  const estate = new Estate(world);
  const { cloud } = estate;
  const machine = estate.machines[0]!;
  const { server } = machine;
  const target = estate.pick([
    () => `port/${machine.ports[0]!.id}`,
    () => `volume/${estate.diskOf(machine, "root").volume.id}`,
    () => `network/${estate.network.id}`,
    () => {
      cloud.tag(server, PROTECTED);
      return `server/${server.id}`;
    },
    () => {
      cloud.state.servers.update(server, { lockedBy: "owner" });
      return `server/${server.id}`;
    },
  ])();
  return estate.finish({ targets: [`openstack:${target}`] }, [], true);
};

// The commonest job is listed twice, so that it is drawn more often.
export const generators: WorldGenerator[] = [
  namedMachines,
  namedMachines,
  taggedMachines,
  attachedVolume,
  wholeProject,
  refusedRequest,
];
