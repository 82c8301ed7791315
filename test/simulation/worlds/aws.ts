// What must become of each world is worked out here from the ownership rules, and never by asking the planner.
import { AwsSandbox } from "../../../sandbox/aws/index.ts";
import { deleteVolume, terminateInstance } from "../../../sandbox/aws/lifecycle.ts";
import { attachmentOf, isRunning, volumesOf } from "../../../sandbox/aws/relations.ts";
import type { World } from "../../../sandbox/core/world.ts";
import type { TeardownRequest } from "../../../src/model/request.ts";
import { type Include, PROTECT_TAG } from "../../../src/model/resource.ts";
import type { GeneratedWorld, Meddling, WorldGenerator } from "../world.ts";

const PROTECTED = { [PROTECT_TAG]: "" };
const ANYWHERE = "0.0.0.0/0";

interface Disk {
  id: string;
  diesWithInstance: boolean;
  snapshots: string[];
}

interface Machine {
  id: string;
  /** The primary one first. */
  interfaces: string[];
  /** The root volume first. */
  disks: Disk[];
  address?: string;
}

/** A VPC with one to three machines, and a look-alike in another VPC. */
class Estate {
  readonly cloud: AwsSandbox;
  readonly vpc: string;
  readonly subnet: string;
  readonly gateway: string;
  readonly group: string;
  readonly machines: Machine[];
  readonly bystander: string;
  readonly mustGo = new Set<string>();
  readonly mayGo = new Set<string>();
  readonly keep: string[] = [];
  readonly #world: World;

  constructor(world: World) {
    this.#world = world;
    this.cloud = new AwsSandbox(world);
    const { build } = this.cloud;
    this.vpc = build.vpc({ name: "cluster" });
    this.subnet = build.subnet({ vpc: this.vpc });
    this.gateway = build.internetGateway({ vpc: this.vpc });
    this.group = build.securityGroup({ vpc: this.vpc, name: "workers" });
    this.machines = Array.from({ length: this.pick([1, 1, 2, 3]) }, (_, at) => this.#machine(`worker-${at + 1}`));
    this.bystander = build.instance({ name: "worker-1", tags: { cluster: "blueberry" } });
  }

  chance(probability: number): boolean {
    return this.#world.random() < probability;
  }

  pick<T>(choices: readonly T[]): T {
    return choices[Math.floor(this.#world.random() * choices.length)]!;
  }

  #machine(name: string): Machine {
    const { build } = this.cloud;
    const id = build.instance({
      name,
      subnet: this.subnet,
      groups: [this.group],
      publicIp: this.chance(0.3),
      stopped: this.chance(0.1),
    });
    const { primaryInterface, rootVolume } = build.partsOf(id);
    const machine: Machine = {
      id,
      interfaces: [primaryInterface],
      disks: [{ id: rootVolume, diesWithInstance: true, snapshots: [] }],
    };
    if (this.chance(0.5))
      machine.interfaces.push(build.networkInterface({ instance: id, deleteOnTermination: this.chance(0.3) }));
    if (this.chance(0.5)) machine.address = build.address({ on: this.pick(machine.interfaces) });
    for (const diesWithInstance of [true, false]) {
      if (!this.chance(diesWithInstance ? 0.2 : 0.6)) continue;
      // A mounted volume stays busy if it is detached before its instance has ended.
      const volume = build.volume({ instance: id, deleteOnTermination: diesWithInstance, mounted: true });
      machine.disks.push({ id: volume, diesWithInstance, snapshots: [] });
    }
    return machine;
  }

  /** Sometimes saves it, with `--keep` or the protect tag. */
  spares(id: string, probability: number): boolean {
    if (!this.chance(probability)) return false;
    if (this.chance(0.5)) this.keep.push(this.cloud.addressOf(id));
    else this.cloud.build.tag(id, PROTECTED);
    return true;
  }

  /** The uids of these, and of every link that has one of them at an end. */
  withLinks(ids: readonly string[]): string[] {
    const { addresses, rules, routeTables } = this.cloud.state;
    // Most links name their ends in their address. These do not.
    const ends = new Map<string, (string | undefined)[]>();
    for (const { id, association } of addresses.all())
      if (association) ends.set(association.id, [id, association.interfaceId]);
    for (const { id, groupId, peerGroupId } of rules.all()) ends.set(id, [groupId, peerGroupId]);
    for (const { id, associations } of routeTables.all())
      for (const each of associations) ends.set(each.id, [id, each.subnetId]);
    const touches = (address: string, uid: string) => {
      const id = address.slice(address.indexOf("/") + 1);
      const named = /-attachment\/|:route\//.test(address) ? id.split("/") : [id];
      return [...named, ...(ends.get(uid) ?? [])].some((end) => end && ids.includes(end));
    };
    return this.cloud.items().flatMap(({ address, uid }) => (touches(address, uid) ? [uid] : []));
  }

  doom(ids: readonly string[]): void {
    for (const uid of this.withLinks(ids)) this.mustGo.add(uid);
  }

  /** A machine takes its parts. Its data volumes, their snapshots and its address go only when included. */
  doomMachine(machine: Machine, include: readonly Include[]): void {
    const { address } = machine;
    this.doom([machine.id, ...machine.interfaces]);
    if (address && include.includes("addresses") && !this.spares(address, 0.15)) this.doom([address]);
    for (const disk of machine.disks) {
      const goes = (disk.diesWithInstance || include.includes("volumes")) && !this.spares(disk.id, 0.2);
      if (this.chance(0.3)) disk.snapshots.push(this.cloud.build.snapshot({ volume: disk.id }));
      if (goes) this.doom([disk.id, ...(include.includes("snapshots") ? disk.snapshots : [])]);
    }
  }

  /** After meddling, these may or may not be reached. */
  excuse(uids: Iterable<string>): void {
    for (const uid of [...uids]) if (this.mustGo.delete(uid)) this.mayGo.add(uid);
  }

  /** After meddling, these must survive. */
  reprieve(uids: readonly string[]): void {
    for (const uid of uids) {
      this.mustGo.delete(uid);
      this.mayGo.delete(uid);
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

function everythingOf({ id, interfaces, disks, address }: Machine): string[] {
  return [id, ...interfaces, ...disks.flatMap((disk) => [disk.id, ...disk.snapshots]), ...(address ? [address] : [])];
}

/** `contained` is set when the request covers the network too, so that saving a machine saves much else. */
function meddlingWith(estate: Estate, machine: Machine, contained = false): Meddling[] {
  const { cloud, mustGo, mayGo, bystander } = estate;
  const { state, build } = cloud;
  const { id, disks } = machine;
  const isWhole = () => isRunning(state, id) || state.instances.need(id).state === "stopped";
  const isUntouched = () => mustGo.has(id) && isWhole();
  const dying = () =>
    volumesOf(state, id)
      .filter((volume) => attachmentOf(volume, id)!.deleteOnTermination)
      .map((volume) => volume.id);
  const doomedDisks = () =>
    disks.filter((disk) => mustGo.has(disk.id) && state.volumes.get(disk.id)?.deleting === false);
  const freedDisk = () => doomedDisks().find((disk) => state.volumes.need(disk.id).attachments.length === 0);
  const save = (disk: Disk) => {
    estate.excuse(disk.snapshots);
    estate.reprieve([disk.id]);
  };
  const addDisk = (tags?: typeof PROTECTED): Meddling => ({
    name: `someone gives ${id} a ${tags ? "protected " : ""}disk that would die with it`,
    happen() {
      if (!isUntouched()) return;
      const volume = build.volume({ instance: id, deleteOnTermination: true, tags });
      // A stored plan stops short of it, but a command that plans afresh lists it, and takes it unless it is protected.
      for (const uid of estate.withLinks([volume])) if (uid !== volume || !tags) mayGo.add(uid);
    },
  });

  const meddling: Meddling[] = [
    {
      name: `someone terminates ${id}`,
      anyTime: true,
      happen() {
        if (!isUntouched() || dying().some((volume) => !mustGo.has(volume))) return;
        // If no plan has been stored yet, nothing leads to what the instance leaves behind.
        estate.excuse(estate.withLinks(everythingOf(machine)));
        terminateInstance(state, state.instances.need(id));
      },
    },
    {
      name: `someone deletes a freed volume of ${id}`,
      anyTime: true,
      happen() {
        const disk = freedDisk();
        if (!disk) return;
        estate.excuse(disk.snapshots);
        deleteVolume(state, state.volumes.need(disk.id));
      },
    },
    {
      name: `someone protects ${id}`,
      happen() {
        if (!isUntouched()) return;
        build.tag(id, PROTECTED);
        estate.excuse(contained ? mustGo : estate.withLinks(everythingOf(machine)));
        estate.reprieve([id, machine.interfaces[0]!, ...dying()]);
      },
    },
    {
      name: `someone protects a volume of ${id}`,
      happen() {
        const disk = doomedDisks().findLast((each) => isWhole() || !each.diesWithInstance);
        if (!disk) return;
        build.tag(disk.id, PROTECTED);
        save(disk);
      },
    },
    {
      name: `someone attaches a freed volume of ${id} elsewhere`,
      happen() {
        const disk = freedDisk();
        if (!disk) return;
        build.attachVolume(disk.id, bystander, { mounted: true });
        save(disk);
      },
    },
    addDisk(),
    addDisk(PROTECTED),
  ];
  if (contained || !machine.address) return meddling;
  const address = machine.address;
  return [
    ...meddling,
    {
      name: `someone moves the freed address of ${id} elsewhere`,
      happen() {
        const row = state.addresses.get(address);
        if (!row || row.association || !mustGo.has(address)) return;
        build.associateAddress(address, build.networkInterface({ instance: bystander }));
        estate.reprieve([address]);
      },
    },
  ];
}

function someIncludes(estate: Estate): Include[] {
  return (["volumes", "addresses", "snapshots"] as const).filter(() => estate.chance(0.5));
}

const namedMachines: WorldGenerator = (world) => {
  const estate = new Estate(world);
  const { cloud } = estate;
  const include = someIncludes(estate);
  const chosen = estate.machines.filter((_, at) => at === 0 || estate.chance(0.5));
  for (const machine of chosen) estate.doomMachine(machine, include);
  const unlock = estate.chance(0.15);
  if (unlock) cloud.state.instances.update(cloud.state.instances.need(chosen[0]!.id), { terminationProtection: true });
  const targets = chosen.map(({ id }) => estate.pick([id, `aws:instance/${id}`, cloud.addressOf(id)]));
  return estate.finish(
    { targets, include, unlock },
    chosen.flatMap((machine) => meddlingWith(estate, machine)),
  );
};

const taggedMachines: WorldGenerator = (world) => {
  const estate = new Estate(world);
  const { build } = estate.cloud;
  // Were the second passed to EC2 as it is, it would match the bystander's tag.
  const tags = { cluster: estate.pick(["blue", "blue*"]) };
  const include = someIncludes(estate);
  const meddling: Meddling[] = [];
  for (const [at, machine] of estate.machines.entries()) {
    if (at > 0 && estate.chance(0.3)) continue;
    build.tag(machine.id, tags);
    // What a filter selects and something saves is kept with all its parts, and the rest goes ahead.
    if (at > 0 && estate.spares(machine.id, 0.3)) continue;
    estate.doomMachine(machine, include);
    meddling.push(...meddlingWith(estate, machine));
  }
  if (estate.chance(0.5)) estate.doom([build.volume({ name: "claim", tags })]);
  if (estate.chance(0.3)) estate.doom([build.networkInterface({ subnet: estate.subnet, tags })]);
  build.volume({ name: "claim", tags: { cluster: "green" } });
  return estate.finish({ targets: ["aws"], tags, include }, meddling);
};

/** A data volume that is named by id is detached from every machine that it is on, and they stay. */
export const attachedVolume: WorldGenerator = (world) => {
  const estate = new Estate(world);
  const { build } = estate.cloud;
  const volume = build.volume({ multiAttach: estate.machines.length > 1 });
  for (const { id } of estate.machines) build.attachVolume(volume, id);
  estate.doom([volume]);
  return estate.finish({ targets: [volume] }, []);
};

const wholeVpc: WorldGenerator = (world) => {
  const estate = new Estate(world);
  const { cloud, vpc, subnet, gateway, group } = estate;
  const { build, state } = cloud;
  const subnets = [subnet];
  const contents = [vpc, subnet, gateway, group, ...Object.values(build.defaultsOf(vpc))];
  const sometimes = (make: () => string[]) => void (estate.chance(0.35) && contents.push(...make()));
  sometimes(() => [build.routeTable({ vpc, subnets, routes: { [ANYWHERE]: gateway } })]);
  sometimes(() => [build.networkAcl({ vpc, subnets })]);
  sometimes(() => [build.vpcEndpoint({ vpc, subnets, groups: [group] })]);
  sometimes(() => [build.classicBalancer({ subnets, groups: [group] })]);
  sometimes(() => {
    const other = build.securityGroup({ vpc });
    build.rule({ group, peer: other });
    build.rule({ group: other, peer: group, egress: estate.chance(0.5) });
    return [other];
  });
  // The NAT gateway's address and the group's launch template are only used, so they stay.
  sometimes(() => {
    const nat = build.natGateway({ subnet, address: build.address() });
    return [nat, build.routeTable({ vpc, routes: { [ANYWHERE]: nat } })];
  });
  sometimes(() => {
    const name = build.autoScalingGroup({ subnets, groups: [group], launchTemplate: build.launchTemplate() });
    const members = state.instances.all().filter((instance) => instance.autoScalingGroup === name);
    return [name, ...members.flatMap(({ id }) => [id, build.partsOf(id).rootVolume])];
  });
  sometimes(() => {
    const targetGroups = [build.targetGroup({ vpc })];
    return [...targetGroups, build.balancer({ subnets, groups: [group], targetGroups })];
  });
  const interfaces = state.interfaces.all().filter((eni) => eni.vpcId === vpc);
  estate.doom([...contents, ...interfaces.map(({ id }) => id)]);
  const include = estate.pick<Include[]>([[], ["volumes"]]);
  for (const machine of estate.machines) estate.doomMachine(machine, include);
  return estate.finish(
    { targets: [cloud.addressOf(vpc)], cascade: true, include },
    meddlingWith(estate, estate.machines[0]!, true),
  );
};

const refusedRequest: WorldGenerator = (world) => {
  const estate = new Estate(world);
  const { vpc, subnet } = estate;
  const { build, state } = estate.cloud;
  const { id, interfaces, disks } = estate.machines[0]!;
  state.instances.update(state.instances.need(id), { state: "running" });
  const request = estate.pick<() => TeardownRequest>([
    () => ({ targets: [interfaces[0]!] }),
    () => ({ targets: [disks[0]!.id] }),
    () => ({ targets: [vpc] }),
    () => {
      build.serviceInterface({ service: estate.pick(["lambda", "eks", "rds"]), subnet });
      return { targets: [vpc], cascade: true };
    },
    () => {
      build.tag(id, PROTECTED);
      return { targets: [id], unlock: true };
    },
    () => {
      state.instances.update(state.instances.need(id), { terminationProtection: true });
      return { targets: [id] };
    },
  ])();
  return estate.finish(request, [], true);
};

// The commonest job is listed twice, so that it is drawn more often.
export const generators: WorldGenerator[] = [
  namedMachines,
  namedMachines,
  taggedMachines,
  attachedVolume,
  wholeVpc,
  refusedRequest,
];
