import { type JsonObject, type TerraformReading, type TerraformSupport, textAt } from "../../src/model/index.ts";
import { accountIn, fromArn, isRegion, regionOfZone } from "./native.ts";

type Read = (attribute: string) => string | undefined;
/** The kind, and the parts of the id. With any part missing there is no target. */
type Naming = (read: Read) => readonly [kind: string, ...id: (string | undefined)[]];

const own =
  (kind: string): Naming =>
  (read) => [kind, read("id")];
const byArn: Naming = (read) => {
  const { kind = "", id } = fromArn(read("arn") ?? read("id") ?? "") ?? {};
  return [kind, id];
};
// A name alone could match another account's namesake. An ARN lacks the account if Terraform was told not to ask.
const byArnOrName =
  (kind: string): Naming =>
  (read) => [kind, read("arn")?.split(":")[4] ? read("arn") : read("id")];
const rule: Naming = (read) => ["security-group-rule", read("security_group_rule_id")];
const route: Naming = (read) => [
  "route",
  read("route_table_id"),
  read("destination_cidr_block") ?? read("destination_ipv6_cidr_block") ?? read("destination_prefix_list_id"),
];

const TYPES: ReadonlyMap<string, Naming> = new Map(
  Object.entries<Naming>({
    aws_alb: byArn,
    aws_alb_target_group: byArn,
    aws_ami: own("image"),
    aws_ami_copy: own("image"),
    aws_ami_from_instance: own("image"),
    aws_autoscaling_group: byArnOrName("auto-scaling-group"),
    aws_ebs_snapshot: own("snapshot"),
    aws_ebs_snapshot_copy: own("snapshot"),
    aws_ebs_volume: own("volume"),
    aws_ec2_fleet: own("fleet"),
    aws_egress_only_internet_gateway: own("egress-only-internet-gateway"),
    aws_eip: own("address"),
    aws_eip_association: own("address-association"),
    aws_elb: byArnOrName("classic-load-balancer"),
    aws_instance: own("instance"),
    aws_internet_gateway: own("internet-gateway"),
    aws_internet_gateway_attachment: (read) => [
      "internet-gateway-attachment",
      read("internet_gateway_id"),
      read("vpc_id"),
    ],
    aws_key_pair: (read) => ["key-pair", read("key_pair_id") ?? read("id")],
    aws_launch_template: own("launch-template"),
    aws_lb: byArn,
    aws_lb_target_group: byArn,
    aws_nat_gateway: own("nat-gateway"),
    aws_network_acl: own("network-acl"),
    aws_network_interface: own("network-interface"),
    aws_network_interface_attachment: (read) => [
      "network-interface-attachment",
      read("network_interface_id"),
      read("instance_id"),
    ],
    aws_placement_group: (read) => ["placement-group", read("placement_group_id") ?? read("id")],
    aws_route: route,
    aws_route_table: own("route-table"),
    aws_route_table_association: own("route-table-association"),
    aws_security_group: own("security-group"),
    aws_security_group_rule: rule,
    aws_spot_fleet_request: own("fleet"),
    aws_spot_instance_request: (read) => ["instance", read("spot_instance_id")],
    aws_subnet: own("subnet"),
    aws_volume_attachment: (read) => ["volume-attachment", read("volume_id"), read("instance_id")],
    aws_vpc: own("vpc"),
    aws_vpc_dhcp_options: own("dhcp-options"),
    aws_vpc_endpoint: own("vpc-endpoint"),
    aws_vpc_peering_connection: own("vpc-peering-connection"),
    aws_vpc_security_group_egress_rule: rule,
    aws_vpc_security_group_ingress_rule: rule,
  }),
);

/** Types that go with another resource, and the attribute that names it. */
const PARENTS: readonly (readonly [types: RegExp, attribute: string])[] = [
  [/^aws_a?lb_listener$/, "load_balancer_arn"],
  [/^aws_a?lb_listener_(rule|certificate)$/, "listener_arn"],
  [/^aws_a?lb_target_group_attachment$/, "target_group_arn"],
  [/^aws_autoscaling_(attachment|group_tag|lifecycle_hook|policy|schedule)$/, "autoscaling_group_name"],
  [/^aws_ec2_tag$/, "resource_id"],
  [/^aws_elb_attachment$/, "elb"],
  [/^aws_network_acl_association$/, "subnet_id"],
  [/^aws_network_acl_rule$/, "network_acl_id"],
  [/^aws_route$/, "route_table_id"],
  [/^aws_(security_group|vpc_security_group_(in|e)gress)_rule$/, "security_group_id"],
  [/^aws_default_(network_acl|route_table|security_group)$/, "vpc_id"],
  [/^aws_(main_route_table|vpc_dhcp_options|vpc_ipv[46]_cidr_block)_association$/, "vpc_id"],
  [/^aws_vpc_endpoint_(route_table|subnet|security_group)_association$/, "vpc_endpoint_id"],
  [/^aws_vpc_peering_connection_(accepter|options)$/, "vpc_peering_connection_id"],
];

function regionOf(read: Read): string | undefined {
  // Before version 6, Terraform's AWS provider records no region. An elastic IP has its border group and host name.
  const host = /\.([a-z0-9-]+)\.compute\.amazonaws\.com|\.(compute-1)\.amazonaws\.com/.exec(read("public_dns") ?? "");
  const told = [
    read("region"),
    read("arn")?.split(":")[3],
    regionOfZone(read("availability_zone") ?? read("network_border_group") ?? ""),
    host?.[2] ? "us-east-1" : host?.[1],
  ];
  return told.find((region) => region !== undefined && isRegion(region));
}

/** Terraform leaves these volumes attached, so it could not delete them while their instances stay. */
function volumesLeftAttached(all: (type: string) => readonly JsonObject[]): Set<unknown> {
  const going = new Set([
    ...all("aws_instance").map(({ id }) => id),
    ...all("aws_spot_instance_request").map(({ spot_instance_id }) => spot_instance_id),
  ]);
  const staying = all("aws_volume_attachment").filter(
    (each) => each.skip_destroy === true && !going.has(each.instance_id),
  );
  return new Set(staying.map(({ volume_id }) => volume_id));
}

function whyRetained(type: string, attributes: JsonObject, leftAttached: ReadonlySet<unknown>): string | undefined {
  if (attributes.skip_destroy === true) return "it has skip_destroy";
  if (type === "aws_ebs_volume" && leftAttached.has(attributes.id)) {
    return "skip_destroy leaves it attached to an instance that is not in the state";
  }
  // Terraform would then leave the fleet's instances running, and here they go with their fleet.
  const endsInstances =
    attributes.terminate_instances ??
    textAt(attributes, "terminate_instances_on_delete") ??
    attributes.terminate_instances_with_expiration;
  if (/^aws_(ec2_fleet|spot_fleet_request)$/.test(type) && String(endsInstances) !== "true")
    return "it is not set to terminate its instances, which would go with it";
  const isAdopted = /^aws_default_(vpc|subnet|vpc_dhcp_options)$/.test(type) && attributes.force_destroy !== true;
  return isAdopted ? "Terraform only adopted this default, and would not delete it either" : undefined;
}

function targetsOf(type: string, read: Read): TerraformReading["targets"] {
  const naming = TYPES.get(type.replace(/^aws_default_(vpc|subnet)$/, "aws_$1"));
  if (!naming) return undefined;
  const named = [naming, ...(type === "aws_spot_instance_request" ? [own("spot-request")] : [])].map((each) =>
    each(read),
  );
  return named.flatMap(([kind, ...id]) => (id.every(Boolean) ? [{ provider: "aws", kind, id: id.join("/") }] : []));
}

function readResource(type: string, attributes: JsonObject, leftAttached: ReadonlySet<unknown>): TerraformReading {
  const read: Read = (name) => textAt(attributes, name);
  const parent = PARENTS.find(([types]) => types.test(type))?.[1];
  const goesWith = parent === undefined ? undefined : [read(parent) ?? ""];
  const targets = targetsOf(type, read);
  // Other services' ARNs may name another account or region than the one that the resource was made through.
  const isPlaced = targets !== undefined || goesWith !== undefined || /^arn:[^:]*:(ec2|iam):/.test(read("arn") ?? "");
  const account = accountIn(read("arn") ?? "") ?? /^\d{12}$/.exec(read("owner_id") ?? "")?.[0];
  return {
    targets,
    goesWith,
    retainedBecause: whyRetained(type, attributes, leftAttached),
    finalSnapshot: type === "aws_ebs_volume" && attributes.final_snapshot === true,
    ...(isPlaced && { account, region: regionOf(read) }),
  };
}

export const terraform: TerraformSupport = {
  prefix: "aws_",
  scopeIsRegion: true,
  reader(all) {
    const leftAttached = volumesLeftAttached(all);
    return (type, attributes) => readResource(type, attributes, leftAttached);
  },
};
