import type { ServiceConfiguration, VpcEndpointConnection } from "@aws-sdk/client-ec2";
import type { Fact, Finding, Resource } from "../../../../src/model/index.ts";
import { addressesOf, idsIn, uses } from "../../../kit/index.ts";
import type { AwsContext } from "../../api/client.ts";
import { ec2Kind } from "../../declaring/ec2-kind.ts";
import { ec2Listing, madeUp, PAGE } from "../../declaring/ec2-listing.ts";
import { elbIdOf } from "../../declaring/elb-kind.ts";
import { ec2 } from "../../services/ec2.ts";

const MOST_SHOWN = 10;
const describeConnections = ec2.action("DescribeVpcEndpointConnections").mayBeUnsupported();
const reject = ec2.action("RejectVpcEndpointConnections");
const deleteServices = ec2.action("DeleteVpcEndpointServiceConfigurations");

const SERVICES = ec2Listing(ec2.action("DescribeVpcEndpointServiceConfigurations"), {
  items: (page) => page.ServiceConfigurations,
  id: (each) => each.ServiceId,
  prefix: "vpce-svc",
});

async function connectionsTo(id: string, context: AwsContext): Promise<VpcEndpointConnection[]> {
  const input = { ...PAGE, Filters: [{ Name: "service-id", Values: [id] }] };
  const all = await describeConnections.list(context, input, (page) => page.VpcEndpointConnections);
  return all.filter(
    ({ ServiceId, VpcEndpointState = "" }) => ServiceId === id && /^(available|pending)/i.test(VpcEndpointState),
  );
}

/** What other accounts do through it cannot be seen from here, so one that they are connected to goes only when named. */
async function consumersOf({ kind, id }: Resource, context: AwsContext): Promise<Finding> {
  const address = context.address(kind, id);
  const connections = await connectionsTo(id, context);
  const isOwn = ({ VpcEndpointOwner, VpcEndpointRegion = context.scope }: VpcEndpointConnection): boolean =>
    VpcEndpointOwner === context.client.account && VpcEndpointRegion === context.scope;
  const own = addressesOf(
    context,
    "vpc-endpoint",
    connections.filter(isOwn).map(({ VpcEndpointId }) => VpcEndpointId),
  );
  const others = connections
    .filter((each) => !isOwn(each))
    .map((each) => `${each.VpcEndpointId} of account ${each.VpcEndpointOwner}`);
  const reason = `these endpoints are connected to it: ${others.slice(0, MOST_SHOWN).join(", ")}`;
  const remedy = `Name ${address} as a target to disconnect them, or pass --keep for it.`;
  const shared: Fact[] = [
    { type: "blocks", address, code: "shared", reason, remedy, unlessNamed: true, leaves: true },
    {
      type: "warns",
      address,
      code: "shared",
      message: `Other accounts or regions lose this service, since ${reason}.`,
    },
  ];
  return {
    about: id,
    facts: [...uses(own, address, "the endpoint is connected to this service"), ...(others.length > 0 ? shared : [])],
  };
}

export const vpcEndpointService = ec2Kind(SERVICES, {
  name: "vpc-endpoint-service",
  plural: "endpoint services",
  summary: "A PrivateLink service in front of a network or gateway load balancer",
  testedOn: "moto",
  ifUnlisted: "warn",
  terraform: ["aws_vpc_endpoint_service"],
  terraformParts: [[/^aws_vpc_endpoint_service_allowed_principal$/, "vpc_endpoint_service_id"]],
  gone: ({ ServiceState }) => ServiceState === "Deleted",
  describe: ({ ServiceState }) => ({ status: ServiceState?.toLowerCase() }),
  refs: {
    "load-balancer": {
      ids: (raw: ServiceConfiguration) =>
        [...(raw.NetworkLoadBalancerArns ?? []), ...(raw.GatewayLoadBalancerArns ?? [])].map(elbIdOf),
      facts: (self, balancer) =>
        uses(self, balancer, "a load balancer cannot be deleted while an endpoint service is in front of it"),
      search: (balancers, context) => (balancers.every(({ id }) => id.startsWith("app/")) ? [] : SERVICES.all(context)),
    },
  },
  inspect: (services, context) => Promise.all(services.map((each) => consumersOf(each, context))),
  busy: ["deleting"],
  delete: {
    ...deleteServices.goal(({ id }) => ({ ServiceIds: [id] }), { ServiceIds: [madeUp("vpce-svc")] }),
    // Both calls succeed as a whole, and give each failure in their replies.
    async act({ id: ServiceId }, context) {
      const VpcEndpointIds = idsIn((await connectionsTo(ServiceId, context)).map(({ VpcEndpointId }) => VpcEndpointId));
      if (VpcEndpointIds.length > 0)
        reject.failOn((await reject.send(context, { ServiceId, VpcEndpointIds })).Unsuccessful?.[0]?.Error);
      deleteServices.failOn((await deleteServices.send(context, { ServiceIds: [ServiceId] })).Unsuccessful?.[0]?.Error);
    },
  },
});
