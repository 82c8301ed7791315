import { createHmac, randomBytes, timingSafeEqual } from "node:crypto";
import { type ApiClient, collectionPath, hasReason, objectPath } from "../../../providers/kubernetes/operator/index.ts";
import { type Clock, RefusedError } from "../../index.ts";
import { hasClass } from "../../model/cloud-error.ts";
import { SECRETS, type Secret } from "../objects.ts";
import type { Log } from "../options.ts";

const NAME = "teardown-state-key";
const KEY_BYTES = 32;

/** Seals what the operator stores in objects that others may edit. */
export class StateKey {
  readonly madeAt: number;
  readonly #bytes: Buffer;

  constructor(bytes: Buffer, madeAt: number) {
    this.#bytes = bytes;
    this.madeAt = madeAt;
  }

  seal(binding: readonly string[], text: string): string {
    return createHmac("sha256", this.#bytes).update(JSON.stringify(binding)).update(text).digest("hex");
  }

  verifies(seal: string, binding: readonly string[], text: string): boolean {
    const [given, expected] = [Buffer.from(seal), Buffer.from(this.seal(binding, text))];
    return given.length === expected.length && timingSafeEqual(given, expected);
  }
}

/** The first replica to start makes the key, and the others read it. */
export async function loadStateKey(api: ApiClient, namespace: string, log: Log, clock: Clock): Promise<StateKey> {
  const read = (): Promise<Secret> =>
    api.request({ method: "GET", path: objectPath(SECRETS, { namespace, name: NAME }), name: NAME });
  const create = (): Promise<Secret> => {
    const data = { key: randomBytes(KEY_BYTES).toString("base64") };
    const body = { apiVersion: "v1", kind: "Secret", metadata: { name: NAME }, immutable: true, data };
    return api.request({ method: "POST", path: collectionPath(SECRETS, namespace), body });
  };
  try {
    const { data, metadata } = await read()
      .catch((error) => (hasReason(error, "NotFound") ? create() : Promise.reject(error)))
      .catch((error) => (hasReason(error, "AlreadyExists") ? read() : Promise.reject(error)));
    const bytes = Buffer.from(data?.key ?? "", "base64");
    if (bytes.length >= KEY_BYTES) return new StateKey(bytes, Date.parse(metadata.creationTimestamp ?? ""));
    const message = `The Secret ${namespace}/${NAME} has no key of ${KEY_BYTES} bytes. Delete it, and the operator makes a new one.`;
    throw new RefusedError("bad-seal", message);
  } catch (error) {
    if (!hasClass(error, "forbidden")) throw error;
    log(
      "warn",
      `The operator may not get or create the Secret ${namespace}/${NAME}, so it plans every running deletion again after a restart. Apply its current role, and restart it.`,
    );
    return new StateKey(randomBytes(KEY_BYTES), clock.now());
  }
}
