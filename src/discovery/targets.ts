import { lookTwice } from "../access/absence.ts";
import type { Cloud, SeenMembership } from "../access/cloud.ts";
import type { Clouds } from "../access/clouds.ts";
import { kindOf, parseTarget, providerOf } from "../access/registry.ts";
import type { View } from "../access/view.ts";
import { type AddressParts, formatAddress, isEveryScope } from "../model/address.ts";
import { groupBy } from "../model/collections.ts";
import { InputError, RefusedError } from "../model/errors.ts";
import { filterFlags, filterOf, sweepingKeyIn } from "../model/filter/filter.ts";
import type { Kind, Provider } from "../model/provider.ts";
import type { TeardownRequest } from "../model/request.ts";
import { isSeen, type Seen } from "../model/seen.ts";
import { printable } from "../model/text.ts";
import { kindsAt, type OneOfMany } from "./scopes.ts";

/** A target or a `keep`, as typed and as understood. */
export interface Target extends AddressParts, OneOfMany {
  readonly text: string;
}

/** A target with an id, and what it turned out to be. */
export interface Resolved {
  readonly target: Target;
  readonly cloud: Cloud;
  readonly kind: Kind;
  /** Undefined if it is gone. */
  readonly seen: Seen | undefined;
}

export function lookedIn(cloud: Cloud): string {
  return `${cloud.name}, ${cloud.session.identity.label}`;
}

/**
 * The kinds that a target without an id selects from. One that has names but no tags is searched only if the target
 * names it, so that `--name` never widens a selection.
 */
export function kindsSelected(provider: Provider, target: Target, request: TeardownRequest): Kind[] {
  const byName = target.kind !== undefined && request.names !== undefined;
  return kindsAt(provider, target).filter(
    ({ goals, selectedBy = [] }) =>
      goals.deleted &&
      (request.stale
        ? selectedBy.includes("stale")
        : selectedBy.includes("tag") || (byName && selectedBy.includes("name"))),
  );
}

/** Checks everything about a request's addresses that can be checked without a cloud. */
export function parseTargets(
  providers: readonly Provider[],
  request: TeardownRequest,
): { targets: Target[]; keep: Target[] } {
  const parseAll = (key: "targets" | "keep"): Target[] =>
    (request[key] ?? []).map((text, index) => {
      try {
        const target = { ...parseTarget(providers, text), text };
        if (target.id === undefined) checkSelector(providers, target, request, key);
        if (key === "keep" && isGuest(providers, target)) {
          const message = `--keep ${text} cannot keep a whole cluster. Put the cluster's AWS or OpenStack address on the --keep list instead. To see that address, run: teardown plan ${text}`;
          throw new InputError("bad-keep", printable(message));
        }
        return target;
      } catch (error) {
        throw error instanceof InputError ? new InputError(error.code, error.message, [key, index]) : error;
      }
    });
  const targets = parseAll("targets");
  checkIdleFilter(providers, targets, request);
  return { targets, keep: parseAll("keep") };
}

// Someone who writes `model/shop --stale` expects less than the model to go, and would lose all of it.
function checkIdleFilter(providers: readonly Provider[], targets: readonly Target[], request: TeardownRequest): void {
  const tagged = Object.keys(request.tags ?? {}).length > 0;
  const named = targets.filter(({ id }) => id !== undefined);
  const sweeping = named[0] && (sweepingKeyIn(request) ?? (request.targets.some(isEveryScope) ? "targets" : undefined));
  if (named[0] && sweeping) {
    const what = sweeping === "targets" ? "A scope of *" : filterFlags({ [sweeping]: request[sweeping] })[0]?.[0];
    const message = `${what} cannot be combined with "${named[0].text}", since a target with an id is deleted whatever the filter says. Leave out the id, or delete that target with a command of its own.`;
    throw new InputError("bad-filter", printable(message), ["targets", targets.indexOf(named[0])]);
  }
  const isEmptied = ({ provider, kind = "" }: Target): boolean =>
    !kindOf(providerOf(providers, provider), kind).goals.deleted;
  const target = request.stale && named.length === targets.length ? named[0] : named.find(isEmptied);
  if (!target || !(request.stale || tagged)) return;
  const filter = request.stale ? "--stale" : "--tag";
  const selector = formatAddress({ provider: target.provider, scope: target.scope });
  const message =
    `${filter} does not narrow "${target.text}": all of it would be deleted. ` +
    `Leave out ${filter}, or select from the whole scope with: ${selector} ${filter}`;
  throw new InputError("bad-filter", printable(message), ["targets", targets.indexOf(target)]);
}

function checkSelector(providers: readonly Provider[], target: Target, request: TeardownRequest, key: string): void {
  const text = printable(target.text);
  if (key === "keep") throw new InputError("bad-keep", `--keep ${text} names no resource. Add the kind and the id.`);
  if (request.action === "free")
    throw new InputError("bad-address", `"${text}" names no resource. Add the kind and the id.`);
  const [[flag] = []] = filterFlags(request);
  const { isSweep, tags } = filterOf(request);
  if (!request.stale && !(flag && (isSweep || tags))) {
    throw new InputError(
      "no-filter",
      `"${text}" would select everything. Add an id, or a filter: --tag K=V, --selector, --name, --expired or --stale.`,
    );
  }
  if (kindsSelected(providerOf(providers, target.provider), target, request).length === 0) {
    const filter = request.stale ? "--stale" : flag;
    throw new InputError("bad-filter", `${filter} cannot select from "${text}". Name each resource by its id.`);
  }
}

/** The target only names a set of resources, as a cluster does. */
export function hasMembers(providers: readonly Provider[], { provider, kind, id }: Target): boolean {
  return id !== undefined && kindOf(providerOf(providers, provider), kind ?? "").members !== undefined;
}

/** The target is a whole cluster, which runs on some cloud's. */
export function isGuest(providers: readonly Provider[], { provider, kind, id }: Target): boolean {
  return id !== undefined && kindOf(providerOf(providers, provider), kind ?? "").guest !== undefined;
}

export type ResolvedSet = Omit<Resolved, "seen"> & SeenMembership;

export async function resolveMembers(clouds: Clouds, target: Target, view: View): Promise<ResolvedSet> {
  const cloud = await clouds.open(target);
  const kind = kindOf(cloud.provider, target.kind ?? "");
  return { target, cloud, kind, ...(await cloud.membersOf(kind, target.id ?? "", view)) };
}

/** Finds each target by id, or else by name. */
export async function resolveTargets(clouds: Clouds, targets: readonly Target[], view: View): Promise<Resolved[]> {
  const groups = groupBy(targets, ({ provider, scope, kind }) => formatAddress({ provider, scope, kind }));
  const resolveGroup = async (group: Target[]): Promise<Resolved[]> => {
    const [first] = group as [Target];
    const cloud = await clouds.open(first);
    const kind = kindOf(cloud.provider, first.kind ?? "");
    for (const target of group) checkAccount(target, cloud);
    const found = new Map<string, Seen>();
    const missing = (): string[] => [...new Set(group.map(({ id = "" }) => id))].filter((id) => !found.has(id));
    await lookTwice(
      view,
      (look) => findByIdOrName(cloud, kind, missing(), look, found),
      () => missing().length > 0,
    );
    return group.map((target) => ({ target, cloud, kind, seen: found.get(target.id ?? "") }));
  };
  return (await Promise.all([...groups.values()].map(resolveGroup))).flat();
}

// It would not be found, and "not found" is success only where we looked in the right place.
function checkAccount({ account, text }: Target, cloud: Cloud): void {
  if (account === undefined || account === cloud.record.id) return;
  const message = `${text} is in the account ${account}, but these credentials are for ${lookedIn(cloud)}. Switch credentials.`;
  throw new RefusedError("another-cloud", printable(message));
}

async function findByIdOrName(
  cloud: Cloud,
  kind: Kind,
  ids: string[],
  view: View,
  found: Map<string, Seen>,
): Promise<void> {
  const byId = await cloud.read(
    kind,
    ids.map((id) => ({ id })),
    view,
  );
  const names = ids.filter((id) => {
    const answer = byId.get(id);
    if (isSeen(answer)) found.set(id, answer);
    return !isSeen(answer);
  });
  if (names.length === 0) return;
  // A list that left out one of two namesakes would hide that the name is ambiguous.
  const looks = await lookTwice<Map<string, Seen[]>>(
    view,
    (look) => cloud.selectByName(kind, names, look),
    (first) => names.some((name) => first.has(name)),
  );
  for (const name of names) {
    const matches = new Map(looks.flatMap((look) => look.get(name) ?? []).map((seen) => [seen.address, seen]));
    if (matches.size > 1) {
      const listed = [...matches.keys()].sort().slice(0, 20).join(", ");
      throw new InputError(
        "ambiguous-name",
        printable(`The ${kind.name} name "${name}" matches ${matches.size} resources: ${listed}. Name one by its id.`),
      );
    }
    for (const seen of matches.values()) found.set(name, seen);
  }
}
