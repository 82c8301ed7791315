import type { World } from "../core/world.ts";
import type { Removal } from "./removal.ts";
import type { BlockType, Controller, Model } from "./state.ts";
import { isJuju4 } from "./versions.ts";

/** A refusal, in Juju's words. Many have no code. */
export class RpcError extends Error {
  readonly code: string;
  readonly info: object | undefined;

  constructor(message: string, code = "", info?: object) {
    super(message);
    this.code = code;
    this.info = info;
  }

  get isNotFound(): boolean {
    return /not found|does not exist/.test(`${this.code} ${this.message}`);
  }
}

export const denied = (): RpcError => new RpcError("permission denied", "unauthorized access");

/** Go drops a field that it does not know and zeroes one that is missing, so any of these may be absent. */
export interface Params {
  readonly [key: string]: unknown;
  readonly force?: boolean;
  readonly "max-wait"?: number;
  readonly "destroy-storage"?: boolean;
}

export interface Rpc {
  readonly world: World;
  readonly removal: Removal;
  readonly controller: Controller;
  /** Of the facade. */
  readonly version: number;
  readonly params: Params;
  /** The `omit` fault: leave something out of a list. */
  readonly omits: boolean;
  /** What a write names, for the log. */
  readonly targets: string[];
  /** The refusals inside a bulk reply. */
  readonly errors: RpcError[];
}

export function listIn<T = Params>(params: Params, key: string): T[] {
  const value = params[key];
  return Array.isArray(value) ? value : [];
}

/** A bulk call succeeds, and reports each item's error in its place. */
export function forEach<T = Params>(rpc: Rpc, key: string, perform: (item: T) => void): object {
  const results = listIn<T>(rpc.params, key).map((item) => {
    try {
      perform(item);
      return {};
    } catch (error) {
      if (!(error instanceof RpcError)) throw error;
      rpc.errors.push(error);
      return { error: { message: error.message, code: error.code } };
    }
  });
  return { results };
}

/** How long a forced removal waits for the orderly one, or undefined without force. */
export function forceAfterMs({ controller }: Rpc, params: Params): number | undefined {
  if (!params.force) return undefined;
  return (params["max-wait"] ?? (isJuju4(controller) ? 0 : 60e9)) / 1e6;
}

export function checkBlocks(model: Model, ...types: readonly BlockType[]): void {
  for (const type of [...types, "BlockRemove", "BlockChange"] as const) {
    const message = model.blocks.get(type);
    if (message !== undefined) throw new RpcError(message || "the operation has been blocked", "operation is blocked");
  }
}
