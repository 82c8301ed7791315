// What waits on a pod, or goes with it, beyond its own volumes.

import type { Fact, Finding, Part } from "../../../src/model/index.ts";
import { groupBy } from "../../common/collections.ts";
import { wants } from "../../kit/index.ts";
import { afterWhatItServes } from "../cloud/controllers-last.ts";
import type { KubernetesContext } from "../cluster/cluster.ts";
import { byNamespace, CLAIMS, type ObjectType, PODS } from "../objects/resource-types.ts";
import { idOf, type KubeObject, type Pod } from "../objects/shapes.ts";
import { collectedFact } from "../ownership/collection.ts";
import { inspectDependents } from "../ownership/dependents.ts";
import { type Member, memberOf, soleOwnerOf } from "../ownership/members.ts";
import type { PodAttachment } from "./attachments.ts";

const REPLACING = ["ReplicaSet", "DaemonSet", "StatefulSet", "Node"];

/** As a Spark driver does, it may make pods and claims of its own at any moment, so every check looks for those. */
function mayMakeMore({ metadata }: Pod): boolean {
  return !metadata.ownerReferences?.some(({ kind }) => REPLACING.includes(kind));
}

function mayMakeClaims(pod: Pod): boolean {
  return mayMakeMore(pod) || (pod.spec?.volumes ?? []).some(({ ephemeral }) => ephemeral);
}

async function ownedOf(
  type: ObjectType<KubeObject>,
  owners: readonly Pod[],
  context: KubernetesContext,
): Promise<Member[]> {
  const namespaces = owners.map(({ metadata }) => metadata.namespace ?? "");
  return [...(await context.client.find(context, byNamespace(type), namespaces)).values()]
    .flat()
    .filter(soleOwnerOf)
    .map((object) => memberOf(context, type, object));
}

export async function inspectPodDependents(pods: readonly Pod[], context: KubernetesContext): Promise<Finding[]> {
  const made = await Promise.all([
    ownedOf(CLAIMS, pods.filter(mayMakeClaims), context),
    ownedOf(PODS, pods.filter(mayMakeMore), context),
  ]);
  const owned = groupBy(made.flat(), ({ object }) => soleOwnerOf(object));
  const stated = new Set(made.flat().map(({ address }) => address));
  const accountsFor = ({ address }: Member): boolean => stated.has(address);
  const owners = pods.map((pod) => ({
    id: idOf(pod),
    address: context.address("pod", idOf(pod)),
    object: pod,
    accountsFor,
  }));
  const own = await Promise.all(
    owners.map(async ({ id, address, object }) => {
      const facts: Fact[] = (owned.get(object.metadata.uid) ?? []).map((member) => collectedFact(address, member));
      return { about: id, facts: [...facts, ...(await afterWhatItServes(context, object))] };
    }),
  );
  return [...own, ...(await inspectDependents(owners, context))];
}

function mayGoFacts({ part, owner: address }: Part): Fact[] {
  const message = `${part} belongs to the attachment of one of its volumes, and is deleted if that volume is detached`;
  return [
    ...wants(part, address, "its owner is detached once the pod is gone"),
    { type: "warns", address, code: "owned-by-attachment", message, unless: part },
  ];
}

/** A plan leaves out an attachment that a replacement pod may keep. What that attachment owns is at stake all the same. */
export async function inspectAttachmentDependents(
  pods: readonly Pod[],
  attachmentsOf: (pod: Pod) => readonly PodAttachment[],
  context: KubernetesContext,
): Promise<Finding[]> {
  const owners = pods.flatMap((pod) =>
    attachmentsOf(pod)
      .filter(({ isUsed }) => isUsed)
      .map(({ state }) => ({ id: idOf(pod), address: context.address("pod", idOf(pod)), object: state.attachment })),
  );
  return (await inspectDependents(owners, context)).map(({ about, facts }) => ({
    about,
    facts: facts.flatMap((fact) => (fact.type === "part" ? mayGoFacts(fact) : fact)),
  }));
}
