import {
  type Address,
  command,
  defineKind,
  deleted,
  type Fact,
  type Finding,
  type Hold,
  type Resource,
} from "../../../src/model/index.ts";
import type { Cluster, Look } from "../cluster.ts";
import {
  type Contents,
  contentsOf,
  gapFacts,
  isCustom,
  isWorkload,
  type Member,
  OWN_KINDS,
  placeFact,
} from "../contents.ts";
import { beforeItsControllers, inspectedNamespaces } from "../inside-out.ts";
import { idOf, isDeleting, type Namespace, type Volume } from "../objects.ts";
import { requireAccess } from "../permissions.ts";
import { deleteObject, finalizerHold, identify, kubectl, observeDeletion, overdue, readers } from "../resources.ts";
import { type Index, NAMESPACES, VOLUMES } from "../types.ts";
import { describeVolumes, isReclaimed, reachedIndirectly, reclaimFact } from "../volume-state.ts";

interface NamespaceState {
  readonly namespace: Namespace;
  readonly address: Address;
  readonly hold: Hold | undefined;
}

const SYSTEM_NAMESPACES = ["default", "kube-system", "kube-public", "kube-node-lease"];

const VOLUMES_BY_NAMESPACE: Index<Volume> = {
  name: "claim namespace",
  type: VOLUMES,
  // Without a uid it is only reserved, and has never been that namespace's.
  keysOf: ({ spec }) => (spec.claimRef?.uid ? [spec.claimRef.namespace] : []),
};

/** What the namespace controller says that it is waiting for. */
function terminationHold(namespace: Namespace, look: Look): Hold | undefined {
  const { scope } = look;
  const raised = (namespace.status?.conditions ?? []).filter(({ status }) => status === "True");
  if (!isDeleting(namespace) || raised.length === 0) return finalizerHold(look, NAMESPACES, namespace);
  const reason = `it is Terminating: ${raised.map(({ message, type }) => message ?? type).join("; ")}`;
  if (raised.some(({ type }) => type === "NamespaceDeletionDiscoveryFailure")) {
    const list = command("kubectl", "--context", scope, "get", "apiservices");
    const remedy = `repair the API service that is not Available, or delete it if its server is gone for good; see ${list}`;
    return { code: "api-service-unavailable", reason, remedy };
  }
  const explain = command("kubectl", "--context", scope, "describe", "namespace", idOf(namespace));
  const remedy = `free what remains in it, since blanking the namespace's finalizer only hides that; see ${explain}`;
  return { code: "namespace-not-empty", reason, remedy };
}

function describeNamespaces(namespaces: readonly Namespace[], look: Look): Resource<NamespaceState>[] {
  return namespaces.map((namespace) => ({
    ...identify("namespace", namespace),
    status: namespace.status?.phase,

    raw: {
      namespace,
      address: look.address("namespace", idOf(namespace)),
      hold: terminationHold(namespace, look),
    },
  }));
}

/** An operator often runs beside its custom resources, and must outlive them to remove their finalizers. */
function operatorFacts({ members }: Contents): Fact[] {
  const roots = [...members.values()].filter(({ object }) => !object.metadata.ownerReferences?.length);
  const hasFinalizer = ({ object }: Member): boolean => Boolean(object.metadata.finalizers?.length);
  const operated = roots.filter((member) => isCustom(member.resource) && hasFinalizer(member));
  const reason = "it may run the controller that must remove the finalizer";
  return roots
    .filter(({ resource }) => isWorkload(resource))
    .flatMap((workload) =>
      operated.map(
        ({ address }): Fact => ({ type: "order", step: deleted(workload.address), first: deleted(address), reason }),
      ),
    );
}

/**
 * Claims and Services take disks and balancers along, so the namespace waits until they and their pods can be seen.
 * It waits too for any list that is only failing for now, which may be hiding a newcomer.
 */
function unseenLosses(address: Address, { unlisted }: Contents): Fact[] {
  return unlisted
    .filter(({ what, passing }) => passing || OWN_KINDS.has(what))
    .map(({ what, reason }) => ({
      type: "blocks",
      address,
      code: "parts-unseen",
      reason: `its ${what} would be deleted with it, and cannot be listed: ${reason}`,
      remedy: "once they can be listed, run the same command again",
    }));
}

/** Its volumes, including those whose claims an earlier run has already deleted. */
async function volumeFindings({ id, raw }: Resource<NamespaceState>, contents: Contents, look: Look): Promise<Finding> {
  const found = (await look.client.find(look, VOLUMES_BY_NAMESPACE, [id])).get(id) ?? [];
  const volumes = await describeVolumes(found, look);
  const facts = volumes.map(({ raw: volume }): Fact => {
    const isClaimed = contents.members.has(look.address("pvc", volume.claimId ?? ""));
    if (!isClaimed) return reclaimFact(volume, raw.address, isReclaimed(volume.volume) ? "before" : "after");
    const reason = "the namespace is what leads a later run back to the volume";
    return { type: "order", step: deleted(raw.address), first: deleted(volume.address), reason };
  });
  return { about: id, resources: volumes.map(reachedIndirectly), facts };
}

async function inspectOne(resource: Resource<NamespaceState>, look: Look): Promise<Finding[]> {
  const { id, planned, raw } = resource;
  const { address } = raw;
  if (SYSTEM_NAMESPACES.includes(id)) {
    const reason = "the cluster needs this namespace";
    return [
      {
        about: id,
        facts: [{ type: "blocks", address, code: "system-namespace", reason, remedy: "name what is in it instead" }],
      },
    ];
  }
  (await inspectedNamespaces(look)).add(id);
  const contents = await contentsOf(look, id);
  const members = [...contents.members.values()];
  const facts = [
    ...members.map((member) => placeFact(look, member, contents)),
    ...operatorFacts(contents),
    ...gapFacts(address, contents),
  ];
  if (planned) return [{ about: id, facts: [...facts, ...unseenLosses(address, contents)] }];
  const volumes = await volumeFindings(resource, contents, look);
  const reachesCloud = volumes.facts?.length || members.some(({ kind }) => kind === "service");
  return [
    volumes,
    { about: id, facts: reachesCloud ? [...facts, ...(await beforeItsControllers(look, address))] : facts },
  ];
}

const { read, tagged } = readers(NAMESPACES, describeNamespaces);

export const namespace = defineKind<Cluster, NamespaceState>({
  name: "namespace",
  summary: "Emptied in order (workloads, pods, claims, volumes) and then deleted. Its finalizer is never blanked.",
  testedOn: "real",
  read,
  tagged,
  inspect: async (namespaces, look) => (await Promise.all(namespaces.map((each) => inspectOne(each, look)))).flat(),
  leaked: overdue(NAMESPACES, describeNamespaces),

  goals: {
    deleted: {
      observe: ({ raw }) => observeDeletion(raw.namespace, raw.hold),
      act: ({ raw }, look) => deleteObject(look, NAMESPACES, raw.namespace),
      typicalMs: 5000,
      // To RBAC a namespace is inside itself, so a RoleBinding there is enough.
      checkPermission: (refs, look) =>
        requireAccess(
          look,
          { verb: "delete", resource: NAMESPACES },
          refs.map(({ id }) => `${id}/${id}`),
        ),
      native: ({ raw }, scope) => kubectl(scope, "delete", NAMESPACES, raw.namespace.metadata),
    },
  },
});
