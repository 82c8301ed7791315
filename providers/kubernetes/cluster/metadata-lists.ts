import { hasClass, type Runtime } from "../../../src/model/index.ts";
import type { ApiClient } from "../api/client.ts";
import { type ApiResource, collectionPath } from "../api/paths.ts";
import type { ObjectType } from "../objects/resource-types.ts";
import type { KubeObject } from "../objects/shapes.ts";
import { WatchedList } from "./watched-list.ts";

// A list that fails has been retried for half a minute, which not every check can wait for.
const FIRST_FAILURE_LASTS_MS = 10_000;
const FAILURE_LASTS_MS = 60_000;

export const onlyMetadata = ({ metadata }: KubeObject): KubeObject => ({ metadata });

/** The metadata of any resource's objects, shared by checks. A short list is read again, and a long one is watched. */
export class MetadataLists {
  readonly #api: ApiClient;
  readonly #runtime: Runtime;
  /** These three go by the path of the list. */
  readonly #lists = new Map<string, WatchedList<KubeObject>>();
  readonly #failures = new Map<string, { readonly until: number; readonly error: unknown }>();
  readonly #unwatchable = new Set<string>();

  constructor(api: ApiClient, runtime: Runtime) {
    this.#api = api;
    this.#runtime = runtime;
  }

  /** Resolves once the list is as current as a check needs. */
  async current(resource: ApiResource, namespace: string | undefined): Promise<WatchedList<KubeObject>> {
    const { clock } = this.#runtime;
    const path = collectionPath(resource, namespace);
    const failure = this.#failures.get(path);
    if (failure && clock.now() < failure.until) throw failure.error;
    const known = this.#lists.get(path);
    if (known && !known.isFollowing) known.close();
    const list = known?.isFollowing ? known : this.#open(path, resource, namespace);
    try {
      await list.proveCurrent();
      this.#failures.delete(path);
      return list;
    } catch (error) {
      list.close();
      const lastsMs = failure || hasClass(error, "forbidden") ? FAILURE_LASTS_MS : FIRST_FAILURE_LASTS_MS;
      if (hasClass(error, "forbidden", "transient")) this.#failures.set(path, { until: clock.now() + lastsMs, error });
      throw error;
    }
  }

  close(): void {
    for (const list of this.#lists.values()) list.close();
    this.#lists.clear();
    this.#failures.clear();
  }

  #open(path: string, resource: ApiResource, namespace: string | undefined): WatchedList<KubeObject> {
    const traits = { namespaced: namespace !== undefined, wakes: [], isSteady: true, metadataOnly: true };
    const type: ObjectType<KubeObject> = { ...resource, ...traits, trim: onlyMetadata };
    const list = new WatchedList(this.#api, this.#runtime, type, { namespace });
    this.#lists.set(path, list);
    if (this.#runtime.mayWatch && !this.#unwatchable.has(path))
      list.followOnceUseful(() => this.#unwatchable.add(path));
    return list;
  }
}
