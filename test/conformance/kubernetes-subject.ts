import type { Decoration, PodShape } from "../../sandbox/kubernetes/manifests.ts";
import type { Spec } from "../../sandbox/kubernetes/objects.ts";
import type { KubernetesApi } from "../support/kubernetes-api.ts";

type Soon<T> = T | Promise<T>;
type Built = { key: string; uid: string };

/** A control plane under test, real or simulated. What the cases assert, they read through `api` alone. */
export interface Subject {
  api: KubernetesApi;
  unique(name: string): string;
  until<T>(what: string, check: () => Promise<T>): Promise<NonNullable<T>>;
  /** Gives the controllers time to do something that they should not. */
  pause(): Promise<unknown>;
  namespace(): Soon<string>;
  object(type: string, manifest: any): Soon<Built>;
  node(name: string): Soon<Built>;
  claim(key: string, options?: Decoration & { reclaimPolicy?: "Retain" }): Soon<Built & { volume: Built }>;
  pod(key: string, shape?: PodShape & { phase?: "Pending" }): Soon<Built & { attachments: Built[] }>;
  attachment(volume: string, node: string): Soon<Built>;
  budget(key: string, matchLabels: Record<string, string>, spec: Spec): Soon<Built>;
  killKubelet(node: string): void;
  makeUnreachable(node: string): Soon<void>;
  switch(addOn: "attacher", state: "on" | "off"): void;
}

export type Cases = Record<string, (subject: Subject) => Promise<void>>;
