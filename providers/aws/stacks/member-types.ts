// CloudFormation's resource types, as our kinds.
import { nameIn } from "../declaring/kind.ts";

type IdOf = (physicalId: string) => string | undefined;

const after =
  (marker: RegExp): IdOf =>
  (arn) =>
    marker.exec(arn)?.[1];
const lastPart: IdOf = (text) => text.split("/").at(-1);
const withSlash: IdOf = (id) => id.replace("|", "/");
/** Older stacks give these a made-up id, which names nothing. */
const only =
  (prefix: string): IdOf =>
  (id) =>
    id.startsWith(`${prefix}-`) ? id : undefined;

/** Without the `AWS::`. By default the physical id is the kind's id, or else a name that finds it. */
const KINDS_BY_TYPE: Readonly<Record<string, string | readonly [kind: string, idOf: IdOf]>> = {
  "AutoScaling::AutoScalingGroup": "auto-scaling-group",
  "CloudFormation::Stack": ["stack", after(/:stack\/([^/]+)/)],
  "EC2::CarrierGateway": "carrier-gateway",
  "EC2::DHCPOptions": "dhcp-options",
  "EC2::EC2Fleet": "fleet",
  "EC2::EgressOnlyInternetGateway": "egress-only-internet-gateway",
  "EC2::EIP": "address",
  "EC2::EIPAssociation": ["address-association", only("eipassoc")],
  "EC2::FlowLog": "flow-log",
  "EC2::Instance": "instance",
  "EC2::InstanceConnectEndpoint": "instance-connect-endpoint",
  "EC2::InternetGateway": "internet-gateway",
  "EC2::KeyPair": "key-pair",
  "EC2::LaunchTemplate": "launch-template",
  "EC2::LocalGatewayRouteTableVPCAssociation": "local-gateway-association",
  "EC2::NatGateway": "nat-gateway",
  "EC2::NetworkAcl": "network-acl",
  "EC2::NetworkInterface": "network-interface",
  "EC2::PlacementGroup": "placement-group",
  "EC2::Route": ["route", (id) => (/^rtb-\w+\|/.test(id) ? id.replace("|", "/") : undefined)],
  "EC2::RouteServerAssociation": ["route-server-association", withSlash],
  "EC2::RouteServerEndpoint": "route-server-endpoint",
  "EC2::RouteServerPeer": "route-server-peer",
  "EC2::RouteServerPropagation": ["route-server-propagation", withSlash],
  "EC2::RouteTable": "route-table",
  "EC2::SecurityGroup": "security-group",
  "EC2::SecurityGroupEgress": ["security-group-rule", only("sgr")],
  "EC2::SecurityGroupIngress": ["security-group-rule", only("sgr")],
  "EC2::SpotFleet": "fleet",
  "EC2::Subnet": "subnet",
  "EC2::SubnetRouteTableAssociation": ["route-table-association", only("rtbassoc")],
  "EC2::TrafficMirrorSession": "traffic-mirror-session",
  "EC2::TrafficMirrorTarget": "traffic-mirror-target",
  "EC2::TransitGatewayAttachment": "transit-gateway-attachment",
  "EC2::TransitGatewayVpcAttachment": "transit-gateway-attachment",
  "EC2::Volume": "volume",
  "EC2::VPC": "vpc",
  "EC2::VPCEndpoint": "vpc-endpoint",
  "EC2::VPCEndpointService": "vpc-endpoint-service",
  "EC2::VPCPeeringConnection": "vpc-peering-connection",
  "EC2::VPNConnection": "vpn-connection",
  "EC2::VPNGateway": "vpn-gateway",
  "EFS::FileSystem": "file-system",
  "EFS::MountTarget": "mount-target",
  "EKS::Cluster": "eks-cluster",
  "EKS::FargateProfile": ["eks-fargate-profile", withSlash],
  "EKS::Nodegroup": "eks-node-group",
  "ElasticLoadBalancing::LoadBalancer": "classic-load-balancer",
  "ElasticLoadBalancingV2::Listener": ["listener", nameIn],
  "ElasticLoadBalancingV2::ListenerRule": ["listener-rule", nameIn],
  "ElasticLoadBalancingV2::LoadBalancer": ["load-balancer", nameIn],
  "ElasticLoadBalancingV2::TargetGroup": ["target-group", nameIn],
  "Events::Rule": [
    "event-rule",
    (id) =>
      nameIn(id)
        .replace("|", "/")
        .replace(/^default\//, ""),
  ],
  "IAM::InstanceProfile": ["instance-profile", lastPart],
  "IAM::ManagedPolicy": ["iam-policy", lastPart],
  "IAM::OIDCProvider": ["oidc-provider", nameIn],
  "IAM::Role": ["iam-role", lastPart],
  "Lambda::Function": "lambda-function",
  "Logs::LogGroup": "log-group",
  "RDS::DBCluster": "db-cluster",
  "RDS::DBInstance": "db-instance",
  "RDS::DBSubnetGroup": "db-subnet-group",
  "Route53::HostedZone": ["hosted-zone", lastPart],
  "S3::Bucket": "bucket",
  "SQS::Queue": ["queue", lastPart],
};

export function placeOfMember(type: string, physicalId: string): { kind: string; id: string } | undefined {
  const entry = KINDS_BY_TYPE[type.replace(/^AWS::/, "")];
  const [kind, id] = typeof entry === "string" ? [entry, physicalId] : [entry?.[0], entry?.[1](physicalId)];
  return kind && id ? { kind, id } : undefined;
}

/** By service, the types that are only settings or compute, so that deploying the template again restores all of them. */
const STATELESS: Readonly<Record<string, RegExp>> = {
  ApiGateway: /^(?!ApiKey$|ClientCertificate$)/,
  ApiGatewayV2: /./,
  ApplicationAutoScaling: /./,
  AutoScaling: /./,
  CDK: /^Metadata$/,
  CloudFormation: /^(WaitCondition|WaitConditionHandle)$/,
  CloudFront: /^(\w+Policy|OriginAccessControl|CloudFrontOriginAccessIdentity|Distribution|Function)$/,
  CloudWatch: /^(Alarm|CompositeAlarm|Dashboard)$/,
  DocDB: /^DB\w+Group$/,
  EC2: /^(\w+(Association|Attachment|CidrBlock|Permissions?|Propagation|Route|RouteTable)|Route|NetworkAclEntry|SecurityGroup(In|E)gress|PrefixList|CustomerGateway|TransitGateway)$/,
  ECS: /^(Cluster|Service|TaskDefinition|CapacityProvider|ClusterCapacityProviderAssociations)$/,
  EFS: /^AccessPoint$/,
  EKS: /^(AccessEntry|Addon|Capability|IdentityProviderConfig|PodIdentityAssociation)$/,
  ElastiCache: /^(Parameter|Subnet)Group$/,
  ElasticLoadBalancingV2: /^ListenerCertificate$/,
  Events: /^EventBusPolicy$/,
  IAM: /^((Role|User|Group)?Policy|Group|UserToGroupAddition|ServiceLinkedRole)$/,
  KMS: /^Alias$/,
  Lambda: /^(Alias|EventInvokeConfig|EventSourceMapping|Permission|Url|Version)$/,
  Logs: /^(MetricFilter|SubscriptionFilter|ResourcePolicy|QueryDefinition)$/,
  RDS: /^(DB(Cluster)?ParameterGroup|OptionGroup|EventSubscription|DBProxy\w*)$/,
  Route53: /^(RecordSet|RecordSetGroup|HealthCheck)$/,
  S3: /^(AccessPoint|BucketPolicy)$/,
  Scheduler: /^Schedule$/,
  SecretsManager: /^(ResourcePolicy|RotationSchedule|SecretTargetAttachment)$/,
  SNS: /^(Subscription|Topic(Inline)?Policy)$/,
  SQS: /^Queue(Inline)?Policy$/,
  WAFv2: /^WebACLAssociation$/,
};

/** Any other type may hold data. That covers a custom resource, whose own code decides what its deletion destroys. */
export function isStateless(type: string): boolean {
  const [, service = "", name = ""] = /^AWS::(\w+)::(\w+)$/.exec(type) ?? [];
  return Object.hasOwn(STATELESS, service) && STATELESS[service]?.test(name) === true;
}
