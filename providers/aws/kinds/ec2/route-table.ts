import type { RouteTable } from "@aws-sdk/client-ec2";
import type { Finding, Resource } from "../../../../src/model/index.ts";
import { indexBy } from "../../../common/collections.ts";
import { moving, READY, wants } from "../../../kit/index.ts";
import type { AwsContext } from "../../api/client.ts";
import { byId, ec2Kind } from "../../declaring/ec2-kind.ts";
import { ROUTE_TABLES } from "../../network/routing.ts";
import { GOES_WITH_VPC, IN_VPC, inVpc, SUBNETS } from "../../network/vpcs.ts";
import { ec2 } from "../../services/ec2.ts";

function isMain({ Associations = [] }: RouteTable): boolean {
  return Associations.some(({ Main }) => Main);
}

/** A subnet with no table of its own goes by its VPC's main one, and no record says so. */
async function subnetsOfMainTables(tables: readonly Resource<RouteTable>[], context: AwsContext): Promise<Finding[]> {
  const main = tables.filter(({ raw }) => isMain(raw));
  const vpcIds = main.map(({ raw }) => raw.VpcId);
  const [subnets, siblings] = await Promise.all([
    SUBNETS.where("vpc-id", vpcIds, context),
    ROUTE_TABLES.where("vpc-id", vpcIds, context),
  ]);
  const associated = new Set(siblings.flatMap(({ Associations = [] }) => Associations.map(({ SubnetId }) => SubnetId)));
  const others = indexBy(subnets, ({ SubnetId, VpcId }) => (associated.has(SubnetId) ? [] : [VpcId]));
  return main.map(({ kind, id, raw }) => {
    const users = others(raw.VpcId ?? "").map(({ SubnetId = "" }) => context.address("subnet", SubnetId));
    return {
      about: id,
      facts: wants(users, context.address(kind, id), "a kept subnet needs its VPC's main route table"),
    };
  });
}

export const routeTable = ec2Kind(ROUTE_TABLES, {
  name: "route-table",
  summary: "A route table. The main one is deleted with its VPC",
  testedOn: "moto",
  ifUnlisted: "fail",
  terraform: ["aws_route_table"],
  terraformParts: [[/^aws_route$/, "route_table_id"]],
  refs: {
    vpc: { ...IN_VPC, facts: (self, vpc, raw) => inVpc(self, vpc, isMain(raw)) },
    subnet: {
      ids: (raw) => raw.Associations?.map(({ SubnetId }) => SubnetId),
      facts: (self, subnet) => wants(subnet, self, "a kept subnet needs its route table"),
      search: false,
    },
  },
  inspect: subnetsOfMainTables,
  delete: {
    ...byId(ec2.action("DeleteRouteTable"), "RouteTableId", "rtb"),
    observe: ({ raw }) => (isMain(raw) ? moving(GOES_WITH_VPC) : READY),
  },
});
