// Whoever gives a flag that can have no effect expects something that will not happen, and often that less will go.

import { kindNamed, parseTarget } from "../access/registry.ts";
import { type AddressParts, formatAddress, parseAddress } from "../model/address.ts";
import { flagsIgnoredBy, isHeeded, leadsToNoVolume } from "../model/advice.ts";
import { InputError } from "../model/errors.ts";
import { filterOf } from "../model/filter/filter.ts";
import { goesByTime } from "../model/filter/timing.ts";
import type { Plan } from "../model/plan.ts";
import type { IgnorableFlag, Kind, Provider } from "../model/provider.ts";
import type { TeardownRequest } from "../model/request.ts";
import { matchesTags } from "../model/resource.ts";
import { printable } from "../model/text.ts";
import type { Choice } from "./resolve.ts";
import { kindsSelected, type Target } from "./targets.ts";

type GivenFlag = readonly [key: string, flag: IgnorableFlag];

function ignorableFlagsOf(request: TeardownRequest): GivenFlag[] {
  const { assumeFenced, fenceCommand, snapshotFirst, volume, include = [] } = request;
  const all = [
    assumeFenced && (["assumeFenced", "--assume-fenced"] as const),
    fenceCommand && (["fenceCommand", "--fence-command"] as const),
    request.maxUnavailable && (["maxUnavailable", "--max-unavailable"] as const),
    request.dropFinalizers?.length && (["dropFinalizers", "--drop-finalizer"] as const),
    snapshotFirst && (["snapshotFirst", "--snapshot-first"] as const),
    request.cascade && (["cascade", "--cascade"] as const),
    request.force && (["force", "--force"] as const),
    request.forceAfter && (["forceAfter", "--force"] as const),
    request.unlock && (["unlock", "--unlock"] as const),
    volume && (["volume", "--volume"] as const),
    ...include.map((word) => ["include", `--include ${word}`] as const),
  ];
  return all.flatMap((each) => (each ? [each] : []));
}

function idleFlagError([key, flag]: GivenFlag, names: Iterable<string>): InputError {
  const typed = key === "forceAfter" ? "--force-after" : flag;
  return new InputError(
    "idle-flag",
    `${typed} has no effect on ${[...names].join(" or ")} targets. Leave out that flag.`,
    [key],
  );
}

/** Only volumes and databases are copied, and whoever asks for a copy of other data would lose it. */
function refuseIdleCopies(providers: readonly Provider[], request: TeardownRequest, targets: readonly Target[]): void {
  const kindIn = (text: string): Kind | undefined => {
    const parts = parseTarget(providers, text);
    return parts.kind === undefined ? undefined : kindNamed(providers, parts);
  };
  const uncopied = request.finalSnapshots?.find((text) => !kindIn(text)?.goals.snapshotted);
  if (uncopied !== undefined) {
    const message = `finalSnapshots lists ${uncopied}, but only a volume or a database can be copied. List that resource's volumes instead, or use snapshotFirst.`;
    throw new InputError("idle-flag", printable(message), ["finalSnapshots"]);
  }
  const copied = new Set(request.finalSnapshots);
  const misnamed = Object.keys(request.finalSnapshotNames ?? {}).find(
    (text) => !copied.has(text) || kindIn(text)?.category !== "data",
  );
  if (misnamed) {
    const message = `finalSnapshotNames has ${misnamed}, which is not a database that finalSnapshots lists. Write the same address in both, or remove the name.`;
    throw new InputError("idle-flag", printable(message), ["finalSnapshotNames"]);
  }
  if (request.snapshotFirst && targets.every((target) => leadsToNoVolume(providers, target, request))) {
    const message =
      "--snapshot-first copies only volumes, so these targets would be deleted with no copy. Leave out --snapshot-first if you accept that.";
    throw new InputError("idle-flag", message, ["snapshotFirst"]);
  }
}

/** Throws InputError for a flag that the words of the request alone show to be idle. */
export function refuseIdleFlags(
  providers: readonly Provider[],
  request: TeardownRequest,
  targets: readonly Target[],
): void {
  if (request.staleAfter !== undefined && !request.stale) {
    const message =
      "--stale-after has no effect without --stale, so resources of any age would be deleted. " +
      "Add --stale, or leave out --stale-after.";
    throw new InputError("idle-flag", message, ["staleAfter"]);
  }
  if (request.expiringWithin !== undefined && !goesByTime(filterOf(request))) {
    const message = "--expiring-within has no effect without --expired or --older-than. Add one, or leave it out.";
    throw new InputError("idle-flag", message, ["expiringWithin"]);
  }
  const forReport = (["ownerTag", "environmentTag"] as const).find((key) => request[key] !== undefined);
  if (forReport && !filterOf(request).isSweep) {
    const flag = forReport === "ownerTag" ? "--owner-tag" : "--environment-tag";
    const message = `${flag} only labels the report of a sweep. Select with --selector, --name, --older-than or --expired, or leave it out.`;
    throw new InputError("idle-flag", message, [forReport]);
  }
  const texts = new Set(request.keepIfData && request.targets);
  const stray = request.keepIfData?.find((text) => !texts.has(text));
  if (stray !== undefined) {
    const message = `keepIfData lists ${stray}, which is not among the targets, so it would keep nothing. Write it exactly as in targets, or list it in keep.`;
    throw new InputError("idle-flag", printable(message), ["keepIfData"]);
  }
  refuseIdleCopies(providers, request, targets);
  // What `free` changes may be of any kind, as when it fences a pod's node.
  const isFreeing = request.action === "free";
  const names = new Set(
    targets.map(({ provider, kind }) => formatAddress({ provider, kind: isFreeing ? undefined : kind })),
  );
  const idle = ignorableFlagsOf(request).find(([, flag]) =>
    [...names].every((name) => flagsIgnoredBy(providers, parseAddress(name)).includes(flag)),
  );
  if (idle) throw idleFlagError(idle, names);
}

/**
 * Throws InputError for a flag that neither the targets' kinds heed, nor that of anything which the plan reaches. It does not
 * ask whether the flag made a difference this time, so a script may give `--include volumes` for a server that has none.
 */
export function refuseUnheededFlags(providers: readonly Provider[], plan: Plan, choices: readonly Choice[]): void {
  const { request, steps, kept, blockers, left = [] } = plan;
  const given = ignorableFlagsOf(request);
  if (given.length === 0 || choices.length === 0 || request.action === "free" || blockers.length > 0) return;
  // What made the flag matter may have gone with the target, and the same command must finish the job.
  const hasBegun = ({ target, found, isAbsent }: Choice): boolean =>
    target.id !== undefined && (isAbsent || found.some(({ resource }) => resource.leaving));
  if (choices.some(hasBegun)) return;
  const kindNames = (all: readonly AddressParts[]): string[] => [
    ...new Set(all.map(({ provider, kind }) => formatAddress({ provider, kind }))),
  ];
  const selected = kindNames(
    choices.flatMap(({ target, cloud }) =>
      target.kind
        ? [target]
        : kindsSelected(cloud.provider, target, request).map(({ name }) => ({ ...target, kind: name })),
    ),
  );
  const reached = kindNames([...steps, ...kept, ...left].map(({ address }) => parseAddress(address)));
  const { tags, isSweep } = filterOf(request);
  const takesUsers = Boolean(request.cascade || tags || isSweep);
  const hasEffect = ([key, flag]: GivenFlag): boolean =>
    (key === "cascade" && steps.some(({ origin }) => origin === "cascade")) ||
    [...selected, ...reached].some((name) => isHeeded(flag, providers, parseAddress(name), takesUsers));
  const idle = given.find((each) => !hasEffect(each));
  if (idle) throw idleFlagError(idle, kindNames(choices.map(({ target }) => target)));
}

/** Beside named targets, `--tag` only brings in what depends on them. Throws InputError if it reads as a limit. */
export function refuseIdleTags({ request, steps }: Plan, choices: readonly Choice[]): void {
  const { tags } = filterOf(request);
  if (!tags || choices.some(({ target }) => target.id === undefined)) return;
  if (!request.cascade && steps.some(({ origin }) => origin === "cascade")) return;
  const choice = choices.find(({ found }) => found.some(({ resource }) => !matchesTags(resource.tags, tags)));
  if (!choice) return;
  const message =
    `--tag has no effect here: "${choice.target.text}" does not match it, but a named target is deleted ` +
    "whatever its tags or labels. Leave out --tag, or leave out the id to select by --tag.";
  throw new InputError("idle-flag", printable(message), ["tags"]);
}
