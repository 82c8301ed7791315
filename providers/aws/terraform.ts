import type { AddressParts, JsonObject } from "../../src/model/index.ts";
import { fromArn, regionOfZone } from "./native.ts";

type Read = (attribute: string) => string | undefined;
/** The kind, and the parts of the id. With any part missing there is no target: the resource goes with another. */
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
const rule =
  (otherGroup: string): Naming =>
  (read) => ["security-group-rule", read(otherGroup) && read("security_group_rule_id")];

const ROUTE_TARGETS = ["egress_only_gateway_id", "nat_gateway_id", "network_interface_id", "vpc_peering_connection_id"];
const route: Naming = (read) => {
  const isLink = read("gateway_id")?.startsWith("igw-") || ROUTE_TARGETS.some(read);
  const to =
    read("destination_cidr_block") ?? read("destination_ipv6_cidr_block") ?? read("destination_prefix_list_id");
  return ["route", read("route_table_id"), isLink ? to : undefined];
};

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
    aws_security_group_rule: rule("source_security_group_id"),
    aws_subnet: own("subnet"),
    aws_volume_attachment: (read) => ["volume-attachment", read("volume_id"), read("instance_id")],
    aws_vpc: own("vpc"),
    aws_vpc_dhcp_options: own("dhcp-options"),
    aws_vpc_endpoint: own("vpc-endpoint"),
    aws_vpc_peering_connection: own("vpc-peering-connection"),
    aws_vpc_security_group_egress_rule: rule("referenced_security_group_id"),
    aws_vpc_security_group_ingress_rule: rule("referenced_security_group_id"),
  }),
);

// Settings of another resource, and defaults that Terraform only adopts and would not delete either.
const GOES_WITH_ANOTHER = new RegExp(
  `^aws_(${[
    "a?lb_(listener(_rule|_certificate)?|target_group_attachment)",
    "autoscaling_(attachment|group_tag|lifecycle_hook|policy|schedule)",
    "default_(network_acl|route_table|security_group|subnet|vpc|vpc_dhcp_options)",
    "ec2_tag|elb_attachment|main_route_table_association|network_acl_(association|rule)",
    "vpc_(dhcp_options|ipv[46]_cidr_block|endpoint_(route_table|subnet|security_group))_association",
    "vpc_peering_connection_(accepter|options)",
  ].join("|")})$`,
);

export function fromTerraform(type: string, attributes: JsonObject): readonly AddressParts[] | undefined {
  if (GOES_WITH_ANOTHER.test(type)) return [];
  const read: Read = (name) => {
    const value = attributes[name];
    return typeof value === "string" && value ? value : undefined;
  };
  const [kind, ...id] = TYPES.get(type)?.(read) ?? [];
  if (kind === undefined) return undefined;
  // Before version 6, Terraform's AWS provider records no region.
  const scope = read("region") ?? (read("arn")?.split(":")[3] || regionOfZone(read("availability_zone") ?? ""));
  return id.every(Boolean) ? [{ provider: "aws", scope, kind, id: id.join("/") }] : [];
}
