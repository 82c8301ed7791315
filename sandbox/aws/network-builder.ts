import { isMain } from "./ec2/routes.ts";
import { ApiError } from "./errors.ts";
import { PlainBuilder } from "./plain/builder.ts";
import type { Rule } from "./records.ts";
import type { Common } from "./region.ts";
import { tableSubnets } from "./relations.ts";
import { byName, byVpc } from "./table.ts";

const SHARED_SUBNET_CIDR = "172.31.0.0/16";

type InVpc = Common & { readonly vpc: string };

/** The part of the builder that makes networks. */
export class NetworkBuilder extends PlainBuilder {
  /** Comes with its default security group, main route table and default ACL. */
  vpc(options: Common & { cidr?: string; isDefault?: boolean; dhcpOptions?: string } = {}): string {
    const { region } = this;
    const { cidr = "10.0.0.0/16", isDefault = false, dhcpOptions = "default", ownerId } = options;
    const { id } = region.vpcs.add({
      ...region.row(region.newId("vpc"), options),
      cidr,
      isDefault,
      dhcpOptionsId: dhcpOptions,
    });
    const group = this.securityGroup({ vpc: id, name: "default", ownerId });
    this.rule({ group, peer: group, protocol: "-1" });
    const main = region.routeTables.need(this.routeTable({ vpc: id, ownerId }));
    region.routeTables.update(main, { associations: [{ id: region.newId("rtbassoc") }] });
    region.acls.add({ ...region.row(region.newId("acl"), { ownerId }), vpcId: id, isDefault: true });
    return id;
  }

  /** What a VPC came with. */
  defaultsOf(vpc: string): { securityGroup: string; routeTable: string; networkAcl: string } {
    const { groups, routeTables, acls, vpcs } = this.region;
    vpcs.need(vpc);
    return {
      securityGroup: groups.where(byVpc, vpc)[0]?.id ?? "",
      routeTable: routeTables.where(byVpc, vpc).find(isMain)?.id ?? "",
      networkAcl: acls.where(byVpc, vpc).find((acl) => acl.isDefault)?.id ?? "",
    };
  }

  /** `zone` is a letter or a whole name. Default: `a`. */
  subnet(options: InVpc & { zone?: string; cidr?: string }): string {
    const { region } = this;
    const vpc = region.vpcs.need(options.vpc);
    return region.subnets.add({
      ...region.row(region.newId("subnet"), { ownerId: vpc.ownerId, ...options }),
      vpcId: vpc.id,
      zone: this.zoneNamed(options.zone),
      cidr: options.cidr ?? `10.0.${region.subnets.where(byVpc, vpc.id).length}.0/24`,
      aclId: this.defaultsOf(vpc.id).networkAcl,
      aclAssociationId: region.newId("aclassoc"),
    }).id;
  }

  /** Where things go that are given no subnet. It is made, with a VPC, on first use. */
  sharedSubnet(): string {
    const cidr = SHARED_SUBNET_CIDR;
    const existing = this.region.subnets.all().find((subnet) => subnet.cidr === cidr);
    return existing?.id ?? this.subnet({ name: "shared", cidr, vpc: this.vpc({ name: "shared", cidr }) });
  }

  /** Comes with the usual rule that allows all egress. */
  securityGroup(options: InVpc & { description?: string }): string {
    const { region } = this;
    const id = region.newId("sg");
    const { name = `group-${id.slice(-6)}`, description = name } = options;
    const vpcId = region.vpcs.need(options.vpc).id;
    if (name !== "default" && region.groups.where(byName, name).some((group) => group.vpcId === vpcId)) {
      throw new ApiError("InvalidGroup.Duplicate", `The security group '${name}' already exists for VPC '${vpcId}'`);
    }
    region.groups.add({ ...region.row(id, { ...options, name: undefined }), vpcId, name, description });
    this.rule({ group: id, egress: true, protocol: "-1" });
    return id;
  }

  /** A rule of `group` that admits the group `peer`, or else `cidr`. Default: TCP 443 from anywhere. */
  rule(
    options: { group: string; peer?: string } & Partial<
      Pick<Rule, "egress" | "protocol" | "fromPort" | "toPort" | "cidr" | "tags">
    >,
  ): string {
    const { region } = this;
    const {
      egress = false,
      protocol = "tcp",
      fromPort = protocol === "-1" ? -1 : 443,
      toPort = fromPort,
      peer,
      cidr = "0.0.0.0/0",
    } = options;
    const { id: groupId, ownerId } = region.groups.need(options.group);
    const source = peer ? { peerGroupId: region.groups.need(peer).id } : { cidr };
    return region.rules.add({
      ...region.row(region.newId("sgr"), { ownerId, tags: options.tags }),
      groupId,
      egress,
      protocol,
      fromPort,
      toPort,
      ...source,
    }).id;
  }

  /** `routes` maps each destination to the id of its target. */
  routeTable(options: InVpc & { subnets?: readonly string[]; routes?: Readonly<Record<string, string>> }): string {
    const { region } = this;
    const vpc = region.vpcs.need(options.vpc);
    const { id } = region.routeTables.add({
      ...region.row(region.newId("rtb"), options),
      vpcId: vpc.id,
      routes: [],
      associations: [],
    });
    for (const [destination, target] of Object.entries({ [vpc.cidr]: "local", ...options.routes }))
      this.route(id, destination, target);
    for (const subnet of options.subnets ?? []) this.associateRouteTable(id, subnet);
    return id;
  }

  /** The target is a gateway, NAT gateway, peering connection or interface. */
  route(routeTable: string, destination: string, target: string): void {
    const table = this.region.routeTables.need(routeTable);
    if (table.routes.some((route) => route.destination === destination)) {
      throw new ApiError("RouteAlreadyExists", `The route identified by ${destination} already exists.`);
    }
    this.region.routeTables.update(table, {
      routes: [...table.routes, { serial: this.region.nextSerial(), destination, target }],
    });
  }

  associateRouteTable(routeTable: string, subnet: string): string {
    const { region } = this;
    const table = region.routeTables.need(routeTable);
    if (region.routeTables.where(tableSubnets, subnet).length > 0) {
      throw new ApiError("Resource.AlreadyAssociated", `${subnet} already has a route table`);
    }
    const association = { id: region.newId("rtbassoc"), subnetId: region.subnets.need(subnet).id };
    region.routeTables.update(table, { associations: [...table.associations, association] });
    return association.id;
  }

  networkAcl(options: InVpc & { subnets?: readonly string[] }): string {
    const { region } = this;
    const { id } = region.acls.add({
      ...region.row(region.newId("acl"), options),
      vpcId: region.vpcs.need(options.vpc).id,
      isDefault: false,
    });
    for (const subnet of options.subnets ?? []) region.subnets.update(region.subnets.need(subnet), { aclId: id });
    return id;
  }

  /** Attached to `vpc`, if that is given. */
  internetGateway(options: Partial<InVpc> = {}): string {
    const { region } = this;
    return region.internetGateways.add({ ...region.row(region.newId("igw"), options), vpcId: options.vpc }).id;
  }

  egressOnlyGateway({ vpc, ...common }: InVpc): string {
    return this.plain("egress-only-internet-gateway", { ...common, vpcId: vpc });
  }

  /** `peer` need not exist here: with `peerOwnerId` it is another account's. `pending` is not yet accepted. */
  peering(options: InVpc & { peer: string; peerOwnerId?: string; pending?: boolean }): string {
    const { region } = this;
    return region.peerings.add({
      ...region.row(region.newId("pcx"), options),
      requesterVpcId: options.vpc,
      accepterVpcId: options.peer,
      accepterOwnerId: options.peerOwnerId ?? region.vpcs.get(options.peer)?.ownerId ?? region.account,
      state: options.pending ? "pending-acceptance" : "active",
    }).id;
  }

  dhcpOptions(options: Common = {}): string {
    return this.plain("dhcp-options", { ...options });
  }

  protected zoneNamed(zone = "a"): string {
    return zone.length === 1 ? `${this.region.name}${zone}` : zone;
  }
}
