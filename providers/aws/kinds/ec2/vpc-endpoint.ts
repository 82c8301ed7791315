import type { CloudError } from "../../../../src/model/index.ts";
import { addressesOf, uses, wants } from "../../../kit/index.ts";
import type { AwsContext } from "../../api/client.ts";
import { ec2Kind } from "../../declaring/ec2-kind.ts";
import { madeUp } from "../../declaring/ec2-listing.ts";
import { tagsOf } from "../../declaring/kind.ts";
import { groupIdsOf, madeFor } from "../../network/interfaces.ts";
import { ENDPOINTS } from "../../network/routing.ts";
import { afterItsUsers } from "../../network/traffic.ts";
import { IN_SAME_VPC, IN_VPC, inVpc } from "../../network/vpcs.ts";
import { ec2 } from "../../services/ec2.ts";

const MAX_BATCH = 25;
const SERVED = "a kept resource reaches a service through this endpoint";
const deleteEndpoints = ec2.action("DeleteVpcEndpoints");

/** This call reports its failures inside a 200. */
async function deleteAll(VpcEndpointIds: string[], context: AwsContext): Promise<Map<string, CloudError>> {
  const { Unsuccessful = [] } = await deleteEndpoints.send(context, { VpcEndpointIds });
  return new Map(Unsuccessful.map((each) => [each.ResourceId ?? "", deleteEndpoints.failure(each.Error ?? {})]));
}

export const vpcEndpoint = ec2Kind(ENDPOINTS, {
  name: "vpc-endpoint",
  plural: "VPC endpoints",
  summary: "A gateway or interface endpoint",
  testedOn: "moto",
  terraform: ["aws_vpc_endpoint"],
  terraformParts: [[/^aws_vpc_endpoint_(route_table|subnet|security_group)_association$/, "vpc_endpoint_id"]],
  // The API's model capitalises these states, and the API does not.
  gone: ({ State }) => State?.toLowerCase() === "deleted",
  createdAt: ({ CreationTimestamp }) => CreationTimestamp,
  describe({ Tags, ServiceName, State, RequesterManaged, NetworkInterfaceIds, RouteTableIds }, self, context) {
    const facts = [
      ...wants(addressesOf(context, "route-table", RouteTableIds), self, SERVED),
      ...madeFor(self, addressesOf(context, "network-interface", NetworkInterfaceIds)),
    ];
    if (RequesterManaged) {
      const reason = `the service behind ${ServiceName} created this endpoint, and only that service can delete it`;
      const remedy = "If you mean to delete the resource that the endpoint serves, delete that first.";
      facts.push({ type: "blocks", address: self, code: "held-by-service", reason, remedy });
    }
    return { name: tagsOf(Tags).Name || ServiceName, status: State?.toLowerCase(), facts };
  },
  refs: {
    // Its private names answer throughout the VPC, not only in its own subnets.
    vpc: {
      ...IN_VPC,
      facts: (self, vpc, raw) => [...inVpc(self, vpc), ...wants(raw.PrivateDnsEnabled ? vpc : [], self, SERVED)],
    },
    subnet: {
      ...IN_SAME_VPC,
      ids: ({ SubnetIds }) => SubnetIds,
      facts: (self, subnet) => [
        ...uses(self, subnet, "the endpoint is in this subnet"),
        ...wants(subnet, self, SERVED),
      ],
    },
    "security-group": {
      ...IN_SAME_VPC,
      ids: groupIdsOf,
      facts: (self, group) => uses(self, group, "the endpoint is in this security group"),
    },
  },
  inspect: (endpoints, context) =>
    afterItsUsers(
      // Traffic reaches a gateway balancer's endpoint by routes, which it waits for already.
      endpoints.filter(({ raw }) => raw.VpcEndpointType !== "GatewayLoadBalancer"),
      ({ PrivateDnsEnabled, VpcId, SubnetIds = [], RouteTableIds = [] }, traffic) =>
        PrivateDnsEnabled
          ? traffic.inVpc(VpcId)
          : [...traffic.inSubnets(SubnetIds), ...traffic.inTables(RouteTableIds)],
      context,
    ),
  busy: ["deleting"],
  delete: {
    ...deleteEndpoints.goal(({ id }) => ({ VpcEndpointIds: [id] }), { VpcEndpointIds: [madeUp("vpce")] }),
    act: ({ id }, context) =>
      context.client.batcher.add(deleteEndpoints.name, id, MAX_BATCH, (ids) => deleteAll(ids, context)),
    typicalMs: 30_000,
  },
});
