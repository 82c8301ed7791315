// How CloudFormation names and deletes each kind that a stack can hold.
import type { Input } from "../action.ts";
import { rolesIn } from "../iam/use.ts";
import { queueUrl } from "../kinds/sqs.ts";
import type { Region } from "../region.ts";

type Call = readonly [sdk: string, action: string, input: Input];

interface Subject {
  readonly region: Region;
  /** As it ends an address. */
  readonly id: string;
  readonly physicalId: string;
  /** The stack's members, as `<kind>/<id>`. */
  readonly siblings: readonly string[];
}

export interface MemberType {
  readonly type: string;
  /** Default: its id. */
  physicalId?(region: Region, id: string): string;
  /** What deletes it, in order. */
  calls(subject: Subject): Call[];
  /** It is kept inside another record, and goes at once. This gives its uid. */
  link?(region: Region, id: string): string;
  /** A stack's tags do not reach it. */
  readonly isUntagged?: boolean;
}

const same = (_: Region, id: string): string => id;
const arnIn =
  (kind: string) =>
  (region: Region, id: string): string =>
    region.build.arnOf(kind, id);

/** The first part of an id, and the rest. */
function halves(id: string): [string, string] {
  const [first = "", ...rest] = id.split("/");
  return [first, rest.join("/")];
}

function fieldOf<T>({ region, id }: Subject, kind: string, field: string): T | undefined {
  return Reflect.get(region.find(kind, id)?.record ?? {}, field);
}

/** One call deletes it, by its physical id. A parameter that ends in `s` takes a list. */
function simple(type: string, sdk: string, action: string, parameter: string, more: Input = {}): MemberType {
  return {
    type: `AWS::${type}`,
    calls: ({ physicalId }) => [
      [sdk, action, { [parameter]: parameter.endsWith("s") ? [physicalId] : physicalId, ...more }],
    ],
  };
}

const ec2 = (type: string, noun: string, parameter = `${noun}Id`): MemberType =>
  simple(`EC2::${type}`, "ec2", `Delete${noun}`, parameter);
const balancing = (kind: string, type: string, noun = type): MemberType => ({
  ...simple(`ElasticLoadBalancingV2::${type}`, "elastic-load-balancing-v2", `Delete${noun}`, `${noun}Arn`),
  physicalId: arnIn(kind),
});

export const MEMBER_TYPES: Readonly<Record<string, MemberType>> = {
  vpc: ec2("VPC", "Vpc"),
  subnet: ec2("Subnet", "Subnet"),
  "route-table": ec2("RouteTable", "RouteTable"),
  "internet-gateway": ec2("InternetGateway", "InternetGateway"),
  "nat-gateway": ec2("NatGateway", "NatGateway"),
  "network-interface": ec2("NetworkInterface", "NetworkInterface"),
  "launch-template": ec2("LaunchTemplate", "LaunchTemplate"),
  volume: ec2("Volume", "Volume"),
  "security-group": ec2("SecurityGroup", "SecurityGroup", "GroupId"),
  "vpc-endpoint": ec2("VPCEndpoint", "VpcEndpoints", "VpcEndpointIds"),
  instance: simple("EC2::Instance", "ec2", "TerminateInstances", "InstanceIds"),
  address: {
    type: "AWS::EC2::EIP",
    physicalId: (region, id) => region.addresses.need(id).publicIp,
    calls: ({ id }) => [["ec2", "ReleaseAddress", { AllocationId: id }]],
  },
  "security-group-rule": {
    type: "AWS::EC2::SecurityGroupIngress",
    isUntagged: true,
    calls({ region, id }) {
      const rule = region.rules.get(id);
      const action = rule?.egress ? "RevokeSecurityGroupEgress" : "RevokeSecurityGroupIngress";
      return rule ? [["ec2", action, { GroupId: rule.groupId, SecurityGroupRuleIds: [id] }]] : [];
    },
  },
  route: {
    type: "AWS::EC2::Route",
    physicalId: (_, id) => halves(id).join("|"),
    link(region, id) {
      const [table, block] = halves(id);
      return `${id}#${region.routeTables.get(table)?.routes.find(({ destination }) => destination === block)?.serial}`;
    },
    calls: ({ id }) => [["ec2", "DeleteRoute", { RouteTableId: halves(id)[0], DestinationCidrBlock: halves(id)[1] }]],
  },
  "route-table-association": {
    ...simple("EC2::SubnetRouteTableAssociation", "ec2", "DisassociateRouteTable", "AssociationId"),
    link: same,
  },
  "internet-gateway-attachment": {
    type: "AWS::EC2::VPCGatewayAttachment",
    physicalId: (_, id) => `IGW|${halves(id)[1]}`,
    link: same,
    calls: ({ id }) => [["ec2", "DetachInternetGateway", { InternetGatewayId: halves(id)[0], VpcId: halves(id)[1] }]],
  },
  "auto-scaling-group": simple(
    "AutoScaling::AutoScalingGroup",
    "auto-scaling",
    "DeleteAutoScalingGroup",
    "AutoScalingGroupName",
    { ForceDelete: true },
  ),
  "load-balancer": balancing("load-balancer", "LoadBalancer"),
  "target-group": balancing("target-group", "TargetGroup"),
  listener: balancing("listener", "Listener"),
  "listener-rule": balancing("listener-rule", "ListenerRule", "Rule"),
  "eks-cluster": simple("EKS::Cluster", "eks", "DeleteCluster", "name"),
  "eks-node-group": {
    type: "AWS::EKS::Nodegroup",
    calls: ({ id }) => [["eks", "DeleteNodegroup", { clusterName: halves(id)[0], nodegroupName: halves(id)[1] }]],
  },
  "eks-fargate-profile": {
    type: "AWS::EKS::FargateProfile",
    physicalId: (_, id) => halves(id).join("|"),
    calls: ({ id }) => [
      ["eks", "DeleteFargateProfile", { clusterName: halves(id)[0], fargateProfileName: halves(id)[1] }],
    ],
  },
  // It is not taken out of an instance profile that someone else made.
  "iam-role": {
    type: "AWS::IAM::Role",
    calls(subject) {
      const RoleName = subject.id;
      const listed = (field: string): string[] => fieldOf(subject, "iam-role", field) ?? [];
      return [
        ...listed("policies").map((PolicyArn): Call => ["iam", "DetachRolePolicy", { RoleName, PolicyArn }]),
        ...listed("inlinePolicies").map((PolicyName): Call => ["iam", "DeleteRolePolicy", { RoleName, PolicyName }]),
        ["iam", "DeleteRole", { RoleName }],
      ];
    },
  },
  "instance-profile": {
    type: "AWS::IAM::InstanceProfile",
    isUntagged: true,
    calls(subject) {
      const input = { InstanceProfileName: subject.id, RoleName: fieldOf(subject, "instance-profile", "role") };
      return [
        ["iam", "RemoveRoleFromInstanceProfile", input],
        ["iam", "DeleteInstanceProfile", input],
      ];
    },
  },
  // It is detached only from the stack's own roles.
  "iam-policy": {
    type: "AWS::IAM::ManagedPolicy",
    isUntagged: true,
    physicalId: arnIn("iam-policy"),
    calls(subject) {
      const { region, physicalId: PolicyArn, siblings } = subject;
      const roles = rolesIn(region).filter(({ id }) => siblings.includes(`iam-role/${id}`));
      const older = fieldOf<string[]>(subject, "iam-policy", "versions")?.slice(0, -1) ?? [];
      return [
        ...roles.map(({ id }): Call => ["iam", "DetachRolePolicy", { RoleName: id, PolicyArn }]),
        ...older.map((VersionId): Call => ["iam", "DeletePolicyVersion", { PolicyArn, VersionId }]),
        ["iam", "DeletePolicy", { PolicyArn }],
      ];
    },
  },
  "oidc-provider": {
    ...simple("IAM::OIDCProvider", "iam", "DeleteOpenIDConnectProvider", "OpenIDConnectProviderArn"),
    physicalId: arnIn("oidc-provider"),
  },
  bucket: simple("S3::Bucket", "s3", "DeleteBucket", "Bucket"),
  "hosted-zone": simple("Route53::HostedZone", "route-53", "DeleteHostedZone", "Id"),
  "log-group": simple("Logs::LogGroup", "cloudwatch-logs", "DeleteLogGroup", "logGroupName"),
  "file-system": simple("EFS::FileSystem", "efs", "DeleteFileSystem", "FileSystemId"),
  "mount-target": { ...simple("EFS::MountTarget", "efs", "DeleteMountTarget", "MountTargetId"), isUntagged: true },
  "db-instance": simple("RDS::DBInstance", "rds", "DeleteDBInstance", "DBInstanceIdentifier", {
    SkipFinalSnapshot: true,
  }),
  "db-cluster": simple("RDS::DBCluster", "rds", "DeleteDBCluster", "DBClusterIdentifier", { SkipFinalSnapshot: true }),
  "db-subnet-group": simple("RDS::DBSubnetGroup", "rds", "DeleteDBSubnetGroup", "DBSubnetGroupName"),
  "lambda-function": simple("Lambda::Function", "lambda", "DeleteFunction", "FunctionName"),
  queue: {
    ...simple("SQS::Queue", "sqs", "DeleteQueue", "QueueUrl"),
    physicalId: (region, id) => queueUrl({ id }, region),
  },
  "event-rule": {
    type: "AWS::Events::Rule",
    isUntagged: true,
    physicalId: (_, id) => id.replace("/", "|"),
    calls(subject) {
      const Ids = fieldOf<{ Id: string }[]>(subject, "event-rule", "targets")?.map(({ Id }) => Id) ?? [];
      const emptying: Call[] = Ids.map((Id) => ["eventbridge", "RemoveTargets", { Rule: subject.id, Ids: [Id] }]);
      return [...emptying, ["eventbridge", "DeleteRule", { Name: subject.id }]];
    },
  },
  stack: {
    ...simple("CloudFormation::Stack", "cloudformation", "DeleteStack", "StackName"),
    physicalId: arnIn("stack"),
  },
  "iam-user": { ...simple("IAM::User", "iam", "DeleteUser", "UserName"), isUntagged: true },
  // No call deletes one, so the stack removes its record.
  "foreign-resource": { type: "AWS::ElastiCache::ServerlessCache", calls: () => [] },
};
