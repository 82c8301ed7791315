import { idOf, type Resource } from "../../../../src/model/index.ts";
import { indexBy } from "../../../common/collections.ts";
import { listedProject, type OpenStackClient, type OpenStackContext } from "../../api/client.ts";
import { Collection } from "../../api/collection.ts";
import { type CloudRecord, idsOf } from "../../api/records.ts";
import { neutronKind } from "../../declaring/neutron-kind.ts";
import { isDeletedProject } from "../../projects/records.ts";
import { usedBy } from "../../projects/sharing.ts";
import { neutron, PORTS, unchangedSince } from "../../services/neutron.ts";

interface RbacPolicy extends CloudRecord {
  readonly object_id: string;
  /** A project's id, or `*`. */
  readonly target_tenant: string;
}

const OFFERS = new Collection<RbacPolicy>(neutron, "rbac_policy", { key: "rbac_policies", isExtension: true });

interface Group extends CloudRecord {
  /** Ours: Keystone has deleted its project. It is set only on a default group. */
  readonly isOrphan?: boolean;
}

const GROUPS = new Collection<Group>(neutron, "security_group", { isExtension: true });

/** Neutron makes a default group for any project id that a list names, even one that Keystone does not have. */
async function inProject(context: OpenStackContext, project = listedProject(context)): Promise<Group[]> {
  if (!(await isDeletedProject(project, context))) return GROUPS.inProject(context, project);
  return (await GROUPS.inEveryProject(context, {})).filter(({ project_id }) => project_id === project);
}

async function withOrphan(group: Group, context: OpenStackContext): Promise<Group> {
  // A scan deletes nothing, and would pay a read for every project.
  const isInDoubt = group.name === "default" && !context.isEverywhere;
  return isInDoubt ? { ...group, isOrphan: await isDeletedProject(group.project_id, context) } : group;
}

/** The last change to a port's groups. They are made in turn, since of two at once Neutron would refuse one. */
const lastChanges = new WeakMap<OpenStackClient, Promise<unknown>>();

async function takeOff(groupId: string, portId: string, context: OpenStackContext): Promise<void> {
  const port = await PORTS.fetchOne(context, portId);
  if (!port?.security_groups?.includes(groupId)) return;
  const body = { port: { security_groups: port.security_groups.filter((group) => group !== groupId) } };
  // The list can only be replaced whole, which must not undo what someone has just changed.
  await PORTS.change(context, "PUT", [portId], { body, headers: unchangedSince(port) });
}

/** Only off the ports that the plan names. Neutron refuses the deletion for any other. */
async function takeOffPorts({ id, planned }: Resource, context: OpenStackContext): Promise<void> {
  const users = (planned?.takenFrom ?? []) as readonly string[];
  for (const port of users.filter((user) => user.includes(":port/"))) {
    const change = (): Promise<void> => takeOff(id, idOf(port), context);
    const made = (lastChanges.get(context.client) ?? Promise.resolve()).then(change, change);
    lastChanges.set(context.client, made);
    await made;
  }
}

export const securityGroup = neutronKind(GROUPS, {
  name: "security-group",
  summary: "A Neutron security group, but never the default one of a project that exists",
  testedOn: "real",
  needsSecondLook: true,
  terraform: ["networking_secgroup", "compute_secgroup"],
  listing: { inProject, complete: (groups, context) => Promise.all(groups.map((each) => withOrphan(each, context))) },
  describe: ({ name, isOrphan }) =>
    name === "default" && !isOrphan ? { foreignBecause: "Neutron keeps one in every project" } : {},
  async inspect(groups, context) {
    // A member cannot see the ports and rules of the projects that a group is shared with.
    const offers = context.client.isAdmin ? [] : await OFFERS.where(context, "object_id", idsOf(groups));
    const offersOf = indexBy(offers, (offer) => [offer.object_id]);
    return groups.map((group) => {
      const projects = offersOf(group.id).map((offer) => offer.target_tenant);
      return usedBy(group, projects, "has been given access to it", context);
    });
  },
  delete: {
    async act(group, context) {
      await takeOffPorts(group, context);
      await GROUPS.remove(context, group);
    },
  },
});
