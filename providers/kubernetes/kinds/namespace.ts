import {
  type Address,
  command,
  deleted,
  type Fact,
  type Finding,
  type Hold,
  messageOf,
  type Observation,
  type Resource,
} from "../../../src/model/index.ts";
import { unlessForbidden } from "../api/errors.ts";
import { beforeItsControllers, inspectedNamespaces } from "../cloud/controllers-last.ts";
import { reachableCloud } from "../cloud/reach.ts";
import type { KubernetesContext } from "../cluster/cluster.ts";
import { requireAccess } from "../cluster/permissions.ts";
import { defineObjectKind } from "../finalizers/object-kind.ts";
import { driverFacts } from "../namespaces/drivers.ts";
import { isSoleOwner, placeFact } from "../namespaces/placement.ts";
import { identityOf } from "../objects/identity.ts";
import { kubectl } from "../objects/kubectl.ts";
import { readersOf } from "../objects/reading.ts";
import { NODE_LEASES } from "../objects/resource-names.ts";
import { byNamespace, type Index, NAMESPACES, PODS, VOLUMES } from "../objects/resource-types.ts";
import { type Condition, idOf, isDeleting, type Namespace, type Volume } from "../objects/shapes.ts";
import { diagnoseOverdue, finalizerHold, observeDeletion } from "../objects/terminating.ts";
import { deleteObject } from "../objects/writing.ts";
import { claimsCollectedWith, isSolelyOwnedClaim } from "../ownership/collection.ts";
import { type Contents, contentsOf, EVERY_NAMESPACE } from "../ownership/contents.ts";
import { collectedWith, inspectDependents } from "../ownership/dependents.ts";
import { strictHiddenFacts } from "../ownership/hidden.ts";
import { type Member, mayDestroyMore } from "../ownership/members.ts";
import { isDenied } from "../ownership/unseen.ts";
import { tracingStranded } from "../pods/stranded.ts";
import { podsMovedOn } from "../pods/successors.ts";
import {
  describeVolumes,
  isReclaimed,
  protectedIfRetained,
  reclaimFact,
  retainedVolumes,
} from "../storage/volume-state.ts";

interface NamespaceState {
  readonly namespace: Namespace;
  readonly address: Address;
  readonly hold: Hold | undefined;
}

const SYSTEM_NAMESPACES = ["default", "kube-system", "kube-public", NODE_LEASES];

const VOLUMES_BY_NAMESPACE: Index<Volume> = {
  name: "claim namespace",
  type: VOLUMES,
  // Without a uid it is only reserved, and has never been that namespace's.
  keysOf: ({ spec }) => (spec.claimRef?.uid ? [spec.claimRef.namespace] : []),
};

/** The conditions that only count what remains. Any other says that the namespace controller itself has failed. */
const COUNTS = ["NamespaceContentRemaining", "NamespaceFinalizersRemaining"];

function raisedOn({ status }: Namespace): Condition[] {
  return (status?.conditions ?? []).filter((condition) => condition.status === "True");
}

function observeTermination({ namespace, hold }: NamespaceState): Observation {
  const [observed, raised] = [observeDeletion(namespace, hold), raisedOn(namespace)];
  const isSummary = raised.length > 0 && raised.every(({ type }) => COUNTS.includes(type));
  return observed.state === "held" ? { ...observed, isSummary } : observed;
}

/** What the namespace controller says that it is waiting for. */
function terminationHold(namespace: Namespace, context: KubernetesContext): Hold | undefined {
  const { scope } = context;
  const raised = raisedOn(namespace);
  if (!isDeleting(namespace) || raised.length === 0) return finalizerHold(context, NAMESPACES, namespace);
  const reason = `it is Terminating: ${raised.map(({ message, type }) => message ?? type).join("; ")}`;
  if (raised.some(({ type }) => type === "NamespaceDeletionDiscoveryFailure")) {
    const list = command("kubectl", "--context", scope, "get", "apiservices");
    const remedy = `repair the API service that is not Available, or delete it if its server is gone for good; see ${list}`;
    return { code: "api-service-unavailable", reason, remedy };
  }
  const explain = command("kubectl", "--context", scope, "describe", "namespace", idOf(namespace));
  const remedy = `free the objects that remain in the namespace. Removing the namespace's own finalizer would only hide them; see ${explain}`;
  return { code: "namespace-not-empty", reason, remedy };
}

function describeNamespaces(namespaces: readonly Namespace[], context: KubernetesContext): Resource<NamespaceState>[] {
  return namespaces.map((namespace) => ({
    ...identityOf("namespace", namespace),
    status: namespace.status?.phase,
    raw: {
      namespace,
      address: context.address("namespace", idOf(namespace)),
      hold: terminationHold(namespace, context),
    },
  }));
}

/** What cannot be listed may be protected, or take a disk along. Once the deletion has begun, it goes regardless. */
function unseenLosses({ namespace, address }: NamespaceState, contents: Contents, context: KubernetesContext): Fact[] {
  const { unlisted, unavailable } = contents;
  // While any API service is down, Kubernetes cannot finish deleting a namespace.
  const gaps = [
    ...unavailable.map(({ name, reason }) => ({ what: `the API service ${name}`, reason })),
    ...(isDeleting(namespace) ? unlisted : []).map(({ what, error }) => ({ what, reason: messageOf(error) })),
  ];
  return [
    ...strictHiddenFacts(address, contents, context),
    ...gaps.map((gap): Fact => ({ type: "gap", address, ...gap })),
  ];
}

// To RBAC a namespace is inside itself, so a RoleBinding there is enough.
function requireRightToDelete(names: readonly string[], context: KubernetesContext): Promise<void> {
  return requireAccess(
    context,
    { verb: "delete", resource: NAMESPACES },
    names.map((name) => `${name}/${name}`),
  );
}

/** Neither of the usual remedies for hidden objects would get a user any further who may not delete the namespace. */
async function missingRoleFacts(
  { id, raw: { namespace, address } }: Resource<NamespaceState>,
  { unlisted }: Contents,
  context: KubernetesContext,
): Promise<Fact[]> {
  if (context.phase !== "plan" || context.options.hidden || isDeleting(namespace) || !unlisted.some(isDenied))
    return [];
  if (await unlessForbidden(requireRightToDelete([id], context).then(() => true))) return [];
  const binding = ["create", "rolebinding", "teardown", "--clusterrole", "teardown-namespace", "--user", "NAME"];
  const reason = "this user may neither list all that is in the namespace nor delete it";
  const remedy = `Have an administrator bind the role teardown-namespace of deploy/cli-rbac.yaml there: ${command("kubectl", "--namespace", id, ...binding)}`;
  return [{ type: "blocks", address, code: "parts-unseen", reason, remedy }];
}

/** Its volumes, including those whose claims an earlier run has already deleted. */
async function volumeFindings(
  { id, raw }: Resource<NamespaceState>,
  contents: Contents,
  context: KubernetesContext,
): Promise<Finding> {
  const found = (await context.client.find(context, VOLUMES_BY_NAMESPACE, [id])).get(id) ?? [];
  const volumes = await describeVolumes(found, context);
  const facts = volumes.map(({ raw: volume }): Fact => {
    const isClaimed = contents.members.has(context.address("pvc", volume.claimId ?? ""));
    if (!isClaimed && isReclaimed(volume.volume)) return reclaimFact(volume, raw.address, "before");
    // It stays, and is only listed. One appears here whenever a claim goes, so a new one is no reason to stop.
    if (!isClaimed) return { ...reclaimFact(volume, raw.address, "after"), volatile: true };
    const reason = "the namespace is what leads a later run back to the volume";
    return { type: "order", step: deleted(raw.address), first: deleted(volume.address), reason };
  });
  return { about: id, resources: volumes.map(protectedIfRetained), facts };
}

async function inspectOne(resource: Resource<NamespaceState>, context: KubernetesContext): Promise<Finding[]> {
  const { id, raw } = resource;
  const { address } = raw;
  if (SYSTEM_NAMESPACES.includes(id)) {
    const reason = "the cluster needs this namespace";
    return [
      {
        about: id,
        facts: [
          { type: "blocks", address, code: "system-namespace", reason, remedy: "name the objects in it instead" },
        ],
      },
    ];
  }
  (await inspectedNamespaces(context)).add(id);
  const contents = await contentsOf(context, id);
  const members = [...contents.members.values()];
  const [outside, volumes] = await Promise.all([
    collectedWith({ address, kind: "namespace", object: raw.namespace }, undefined, context),
    volumeFindings(resource, contents, context),
  ]);
  const reachesCloud =
    volumes.facts?.length || members.some((member) => member.kind !== "pod" && mayDestroyMore(member));
  const facts = [
    ...members.map((member) => placeFact(context, member, isSoleOwner(member, contents))),
    ...outside,
    ...(await driverFacts(address, id, contents, context)),
    ...(await claimsCollectedWith(address, resource, context)),
    ...(await missingRoleFacts(resource, contents, context)),
    ...unseenLosses(raw, contents, context),
    ...(reachesCloud ? await beforeItsControllers(context, address) : []),
  ];
  return [volumes, { about: id, facts }];
}

/** What they own in other namespaces. */
function inspectOwned(namespaces: readonly Resource<NamespaceState>[], context: KubernetesContext): Promise<Finding[]> {
  const owners = namespaces
    .filter(({ id }) => !SYSTEM_NAMESPACES.includes(id))
    .map(({ id, raw }) => ({
      id,
      address: raw.address,
      object: raw.namespace,
      accountsFor: (member: Member) => isSolelyOwnedClaim(member) || member.object.metadata.namespace === id,
    }));
  return inspectDependents(owners, context, [EVERY_NAMESPACE]);
}

export const namespace = defineObjectKind<NamespaceState>(
  ({ namespace }) => ({ resource: NAMESPACES, object: namespace }),
  {
    name: "namespace",
    summary:
      "A namespace. Its custom resources, workloads, pods and PVCs are deleted first, in that order. Its own finalizer is never removed.",
    testedOn: "real",
    entrustsTo: reachableCloud,
    selectedBy: ["tag"],
    ...readersOf(NAMESPACES, (namespaces, context) =>
      tracingStranded(describeNamespaces(namespaces, context), byNamespace(PODS), context),
    ),
    async inspect(namespaces, context) {
      const findings = (
        await Promise.all([...namespaces.map((each) => inspectOne(each, context)), inspectOwned(namespaces, context)])
      ).flat();
      // The request may select their cloud too, where a retained disk has the cluster's tag like any other.
      const about = namespaces[0]?.id ?? "";
      return context.phase === "plan" ? [...findings, { about, resources: await retainedVolumes(context) }] : findings;
    },
    diagnose: diagnoseOverdue(({ namespace }) => namespace),
    freeing: { movedOn: podsMovedOn },

    goals: {
      deleted: {
        observe: ({ raw }) => observeTermination(raw),
        act: ({ raw }, context) => deleteObject(context, NAMESPACES, raw.namespace),
        typicalMs: 5000,
        checkPermission: (refs, context) =>
          requireRightToDelete(
            refs.map(({ id }) => id),
            context,
          ),
        native: ({ raw }, scope) => kubectl(scope, "delete", NAMESPACES, raw.namespace.metadata),
      },
    },
  },
);
