// Turns a Terraform state into targets. Only ids, places and Terraform's own addresses leave it: the rest may be secret.
import type { Provider } from "../../index.ts";
import { formatAddress, GLOBAL_SCOPE, parseAddress } from "../../model/address.ts";
import { groupBy } from "../../model/collections.ts";
import { InputError } from "../../model/errors.ts";
import type { Warning } from "../../model/plan.ts";
import { type TerraformReading, textAt } from "../../model/terraform.ts";
import { compareText, listSome, printable } from "../../model/text.ts";
import type { TextFile } from "./files.ts";
import { badState, type Managed, readState } from "./terraform-state.ts";

const MAX_NAMED_IN_ERRORS = 10;

interface Entry extends Managed, TerraformReading {
  readonly provider: Provider | undefined;
}

/** Some of a state's targets, and what it says of the cloud that they are in. */
export interface StatePlace {
  /** `provider[@scope]`. */
  readonly cloud: string;
  readonly account: string | undefined;
  readonly region: string | undefined;
  /** `--state-scope` named this cloud. */
  readonly isVouchedFor: boolean;
  readonly targets: readonly string[];
}

export interface StateSelection {
  readonly targets: readonly string[];
  readonly finalSnapshots: readonly string[];
  readonly finalSnapshotNames: Readonly<Record<string, string>>;
  /** The targets that may be buckets, databases or the like. */
  readonly data: readonly string[];
  readonly places: readonly StatePlace[];
  readonly warnings: readonly Warning[];
}

function namesOf(entries: readonly Managed[], most = entries.length): string {
  const names = entries.map(({ address }) => address).sort(compareText);
  return printable(listSome(names, most));
}

/** What other resources refer to it by. */
function keysOf({ attributes }: Managed): string[] {
  return ["id", "arn"].flatMap((name) => textAt(attributes, name) ?? []);
}

function kindOf({ provider, targets }: Entry): Provider["kinds"][number] | undefined {
  return provider?.kinds.find(({ name }) => name === targets?.[0]?.kind);
}

function entriesOf(file: TextFile, providers: readonly Provider[]): Entry[] {
  const resources = readState(file);
  const byType = new Map(
    [...groupBy(resources, ({ type }) => type)].map(([type, all]) => [type, all.map(({ attributes }) => attributes)]),
  );
  const readers = providers.flatMap((provider) => {
    const { terraform } = provider;
    return terraform
      ? [{ provider, prefix: terraform.prefix, read: terraform.reader((type) => byType.get(type) ?? []) }]
      : [];
  });
  return resources.map((resource) => {
    const { provider, read } = readers.find(({ prefix }) => resource.type.startsWith(prefix)) ?? {};
    return { ...resource, ...read?.(resource.type, resource.attributes), provider };
  });
}

/** Those that another resource of the state takes with it, however indirectly. */
function takenAlong(entries: readonly Entry[]): Set<Entry> {
  const candidates = entries.filter(({ retainedBecause }) => !retainedBecause);
  const children = groupBy(
    candidates.flatMap((entry) => (entry.goesWith ?? []).map((parent) => ({ parent, entry }))),
    ({ parent }) => parent,
  );
  const along = new Set<Entry>();
  // A Set's iterator also visits what is added meanwhile.
  const going = new Set(candidates.filter(({ targets }) => targets?.length).flatMap(keysOf));
  for (const key of going) {
    for (const { entry } of children.get(key) ?? []) {
      along.add(entry);
      for (const own of keysOf(entry)) going.add(own);
    }
  }
  return along;
}

/** Answers from a resource's own attributes, or else from what it refers to, or else from its provider block's other resources. */
function locator(entries: readonly Entry[], field: "account" | "region"): (entry: Entry) => string | undefined {
  const agreed = (witnesses: readonly Entry[]): string | undefined => {
    const told = new Set(witnesses.map((witness) => witness[field]));
    return told.size === 1 ? [...told][0] : undefined;
  };
  const witnesses = entries.filter((entry) => entry[field] !== undefined);
  const byKey = new Map(witnesses.flatMap((witness) => keysOf(witness).map((key) => [key, witness])));
  const blockOf = ({ configuration, provider }: Entry): string => configuration ?? provider?.name ?? "";
  const byBlock = new Map([...groupBy(witnesses, blockOf)].map(([block, all]) => [block, agreed(all)]));
  return (entry) => {
    const referred = Object.values(entry.attributes).flatMap(
      (value) => (typeof value === "string" && byKey.get(value)) || [],
    );
    // Without the alias, the others may belong to another block. A wrong account is refused, but a wrong region is searched.
    const mayAskBlock = entry.configuration !== undefined || field === "account";
    return entry[field] ?? agreed(referred) ?? (mayAskBlock ? byBlock.get(blockOf(entry)) : undefined);
  };
}

function scopesGiven(flags: readonly string[], entries: readonly Entry[]): Map<string, string> {
  const scopes = new Map<string, string>();
  for (const text of flags) {
    const { provider, scope, kind } = parseAddress(text);
    const wrong = (why: string): InputError => new InputError("bad-flag", `--state-scope ${printable(text)} ${why}`);
    if (!scope || kind) throw wrong("is not a provider with a scope, such as aws@eu-west-1.");
    if (scopes.has(provider))
      throw wrong(`is the second --state-scope for ${provider}. Give only one for each provider.`);
    if (!entries.some((entry) => entry.provider?.name === provider))
      throw wrong("names a provider that the state does not use.");
    scopes.set(provider, scope);
  }
  return scopes;
}

function whyDropped({ retainedBecause, targets, goesWith }: Entry): readonly [code: string, reason: string] {
  if (retainedBecause) return ["terraform-retained", retainedBecause];
  if (goesWith)
    return [
      "terraform-left-with-parent",
      "each can be deleted only with a parent resource that this state does not delete",
    ];
  if (targets) return ["terraform-no-id", "the state has no id for them"];
  return ["terraform-type-not-handled", "teardown does not handle their Terraform type"];
}

function warningsAbout(dropped: readonly Entry[]): Warning[] {
  const explained = dropped.map((entry) => ({ entry, why: whyDropped(entry) }));
  const warnings = [...groupBy(explained, ({ why }) => why[1])].map(([reason, all]) => ({
    code: all[0]?.why[0] ?? "",
    message: `These resources are not targeted, because ${reason}: ${namesOf(all.map(({ entry }) => entry))}.`,
  }));
  return warnings.sort((a, b) => compareText(a.message, b.message));
}

export function selectFromState(
  file: TextFile,
  providers: readonly Provider[],
  scopeFlags: readonly string[] = [],
): StateSelection {
  const entries = entriesOf(file, providers);
  const given = scopesGiven(scopeFlags, entries);
  const along = takenAlong(entries);
  const isTarget = ({ targets, retainedBecause }: Entry): boolean => !retainedBecause && Boolean(targets?.length);
  const standalone = entries.filter((entry) => !along.has(entry));
  const warnings = warningsAbout(standalone.filter((entry) => !isTarget(entry)));
  const [accountOf, regionOf] = [locator(entries, "account"), locator(entries, "region")];
  const located = standalone.filter(isTarget).map((entry) => {
    const { name: provider = "", terraform } = entry.provider ?? {};
    const isGlobal = kindOf(entry)?.global;
    const region = isGlobal ? undefined : regionOf(entry);
    const scope = isGlobal ? GLOBAL_SCOPE : ((terraform?.scopeIsRegion ? region : undefined) ?? given.get(provider));
    const place = {
      cloud: formatAddress({ provider, scope }),
      account: accountOf(entry),
      region,
      isVouchedFor: scope !== undefined && scope === given.get(provider),
    };
    const targets = (entry.targets ?? []).map((parts) => formatAddress({ ...parts, scope }));
    return { entry, place, targets, isLost: terraform?.scopeIsRegion && !scope };
  });
  if (located.length === 0) {
    const all = namesOf(entries, MAX_NAMED_IN_ERRORS);
    throw badState(
      file,
      entries.length > 0
        ? `teardown would delete none of the state's resources: ${all}.`
        : "the state has no resources.",
    );
  }
  const lost = located.filter(({ isLost }) => isLost).map(({ entry }) => entry);
  if (lost.length > 0) {
    throw badState(
      file,
      `the state does not say which region these resources are in: ${namesOf(lost, MAX_NAMED_IN_ERRORS)}. ` +
        `Give the region with --state-scope ${lost[0]?.provider?.name}@REGION.`,
    );
  }
  for (const [provider, scope] of given) {
    const cloud = formatAddress({ provider, scope });
    if (located.some(({ place }) => place.cloud === cloud)) continue;
    const message =
      `--state-scope ${cloud} has no effect, because none of the state's resources is there. ` +
      "The flag cannot narrow a state or point it somewhere else, so leave the flag out.";
    throw new InputError("idle-flag", printable(message));
  }
  const targetsOf = (some: typeof located): string[] =>
    [...new Set(some.flatMap(({ targets }) => targets))].sort(compareText);
  const places = [...groupBy(located, ({ place }) => JSON.stringify(place)).values()].flatMap((all) =>
    all.slice(0, 1).map(({ place }) => ({ ...place, targets: targetsOf(all) })),
  );
  const copied = located.filter(({ entry }) => entry.finalSnapshot);
  const names = copied.flatMap(({ entry: { finalSnapshotName: name }, targets }) =>
    name ? targets.map((target) => [target, name]) : [],
  );
  return {
    targets: targetsOf(located),
    finalSnapshots: targetsOf(copied),
    finalSnapshotNames: Object.fromEntries(names),
    data: targetsOf(located.filter(({ entry }) => kindOf(entry)?.category === "data")),
    places: places.sort((a, b) => compareText(a.targets[0] ?? "", b.targets[0] ?? "")),
    warnings,
  };
}
