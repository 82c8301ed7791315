import {
  type AddressParts,
  defineProvider,
  type Provider,
  parseAddress,
  printable,
  type Runtime,
  type Session,
} from "../../src/model/index.ts";
import { Client, type Knowledge } from "./api/client.ts";
import { type Clouds, defaultScope, loadConfig } from "./api/config.ts";
import { identityUrl } from "./api/keystone.ts";
import { backup } from "./kinds/backup.ts";
import { floatingIp } from "./kinds/floating-ip.ts";
import { floatingIpAssociation } from "./kinds/floating-ip-association.ts";
import { image } from "./kinds/image.ts";
import { keyPair } from "./kinds/key-pair.ts";
import { loadBalancer } from "./kinds/load-balancer.ts";
import { network } from "./kinds/network.ts";
import { port } from "./kinds/port.ts";
import { portForwarding } from "./kinds/port-forwarding.ts";
import { project } from "./kinds/project.ts";
import { route } from "./kinds/route.ts";
import { router } from "./kinds/router.ts";
import { routerGateway } from "./kinds/router-gateway.ts";
import { routerInterface } from "./kinds/router-interface.ts";
import { securityGroup } from "./kinds/security-group.ts";
import { securityGroupRule } from "./kinds/security-group-rule.ts";
import { server } from "./kinds/server.ts";
import { serverGroup } from "./kinds/server-group.ts";
import { snapshot } from "./kinds/snapshot.ts";
import { subnet } from "./kinds/subnet.ts";
import { trunk } from "./kinds/trunk.ts";
import { volume } from "./kinds/volume.ts";
import { volumeAttachment } from "./kinds/volume-attachment.ts";
import { placed } from "./placement.ts";
import { tagsInUse } from "./tags-in-use.ts";
import { terraform } from "./terraform.ts";

export interface OpenStackOptions {
  /** Entries as under `clouds:` in clouds.yaml, by scope. They replace the files and the OS_* variables. */
  readonly clouds?: Clouds;
  /** The most items to ask for in one page of a list. Default: whatever the cloud allows. */
  readonly pageSize?: number;
}

const KINDS = [
  ...[
    server,
    port,
    trunk,
    floatingIp,
    floatingIpAssociation,
    portForwarding,
    volume,
    volumeAttachment,
    snapshot,
    backup,
  ],
  ...[network, subnet, router, routerInterface, routerGateway, route, securityGroup, securityGroupRule],
  ...[serverGroup, keyPair, image, loadBalancer, project],
];

/** How long a login and its catalog serve later sessions. */
const REUSE_MS = 600_000;

/** A Kubernetes providerID, with or without its region. */
function parseNative(text: string): AddressParts | undefined {
  const id = /^openstack:\/\/[^/]*\/([0-9a-f-]{32,36})$/i.exec(text)?.[1];
  if (id) return { provider: "openstack", kind: "server", id: id.toLowerCase() };
  // OpenStack writes ids in lower case, so one pasted in capitals would otherwise read as already gone.
  const inCapitals = /^openstack(@[^:/]+)?:[a-z-]+\/[0-9A-F]{8}(-[0-9A-F]{4}){3}-[0-9A-F]{12}$/.test(text);
  return inCapitals ? parseAddress(text.replace(/[^/]+$/, (uuid) => uuid.toLowerCase())) : undefined;
}

export function openstack({ clouds, pageSize }: OpenStackOptions = {}): Provider {
  const logins = new Map<
    string,
    { settings: string; transport: Runtime["transport"]; at: number; knowledge: Knowledge }
  >();

  async function connect(scope: string, runtime: Runtime): Promise<Session<Client>> {
    const config = await loadConfig(scope, runtime, clouds);
    const settings = JSON.stringify(config.values);
    const last = logins.get(scope);
    const isSame = last?.settings === settings && last.transport === runtime.transport;
    const reused = isSame && runtime.clock.now() - last.at < REUSE_MS ? last.knowledge : undefined;
    const client = await Client.open(config, runtime, reused, pageSize);
    if (!reused)
      logins.set(scope, {
        settings,
        transport: runtime.transport,
        at: runtime.clock.now(),
        knowledge: client.knowledge,
      });
    const { project: opened, user } = client.knowledge.login;
    const region = client.endpoints.region && ` in ${client.endpoints.region}`;
    const label = printable(`project ${opened.name}${region} at ${new URL(identityUrl(config)).origin}`);
    const identity = {
      id: opened.id,
      label,
      user,
      source: config.source,
      region: client.endpoints.region || undefined,
    };
    return { client, identity, tagsInUse, release: () => client.release() };
  }

  return defineProvider<Client>({
    name: "openstack",
    kinds: KINDS.map(placed),
    defaultScope: (runtime) => defaultScope(runtime, clouds),
    connect,
    parseNative,
    terraform,
    ignores: ["--assume-fenced", "--fence-command", "--include machines"],
    tagCaveat:
      "Only the login's own project was searched, in Nova, Neutron, Cinder, Glance and Octavia. Server groups and " +
      "key pairs have no tags. Swift, Manila, Designate, Barbican, Heat and Magnum were not looked at.",
  });
}
