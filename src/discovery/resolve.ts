// Finds in the clouds what the targets with an id stand for.
import { lookTwice } from "../access/absence.ts";
import type { Cloud, SeenMembership } from "../access/cloud.ts";
import type { Clouds } from "../access/clouds.ts";
import { kindOf } from "../access/registry.ts";
import type { View } from "../access/view.ts";
import { formatAddress } from "../model/address.ts";
import { groupBy } from "../model/collections.ts";
import { InputError, RefusedError } from "../model/errors.ts";
import type { Kind } from "../model/provider.ts";
import { isSeen, type Seen } from "../model/seen.ts";
import { printable } from "../model/text.ts";
import type { Target } from "./targets.ts";

/** A target with an id, and what it turned out to be. */
export interface Resolved {
  readonly target: Target;
  readonly cloud: Cloud;
  readonly kind: Kind;
  /** Undefined if it is gone. */
  readonly seen: Seen | undefined;
}

/** What one target led to. */
export interface Choice {
  readonly target: Target;
  readonly cloud: Cloud;
  /** Set for a target with an id. */
  readonly kind?: Kind;
  readonly found: readonly Seen[];
  /** What may be a cluster's, and is not among its members. */
  readonly doubtful?: readonly Seen[];
  /** We looked in the right place, and nothing is there. */
  readonly isAbsent: boolean;
}

export function choiceOf({ seen, ...place }: Resolved): Choice {
  return { ...place, found: seen ? [seen] : [], isAbsent: !seen };
}

export function lookedIn(cloud: Cloud): string {
  return `${cloud.name}, ${cloud.session.identity.label}`;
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

/** It would not be found, and "not found" is success only where we looked in the right place. */
export function checkAccount({ account, text }: Pick<Target, "account" | "text">, cloud: Cloud): void {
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
