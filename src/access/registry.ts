import { type AddressParts, GLOBAL_SCOPE, howToWrite, parseAddress, splitLogin } from "../model/address.ts";
import { InputError } from "../model/errors.ts";
import type { Kind, Provider } from "../model/provider.ts";
import { nearest, printable } from "../model/text.ts";
import { unknownProvider } from "../model/unknown-provider.ts";

const MOST_GUESSES = 3;
const FEW_KINDS = 12;

export function providerOf(providers: readonly Provider[], name: string): Provider {
  const provider = providers.find((each) => each.name === name);
  if (provider) return provider;
  const names = providers.map((each) => each.name);
  throw unknownProvider(name, names, howToWrite(name));
}

/** The few kinds that may have been meant. All are listed only where they are few. */
function kindsLike(typed: string, { kinds }: Provider): string {
  const names = kinds.map(({ name }) => name);
  const word = typed.toLowerCase();
  const containing = names.filter((name) => name.split("-").some((part) => part === word || `${part}s` === word));
  const described = kinds.filter(({ summary }) => summary.toLowerCase().split(/\W+/).includes(word));
  described.sort((a, b) => Number(b.hostsWork ?? false) - Number(a.hostsWork ?? false));
  const near = nearest(word, names);
  const likely = [
    ...new Set([
      ...near.slice(0, 1),
      ...containing.sort((a, b) => a.length - b.length),
      ...described.map(({ name }) => name),
    ]),
  ];
  const guess = likely.slice(0, MOST_GUESSES).map((name) => `"${name}"`);
  if (guess.length > 0) return `Did you mean ${guess.join(" or ")}? docs/kinds.md lists every kind.`;
  return names.length <= FEW_KINDS ? `Its kinds are ${names.join(", ")}.` : "docs/kinds.md lists every kind.";
}

export function kindOf(provider: Provider, name: string): Kind {
  const kind = provider.kinds.find((each) => each.name === name);
  if (kind) return kind;
  const message = `${provider.name} has no kind "${printable(name)}". ${kindsLike(name, provider)}`;
  throw new InputError("unknown-kind", message);
}

export function kindNamed(providers: readonly Provider[], { provider, kind = "" }: AddressParts): Kind {
  return kindOf(providerOf(providers, provider), kind);
}

export function splitScope({ hasLogins }: Provider, scope: string): ReturnType<typeof splitLogin> {
  return hasLogins ? splitLogin(scope) : { place: scope };
}

/** The kind that a target names, or else all that its scope can hold. */
export function kindsIn(provider: Provider, { scope, kind }: Pick<AddressParts, "scope" | "kind">): readonly Kind[] {
  if (kind) return [kindOf(provider, kind)];
  const globals = provider.kinds.filter(({ global }) => global);
  return splitScope(provider, scope ?? "").place === GLOBAL_SCOPE && globals.length > 0 ? globals : provider.kinds;
}

/** Reads what a user typed, an address or a native form, and checks it without contacting anything. */
export function parseTarget(providers: readonly Provider[], text: string): AddressParts {
  const parts = providers.map((provider) => provider.parseNative?.(text)).find(Boolean) ?? parseAddress(text);
  const provider = providerOf(providers, parts.provider);
  const kind = parts.kind === undefined ? undefined : kindOf(provider, parts.kind);
  if (!kind?.guest || parts.id === undefined) return parts;
  if ((parts.scope ?? parts.id) === parts.id) return { ...parts, scope: parts.id };
  const message = `"${text}" names two scopes, since the id of a ${kind.name} is its scope. Write ${provider.name}:${kind.name}/${parts.id}`;
  throw new InputError("bad-address", printable(message));
}

/** For a command that needs one resource, and was given a provider or a kind. */
export function namesNoResource(text: string): string {
  return `${printable(text)} names no resource. Add the kind and the id.`;
}
