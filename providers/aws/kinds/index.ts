// Written by `npm run generate`, from the files in this folder.
import type { AwsKind } from "../declaring/kind.ts";
import { autoScalingGroup } from "./auto-scaling/auto-scaling-group.ts";
import { stackResource } from "./cloudformation/stack-resource.ts";
import { stack } from "./cloudformation/stack.ts";
import { addressAssociation } from "./ec2/address-association.ts";
import { address } from "./ec2/address.ts";
import { carrierGateway } from "./ec2/carrier-gateway.ts";
import { dhcpOptions } from "./ec2/dhcp-options.ts";
import { egressOnlyInternetGateway } from "./ec2/egress-only-internet-gateway.ts";
import { fleet } from "./ec2/fleet.ts";
import { flowLog } from "./ec2/flow-log.ts";
import { image } from "./ec2/image.ts";
import { instanceConnectEndpoint } from "./ec2/instance-connect-endpoint.ts";
import { instance } from "./ec2/instance.ts";
import { internetGatewayAttachment } from "./ec2/internet-gateway-attachment.ts";
import { internetGateway } from "./ec2/internet-gateway.ts";
import { keyPair } from "./ec2/key-pair.ts";
import { launchTemplate } from "./ec2/launch-template.ts";
import { localGatewayAssociation } from "./ec2/local-gateway-association.ts";
import { natGateway } from "./ec2/nat-gateway.ts";
import { networkAcl } from "./ec2/network-acl.ts";
import { networkInterfaceAttachment } from "./ec2/network-interface-attachment.ts";
import { networkInterface } from "./ec2/network-interface.ts";
import { placementGroup } from "./ec2/placement-group.ts";
import { routeServerAssociation } from "./ec2/route-server-association.ts";
import { routeServerEndpoint } from "./ec2/route-server-endpoint.ts";
import { routeServerPeer } from "./ec2/route-server-peer.ts";
import { routeServerPropagation } from "./ec2/route-server-propagation.ts";
import { routeTableAssociation } from "./ec2/route-table-association.ts";
import { routeTable } from "./ec2/route-table.ts";
import { route } from "./ec2/route.ts";
import { securityGroupRule } from "./ec2/security-group-rule.ts";
import { securityGroupVpcAssociation } from "./ec2/security-group-vpc-association.ts";
import { securityGroup } from "./ec2/security-group.ts";
import { snapshot } from "./ec2/snapshot.ts";
import { spotRequest } from "./ec2/spot-request.ts";
import { subnet } from "./ec2/subnet.ts";
import { trafficMirrorSession } from "./ec2/traffic-mirror-session.ts";
import { trafficMirrorTarget } from "./ec2/traffic-mirror-target.ts";
import { transitGatewayAttachment } from "./ec2/transit-gateway-attachment.ts";
import { volumeAttachment } from "./ec2/volume-attachment.ts";
import { volume } from "./ec2/volume.ts";
import { vpcEndpointService } from "./ec2/vpc-endpoint-service.ts";
import { vpcEndpoint } from "./ec2/vpc-endpoint.ts";
import { vpcPeeringConnection } from "./ec2/vpc-peering-connection.ts";
import { vpc } from "./ec2/vpc.ts";
import { vpnConnection } from "./ec2/vpn-connection.ts";
import { vpnGatewayAttachment } from "./ec2/vpn-gateway-attachment.ts";
import { vpnGateway } from "./ec2/vpn-gateway.ts";
import { fileSystem } from "./efs/file-system.ts";
import { mountTarget } from "./efs/mount-target.ts";
import { eksCluster } from "./eks/eks-cluster.ts";
import { eksFargateProfile } from "./eks/eks-fargate-profile.ts";
import { eksNodeGroup } from "./eks/eks-node-group.ts";
import { classicLoadBalancer } from "./elb/classic-load-balancer.ts";
import { listenerRule } from "./elb/listener-rule.ts";
import { listener } from "./elb/listener.ts";
import { loadBalancer } from "./elb/load-balancer.ts";
import { targetGroup } from "./elb/target-group.ts";
import { eventRule } from "./events/event-rule.ts";
import { iamPolicy } from "./iam/iam-policy.ts";
import { iamRole } from "./iam/iam-role.ts";
import { instanceProfile } from "./iam/instance-profile.ts";
import { oidcProvider } from "./iam/oidc-provider.ts";
import { lambdaFunction } from "./lambda/lambda-function.ts";
import { logGroup } from "./logs/log-group.ts";
import { dbCluster } from "./rds/db-cluster.ts";
import { dbInstance } from "./rds/db-instance.ts";
import { dbSubnetGroup } from "./rds/db-subnet-group.ts";
import { dnsRecord } from "./route53/dns-record.ts";
import { hostedZone } from "./route53/hosted-zone.ts";
import { bucket } from "./s3/bucket.ts";
import { queue } from "./sqs/queue.ts";

export const KINDS: readonly AwsKind[] = [
  autoScalingGroup,
  stackResource,
  stack,
  addressAssociation,
  address,
  carrierGateway,
  dhcpOptions,
  egressOnlyInternetGateway,
  fleet,
  flowLog,
  image,
  instanceConnectEndpoint,
  instance,
  internetGatewayAttachment,
  internetGateway,
  keyPair,
  launchTemplate,
  localGatewayAssociation,
  natGateway,
  networkAcl,
  networkInterfaceAttachment,
  networkInterface,
  placementGroup,
  routeServerAssociation,
  routeServerEndpoint,
  routeServerPeer,
  routeServerPropagation,
  routeTableAssociation,
  routeTable,
  route,
  securityGroupRule,
  securityGroupVpcAssociation,
  securityGroup,
  snapshot,
  spotRequest,
  subnet,
  trafficMirrorSession,
  trafficMirrorTarget,
  transitGatewayAttachment,
  volumeAttachment,
  volume,
  vpcEndpointService,
  vpcEndpoint,
  vpcPeeringConnection,
  vpc,
  vpnConnection,
  vpnGatewayAttachment,
  vpnGateway,
  fileSystem,
  mountTarget,
  eksCluster,
  eksFargateProfile,
  eksNodeGroup,
  classicLoadBalancer,
  listenerRule,
  listener,
  loadBalancer,
  targetGroup,
  eventRule,
  iamPolicy,
  iamRole,
  instanceProfile,
  oidcProvider,
  lambdaFunction,
  logGroup,
  dbCluster,
  dbInstance,
  dbSubnetGroup,
  dnsRecord,
  hostedZone,
  bucket,
  queue,
];
