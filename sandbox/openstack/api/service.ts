import type { z } from "zod";
import type { Distortion } from "../../core/wire.ts";
import type { Builder } from "../builder.ts";
import type { Account, Row } from "../cloud/records.ts";
import type { ServiceName, Settings, State } from "../cloud/state.ts";

/** One request, as a handler sees it. */
export interface Call {
  readonly state: State;
  readonly account: Account;
  /** Builds in the caller's project. */
  readonly build: Builder;
  readonly url: URL;
  readonly query: URLSearchParams;
  readonly headers: Readonly<Record<string, string>>;
  /** The service's URL, without a version. */
  readonly root: string;
  /** The microversion asked for, after the dot. */
  readonly minor: number;
  /** The first and second `:` segments of the route. */
  readonly id: string;
  readonly subId: string;
  /** All of them. The last has the rest of the path, if the route ends in `:rest`. */
  readonly ids: readonly string[];
  readonly text: string;
  readonly json: unknown;
  readonly distortion: Distortion | undefined;
}

export type OpenCall = Omit<Call, "account" | "build">;

export interface Reply {
  readonly status: number;
  /** An object is sent as JSON, and a string as HTML. */
  readonly body?: object | string;
  /** An error that the web framework words, not the API: as JSON if the client accepts that, or else as HTML. */
  readonly frameworkError?: string;
  readonly headers?: Readonly<Record<string, string>>;
  /** How long the service takes to give it. */
  readonly afterMs?: number;
}

export const CONSOLE_LOG = "os-getConsoleOutput";
export const RESIZE = "resize";
/** The actions that change nothing. The sandbox has no flavor to resize to. */
export const QUESTIONS: readonly (string | undefined)[] = [CONSOLE_LOG, RESIZE];

export interface Route {
  /** Such as `DELETE servers/:id`, below the version. */
  readonly on: string;
  /** The microversion that brought it. */
  readonly since?: number;
  /** The ids that a write names, where the first in its path is not the whole story. */
  targets?(call: OpenCall): string[];
  handle(call: Call): Reply;
}

export interface Service {
  readonly name: ServiceName;
  /** Its first path segment. All services share one host, as in DevStack. */
  readonly mount: string;
  readonly version: string;
  /** Another path to the same routes, which ignores microversions. */
  readonly legacyVersion?: string;
  readonly microversions?: { readonly major: number; readonly least: number; most(settings: Settings): number };
  /** What needs no token, by method and path below the mount. */
  readonly open: Readonly<Record<string, (call: OpenCall) => Reply>>;
  readonly routes: readonly Route[];
  error(error: ApiError): Reply;
  /** The answer for a path that no route has. */
  readonly unknownPath: Reply;
  /** The answer for a bad token, where it is not Keystone's. */
  readonly unauthorized?: Reply;
}

export class ApiError extends Error {
  readonly status: number;
  /** Neutron's name for it. */
  readonly type: string | undefined;

  constructor(status: number, message: string, type?: string) {
    super(message);
    this.status = status;
    this.type = type;
  }
}

export function refuse(status: number, message: string, type?: string): never {
  throw new ApiError(status, message, type);
}

export const ok = (body: object): Reply => ({ status: 200, body });
export const NO_CONTENT: Reply = { status: 204 };
export const ACCEPTED: Reply = { status: 202 };

export function htmlPage(status: number, text: string): Reply {
  const escaped = text.replace(/[<>&]/g, (character) => `&#${character.charCodeAt(0)};`);
  return {
    status,
    body: `<html><head><title>${status}</title></head><body><h1>${status}</h1>${escaped}</body></html>`,
  };
}

export const NO_SUCH_PATH: Reply = { status: 404, frameworkError: "The resource could not be found." };

const FAULT_NAMES: Readonly<Record<number, string>> = {
  400: "badRequest",
  403: "forbidden",
  404: "itemNotFound",
  409: "conflictingRequest",
};

/** How Nova and Cinder word an error. */
export function namedFault({ status, message }: ApiError): Reply {
  return { status, body: { [FAULT_NAMES[status] ?? "computeFault"]: { code: status, message } } };
}

export function bodyOf<T>(call: OpenCall, schema: z.ZodType<T>): T {
  const parsed = schema.safeParse(call.json);
  if (parsed.success) return parsed.data;
  const [issue] = parsed.error.issues;
  return refuse(400, `Invalid input for field/attribute ${issue?.path.join(".")}. ${issue?.message}`);
}

/** The one key in the body of a `POST …/action`. */
export function actionOf(json: unknown): string {
  return Object.keys(json ?? {})[0] ?? "";
}

export function owns(call: Call, row: Row): boolean {
  return call.account.admin || row.project_id === call.account.projectId;
}

/** Another project's resource gives the same 404 as a deleted one. */
export function owned<T extends Row>(call: Call, row: T | undefined, notFound: string): T {
  return row && owns(call, row) ? row : refuse(404, notFound);
}

export function requireAdmin(call: Call, rule: string): void {
  if (!call.account.admin) refuse(403, `Policy doesn't allow ${rule} to be performed.`);
}

export function isTrue(value: string | null): boolean {
  return value !== null && /^(1|t|true|on|y|yes)$/i.test(value);
}

/** With a `Z`, in whole seconds. */
export function timestamp(ms: number): string {
  return `${new Date(ms).toISOString().slice(0, 19)}Z`;
}

/** UTC with no zone, which a careless client reads as local time. */
export function bareTimestamp(ms: number): string {
  return `${new Date(ms).toISOString().slice(0, 19)}.000000`;
}
