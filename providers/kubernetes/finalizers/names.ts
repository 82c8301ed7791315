// The finalizers whose meaning is known.
import { InputError, type Options, printable } from "../../../src/model/index.ts";
import { type ApiResource, qualifiedName } from "../api/paths.ts";
import { GATEWAYS, INGRESSES } from "../objects/resource-names.ts";
import type { KubeObject, Volume } from "../objects/shapes.ts";

export interface Finalized {
  readonly resource: ApiResource;
  readonly object: KubeObject;
}

/** Those that `--drop-finalizer` refuses, each with the reason and the way forward. */
const GUARDS: readonly (readonly [RegExp, string])[] = [
  [
    /^external-attacher\//,
    "it keeps a disk from being given to a second machine. Use --force, which removes it once the cloud shows that this is safe",
  ],
  [
    /^kubernetes\.io\/pvc-protection$/,
    "it protects a PVC's data while a pod uses it. Delete that pod, and Kubernetes removes the finalizer",
  ],
  [
    /^kubernetes\.io\/pv-protection$/,
    "it protects a PV while a PVC is bound to it. Delete that PVC, and Kubernetes removes the finalizer",
  ],
  [
    /^(kubernetes|customresourcecleanup\.apiextensions\.k8s\.io|foregroundDeletion)$/,
    "that would only hide what remains in or under the object. Name the finalizers of what remains, which teardown explain shows",
  ],
  [/^orphan$/, "the garbage collector would then delete the dependents that were meant to stay"],
];

/** Their controllers are part of Kubernetes, and run in no workload. */
const BUILT_IN =
  /^(kubernetes\.io\/|batch\.kubernetes\.io\/|customresourcecleanup\.apiextensions\.k8s\.io$|foregroundDeletion$|orphan$)/;

/** Those of cloud controllers and CSI sidecars, which a managed cluster may run out of sight. */
const OF_PLATFORM =
  /^(service\.kubernetes\.io|external-attacher|external-provisioner\.volume\.kubernetes\.io|snapshot\.storage\.kubernetes\.io|\w+\.eks\.amazonaws\.com)\//;

/** By resource, those that stand for nothing but a balancer or a disk. An attacher has no work left once a disk is gone. */
const FOR_CLOUD_RESOURCE: Readonly<Record<string, RegExp>> = {
  services: /^service\.(kubernetes\.io\/load-balancer-cleanup|(k8s\.aws|eks\.amazonaws\.com)\/resources)$/,
  [INGRESSES]: /^(group\.)?ingress\.(k8s\.aws|eks\.amazonaws\.com)\/|^octavia\.ingress\.kubernetes\.io\//,
  [GATEWAYS]: /^gateway\.k8s\.aws\/[an]lb$/,
  persistentvolumes:
    /^(external-provisioner\.volume\.kubernetes\.io\/finalizer$|kubernetes\.io\/pv-controller$|external-attacher\/)/,
};

function finalizersOf({ object }: Finalized): readonly string[] {
  return object.metadata.finalizers ?? [];
}

export function mayBeDropped(name: string): boolean {
  return !GUARDS.some(([pattern]) => pattern.test(name));
}

export function refuseGuardedNames({ dropFinalizers }: Options): void {
  for (const name of dropFinalizers) {
    const why = GUARDS.find(([pattern]) => pattern.test(name))?.[1];
    const message = `--drop-finalizer does not remove ${name}, since ${why}.`;
    if (why) throw new InputError("bad-request", printable(message), ["dropFinalizers"]);
  }
}

/** Those of its finalizers that `--drop-finalizer` names. */
export function droppedFrom(subject: Finalized, { dropFinalizers }: Options): string[] {
  return finalizersOf(subject).filter((name) => dropFinalizers.includes(name) && mayBeDropped(name));
}

/** Those of its finalizers whose work `--force` can do itself. */
export function forceableOn(subject: Finalized): string[] {
  const pattern = FOR_CLOUD_RESOURCE[qualifiedName(subject.resource)];
  return finalizersOf(subject).filter((name) => pattern?.test(name));
}

/** Its disk is to stay, so its finalizers stand for nothing but its attachments. */
export function isRetainedVolume({ resource, object }: Finalized): boolean {
  return resource.plural === "persistentvolumes" && (object as Volume).spec.persistentVolumeReclaimPolicy === "Retain";
}

/** Those of its finalizers that something other than Kubernetes itself must remove. */
export function addOnFinalizersOf(subject: Finalized): string[] {
  return finalizersOf(subject).filter((name) => !BUILT_IN.test(name));
}

export function isOfPlatform(name: string): boolean {
  return OF_PLATFORM.test(name);
}
