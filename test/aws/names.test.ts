import { readFileSync } from "node:fs";
import { join } from "node:path";
import { expect, it } from "vitest";
import { aws } from "../../providers/aws/index.ts";
import { formatAddress } from "../../src/model/index.ts";
import { samplesDir } from "../support/lab.ts";

const provider = aws();
const ARN = "us-east-2:123456789012";

it.each([
  ["i-0123456789abcdef0", "aws:instance/i-0123456789abcdef0"],
  ["eipalloc-01234567", "aws:address/eipalloc-01234567"],
  ["aws:///us-west-2-lax-1a/i-01234567", "aws@us-west-2:instance/i-01234567"],
  ["aws://eu-west-1b/vol-01234567", "aws@eu-west-1:volume/vol-01234567"],
  ["aws:////i-01234567", "aws:instance/i-01234567"],
  ["arn:aws-us-gov:ec2:us-gov-west-1::snapshot/snap-01234567", "aws@us-gov-west-1:snapshot/snap-01234567"],
  [`arn:aws:elasticloadbalancing:${ARN}:loadbalancer/net/web/50dc`, "aws@us-east-2:load-balancer/net/web/50dc"],
  [`arn:aws:elasticloadbalancing:${ARN}:targetgroup/web/73e2`, "aws@us-east-2:target-group/web/73e2"],
  [`arn:aws:elasticloadbalancing:${ARN}:listener/app/web/50dc/f2f7`, undefined],
  ["arn:aws:s3:::vol-01234567", undefined],
  ["aws:instance/i-01234567", undefined],
  ["constructor-01234567", undefined],
])("reads %s", (text, address) => {
  const parts = provider.parseNative!(text);
  expect(parts && formatAddress(parts)).toBe(address);
});

it.each([
  ["aws_instance", { id: "i-1", arn: `arn:aws:ec2:${ARN}:instance/i-1` }, ["aws@us-east-2:instance/i-1"]],
  [
    "aws_volume_attachment",
    { volume_id: "vol-1", instance_id: "i-1", region: "eu-west-1" },
    ["aws@eu-west-1:volume-attachment/vol-1/i-1"],
  ],
  [
    "aws_lb",
    { arn: `arn:aws:elasticloadbalancing:${ARN}:loadbalancer/app/a/1` },
    ["aws@us-east-2:load-balancer/app/a/1"],
  ],
  [
    "aws_route",
    { route_table_id: "rtb-1", destination_cidr_block: "0.0.0.0/0", nat_gateway_id: "nat-1" },
    ["aws:route/rtb-1/0.0.0.0/0"],
  ],
  ["aws_vpc_security_group_ingress_rule", { security_group_rule_id: "sgr-1", cidr_ipv4: "10.0.0.0/8" }, []],
  ["aws_default_vpc", { id: "vpc-1" }, []],
  ["aws_s3_bucket", { id: "logs" }, undefined],
])("reads Terraform's %s", (type, attributes, addresses) => {
  expect(provider.fromTerraform!(type, attributes)?.map(formatAddress)).toEqual(addresses);
});

const samples = samplesDir("Terraform's AWS state");
it.runIf(samples)("has a target of a known kind for each resource in a state that Terraform wrote", () => {
  const { resources } = JSON.parse(readFileSync(join(samples!, "terraform/stack-3.tfstate"), "utf8"));
  const targets = resources.flatMap(({ type, instances }: any) =>
    instances.flatMap(({ attributes }: any) => provider.fromTerraform!(type, attributes)),
  );
  expect(targets).toHaveLength(27);
  const kinds = provider.kinds.map(({ name }) => name);
  expect(targets.filter(({ kind, scope }: any) => !kinds.includes(kind) || scope !== "us-east-1")).toEqual([]);
});
