import { formatAddress, GLOBAL_SCOPE, isEveryScope, parseAddress } from "../model/address.ts";
import type { Fact } from "../model/facts.ts";
import type { Plan } from "../model/plan.ts";
import type { Phase } from "../model/provider.ts";
import { type Options, optionsOf } from "../model/request.ts";
import type { Seen } from "../model/seen.ts";

/** What inspecting one resource found. */
export interface Inspection {
  readonly neighbours: Seen[];
  readonly facts: Fact[];
}

/** The reads that kinds have shared through `Context.once`. */
export type Look = Map<string, Promise<unknown>>;

/** How one request sees the clouds. Reads are merged only between equal keys. */
export interface View {
  readonly key: string;
  readonly options: Options;
  readonly phase: Phase;
  /** By provider, the scope that the request names. A fact that names that provider without a scope means it. */
  readonly scopes: Readonly<Record<string, string>>;
  /** Set while one caller plans alone: it reads at once, and all its reads are one look. */
  readonly look?: Look;
}

export function viewOf(
  options: Options,
  named: readonly { provider: string; scope?: string }[],
  phase: Phase = "plan",
): View {
  const scopes: Record<string, string> = {};
  // No one of the scopes that a `*` stands for is meant more than another.
  const wide = new Set(
    named.flatMap(({ provider, scope }) => (isEveryScope(formatAddress({ provider, scope })) ? provider : [])),
  );
  for (const { provider, scope } of named) {
    if (scope && !wide.has(provider) && (scopes[provider] ?? GLOBAL_SCOPE) === GLOBAL_SCOPE) scopes[provider] = scope;
  }
  return { key: JSON.stringify([options, scopes, phase]), options, phase, scopes };
}

/** The view that a plan was made with. */
export function viewOfPlan({ request, clouds }: Plan, phase?: Phase): View {
  return viewOf(optionsOf(request), [...clouds, ...request.targets.filter(isEveryScope).map(parseAddress)], phase);
}

/** The same view for one caller alone. See `View.look`. */
export function alone(view: View): View {
  return { ...view, look: new Map() };
}

/** The same view, without what it has already read. */
export function afresh(view: View): View {
  return view.look ? alone(view) : view;
}
