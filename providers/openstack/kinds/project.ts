import { defineKind, type Fact, type Finding, InputError, printable, type Resource } from "../../../src/model/index.ts";
import type { Client } from "../api/client.ts";
import { hasStatus } from "../api/errors.ts";
import { inProject, type Look } from "../api/readers.ts";
import * as records from "../api/records.ts";
import { projectServers } from "../compute/cells.ts";
import { isUsersPort } from "../network/port-roles.ts";
import { orGaps, type ToResource } from "../resource.ts";
import { tagsOf } from "../tags.ts";
import { backupResource } from "./backup.ts";
import { floatingIpResource } from "./floating-ip.ts";
import { imageResource, projectImages } from "./image.ts";
import { balancerResource, isLiveBalancer } from "./load-balancer.ts";
import { networkResource } from "./network.ts";
import { portResource } from "./port.ts";
import { routerResource } from "./router.ts";
import { isDefaultGroup, securityGroupResource } from "./security-group.ts";
import { serverResource } from "./server.ts";
import { serverGroupResource } from "./server-group.ts";
import { snapshotResource } from "./snapshot.ts";
import { subnetResource } from "./subnet.ts";
import { trunkResource } from "./trunk.ts";
import { volumeResources } from "./volume.ts";

type Lister = (project: string, look: Look) => Promise<readonly Resource[]>;

function all<R extends records.CloudRecord>(
  collection: records.Collection<R>,
  toResource: ToResource<R, unknown>,
  isContent: (record: R) => boolean = () => true,
): Lister {
  return async (project, look) =>
    (await inProject(look, collection, project)).filter(isContent).map((record) => toResource(record, look));
}

const CONTENTS: Readonly<Record<string, Lister>> = {
  servers: async (project, look) => (await projectServers(look, project)).map((record) => serverResource(record, look)),
  "server groups": all(records.SERVER_GROUPS, serverGroupResource),
  volumes: async (project, look) => volumeResources(await inProject(look, records.VOLUMES, project), look),
  snapshots: all(records.SNAPSHOTS, snapshotResource),
  backups: all(records.BACKUPS, backupResource),
  images: async (project, look) => (await projectImages(look, project)).map((record) => imageResource(record, look)),
  "load balancers": all(records.BALANCERS, balancerResource, isLiveBalancer),
  "floating IPs": all(records.FLOATING_IPS, floatingIpResource),
  trunks: all(records.TRUNKS, trunkResource),
  ports: all(records.PORTS, portResource, isUsersPort),
  routers: all(records.ROUTERS, routerResource),
  subnets: all(records.SUBNETS, subnetResource),
  networks: all(records.NETWORKS, networkResource),
  "security groups": all(records.SECURITY_GROUPS, securityGroupResource, (group) => !isDefaultGroup(group)),
};

function projectResource(record: records.CloudRecord): Resource<records.CloudRecord> {
  return { kind: "project", id: record.id, name: record.name ?? undefined, tags: tagsOf(record), raw: record };
}

/** Keystone's record has the project's tags. Where policy hides it, the token says the rest. */
async function readProject(id: string, { client }: Look): Promise<records.CloudRecord[]> {
  const isOwn = id === client.project.id;
  if (!isOwn && !(client.isAdmin && /^[0-9a-f-]{32,64}$/.test(id))) return [];
  try {
    const body = await client.request("identity", "GET", `/projects/${encodeURIComponent(id)}`, { expect: "project" });
    return [body.project as records.CloudRecord];
  } catch (error) {
    if (isOwn && hasStatus(error, 403)) return [client.project];
    if (hasStatus(error, 404) && error.errorClass === "gone") return [];
    throw error;
  }
}

async function findProjects(name: string, look: Look): Promise<readonly records.CloudRecord[]> {
  const { client } = look;
  if (name === client.project.name) return readProject(client.project.id, look);
  const request = { query: { name }, expect: "projects" };
  const found = client.isAdmin ? (await client.request("identity", "GET", "/projects", request)).projects : [];
  if (Array.isArray(found) && found.length > 0) return found;
  // "Already gone" would be a lie: a project that we cannot see, or that was deleted, may still hold everything.
  const why = client.isAdmin
    ? "Keystone has no such project. Check the name with `openstack project list`."
    : `These credentials open project ${client.project.name} (${client.project.id}). Use that project's, or an administrator's.`;
  throw new InputError("other-project", printable(`Cannot look into project "${name}". ${why}`));
}

function unsearched(id: string, look: Look): Finding {
  const { others } = look.client.endpoints;
  const message = printable(
    `The catalog also lists ${others.join(", ")}. What the project has there was not looked at, and stays.`,
  );
  const warning: Fact = { type: "warns", address: look.address("project", id), code: "not-searched", message };
  return { about: id, facts: others.length > 0 ? [warning] : [] };
}

export const project = defineKind<Client, records.CloudRecord>({
  name: "project",
  summary: "Everything in a project; the Keystone project itself stays",
  testedOn: "real",
  read: async (refs, look) =>
    (await Promise.all(refs.map(({ id }) => readProject(id, look)))).flat().map(projectResource),
  named: async (names, look) =>
    (await Promise.all(names.map((name) => findProjects(name, look)))).flat().map(projectResource),
  async inspect(projects, look) {
    const findings = projects.flatMap((container) =>
      Object.entries(CONTENTS).map(([what, list]) => {
        const owner = look.address("project", container.id);
        const partOf = ({ kind, id }: Resource): Fact => {
          return { type: "part", part: look.address(kind, id), owner, when: "before", reason: "it is in the project" };
        };
        const listed = list(container.id, look).then((resources) => [
          { about: container.id, resources, facts: resources.map(partOf) },
        ]);
        return orGaps(listed, [container], what, look);
      }),
    );
    return [...(await Promise.all(findings)).flat(), ...projects.map(({ id }) => unsearched(id, look))];
  },
  goals: {},
});
