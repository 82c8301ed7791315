import { type Address, applyCommand, type Fact, type Hold, type Resource } from "../../../src/model/index.ts";
import { reachableCloudOnceGone } from "../cloud/reach.ts";
import type { KubernetesContext } from "../cluster/cluster.ts";
import { permissionTo } from "../cluster/permissions.ts";
import { defineObjectKind } from "../finalizers/object-kind.ts";
import { partOfNamespace } from "../namespaces/placement.ts";
import { isLocal } from "../nodes/local-volumes.ts";
import { identityOf } from "../objects/identity.ts";
import { kubectl } from "../objects/kubectl.ts";
import { readersOf } from "../objects/reading.ts";
import { CLAIMS, VOLUMES } from "../objects/resource-types.ts";
import { type Claim, idOf, isDeleting, type Pod } from "../objects/shapes.ts";
import { diagnoseOverdue, finalizerHold, observeDeletion } from "../objects/terminating.ts";
import { deleteObject } from "../objects/writing.ts";
import { collectedWith } from "../ownership/dependents.ts";
import { podsMovedOn } from "../pods/successors.ts";
import { attachmentsOfVolumes } from "../storage/attachment-state.ts";
import { podsByClaim, tracingUsers } from "../storage/claim-users.ts";
import {
  describeVolumes,
  protectedIfRetained,
  reclaimFact,
  type VolumeState,
  wantsDisk,
} from "../storage/volume-state.ts";

interface ClaimState {
  readonly claim: Claim;
  readonly address: Address;
  readonly volume: Resource<VolumeState> | undefined;
  readonly hold: Hold | undefined;
}

async function describeClaims(claims: readonly Claim[], context: KubernetesContext): Promise<Resource<ClaimState>[]> {
  const names = claims.flatMap(({ spec }) => spec?.volumeName ?? []);
  const volumes = await describeVolumes([...(await context.client.get(context, VOLUMES, names)).values()], context);
  const byName = new Map(volumes.map((volume) => [volume.id, volume]));
  return claims.map((claim) => {
    const address = context.address("pvc", idOf(claim));
    // Any claim may name a volume. It is the claim's only if the volume says so too.
    const named = byName.get(claim.spec?.volumeName ?? "");
    const boundUid = named?.raw.volume.spec.claimRef?.uid ?? claim.metadata.uid;
    const volume = named?.raw.claimId === idOf(claim) && boundUid === claim.metadata.uid ? named : undefined;
    return {
      ...identityOf("pvc", claim),
      status: isDeleting(claim) ? "Terminating" : claim.status?.phase,
      facts: [partOfNamespace(context, address, claim.metadata), ...wantsDisk(address, volume?.raw.disk)],
      raw: { claim, address, volume, hold: finalizerHold(context, CLAIMS, claim) },
    };
  });
}

/** Kubernetes' own finalizer only waits for the pods that name the claim, so one that stays is the real cause. */
async function withUsers(claims: Resource<ClaimState>[], context: KubernetesContext): Promise<Resource<ClaimState>[]> {
  const held = context.options.action === "free" ? claims.filter(({ raw }) => raw.hold) : [];
  const users = await podsByClaim(
    held.map(({ id }) => id),
    context,
  );
  const explained = claims.map((claim) => {
    const user = claim.raw.hold && users.get(claim.id)?.find((pod) => pod.spec?.nodeName && !isDeleting(pod));
    if (!user) return claim;
    const reason = `it is being deleted, but the pod ${idOf(user)} still names it`;
    const remedy = `to delete the PVC and its data, remove that pod first: ${applyCommand(context.address("pod", idOf(user)))}`;
    return { ...claim, raw: { ...claim.raw, hold: { code: "claim-in-use", reason, remedy } } };
  });
  return tracingUsers(explained, ({ id }) => id, context);
}

export const pvc = defineObjectKind<ClaimState>(({ claim }) => ({ resource: CLAIMS, object: claim }), {
  name: "pvc",
  summary: "A PersistentVolumeClaim. It is deleted after the pods that use it, and its PV follows its reclaim policy.",
  testedOn: "real",
  entrustsTo: reachableCloudOnceGone,
  selectedBy: ["name", "tag"],
  ...readersOf(CLAIMS, async (claims, context) => withUsers(await describeClaims(claims, context), context)),
  freeing: { movedOn: podsMovedOn },

  async inspect(claims, context) {
    const owned = await Promise.all(
      claims.map(async ({ id, kind, raw: { address, claim: object } }) => ({
        about: id,
        facts: await collectedWith({ address, kind, object }, object.metadata.namespace, context),
      })),
    );
    const names = claims.flatMap(({ raw }) => raw.volume?.id ?? []);
    const [users, attachments] = await Promise.all([
      podsByClaim(
        claims.map(({ id }) => id),
        context,
      ),
      attachmentsOfVolumes(context, names),
    ]);
    const bound = claims.map(({ id, raw: { address, volume } }) => {
      // A StatefulSet makes its pod again at once, and with the volume's node cordoned that pod would wait for ever.
      const canMount = (pod: Pod): boolean =>
        Boolean(pod.spec?.nodeName) || !volume || !isLocal(context, volume.raw.volume);
      const facts = (users.get(id) ?? []).map(
        (pod): Fact => ({
          type: canMount(pod) ? "uses" : "wants",
          user: context.address("pod", idOf(pod)),
          used: address,
          reason: "a PVC cannot be deleted while a pod refers to it",
        }),
      );
      if (!volume) return { about: id, facts };
      const own = attachments.get(volume.id) ?? [];
      const reason = "its volume is detached before it is released";
      for (const { raw } of own) facts.push({ type: "link", link: raw.address, end: address, when: "before", reason });
      facts.push(reclaimFact(volume.raw, address, "after"));
      return { about: id, resources: [protectedIfRetained(volume), ...own], facts };
    });
    return [...bound, ...owned];
  },

  diagnose: diagnoseOverdue(({ claim }) => claim),

  goals: {
    deleted: {
      observe: ({ raw }) => observeDeletion(raw.claim, raw.hold),
      act: ({ raw }, context) => deleteObject(context, CLAIMS, raw.claim),
      typicalMs: 500,
      checkPermission: permissionTo({ verb: "delete", resource: CLAIMS }),
      native: ({ raw }, scope) => kubectl(scope, "delete", CLAIMS, raw.claim.metadata),
    },
  },
});
