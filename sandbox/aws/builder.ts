import { randomUuid } from "../core/random.ts";
import { scale } from "./auto-scaling.ts";
import { launchForFleet } from "./ec2/fleets.ts";
import { changeAttachment, finishTermination, powerOff, unmount } from "./lifecycle.ts";
import { MachineBuilder } from "./machine-builder.ts";
import type { Balancer, Fleet, Forwarder, NetworkInterface, Tags } from "./records.ts";
import type { Common } from "./region.ts";
import { forwarderParent } from "./relations.ts";

/** How the interfaces that other services hold look. */
const SERVICES = {
  lambda: { type: "lambda", describe: (name: string): string => `AWS Lambda VPC ENI-${name}` },
  eks: { type: "interface", describe: (name: string): string => `Amazon EKS ${name}` },
  rds: { type: "interface", describe: (): string => "RDSNetworkInterface" },
  elasticache: { type: "interface", describe: (name: string): string => `ElastiCache ${name}-0001-001` },
  opensearch: { type: "interface", describe: (name: string): string => `ES ${name}` },
  efs: { type: "efs", describe: (name: string): string => `EFS mount target for ${name}` },
  "instance-connect": {
    type: "ec2_instance_connect_endpoint",
    describe: (name: string): string => `EC2 Instance Connect Endpoint ${name}`,
  },
  "route-server": { type: "interface", describe: (): string => "" },
  "transit-gateway": {
    type: "transit_gateway",
    describe: (name: string): string => `Network Interface for Transit Gateway Attachment ${name}`,
  },
};
const SERVICE_ACCOUNT = "999900001111";

export interface BalancerOptions extends Common {
  readonly subnets?: readonly string[];
  readonly groups?: readonly string[];
  /** Otherwise its interfaces have public addresses, which pin the internet gateway. */
  readonly internal?: boolean;
}

export interface AutoScalingOptions extends Common {
  readonly subnets?: readonly string[];
  /** How many instances it keeps. They get its tags. Default: 1. */
  readonly size?: number;
  readonly groups?: readonly string[];
  readonly launchTemplate?: string;
  readonly launchConfiguration?: { readonly image: string; readonly keyName?: string };
  readonly overrideTemplates?: readonly string[];
  /** By name. */
  readonly placementGroup?: string;
  /** A lifecycle hook runs before each instance is terminated, as one that drains it or copies its data would. */
  readonly terminationHook?: boolean;
  readonly targetGroups?: readonly string[];
  readonly classicBalancers?: readonly string[];
  readonly deletionProtection?: "prevent-force-deletion" | "prevent-all-deletion";
}

type Held = Pick<NetworkInterface, "type" | "description" | "groupIds"> & Partial<NetworkInterface>;

/**
 * Makes and changes resources at once, with no API call. Each maker returns the id that ends the resource's address.
 *
 *     const subnet = aws.build.subnet({ vpc: aws.build.vpc({ name: "staging" }) });
 *     const web = aws.build.instance({ name: "web", subnet });
 *     aws.build.volume({ name: "data", instance: web, mounted: true });
 */
export class AwsBuilder extends MachineBuilder {
  /** Public if it is given an `address`. */
  natGateway(options: Common & { subnet: string; address?: string }): string {
    const { region } = this;
    const { id: subnetId, vpcId } = region.subnets.need(options.subnet);
    const id = region.newId("nat");
    const description = `Interface for NAT Gateway ${id}`;
    const interfaceId = this.#heldInterface(subnetId, { type: "nat_gateway", description, groupIds: [], serves: id });
    if (options.address) this.associateAddress(options.address, interfaceId);
    region.natGateways.add({
      ...region.row(id, options),
      vpcId,
      subnetId,
      interfaceId,
      allocationId: options.address,
      state: "available",
    });
    return id;
  }

  /** An interface endpoint if it is given `subnets`, and otherwise a gateway endpoint. */
  vpcEndpoint(
    options: Common & {
      vpc: string;
      service?: string;
      subnets?: readonly string[];
      groups?: readonly string[];
      routeTables?: readonly string[];
    },
  ): string {
    const { region } = this;
    const { vpc, subnets = [], groups = [this.defaultsOf(vpc).securityGroup], routeTables = [] } = options;
    const type = subnets.length > 0 ? "Interface" : "Gateway";
    const service = options.service ?? `com.amazonaws.${region.name}.${type === "Gateway" ? "s3" : "sts"}`;
    const { id } = region.endpoints.add({
      ...region.row(region.newId("vpce"), options),
      vpcId: vpc,
      service,
      type,
      state: "available",
    });
    for (const subnet of subnets) {
      this.#heldInterface(subnet, {
        type: "vpc_endpoint",
        description: `VPC Endpoint Interface ${id}`,
        groupIds: groups,
        serves: id,
      });
    }
    for (const table of routeTables) this.route(table, `pl-${id.slice(-8)}`, id);
    return id;
  }

  /** An interface that a service holds. `owner` is the function, cluster, file system or attachment. */
  serviceInterface(options: {
    service: keyof typeof SERVICES;
    subnet: string;
    owner?: string;
    groups?: readonly string[];
    /** The mount target, for EFS. */
    part?: string;
    /** The uid of what it goes with. Without one, it never goes. */
    serves?: string;
  }): string {
    const { service, owner = "example", part = service === "efs" ? "fsmt-01234567" : undefined, serves } = options;
    const { type, describe } = SERVICES[service];
    return this.#heldInterface(options.subnet, {
      type,
      serves,
      description: `${describe(owner)}${part ? ` (${part})` : ""}`,
      groupIds: options.groups ?? [],
      requesterId: options.service === "rds" ? "amazon-rds" : SERVICE_ACCOUNT,
    });
  }

  /** Returns its name. */
  classicBalancer(options: BalancerOptions = {}): string {
    const name = options.name ?? `lb-${this.region.hex(8)}`;
    return this.region.classicBalancers.add(this.#balancer(name, name, options)).id;
  }

  /** Returns `<app|net>/<name>/<hex>`. It gets one listener for each of `targetGroups`. */
  balancer(
    options: BalancerOptions & {
      type?: "app" | "net";
      targetGroups?: readonly string[];
      deletionProtection?: boolean;
    } = {},
  ): string {
    const { name = `lb-${this.region.hex(8)}`, type = "app", targetGroups = [], deletionProtection = false } = options;
    const row = this.#balancer(`${type}/${name}/${this.region.hex(16)}`, name, options);
    const { id } = this.region.balancers.add({ ...row, deletionProtection });
    for (const group of targetGroups) this.listener({ balancer: id, targetGroups: [group] });
    return id;
  }

  /** Returns `<balancer>/<hex>`. Without `targetGroups`, it gives a fixed response. */
  listener(options: { balancer: string; targetGroups?: readonly string[]; port?: number; tags?: Tags }): string {
    const { listeners, balancers } = this.region;
    const { id } = balancers.need(options.balancer);
    const port = options.port ?? 80 + listeners.where(forwarderParent, id).length;
    return listeners.add({ ...this.#forwarder(id, options), port }).id;
  }

  /** Returns `<listener>/<hex>`. */
  listenerRule(options: {
    listener: string;
    targetGroups?: readonly string[];
    priority?: number;
    tags?: Tags;
  }): string {
    const { listeners, listenerRules } = this.region;
    const { id } = listeners.need(options.listener);
    const priority = options.priority ?? 1 + listenerRules.where(forwarderParent, id).length;
    return listenerRules.add({ ...this.#forwarder(id, options), priority }).id;
  }

  /** Returns `<name>/<hex>`. */
  targetGroup({ vpc, name = "targets", ...rest }: Common & { vpc: string }): string {
    const { region } = this;
    return region.targetGroups.add({ ...region.row(`${name}/${region.hex(16)}`, rest), name, vpcId: vpc }).id;
  }

  /** Launches its instances at once. Returns its name. */
  autoScalingGroup(options: AutoScalingOptions = {}): string {
    const { region } = this;
    const { name = `group-${region.hex(8)}`, size = 1, tags, operator } = options;
    const path = `autoScalingGroup:${randomUuid(region.world.random)}:autoScalingGroupName/${name}`;
    const group = region.autoScalingGroups.add({
      ...region.row(name, { tags, operator }),
      arn: `arn:aws:autoscaling:${region.name}:${region.account}:${path}`,
      subnetIds: options.subnets ?? [this.sharedSubnet()],
      groupIds: options.groups ?? [],
      launchTemplateId: options.launchTemplate,
      launchConfiguration: options.launchConfiguration,
      overrideTemplateIds: options.overrideTemplates ?? [],
      placementGroup: options.placementGroup,
      terminationHook: options.terminationHook ?? false,
      targetGroupIds: options.targetGroups ?? [],
      classicBalancers: options.classicBalancers ?? [],
      min: size,
      max: size,
      desired: size,
      suspended: [],
      deletionProtection: options.deletionProtection ?? "none",
      deleting: false,
    });
    scale(region, group);
    return name;
  }

  /** An EC2 Fleet, or with `spot` a Spot Fleet. It launches one instance at once. */
  fleet(
    options: Common & {
      type?: Fleet["type"];
      spot?: boolean;
      subnet?: string;
      launchTemplate?: string;
      empty?: boolean;
      launchTemplateName?: string;
      overrides?: Fleet["overrides"];
    } = {},
  ): string {
    const { region } = this;
    const fleet = region.fleets.add({
      ...region.row(`${options.spot ? "sfr" : "fleet"}-${randomUuid(region.world.random)}`, options),
      type: options.type ?? "maintain",
      subnetId: options.subnet ?? this.sharedSubnet(),
      launchTemplateId: options.launchTemplate,
      launchTemplateName: options.launchTemplateName,
      overrides: options.overrides,
    });
    if (!options.empty) launchForFleet(region, fleet);
    return fleet.id;
  }

  /** Adds tags to a resource of any kind. */
  tag(id: string, tags: Tags): void {
    const { table } = this.region.locate(id);
    const row = table.need(id);
    table.update(row, { tags: { ...row.tags, ...tags } });
  }

  /** Whether the guest holds a volume. Letting go completes a detach that is `busy`. */
  setMounted(volume: string, instance: string, mounted: boolean): void {
    const row = this.region.volumes.need(volume);
    if (mounted) changeAttachment(this.region, row, instance, { mounted });
    else unmount(this.region, row, instance);
  }

  stop(instance: string): void {
    powerOff(this.region, this.region.instances.need(instance));
  }

  /** Ends an instance, with the usual consequences for its parts. */
  terminate(instance: string): void {
    finishTermination(this.region, this.region.instances.need(instance));
  }

  #forwarder(
    parentId: string,
    { targetGroups = [], tags }: { targetGroups?: readonly string[]; tags?: Tags },
  ): Forwarder {
    const { region } = this;
    const row = region.row("", { tags });
    const targetGroupIds = targetGroups.map((id) => region.targetGroups.need(id).id);
    return { ...row, id: `${parentId}/${row.serial.toString(16).padStart(16, "0")}`, parentId, targetGroupIds };
  }

  #balancer(id: string, name: string, options: BalancerOptions): Balancer {
    const { region } = this;
    const { subnets = [this.sharedSubnet()], internal = false } = options;
    const { vpcId } = region.subnets.need(subnets[0]);
    const isNetwork = id.startsWith("net/");
    const groupIds = options.groups ?? (isNetwork ? [] : [this.defaultsOf(vpcId).securityGroup]);
    const host = `${internal ? "internal-" : ""}${name}`;
    const dnsName = isNetwork
      ? `${name}-${id.slice(-16)}.elb.${region.name}.amazonaws.com`
      : `${host}-${1_000_000_000 + region.nextSerial()}.${region.name}.elb.amazonaws.com`;
    for (const subnet of subnets) {
      this.#heldInterface(subnet, {
        type: isNetwork ? "network_load_balancer" : "interface",
        description: `ELB ${id}`,
        groupIds,
        requesterId: isNetwork ? SERVICE_ACCOUNT : "amazon-elb",
        publicIp: internal ? undefined : region.newPublicIp(),
        // A classic balancer's name can be used again while its interfaces linger; its host name cannot.
        serves: dnsName,
      });
    }
    const common = region.row(id, { tags: options.tags });
    return {
      ...common,
      name,
      vpcId,
      subnetIds: subnets,
      groupIds,
      dnsName,
      internal,
      deletionProtection: false,
    };
  }

  #heldInterface(subnet: string, fields: Held): string {
    const { region } = this;
    const eni = region.interfaces.need(this.networkInterface({ subnet }));
    const attachment = {
      id: region.newId("ela-attach"),
      deviceIndex: 1,
      deleteOnTermination: false,
      status: "attached",
    } as const;
    region.interfaces.update(eni, { requesterId: SERVICE_ACCOUNT, attachment, ...fields });
    return eni.id;
  }
}
