// Turns `aws@*` into one target for each scope. A scope that cannot be opened is named, and does not stop the rest.
import type { Clouds } from "../access/clouds.ts";
import { kindsIn, splitScope } from "../access/registry.ts";
import type { View } from "../access/view.ts";
import { type AddressParts, formatAddress, GLOBAL_SCOPE, isEveryScope } from "../model/address.ts";
import { RefusedError, TeardownError } from "../model/errors.ts";
import type { Incomplete, Warning } from "../model/plan.ts";
import type { Kind, Provider } from "../model/provider.ts";
import { printable } from "../model/text.ts";

/** Set on each of the targets that a `*` stands for. They keep its text. */
export interface OneOfMany {
  readonly isOneOfMany?: boolean;
}

export interface Scopes<T> {
  readonly targets: (T & OneOfMany)[];
  readonly incomplete: Incomplete[];
  readonly warnings: Warning[];
}

/** The kinds to list for a target. What belongs to no region is listed once for a `*`, and not in every region. */
export function kindsAt(provider: Provider, target: AddressParts & OneOfMany): readonly Kind[] {
  const isGlobal = splitScope(provider, target.scope ?? "").place === GLOBAL_SCOPE;
  const hasGlobals = provider.kinds.some(({ global }) => global);
  const kinds = kindsIn(provider, target);
  return target.isOneOfMany && hasGlobals ? kinds.filter(({ global = false }) => global === isGlobal) : kinds;
}

async function expand<T extends AddressParts>(clouds: Clouds, target: T, view: View): Promise<Scopes<T>> {
  const { scopes, notes } = await clouds.everyScope(target, view);
  const tried = await Promise.allSettled(scopes.map((scope) => clouds.open({ ...target, scope })));
  const found: Scopes<T> = { targets: [], incomplete: [], warnings: [] };
  const warn = (message: string): void =>
    void found.warnings.push({ code: "scope-skipped", message: printable(message) });
  for (const note of notes) warn(note);
  const identities = new Set<string>();
  for (const [index, attempt] of tried.entries()) {
    const each = { ...target, scope: scopes[index], isOneOfMany: true };
    const what = formatAddress({ provider: target.provider, scope: each.scope });
    if (attempt.status === "fulfilled") {
      // Two entries of clouds.yaml may open the same project.
      const { id, region } = attempt.value.session.identity;
      if (!identities.has(`${id} ${region}`) && kindsAt(attempt.value.provider, each).length > 0)
        found.targets.push(each);
      identities.add(`${id} ${region}`);
    } else if (!(attempt.reason instanceof TeardownError) || tried.every(({ status }) => status === "rejected")) {
      throw attempt.reason;
    } else if (attempt.reason instanceof RefusedError) warn(`${what} was not searched. ${attempt.reason.message}`);
    else found.incomplete.push({ what, reason: attempt.reason.message });
  }
  return found;
}

export async function expandScopes<T extends AddressParts>(
  clouds: Clouds,
  targets: readonly T[],
  view: View,
): Promise<Scopes<T>> {
  const isWide = ({ provider, scope }: T): boolean => isEveryScope(formatAddress({ provider, scope }));
  const expansions = await Promise.all(targets.filter(isWide).map((target) => expand(clouds, target, view)));
  return {
    targets: [...targets.filter((target) => !isWide(target)), ...expansions.flatMap((each) => each.targets)],
    incomplete: expansions.flatMap(({ incomplete }) => incomplete),
    warnings: expansions.flatMap(({ warnings }) => warnings),
  };
}
