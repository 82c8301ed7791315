// Reads what a target such as `kubernetes:cluster/CONTEXT` stands for: its inside, and its cloud's cluster.

import type { SeenMember } from "../access/cloud.ts";
import type { Clouds } from "../access/clouds.ts";
import { kindNamed, kindOf } from "../access/registry.ts";
import type { View } from "../access/view.ts";
import { type Address, cloudNameOf, formatAddress, parseAddress } from "../model/address.ts";
import { applyCommand } from "../model/advice.ts";
import { CloudError } from "../model/cloud-error.ts";
import { TeardownError } from "../model/errors.ts";
import { EMPTIED, type Interior, type Stranded } from "../model/interior.ts";
import { type Kept, type Plan, stepId, type Warning } from "../model/plan.ts";
import { protectionOf } from "../model/resource.ts";
import { isSeen, type Seen } from "../model/seen.ts";
import type { Hosted } from "../planner/discovered.ts";
import { relationsIn } from "../planner/relations.ts";
import { addressOfHost, type Host, hostOfLive, hostOfSilent, type Inquiry, type Machine } from "./cluster-host.ts";
import { refuseNamesakes, strangersAmong } from "./cluster-namesakes.ts";
import { clusterHostingOf, mayBeRetained, STRANDED_TAGS, tagsOfTrail, trailIn, trailKey } from "./cluster-trail.ts";
import { type ResolvedSet, resolveMembers } from "./resolve.ts";
import { findOutliving, isKeptBy, recordsLeftEarlier, strandedEarlier } from "./stranded.ts";
import type { Target } from "./targets.ts";

/** How far an unfinished run of the same request came. */
export interface EarlierRun {
  readonly plan: Plan;
  readonly done: ReadonlySet<string>;
}

/** The cluster itself, and what must go while it still runs. */
export interface Inside extends Interior {
  readonly self: Seen;
  readonly found: readonly { readonly seen: Seen; readonly reason: string }[];
}

export interface HostedFindings {
  /** Unset once an earlier run has emptied it. */
  readonly inside: Inside | undefined;
  readonly outside: ResolvedSet;
  readonly hosted: Hosted;
  readonly kept: readonly Kept[];
  readonly warnings: readonly Warning[];
}

export async function readInside(clouds: Clouds, target: Target, view: View): Promise<Inside> {
  const cloud = await clouds.open(target);
  const kind = kindOf(cloud.provider, target.kind ?? "");
  const address = cloud.address(kind.name, cloud.scope);
  const interior = await kind.guest?.interior(cloud.context(view));
  const answers = await clouds.readAll([address, ...(interior?.first ?? []).map((each) => each.address)], view);
  const self = answers.get(address);
  if (!interior || !isSeen(self)) throw new TeardownError("provider-bug", `${address} answers, but cannot be read.`);
  const found = interior.first.flatMap(({ address: each, reason }) => {
    const seen = answers.get(each);
    return isSeen(seen) ? [{ seen, reason }] : [];
  });
  return { ...interior, self, found };
}

async function inquiryFor(clouds: Clouds, target: Target, view: View, run: EarlierRun | undefined): Promise<Inquiry> {
  const { guest } = kindNamed(clouds.settings.providers, target);
  const scope = target.scope ?? "";
  const server = guest?.serverOf(scope, clouds.settings) ?? { url: "" };
  const inquiry = { clouds, view, target, server, key: trailKey(server, scope) };
  const record = run?.plan.hosted?.find(({ marks }) => trailIn(marks)?.key === inquiry.key);
  const trail = trailIn(record?.marks);
  if (!run || !record || !trail || (record.gate && !run.done.has(stepId(record.gate, EMPTIED)))) return inquiry;
  const { cloud } = await clouds.place(record.cluster);
  const isSameAccount = run.plan.clouds.some(({ id }) => id === cloud.record.id);
  return isSameAccount ? { ...inquiry, earlier: { cloud, name: trail.name, trail, knownBy: "past" } } : inquiry;
}

/** A machine that has the cluster's marker needs no other sign if one of the cluster's nodes runs on it. */
function withNodes(set: ResolvedSet, nodes: readonly Machine[]): ResolvedSet {
  const machines = new Set(nodes.map(({ address }) => address));
  const isNode = ({ seen }: SeenMember): boolean => machines.has(seen.address);
  const traced = new Set(set.doubtful.filter((each) => each.standing === "untraced" && isNode(each)));
  const witnesses = set.members.filter(isNode).map(({ seen }) => seen.address);
  const reason = "it has the cluster's ownership marker, and one of the cluster's nodes runs on it";
  return {
    ...set,
    members: [...set.members, ...[...traced].map((each) => ({ ...each, reason, witnesses }))],
    doubtful: set.doubtful.filter((each) => !traced.has(each)),
  };
}

/** The disks and snapshots among the members that a policy could keep. One that goes with its machine is not such. */
function retainableAmong(members: readonly Seen[]): Seen[] {
  const takings = members.flatMap(({ facts }) => facts.flatMap(relationsIn.takes));
  const takenAlong = new Set(takings.flatMap(({ to, automatic }) => (automatic ? [to] : [])));
  return members.filter(({ address, kind }) => mayBeRetained(kind) && !takenAlong.has(address));
}

async function existing(retained: Interior["retained"], clouds: Clouds, view: View): Promise<Kept[]> {
  const addresses = retained.map(({ address }) => address);
  return (await clouds.lookup(addresses, view)).flatMap((answer, at) => {
    const { name, sizeGiB } = answer.state === "found" ? answer.resource : { name: undefined, sizeGiB: undefined };
    return answer.state === "absent"
      ? []
      : [{ address: answer.address, reason: retained[at]?.reason ?? "", name, sizeGiB }];
  });
}

/** Without the API server, only the tags show which of them no policy keeps. */
function notCleared(stores: readonly Seen[], host: Host, isKnown: (address: Address) => boolean): Kept[] {
  const anyway = applyCommand(addressOfHost(host), "--include", "data");
  const reason = `its reclaim policy may be Retain, and the API server is not there to ask; ${anyway} would delete it`;
  const isCleared = ({ address, resource }: Seen): boolean =>
    isKnown(address) || (host.trail !== undefined && trailIn(resource.tags)?.key === host.trail.key);
  return stores.filter((each) => !isCleared(each)).map(({ address }) => ({ address, reason }));
}

function protecting(kept: readonly Kept[]): (member: SeenMember) => SeenMember {
  const reasons = new Map(kept.map(({ address, reason }) => [address, reason]));
  return (member) => {
    const protectedBecause = reasons.get(member.seen.address);
    const resource = { ...member.resource, protectedBecause };
    return protectedBecause ? { ...member, resource, seen: { ...member.seen, resource } } : member;
  };
}

/** After an earlier run has emptied it, the API server may go at any moment, so the plan rests on it only if it must. */
function needsEmptying({ self, found }: Inside, { trail }: Host, nodes: readonly Machine[]): boolean {
  return !trail || protectionOf(self.resource) !== undefined || (found.length > 0 && nodes.length > 0);
}

function silenceWarning(host: Host, { text }: Target): Warning {
  const past = host.trail ? "An earlier run emptied the cluster" : "The cluster's control plane is gone";
  const message = `The API server of ${text} cannot be read. ${past}, so this plan is based only on the cloud resources of ${addressOfHost(host)}.`;
  return { code: "api-server-gone", message };
}

/** What an earlier run left of the inside, by its journal or else by its tag. */
function leftByEarlierRun(run: EarlierRun | undefined, host: Host, guest: string): readonly Stranded[] {
  const left = (run?.plan.left ?? []).filter(({ address }) => cloudNameOf(address) === guest);
  return left.length === 0 && host.trail?.hasStranded ? [strandedEarlier(host)] : left;
}

/** `others` and `keep` are the request's other targets, and what it keeps, that lie in the cluster. */
export async function findHosted(
  clouds: Clouds,
  [target, ...others]: readonly [Target, ...Target[]],
  keep: readonly Target[],
  view: View,
  run: EarlierRun | undefined,
): Promise<HostedFindings> {
  const inquiry = await inquiryFor(clouds, target, view, run);
  const read = await readInside(clouds, target, view).catch((error: unknown) => {
    if (error instanceof CloudError) return error;
    throw error;
  });
  const interior = read instanceof CloudError ? undefined : read;
  const machines = await clouds.lookup(interior?.machines ?? [], view);
  const nodes = machines.filter((machine) => machine.state === "found");
  const host = read instanceof CloudError ? await hostOfSilent(inquiry, read) : await hostOfLive(inquiry, machines);
  const cluster = addressOfHost(host);
  const outside = withNodes(await resolveMembers(clouds, { ...parseAddress(cluster), text: target.text }, view), nodes);
  const members = outside.members.map(({ seen }) => seen);
  const head = members.find(({ address }) => address === outside.head);
  const planned = new Set(inquiry.earlier ? run?.plan.steps.map(({ address }) => address) : []);
  const isKnown = (address: Address): boolean => planned.has(address);
  refuseNamesakes(inquiry, host, { members, head }, interior && { interior, nodes }, isKnown);

  const stores = retainableAmong(members);
  const kept = interior ? await existing(interior.retained, clouds, view) : notCleared(stores, host, isKnown);
  const outliving = interior && (await findOutliving(interior, host, head !== undefined, view));
  const found = interior?.found.filter(({ seen }) => !outliving?.unstopped.has(seen.address)) ?? [];
  const inside = interior && needsEmptying({ ...interior, found }, host, nodes) ? { ...interior, found } : undefined;
  const newest = members
    .filter((each) => each === head || each.kind.hostsWork)
    .reduce((latest, { resource }) => Math.max(latest, resource.createdAt ?? 0), host.trail?.newest ?? 0);
  const marks = (interior ?? host.trail) && tagsOfTrail({ key: inquiry.key, name: host.name, newest });
  const own = new Set(members.map(({ address }) => address));
  const ofKind = (name: string): Address[] =>
    members.flatMap(({ kind, address }) => (kind.name === name ? address : []));
  const guest = formatAddress({ provider: target.provider, scope: target.scope });
  const anchors = marks ? (clusterHostingOf(host.cloud)?.markedKinds ?? []).map(ofKind) : [];
  // Without the API server no `--keep` of the inside can be looked up, and each can only have accepted something.
  const accepted = keep.filter((each) => outliving?.stranded.some((stranded) => isKeptBy(each, stranded)) ?? true);
  const isResumed = anchors.flat().length > 0;
  const known = outliving?.stranded ?? (isResumed ? leftByEarlierRun(run, host, guest) : []);
  const stranded = [...known, ...(await recordsLeftEarlier(run?.plan, known, guest, clouds, view))].map((each) => ({
    ...each,
    isAccepted: accepted.some((one) => each.address === cluster || isKeptBy(one, each)),
  }));
  const hosted: Hosted = {
    record: {
      targets: [target, ...others].map(({ text }) => text),
      ...(accepted.length > 0 && { accepted: accepted.map(({ text }) => text) }),
      guest,
      cluster,
      ...(inside && {
        gate: inside.self.address,
        machines: nodes
          .map(({ address }) => address)
          .filter((each) => own.has(each))
          .sort(),
      }),
      ...(marks && { marks }),
    },
    head: head?.address,
    nodes: nodes.map(({ address }) => ({ address, isMember: own.has(address) })),
    strangers: interior ? strangersAmong({ members, head }, nodes, host) : [],
    remakers: inside?.remakers ?? [],
    anchors,
    stranded,
    marksIfStranded: STRANDED_TAGS,
    stores: interior ? stores.map(({ address }) => address) : [],
  };
  return {
    inside,
    outside: { ...outside, members: outside.members.map(protecting(kept)) },
    hosted,
    kept: [...kept, ...(await existing(interior?.unreclaimed ?? [], clouds, view))],
    warnings: interior ? [] : [silenceWarning(host, target)],
  };
}
