// Whether an object goes ahead of its namespace, or with it.
import type { Address, Part } from "../../../src/model/index.ts";
import type { KubernetesContext } from "../cluster/cluster.ts";
import type { Metadata } from "../objects/shapes.ts";
import type { Contents } from "../ownership/contents.ts";
import { isVolatile, isWorkload, type Member, mayDestroyMore, soleOwnerOf } from "../ownership/members.ts";

export function partOfNamespace(context: KubernetesContext, part: Address, { namespace = "" }: Metadata): Part {
  const owner = context.address("namespace", namespace);
  return { type: "part", part, owner, when: "before", reason: "a namespace is emptied in order before it is deleted" };
}

/** Whether it is deleted ahead of its namespace: what makes pods, what refuses evictions, and what may take time. */
function goesFirst({ resource, object: { metadata } }: Member): boolean {
  if (mayDestroyMore({ resource }) || metadata.finalizers?.length) return true;
  return isWorkload(resource) || resource.plural === "poddisruptionbudgets";
}

export function isSoleOwner({ object }: Member, { dependents }: Contents): boolean {
  return dependents.get(object.metadata.uid)?.some((dependent) => soleOwnerOf(dependent.object)) ?? false;
}

export function placeFact(context: KubernetesContext, member: Member, isOwner: boolean): Part {
  const part = { ...partOfNamespace(context, member.address, member.object.metadata), volatile: isVolatile(member) };
  if (isOwner || goesFirst(member)) return part;
  return { ...part, when: "after", implicit: true, reason: "it is deleted with its namespace" };
}
