// The rules of Cluster API's OpenStack provider, and of OpenShift's.
import type { InfrastructureProvider } from "../../common/infrastructure-provider.ts";

/** By kind: what follows the server's name in the name of a machine's resource. */
const ENDINGS = new Map<string | undefined, RegExp>([
  ["server", /^$/],
  ["port", /^-\d+$/],
  ["volume", /^-root$/],
]);

const clusterId = (namespace: string | undefined, name: string): string => `${namespace}/${name}`;

export const openStackInfrastructure: InfrastructureProvider = {
  kinds: ["OpenStackMachine", "OpenStackCluster", "OpenstackProviderSpec"],
  openShiftSecret: "cloudsSecret",
  isRegional: false,
  placementOf({ identityRef }) {
    const { type, name, cloudName, region } = identityRef ?? {};
    return { region, identity: name ? { kind: type || "Secret", name, cloudName } : undefined };
  },
  clusterId,
  searchFor: ({ namespace, instanceName, cluster, isOpenShift }) => ({
    kind: "cluster",
    id: isOpenShift ? cluster : clusterId(namespace, cluster),
    isOwn: (kind, name) =>
      name.startsWith(instanceName) && ENDINGS.get(kind)?.test(name.slice(instanceName.length)) === true,
  }),
};
