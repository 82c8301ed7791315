import { createHash } from "node:crypto";
import { z } from "zod";
import {
  type ApiClient,
  collectionPath,
  hasReason,
  type KubeObject,
  objectPath,
} from "../../../providers/kubernetes/operator/index.ts";
import { RefusedError } from "../../index.ts";
import { hasClass } from "../../model/cloud-error.ts";
import { GROUP, type LeaseOptions } from "../options.ts";
import { damaged, pack, unpack } from "./packing.ts";

const CONFIG_MAPS = { group: "", version: "v1", plural: "configmaps" };
const OWNER = `${GROUP}/state-of`;
const OPERATOR = `${GROUP}/operator`;
// A ConfigMap takes 1 MiB.
const PIECE_BYTES = 900_000;

const pointerSchema = z.strictObject({ sha256: z.string().regex(/^[0-9a-f]{64}$/), configMaps: z.int().max(200) });

/** Stands in a state for a part that is kept in ConfigMaps. The state's seal covers it, and so them. */
export type Pointer = z.infer<typeof pointerSchema>;

export function isPointer(value: unknown): value is Pointer {
  return pointerSchema.safeParse(value).success;
}

const sha256Of = (text: string): string => createHash("sha256").update(text).digest("hex");

function namesOf(uid: string, { sha256, configMaps }: Pointer): string[] {
  return Array.from({ length: configMaps }, (_, index) => `teardown-${uid}-${sha256.slice(0, 12)}-${index}`);
}

/** Keeps what is too large for its object in the operator's own namespace. Each piece is written once. */
export class Overflow {
  readonly #api: ApiClient;
  readonly #namespace: string;
  readonly #operator: string;

  constructor(api: ApiClient, { namespace, name }: Pick<LeaseOptions, "namespace" | "name">) {
    this.#api = api;
    this.#namespace = namespace;
    this.#operator = name;
  }

  async write(uid: string, json: string, written: readonly Pointer[]): Promise<Pointer> {
    const sha256 = sha256Of(json);
    const same = written.find((each) => each.sha256 === sha256);
    if (same) return same;
    const packed = pack(json);
    const pointer = { sha256, configMaps: Math.ceil(packed.length / PIECE_BYTES) };
    const labels = { [OWNER]: uid, [OPERATOR]: this.#operator };
    for (const [index, name] of namesOf(uid, pointer).entries()) {
      const data = { piece: packed.slice(index * PIECE_BYTES, (index + 1) * PIECE_BYTES) };
      const body = { apiVersion: "v1", kind: "ConfigMap", metadata: { name, labels }, immutable: true, data };
      await this.#api
        .request({ method: "POST", path: collectionPath(CONFIG_MAPS, this.#namespace), body })
        .catch((error: unknown) => hasReason(error, "AlreadyExists") || this.#fail(error));
    }
    return pointer;
  }

  async read(uid: string, pointer: Pointer): Promise<string> {
    const pieces = namesOf(uid, pointer).map((name) =>
      this.#api
        .request<{ data?: { piece?: string } }>({ method: "GET", path: this.#pathOf(name), name })
        .then(({ data }) => data?.piece)
        .catch((error: unknown) => (hasClass(error, "gone") ? "" : this.#fail(error))),
    );
    const json = unpack((await Promise.all(pieces)).join(""));
    if (sha256Of(json) !== pointer.sha256) throw damaged();
    return json;
  }

  /** Deletes an object's pieces, other than these. */
  async keepOnly(uid: string, pointers: readonly Pointer[]): Promise<void> {
    const wanted = pointers.flatMap((pointer) => namesOf(uid, pointer));
    await this.#delete(`${OWNER}=${uid}`, ({ name }) => !wanted.includes(name));
  }

  /** The garbage collector cannot do this, since an owner must be in the same namespace. */
  deleteOrphans(exists: (uid: string) => boolean, madeBefore: number): Promise<void> {
    return this.#delete(
      `${OPERATOR}=${this.#operator}`,
      ({ labels, creationTimestamp = "" }) =>
        !exists(labels?.[OWNER] ?? "") && Date.parse(creationTimestamp) < madeBefore,
    );
  }

  async #delete(labelSelector: string, isUnwanted: (metadata: KubeObject["metadata"]) => boolean): Promise<void> {
    const selection = { namespace: this.#namespace, labelSelector, metadataOnly: true };
    const { items } = await this.#api.list<KubeObject>(CONFIG_MAPS, selection);
    for (const { name } of items.map(({ metadata }) => metadata).filter(isUnwanted)) {
      await this.#api
        .request({ method: "DELETE", path: this.#pathOf(name), name })
        .catch((error: unknown) => hasClass(error, "gone") || Promise.reject(error));
    }
  }

  #pathOf(name: string): string {
    return objectPath(CONFIG_MAPS, { namespace: this.#namespace, name });
  }

  #fail(error: unknown): never {
    if (!hasClass(error, "forbidden")) throw error;
    const message = `The plan is too large for the object, and the operator may not use ConfigMaps in ${this.#namespace}. Apply its current role.`;
    throw new RefusedError("plan-too-large", message);
  }
}
