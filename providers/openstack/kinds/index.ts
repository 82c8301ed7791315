// Written by `npm run generate`, from the files in this folder.
import type { OpenStackKind } from "../declaring/kind.ts";
import { backup } from "./cinder/backup.ts";
import { snapshot } from "./cinder/snapshot.ts";
import { volume } from "./cinder/volume.ts";
import { recordSet } from "./designate/record-set.ts";
import { zone } from "./designate/zone.ts";
import { image } from "./glance/image.ts";
import { stackResource } from "./heat/stack-resource.ts";
import { stack } from "./heat/stack.ts";
import { other } from "./keystone/other.ts";
import { project } from "./keystone/project.ts";
import { shareNetwork } from "./manila/share-network.ts";
import { shareSnapshot } from "./manila/share-snapshot.ts";
import { share } from "./manila/share.ts";
import { floatingIpAssociation } from "./neutron/floating-ip-association.ts";
import { floatingIp } from "./neutron/floating-ip.ts";
import { installerTag } from "./neutron/installer-tag.ts";
import { network } from "./neutron/network.ts";
import { portForwarding } from "./neutron/port-forwarding.ts";
import { port } from "./neutron/port.ts";
import { route } from "./neutron/route.ts";
import { routerGateway } from "./neutron/router-gateway.ts";
import { routerInterface } from "./neutron/router-interface.ts";
import { router } from "./neutron/router.ts";
import { securityGroupRule } from "./neutron/security-group-rule.ts";
import { securityGroup } from "./neutron/security-group.ts";
import { subnetPool } from "./neutron/subnet-pool.ts";
import { subnet } from "./neutron/subnet.ts";
import { trunk } from "./neutron/trunk.ts";
import { keyPair } from "./nova/key-pair.ts";
import { serverGroup } from "./nova/server-group.ts";
import { server } from "./nova/server.ts";
import { volumeAttachment } from "./nova/volume-attachment.ts";
import { loadBalancer } from "./octavia/load-balancer.ts";
import { container } from "./swift/container.ts";

export const KINDS: readonly OpenStackKind[] = [
  backup,
  snapshot,
  volume,
  recordSet,
  zone,
  image,
  stackResource,
  stack,
  other,
  project,
  shareNetwork,
  shareSnapshot,
  share,
  floatingIpAssociation,
  floatingIp,
  installerTag,
  network,
  portForwarding,
  port,
  route,
  routerGateway,
  routerInterface,
  router,
  securityGroupRule,
  securityGroup,
  subnetPool,
  subnet,
  trunk,
  keyPair,
  serverGroup,
  server,
  volumeAttachment,
  loadBalancer,
  container,
];
