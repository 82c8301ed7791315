// With force, teardown does a dead controller's work itself: it deletes the balancer or the disk, and sees it gone.

import {
  CloudError,
  deleted,
  type Fact,
  inSameCloud,
  type Lookup,
  type Part,
  parseAddress,
  TERMINATING,
} from "../../../src/model/index.ts";
import { lookUp } from "../../common/lookups.ts";
import { stoppedBy } from "../api/errors.ts";
import { lookUpSampleInstance, whyNotFound } from "../cloud/lookups.ts";
import type { KubernetesContext } from "../cluster/cluster.ts";
import { ATTACHMENTS_BY_VOLUME } from "../objects/resource-types.ts";
import { idOf, type Volume } from "../objects/shapes.ts";
import type { Member } from "../ownership/members.ts";
import { balancersOf } from "../services/balancers.ts";
import { describeVolumes, isReclaimed } from "../storage/volume-state.ts";
import { isRetainedVolume } from "./names.ts";

/** What its cloud says of each thing that its finalizer stands for. Undefined where no cloud can be asked. */
async function madeFor(member: Member, context: KubernetesContext): Promise<(Lookup | undefined)[]> {
  if (member.kind !== "pv") return balancersOf(member, context);
  if (isRetainedVolume(member)) return [];
  const volume = member.object as Volume;
  const disk = isReclaimed(volume) ? (await describeVolumes([volume], context))[0]?.raw.disk : undefined;
  return [(await lookUp(context, [disk])).get(disk ?? "")];
}

/** An absence proves nothing in another account than the cluster's own. */
async function hasClustersMachines({ address }: Lookup, context: KubernetesContext): Promise<boolean> {
  const machine = await lookUpSampleInstance(context);
  return machine?.state === "found" && parseAddress(machine.address).provider === parseAddress(address).provider;
}

function isCloudPartOf({ address }: Member, fact: Fact): fact is Part {
  return fact.type === "part" && fact.owner === address && !inSameCloud(fact.part, address);
}

/** Whether all that its controller would delete is among these facts, or is known to be gone. */
export async function canStandIn(member: Member, facts: readonly Fact[], context: KubernetesContext): Promise<boolean> {
  const isAccountedFor = async (made: Lookup | undefined): Promise<boolean> => {
    if (!made || made.state === "unknown") return false;
    if (made.state === "absent") return hasClustersMachines(made, context);
    const cloud = `${parseAddress(made.address).provider}@`;
    if (facts.some((fact) => fact.type === "gap" && fact.what.startsWith(cloud))) return false;
    return facts.some((fact) => isCloudPartOf(member, fact) && fact.part === made.address);
  };
  return (await Promise.all((await madeFor(member, context)).map(isAccountedFor))).every(Boolean);
}

/** Its parts in the cloud then go while it is still there, and its finalizer only after them. */
export function withPartsFirst(member: Member, facts: readonly Fact[]): Fact[] {
  const step = { address: member.address, goal: "finalized" };
  const reason = "the finalizer is removed only once the cloud shows that this resource is deleted";
  return facts.flatMap((fact): Fact[] =>
    isCloudPartOf(member, fact)
      ? [
          { ...fact, afterGoal: TERMINATING },
          { type: "order", step, first: deleted(fact.part), reason },
        ]
      : [fact],
  );
}

/** An attacher needs the volume in order to detach it, and lets go of it once no attachment names it. */
async function proveUnattached({ object }: Member, context: KubernetesContext): Promise<void> {
  const found = await context.client.find(context, ATTACHMENTS_BY_VOLUME, [idOf(object)], { fresh: true });
  const [attachment] = [...found.values()].flat();
  if (!attachment) return;
  const reason = `its finalizer stays, since the attachment ${idOf(attachment)} still names it`;
  const remedy = "run the same command again, to plan for that attachment too";
  throw stoppedBy({ code: "cleanup-unproved", reason, remedy });
}

/** The plan has already shown that this is the right account to ask. */
export async function proveGone(member: Member, context: KubernetesContext): Promise<void> {
  if (isRetainedVolume(member)) await proveUnattached(member, context);
  for (const made of await madeFor(member, context)) {
    if (made?.state === "absent") continue;
    const why = made?.state === "found" ? `${made.address} still exists` : made && whyNotFound(made);
    const reason = `its finalizer is not removed, because nothing proves that its resource in the cloud is deleted: ${why ?? "it no longer names anything in the cloud"}`;
    const remedy = "once the cloud can be read, run the same command again";
    const isPassing = made?.state === "unknown" && made.passing;
    throw new CloudError(isPassing ? "transient" : "fatal", reason, {
      hold: { code: "cleanup-unproved", reason, remedy },
    });
  }
}
