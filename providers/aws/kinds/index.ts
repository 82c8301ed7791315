import type { Kind } from "../../../src/model/index.ts";
import type { AwsClient } from "../client/client.ts";
import { whyNoSuchId } from "../impossible-ids.ts";
import { address } from "./address.ts";
import { addressAssociation } from "./address-association.ts";
import { autoScalingGroup } from "./auto-scaling-group.ts";
import { classicLoadBalancer } from "./classic-load-balancer.ts";
import { dhcpOptions } from "./dhcp-options.ts";
import { egressOnlyInternetGateway } from "./egress-only-internet-gateway.ts";
import { fleet } from "./fleet.ts";
import { image } from "./image.ts";
import { instance } from "./instance.ts";
import { internetGateway } from "./internet-gateway.ts";
import { internetGatewayAttachment } from "./internet-gateway-attachment.ts";
import { keyPair } from "./key-pair.ts";
import { launchTemplate } from "./launch-template.ts";
import { loadBalancer } from "./load-balancer.ts";
import { natGateway } from "./nat-gateway.ts";
import { networkAcl } from "./network-acl.ts";
import { networkInterface } from "./network-interface.ts";
import { networkInterfaceAttachment } from "./network-interface-attachment.ts";
import { placementGroup } from "./placement-group.ts";
import { route } from "./route.ts";
import { routeTable } from "./route-table.ts";
import { routeTableAssociation } from "./route-table-association.ts";
import { securityGroup } from "./security-group.ts";
import { securityGroupRule } from "./security-group-rule.ts";
import { snapshot } from "./snapshot.ts";
import { spotRequest } from "./spot-request.ts";
import { subnet } from "./subnet.ts";
import { targetGroup } from "./target-group.ts";
import { volume } from "./volume.ts";
import { volumeAttachment } from "./volume-attachment.ts";
import { vpc } from "./vpc.ts";
import { vpcEndpoint } from "./vpc-endpoint.ts";
import { vpcPeeringConnection } from "./vpc-peering-connection.ts";

const DECLARED: readonly Kind<AwsClient>[] = [
  instance,
  spotRequest,
  fleet,
  networkInterface,
  networkInterfaceAttachment,
  volume,
  volumeAttachment,
  snapshot,
  image,
  address,
  addressAssociation,
  vpc,
  subnet,
  securityGroup,
  securityGroupRule,
  routeTable,
  route,
  routeTableAssociation,
  networkAcl,
  internetGateway,
  internetGatewayAttachment,
  egressOnlyInternetGateway,
  natGateway,
  vpcEndpoint,
  vpcPeeringConnection,
  dhcpOptions,
  launchTemplate,
  keyPair,
  placementGroup,
  autoScalingGroup,
  classicLoadBalancer,
  loadBalancer,
  targetGroup,
];

export const KINDS: readonly Kind<AwsClient>[] = DECLARED.map((kind) => ({
  ...kind,
  whyNoSuchId: (id) => whyNoSuchId(kind.name, id),
}));
