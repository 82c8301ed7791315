// The ports and security groups that Juju deletes. It knows them by their names alone, so both lists are read whole.
import { type JujuModel, type JujuNetworks, type Lookup, protectionOf, type Reader } from "../../../src/model/index.ts";
import { indexBy } from "../../common/collections.ts";
import { type Found, isFound } from "../../common/lookups.ts";
import { projectIn } from "../api/collection.ts";
import { mayBeNovas } from "../compute/bound-ports.ts";
import type { Port } from "../services/neutron.ts";
import type { Server } from "../services/nova.ts";

interface Listed {
  readonly failure: Lookup | undefined;
  readonly ports: readonly Found[];
  /** Those that are named after the model. */
  readonly ownPorts: readonly Found[];
  readonly ownGroups: readonly Found[];
  readonly projects: ReadonlySet<string | undefined>;
}

const portIn = ({ resource }: Found): Port => resource.raw as Port;
const nameIn = ({ resource }: Found): string => resource.name ?? "";

async function listFor({ uuid, kindAt }: JujuModel, reader: Reader): Promise<Listed> {
  const all = (kind: string): Promise<Lookup[]> =>
    reader.once(`all of ${kindAt(kind)}`, () => reader.lookupTagged(kindAt(kind)));
  const [ports, groups] = await Promise.all([all("port"), all("security-group")]);
  const isOwnGroup = (name: string): boolean => name.startsWith("juju-") && name.includes(`-${uuid}`);
  return {
    failure: [...ports, ...groups].find(({ state }) => state === "unknown"),
    ports: ports.filter(isFound),
    ownPorts: ports.filter(isFound).filter((each) => nameIn(each).startsWith(`juju-${uuid}`)),
    ownGroups: groups.filter(isFound).filter((each) => isOwnGroup(nameIn(each))),
    projects: new Set([...ports, ...groups].filter(isFound).map(({ resource }) => projectIn(resource.data))),
  };
}

function goesWith(server: Server, port: Port): boolean {
  return !port.name || port.name.startsWith("juju-") || mayBeNovas(port, server);
}

export const jujuNetworks: JujuNetworks = {
  async ofMachines(machines, model, reader) {
    const { failure, ports, ownPorts, ownGroups, projects } = await listFor(model, reader);
    const portsOf = indexBy(ports, (each) => [portIn(each).device_id]);
    const groupsOf = indexBy(ownGroups, (each) => [nameIn(each).split(`${model.uuid}-`)[1]]);
    // With any machine, some releases of Juju delete every port that is named after the model, even another machine's.
    const atRisk = ownPorts.filter((each) => !portIn(each).device_id || protectionOf(each.resource));
    return machines.map(({ name, instance }): Lookup[] => {
      if (failure) return [failure];
      // An administrator can read any project's server, but lists only the ports and groups of one project.
      if (projects.size > 0 && !projects.has(projectIn(instance.data))) {
        const why = `Your credentials open another project than that of server ${instance.id}`;
        return [{ state: "unknown", address: model.kindAt("port"), why }];
      }
      const bound = portsOf(instance.id).filter((each) => goesWith(instance.raw as Server, portIn(each)));
      return [...new Set([...bound, ...atRisk, ...(name === undefined ? [] : groupsOf(name))])];
    });
  },
  async ofModel(model, reader) {
    const { failure, ownGroups } = await listFor(model, reader);
    return failure ? [failure] : ownGroups;
  },
};
