import type { Clouds } from "../access/clouds.ts";
import { kindsIn } from "../access/registry.ts";
import type { View } from "../access/view.ts";
import { type Address, isUniversalId } from "../model/address.ts";
import { CloudError, hasClass } from "../model/cloud-error.ts";
import { InputError } from "../model/errors.ts";
import { isSeen, type Seen } from "../model/seen.ts";
import { printable } from "../model/text.ts";
import { lookedIn, resolveMembers, resolveTargets } from "./resolve.ts";
import { hasMembers, isGuest, type Target } from "./targets.ts";

/** One of the many scopes of a `*` may refuse every read. Nothing that cannot be read there is deleted there. */
async function read(clouds: Clouds, alias: Address, view: View, mayBeRefused: boolean): Promise<Seen[]> {
  try {
    return [...(await clouds.readAll([alias], view)).values()].filter(isSeen);
  } catch (error) {
    if (mayBeRefused && hasClass(error, "forbidden", "unauthenticated")) return [];
    throw error;
  }
}

/** What `--keep` names, under every address that the targets may reach it by. One that keeps nothing is an error. */
export async function findKept(
  clouds: Clouds,
  keep: readonly Target[],
  targets: readonly Target[],
  view: View,
): Promise<Seen[]> {
  const kept: Seen[] = [];
  const isSet = (target: Target): boolean => hasMembers(clouds.settings.providers, target);
  const isCluster = (target: Target): boolean => isSet(target) || isGuest(clouds.settings.providers, target);
  const resolved = await resolveTargets(
    clouds,
    keep.filter((target) => !isSet(target)),
    view,
  );
  for (const target of keep.filter(isSet)) {
    const { cloud, members, doubtful, incomplete } = await resolveMembers(clouds, target, view);
    const [gap] = incomplete;
    if (gap)
      throw new CloudError(
        "fatal",
        printable(
          `--keep ${target.text} cannot be honoured, because not all of its resources could be listed: ${gap.reason}`,
        ),
      );
    const all = [...members, ...doubtful].map(({ seen }) => ({ target, cloud, kind: seen.kind, seen }));
    // Doubts do not show that its name is right. That is harmless only beside clusters, which take no doubtful machine.
    const hasMachines = all.some(({ seen }) => seen.kind.hostsWork);
    if (members.length === 0 && !(hasMachines && targets.every(isCluster))) {
      const message =
        `--keep ${target.text} was not found in ${lookedIn(cloud)}: no resource there is known to be that cluster's. ` +
        "If the cluster exists, correct its name, or keep its resources by their addresses. If it is gone, take it off the --keep list.";
      throw new InputError("keep-not-found", printable(message), ["keep", keep.indexOf(target)]);
    }
    resolved.push(...all);
  }
  for (const { target, cloud, kind, seen } of resolved) {
    const refuse = (code: InputError["code"], problem: string): InputError =>
      new InputError(code, printable(`--keep ${target.text} ${problem}`), ["keep", keep.indexOf(target)]);
    if (!seen)
      throw refuse(
        "keep-not-found",
        `was not found in ${lookedIn(cloud)}. Correct the address, or take it off the --keep list.`,
      );
    const beside = targets.filter(({ provider }) => provider === target.provider);
    const targeted = new Set(await Promise.all(beside.map((each) => clouds.open(each))));
    const { id, uid } = seen.resource;
    // A target in another provider leads into this scope, as a claim leads to its disk.
    const scope = view.scopes[target.provider];
    const reachable = scope ? [...targeted, await clouds.open({ provider: target.provider, scope })] : [...targeted];
    // Two clouds.yaml entries or contexts may open the same cloud, and an administrator's reaches every project.
    const aliases = reachable
      .filter((other) => kindsIn(other.provider, { scope: other.scope }).includes(kind))
      .filter((other) => other !== cloud && (other.record.id === cloud.record.id || isUniversalId(id)))
      .map((other) => other.address(kind.name, id));
    const isWide = beside.some(({ isOneOfMany }) => isOneOfMany);
    const found = (await Promise.all([...new Set(aliases)].map((alias) => read(clouds, alias, view, isWide)))).flat();
    const twins = found.filter(({ resource }) => resource.uid === uid);
    const [elsewhere] = targeted.has(cloud) || twins.length > 0 ? [] : targeted;
    if (elsewhere && target.scope === undefined) {
      const meant = elsewhere.address(kind.name, target.id ?? "");
      const problem = `names no scope, so it means ${lookedIn(cloud)}, and no target is there.`;
      throw refuse("keep-elsewhere", `${problem} Write the scope out, as in ${meant}`);
    }
    kept.push(seen, ...twins);
  }
  return kept;
}
