import type { Instance, NetworkInterface } from "@aws-sdk/client-ec2";
import type { Address, Hold } from "../../../src/model/index.ts";
import { advisedCall } from "../api/cli.ts";
import type { AwsContext } from "../api/client.ts";
import { unlessForbidden } from "../api/errors.ts";
import { hasTerminated } from "../compute/instances.ts";
import { tagsOf } from "../declaring/kind.ts";
import { ROUTE_SERVER_ENDPOINTS } from "./route-servers.ts";
import { tenantsOf } from "./tenants.ts";

/** Who has a network interface. */
export type Holder =
  | { readonly type: "nobody" }
  | { readonly type: "instance"; readonly address: Address }
  /** A balancer, NAT gateway or endpoint. AWS removes the interface after it; it is never detached. */
  | { readonly type: "appliance"; readonly address: Address }
  /** Functions, databases or a mount target. With none left, their service has yet to remove it. */
  | { readonly type: "tenants"; readonly addresses: readonly Address[] }
  /** Something that we do not delete, or may not read. */
  | { readonly type: "service"; readonly hold: Hold };

// An interface names its owner only in its description.
const APPLIANCES: readonly (readonly [RegExp, string])[] = [
  [/^ELB ((?:app|net|gwy)\/[^/]+\/\w+)$/, "load-balancer"],
  [/^ELB ([^/\s]+)$/, "classic-load-balancer"],
  [/^Interface for NAT Gateway (nat-\w+)$/, "nat-gateway"],
  [/^VPC Endpoint Interface (vpce-\w+)$/, "vpc-endpoint"],
  [/^Amazon EKS (\S+)$/, "eks-cluster"],
  [/Transit Gateway Attachment (tgw-attach-\w+)$/, "transit-gateway-attachment"],
  [/^EC2 Instance Connect Endpoint (eice-\w+)$/, "instance-connect-endpoint"],
];

const LATER_APPLIANCES = /:(eks-cluster|transit-gateway-attachment|instance-connect-endpoint)\//;

/** `look` only shows the owner: deleting a cluster or a database is far more than the step that it holds up. */
type Service = (found: string, scope: string) => { owner: string; look: string };
const SERVICES: readonly (readonly [RegExp, Service])[] = [
  [
    /^Amazon EKS (\S+)/,
    (Name, scope) => ({ owner: `EKS cluster ${Name}`, look: advisedCall("eks", "DescribeCluster", { Name }, scope) }),
  ],
  [
    /^AWS Lambda VPC ENI-(.+?)(?:-[0-9a-f]{8}-[0-9a-f-]{27})?$/,
    (FunctionName, scope) => ({
      owner: `Lambda function ${FunctionName}`,
      look: advisedCall("lambda", "GetFunctionConfiguration", { FunctionName }, scope),
    }),
  ],
  [
    /^(RDS)NetworkInterface/,
    (_, scope) => ({ owner: "an RDS database", look: advisedCall("rds", "DescribeDbInstances", {}, scope) }),
  ],
  [
    /^EFS mount target for \S+ \((fsmt-\w+)\)/,
    (MountTargetId, scope) => ({
      owner: `EFS mount target ${MountTargetId}`,
      look: advisedCall("efs", "DescribeMountTargets", { MountTargetId }, scope),
    }),
  ],
  [
    /Transit Gateway Attachment (tgw-attach-\w+)/,
    (id, scope) => ({
      owner: `transit gateway attachment ${id}`,
      look: advisedCall("ec2", "DescribeTransitGatewayVpcAttachments", { TransitGatewayAttachmentIds: [id] }, scope),
    }),
  ],
];

function firstMatch<T>(table: readonly (readonly [RegExp, T])[], text = ""): [string, T] | undefined {
  for (const [pattern, value] of table) {
    const found = pattern.exec(text)?.[1];
    if (found) return [found, value];
  }
  return undefined;
}

/** What its description says that it was made for. Anyone may write a description, so this alone proves nothing. */
export function describedOwner({ Description }: NetworkInterface, context: AwsContext): Address | undefined {
  const [id, kind] = firstMatch(APPLIANCES, Description) ?? [];
  return id && kind ? context.address(kind, id) : undefined;
}

function serviceHold(nic: NetworkInterface, scope: string): Hold {
  const { NetworkInterfaceId: id = "", Description, RequesterId, InterfaceType } = nic;
  const [found, service] = firstMatch(SERVICES, Description) ?? [];
  const { owner, look } = service?.(found ?? "", scope) ?? {
    owner: `${RequesterId ?? InterfaceType ?? "an AWS service"}${Description ? ` ("${Description}")` : ""}`,
    look: advisedCall("ec2", "DescribeNetworkInterfaces", { NetworkInterfaceIds: [id] }, scope),
  };
  return {
    code: "held-by-service",
    reason: `interface ${id} belongs to ${owner}, which teardown ${service ? "cannot read" : "does not delete"}`,
    remedy: `If you mean to delete that owner, do so first, and give AWS some minutes to remove the interface. To see the owner, run: ${look}`,
  };
}

/** On the interface of a pod that has its own security groups. It rides on a trunk, and has no attachment itself. */
export const TRUNK_TAG = "vpcresources.k8s.aws/trunk-eni-id";

export function trunkIdOf({ Status, Attachment, TagSet }: NetworkInterface): string | undefined {
  return Status === "available" || Attachment?.InstanceId ? undefined : tagsOf(TagSet)[TRUNK_TAG];
}

/** An older policy does not know these kinds. Their interfaces must then block the plan, and not make it fail. */
async function mayBeRead(owner: Address, context: AwsContext): Promise<boolean> {
  if (context.phase === "wait" || !LATER_APPLIANCES.test(owner)) return true;
  const [answer] = await context.once(`owner ${owner}`, () => context.lookup([owner]));
  return answer?.state !== "unknown" || answer.passing === true;
}

/** Only the endpoint's own record is documented to name its interface. */
async function routeServerEndpointWith(nic: NetworkInterface, context: AwsContext): Promise<Address | undefined> {
  const endpoints = await ROUTE_SERVER_ENDPOINTS.all(context).catch(unlessForbidden);
  const id = endpoints?.find(({ EniId }) => EniId === nic.NetworkInterfaceId)?.RouteServerEndpointId;
  return id && context.address("route-server-endpoint", id);
}

/** `instance` is the one that it, or else its trunk, is attached to. */
export async function holderOf(
  nic: NetworkInterface,
  instance: Instance | undefined,
  context: AwsContext,
): Promise<Holder> {
  const { account } = context.client;
  if (nic.OwnerId && nic.OwnerId !== account) {
    const reason = `interface ${nic.NetworkInterfaceId} belongs to account ${nic.OwnerId}`;
    return {
      type: "service",
      hold: { code: "held-by-account", reason, remedy: "Ask that account to delete the interface." },
    };
  }
  if (trunkIdOf(nic) && instance?.InstanceId && !hasTerminated(instance)) {
    return { type: "instance", address: context.address("instance", instance.InstanceId) };
  }
  const attachment = nic.Attachment?.Status === "detached" ? undefined : nic.Attachment;
  if (attachment?.InstanceId && (attachment.InstanceOwnerId ?? account) === account) {
    return hasTerminated(instance)
      ? { type: "nobody" }
      : { type: "instance", address: context.address("instance", attachment.InstanceId) };
  }
  const isHeld = nic.Status !== "available" && (attachment !== undefined || nic.RequesterManaged === true);
  const appliance = isHeld || nic.RequesterManaged ? describedOwner(nic, context) : undefined;
  if (appliance && (await mayBeRead(appliance, context))) return { type: "appliance", address: appliance };
  // One that a service has left `available` is anyone's to delete.
  if (!isHeld) return { type: "nobody" };
  const addresses = await tenantsOf(nic, context);
  if (addresses) return { type: "tenants", addresses };
  const endpoint = await routeServerEndpointWith(nic, context);
  return endpoint
    ? { type: "appliance", address: endpoint }
    : { type: "service", hold: serviceHold(nic, context.client.scopeIn(context.scope)) };
}
