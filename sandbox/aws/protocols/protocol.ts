import { createRequire } from "node:module";
import type { HttpRequest } from "../../../src/model/transport.ts";
import type { Rejection } from "../../core/wire.ts";
import type { Input } from "../action.ts";
import type { ApiError, Refusal } from "../errors.ts";

export type ProtocolName = "ec2" | "query" | "json-1.0" | "json-1.1" | "bare-json" | "rest-json" | "rest-xml" | "s3";

/** How each of the wire's faults is told. */
export type Faults = Readonly<Record<Exclude<Rejection, "proxy-page">, Refusal>>;

export interface Reply {
  readonly status: number;
  readonly headers: Readonly<Record<string, string>>;
  readonly body: string;
}

/** Translates between HTTP and the inputs and outputs of one SDK client. */
export interface Protocol {
  readonly faults: Faults;
  actionOf(request: HttpRequest): string;
  /** The input as the client's caller wrote it. */
  decode(action: string, request: HttpRequest): Input;
  success(action: string, output: object, requestId: string): Reply;
  failure(error: ApiError, requestId: string): Reply;
}

/** The exports of an SDK client's package, among which `<Action>$` is the schema of an operation. */
export type Sdk = Readonly<Record<string, unknown>>;

/** SDKs are loaded on first use, since they are large, and synchronously, so that a seeded run does not depend on the disk. */
export const load: <Module>(name: string) => Module = createRequire(import.meta.url);

export function operationOf(sdk: Sdk, action: string): { traits: unknown; input: unknown; output: unknown } {
  const [, , , traits, input, output] = sdk[`${action}$`] as unknown[];
  return { traits, input, output };
}

export const FORBIDDEN = "You are not authorized to perform this operation.";
export const EXPIRED = "The security token included in the request is expired";
export const INTERNAL = "An internal error has occurred";
