import { InputError } from "./errors.ts";
import { printable } from "./text.ts";

/** `<provider>[@<scope>]:<kind>/<id>`. */
export type Address = string;

export interface AddressParts {
  readonly provider: string;
  /** Left out: whatever the provider's own CLI would use. */
  readonly scope?: string;
  /** Left out, with or without the kind: the address selects by filter. */
  readonly kind?: string;
  readonly id?: string;
  /** Whose it is, where a native form says so, as an ARN does. It is no part of the address. */
  readonly account?: string;
}

/** The scope of what belongs to a whole account, where a provider's other scopes are regions. */
export const GLOBAL_SCOPE = "global";

/** The scope that stands for all of a provider's. */
export const EVERY_SCOPE = "*";

/** Whether the text is a target such as `aws@*`, or `aws@prod+*` for one login. */
export function isEveryScope(text: string): boolean {
  return /^[^@:/]+@([^@:/]+\+)?\*(:|$)/.test(text);
}

/** The two halves of a scope such as `prod+eu-west-1`, for a provider that has `hasLogins`. */
export function splitLogin(scope: string): { readonly login?: string; readonly place: string } {
  const at = scope.lastIndexOf("+");
  return at > 0 ? { login: scope.slice(0, at), place: scope.slice(at + 1) } : { place: scope };
}

export function withLogin(login: string | undefined, place: string): string {
  return login === undefined ? place : `${login}+${place}`;
}

const MAX_LENGTH = 2048;
const SHAPE = /^([a-z][a-z0-9-]*)(?:@([^@:/]+))?(?::([A-Za-z][A-Za-z0-9-]*)(?:\/(.+))?)?$/s;
const EXAMPLES: readonly (readonly [RegExp, string])[] = [
  [/^(aws|arn|i|vol|vpc)\b/i, "aws@eu-west-1:instance/worker-3"],
  [/^openstack\b/i, "openstack@prod:server/worker-3"],
  [/^(kubernetes|k8s)\b/i, "kubernetes:pod/shop/web-0"],
  [/^juju\b/i, "juju:model/admin/default"],
];

export function formatAddress({ provider, scope, kind, id }: AddressParts): Address {
  const encoded = scope?.replace(/[%@:/]/g, encodeURIComponent);
  return `${provider}${encoded ? `@${encoded}` : ""}${kind ? `:${kind}` : ""}${id === undefined ? "" : `/${id}`}`;
}

/** How to write an address, with an example from the provider that the text seems to be meant for. */
export function howToWrite(text: string): string {
  const meant = EXAMPLES.filter(([sign]) => sign.test(text));
  const examples = (meant.length > 0 ? meant : EXAMPLES).map(([, example]) => example);
  const arn = /^arn:/i.test(text) ? "a whole ARN, as arn:aws:<service>:<region>:<account>:<resource>, or " : "";
  return `Write ${arn}<provider>[@<scope>]:<kind>/<id>, such as ${examples.join(" or ")}.`;
}

export function parseAddress(text: string): AddressParts {
  const malformed = (why: string): InputError =>
    new InputError("bad-address", `"${printable(text.slice(0, 120))}" is not an address: ${why}. ${howToWrite(text)}`);
  if (/^arn:/i.test(text)) throw malformed("it begins like an ARN, but is not a valid one");
  if (text.length > MAX_LENGTH) throw malformed(`it is longer than ${MAX_LENGTH} characters`);
  const [, provider, encodedScope, kind, id] = SHAPE.exec(text) ?? [];
  if (!provider)
    throw malformed(text.endsWith("/") ? "the id after the / is empty" : "it has no valid provider or kind");
  try {
    return { provider, scope: encodedScope && decodeURIComponent(encodedScope), kind, id };
  } catch {
    throw malformed("a % in its scope must be written %25");
  }
}

/** `<provider>@<scope>`. */
export function cloudNameOf(address: Address): string {
  return address.slice(0, address.indexOf(":"));
}

export function inSameCloud(one: Address, other: Address): boolean {
  return cloudNameOf(one) === cloudNameOf(other);
}

/** `<provider>@<scope>:<kind>`: what a bulk read has in common. */
export function placeKey(address: Address): string {
  return address.slice(0, address.indexOf("/"));
}

export function idOf(address: Address): string {
  return address.slice(address.indexOf("/") + 1);
}

/** An id with a UUID in it means the same resource in every scope, an administrator's included. */
export function isUniversalId(id: string): boolean {
  return /[0-9a-f]{8}(-?[0-9a-f]{4}){3}-?[0-9a-f]{12}/.test(id);
}
