import type { Cloud } from "../access/cloud.ts";
import type { Clouds } from "../access/clouds.ts";
import { parseTarget } from "../access/registry.ts";
import { alone, type View, viewOf } from "../access/view.ts";
import { asOneGap, listKinds } from "../discovery/listing.ts";
import { expandScopes, kindsAt, type OneOfMany } from "../discovery/scopes.ts";
import { type AddressParts, formatAddress } from "../model/address.ts";
import type { Leak, ScanOptions, ScanReport } from "../model/api.ts";
import { CloudError, hasClass } from "../model/cloud-error.ts";
import { uniqueBy } from "../model/collections.ts";
import { InputError } from "../model/errors.ts";
import { type Filter, filterOf } from "../model/filter/filter.ts";
import { exceptionFor, matchOf } from "../model/filter/matching.ts";
import { byAge, byExpiry, ownBirthOf } from "../model/filter/timing.ts";
import type { Incomplete } from "../model/plan.ts";
import type { Inventory, Kind } from "../model/provider.ts";
import { optionsOf, parseRequest } from "../model/request.ts";
import { protectionOf, type Resource } from "../model/resource.ts";
import type { Seen } from "../model/seen.ts";
import { compareText, printable } from "../model/text.ts";
import { relationsIn } from "../planner/relations.ts";

type Place = AddressParts & OneOfMany;

/** A scope that cannot be logged in to does not spoil the scan of that provider's others. */
async function openAll(
  clouds: Clouds,
  targets: readonly Place[],
): Promise<{ scanned: { target: Place; cloud: Cloud }[]; incomplete: Incomplete[] }> {
  const tried = await Promise.allSettled(targets.map(async (target) => ({ target, cloud: await clouds.open(target) })));
  const scanned = tried.flatMap((each) => (each.status === "fulfilled" ? [each.value] : []));
  const incomplete = targets.flatMap(({ provider, scope }, index) => {
    const attempt = tried[index];
    if (attempt?.status !== "rejected") return [];
    const hasOthers = scanned.some(({ target }) => target.provider === provider);
    const { reason } = attempt;
    const isItsOwn =
      reason instanceof CloudError ||
      (reason instanceof InputError && ["bad-config", "unreadable-file"].includes(reason.code));
    if (!hasOthers || !isItsOwn) throw reason;
    return [{ what: formatAddress({ provider, scope }), reason: reason.message }];
  });
  return { scanned, incomplete };
}

/** What is stuck or leaked. Only reads. */
export async function scan(
  clouds: Clouds,
  names: readonly string[],
  { staleAfter, ...keys }: Omit<ScanOptions, "signal">,
): Promise<ScanReport> {
  const targets = names.map((name) => parseTarget(clouds.settings.providers, name));
  const named = names.find((_, index) => targets[index]?.id !== undefined);
  if (named !== undefined || names.length === 0) {
    const what = named === undefined ? "No provider was named" : `"${printable(named)}" names one resource`;
    throw new InputError("bad-scan", `${what}. teardown scan takes providers, such as aws@eu-west-1 or kubernetes.`);
  }
  const view = alone(viewOf(optionsOf({ stale: true, staleAfter }), targets));
  const filter = filterOf(parseRequest({ ...keys, targets: [...names] }));
  const scopes = await expandScopes(clouds, targets, view);
  const { scanned, incomplete } = await openAll(clouds, scopes.targets);
  incomplete.push(...scopes.incomplete);
  const distinct = [...new Set(scanned.map(({ cloud }) => cloud))];
  const inventories = (await Promise.all(distinct.map((cloud) => inventoriesOf(cloud, view, incomplete)))).flat();
  const listings = await Promise.all(
    scanned.map(async ({ target, cloud }) => {
      const kinds = kindsAt(cloud.provider, target);
      const selectable = kinds.filter(({ selectedBy }) => selectedBy?.includes("stale"));
      // A search for the stale fails if it cannot tell about one. That must be said, and must not hide the rest.
      const [stale, leaked] = await Promise.all([
        listKinds(cloud, selectable, view, (kind) => cloud.select(kind, { trouble: "stale" }, view)),
        listKinds(cloud, kinds, view, (kind) => suspects(cloud, kind, inventories, view)),
      ]);
      const unlisted = uniqueBy([...leaked.incomplete, ...stale.incomplete], ({ what }) => what);
      const all = { ...leaked, found: [...stale.found, ...leaked.found], incomplete: unlisted };
      return { ...(target.isOneOfMany ? asOneGap(cloud, all) : all), cloud };
    }),
  );
  const leaks = new Map<string, Leak>();
  for (const { cloud, found } of listings) {
    for (const seen of found.filter((each) => isWanted(each, filter))) {
      const leak = leakOf(seen, cloud.clock.now(), view.options.staleAfterMs);
      const evidence = [...new Set([leaks.get(seen.address)?.evidence, leak?.evidence])].filter(Boolean).join("; ");
      if (leak) leaks.set(seen.address, { ...leak, evidence });
    }
  }
  const warned = [scopes, ...listings].flatMap((listing) => listing.warnings ?? []);
  const warnings = uniqueBy(warned, ({ message }) => message);
  return {
    version: 1,
    clouds: distinct.map((cloud) => cloud.record),
    leaks: [...leaks.values()].sort((a, b) => compareText(a.address, b.address)),
    incomplete: [...incomplete, ...listings.flatMap((listing) => listing.incomplete)],
    ...(warnings.length > 0 && { warnings }),
  };
}

/** A resource that has been loose for a known time is that old. An expiry still counts from its creation. */
function isWanted(seen: Seen, filter: Filter): boolean {
  const [born, since] = [ownBirthOf(seen), seen.diagnosis?.since];
  const timings = [...byExpiry(filter, seen, born), ...byAge(filter, seen, since === undefined ? born : { at: since })];
  return (
    !!matchOf(filter, seen.resource) && !exceptionFor(filter, seen) && timings.every(({ state }) => state === "due")
  );
}

function leakOf({ address, resource, diagnosis }: Seen, now: number, staleAfterMs: number): Leak | undefined {
  const { name, createdAt, sizeGiB } = resource;
  const { evidence = "", since, instead } = diagnosis ?? {};
  // Nothing has been loose for longer than it has existed.
  const isYoung = staleAfterMs > 0 && now - (since ?? createdAt ?? Number.NEGATIVE_INFINITY) < staleAfterMs;
  if (isYoung || protectionOf(resource) || resource.foreignBecause) return undefined;
  const ageMs = since === undefined ? null : Math.max(0, now - since);
  return { address, name, evidence, ageMs, sizeGiB, doubt: instead ?? doubtAbout(resource, since, staleAfterMs) };
}

function doubtAbout({ precious }: Resource, since: number | undefined, staleAfterMs: number): string | undefined {
  if (precious) return precious.reason;
  return since === undefined && staleAfterMs > 0
    ? "teardown cannot tell how long it has been in this state"
    : undefined;
}

async function inventoriesOf(cloud: Cloud, view: View, incomplete: Incomplete[]): Promise<readonly Inventory[]> {
  try {
    return (await cloud.session.inventories?.(cloud.context(view))) ?? [];
  } catch (error) {
    if (!hasClass(error, "forbidden", "transient", "fatal")) throw error;
    incomplete.push({ what: `what ${cloud.name} owns in other clouds`, reason: error.message });
    return [];
  }
}

async function suspects(cloud: Cloud, kind: Kind, inventories: readonly Inventory[], view: View): Promise<Seen[]> {
  const known = new Set(inventories.flatMap(({ knownIds }) => knownIds));
  const leaked = kind.diagnose ? await cloud.select(kind, { trouble: "any" }, view) : [];
  // A disk that a cluster still knows is not leaked for being detached.
  const found = leaked.filter(({ resource, diagnosis }) => !known.has(resource.id) || diagnosis?.trouble !== "idle");
  for (const { owner, tags, categories } of inventories) {
    if (!kind.category || !kind.selectedBy?.includes("tag") || !categories.includes(kind.category)) continue;
    for (const seen of await cloud.select(kind, { tags }, view)) {
      // A root disk carries its machine's tags, and is accounted for by that machine.
      const ownedOrAttached = seen.facts
        .flatMap(relationsIn.holds)
        .some(({ as, to }) => to === seen.address && (as === "owner" || as === "machine"));
      if (known.has(seen.resource.id) || ownedOrAttached) continue;
      const evidence = `it is tagged as belonging to ${owner}, which no longer has any record of it`;
      found.push({ ...seen, diagnosis: { about: seen.resource.id, trouble: "broken", evidence } });
    }
  }
  return found;
}
