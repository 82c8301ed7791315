import {
  type ApiClient,
  type ApiResource,
  hasReason,
  type KubeObject,
  objectPath,
} from "../../providers/kubernetes/operator/index.ts";
import { type Clock, RefusedError } from "../index.ts";
import { hasClass } from "../model/cloud-error.ts";
import { obtain } from "../model/collections.ts";
import { printable } from "../model/text.ts";

// One batch of Machines shares a read of its Cluster and of its Secret.
const SHARE_READ_MS = 1000;
const NAME = /^[a-z0-9]([a-z0-9.-]*[a-z0-9])?$/;

export const SECRETS: ApiResource = { group: "", version: "v1", plural: "secrets" };

/** The versions of one of Cluster API's own resources whose fields we know, the newest first. */
export function clusterApiVersions(plural: string): readonly [ApiResource, ...ApiResource[]] {
  const group = "cluster.x-k8s.io";
  return [
    { group, version: "v1beta2", plural },
    { group, version: "v1beta1", plural },
  ];
}

export interface Secret extends KubeObject {
  readonly data?: Readonly<Record<string, string>>;
}

interface ObjectName {
  readonly name: string;
  readonly namespace?: string;
}

/** Reads the single objects that watched ones refer to. Nothing is kept, so a changed Secret takes effect at once. */
export class Objects {
  readonly #api: ApiClient;
  readonly #clock: Clock;
  readonly #reads = new Map<string, { readonly at: number; readonly object: Promise<unknown> }>();

  constructor(api: ApiClient, clock: Clock) {
    this.#api = api;
    this.#clock = clock;
  }

  /** Like `fetch`, but the answer may be up to a second old. */
  get<T>(versions: readonly ApiResource[], { namespace, name }: ObjectName): Promise<T | undefined> {
    const at = this.#clock.now();
    for (const [key, read] of this.#reads) {
      if (at - read.at < SHARE_READ_MS) break;
      this.#reads.delete(key);
    }
    const read = (): { at: number; object: Promise<unknown> } => ({
      at,
      object: this.fetch(versions, { namespace, name }),
    });
    return obtain(this.#reads, JSON.stringify([versions, namespace, name]), read).object as Promise<T | undefined>;
  }

  /** The object in the first of these versions that is served, or undefined if it does not exist. */
  async fetch<T>(versions: readonly ApiResource[], { namespace, name }: ObjectName): Promise<T | undefined> {
    if (!NAME.test(name) || !NAME.test(namespace ?? name)) return undefined;
    for (const resource of versions) {
      try {
        return await this.#api.request<T>({ method: "GET", path: objectPath(resource, { namespace, name }), name });
      } catch (error) {
        if (hasClass(error, "gone")) return undefined;
        if (hasClass(error, "forbidden")) throw refusal(resource, { namespace, name });
        if (!hasReason(error, "NotFound", "HTTP404")) throw error;
      }
    }
    return undefined;
  }
}

/** For an object that is only one piece of evidence among several, and that a role may not let us read. */
export function unlessRefused<T>(read: Promise<T>): Promise<T | undefined> {
  return read.catch((error: unknown) => (error instanceof RefusedError ? undefined : Promise.reject(error)));
}

function refusal({ group, plural }: ApiResource, { namespace, name }: ObjectName): RefusedError {
  const where = [group && ` in the API group ${group}`, namespace && ` in the namespace ${namespace}`].filter(Boolean);
  const message = `The operator may not read ${plural}/${name}. Grant it get on ${plural}${where.join("")}.`;
  return new RefusedError("missing-permission", printable(message));
}
