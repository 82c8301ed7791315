import type { Cloud } from "../access/cloud.ts";
import type { Clouds } from "../access/clouds.ts";
import { alone, type View, viewOf } from "../access/view.ts";
import { type Address, cloudNameOf, parseAddress } from "../model/address.ts";
import type { Fact } from "../model/facts.ts";
import { type Filter, filterOf } from "../model/filter/filter.ts";
import { exceptionFor } from "../model/filter/matching.ts";
import { timingOf } from "../model/filter/timing.ts";
import { EMPTIED } from "../model/interior.ts";
import { type Incomplete, type Kept, type PlanCloud, UNTRACED, type Warning } from "../model/plan.ts";
import { optionsOf, type TeardownRequest } from "../model/request.ts";
import { protectionOf } from "../model/resource.ts";
import type { Seen } from "../model/seen.ts";
import { printable } from "../model/text.ts";
import type { Discovered, Doubt, Hosted, Root } from "../planner/discovered.ts";
import { selectByFilter } from "./filters.ts";
import { type EarlierRun, findHosted, type Inside } from "./hosted-cluster.ts";
import { findKept } from "./keep.ts";
import { type Choice, choiceOf, type ResolvedSet, resolveMembers, resolveTargets } from "./resolve.ts";
import { expandScopes } from "./scopes.ts";
import { PlanningSpread } from "./spread.ts";
import { hasMembers, isGuest, parseTargets, type Target } from "./targets.ts";
import { Interest, Walk } from "./walk.ts";

/** All the reading that a plan needs, and no decision. */
export class Discovery {
  readonly clouds: Clouds;
  readonly request: TeardownRequest;
  readonly targets: readonly Target[];
  readonly filter: Filter;
  readonly view: View;
  readonly walk: Walk;
  readonly choices: Choice[] = [];
  /** What bears a target's mark, though nothing shows any more whose it is. */
  readonly untraced: { readonly seen: Seen; readonly root: Root }[] = [];
  /** The machines that were named to say that they are a cluster's. */
  readonly confirmed = new Set<Address>();
  readonly hosted: Hosted[] = [];
  /** The targets that are a whole cluster, those that went when an earlier run emptied it, and what it accepts. */
  readonly #settled = new Set<Target>();
  readonly #doubts: Doubt[] = [];
  readonly #keepTargets: readonly Target[];
  readonly #spread: PlanningSpread;
  readonly #roots = new Map<Address, Root>();
  readonly #matches = new Map<Address, Seen>();
  readonly #keep = new Set<Address>();
  readonly #passedOver: Kept[] = [];
  readonly #withheld: Kept[] = [];
  readonly #incomplete: Incomplete[] = [];
  readonly #warnings: Warning[] = [];

  constructor(clouds: Clouds, request: TeardownRequest) {
    const { targets, keep } = parseTargets(clouds.settings.providers, request);
    const view = viewOf(optionsOf(request), [...targets, ...keep]);
    this.clouds = clouds;
    this.request = request;
    this.targets = targets;
    this.filter = filterOf(request);
    this.#keepTargets = keep;
    this.view = clouds.mayWait ? alone(view) : view;
    this.#spread = new PlanningSpread({ options: view.options, filter: this.filter });
    this.walk = new Walk(clouds, this.view, this.#spread);
  }

  /** What the targets would take from other clouds, whether or not it still exists. */
  get crossings(): ReadonlySet<Address> {
    return this.#spread.crossings;
  }

  /** Reads the targets, and all that they lead to. */
  async explore(earlier?: EarlierRun): Promise<void> {
    const hostedSets = await this.#findHosted(earlier);
    const { targets, incomplete, warnings } = await expandScopes(this.clouds, this.targets, this.view);
    this.#incomplete.push(...incomplete);
    this.#warnings.push(...warnings);
    await this.findKept(targets);
    // What is named comes first, since naming a member asks for more than its mark does.
    await this.#findNamed();
    for (const set of hostedSets) this.#addSet(set);
    await this.#findMembers();
    await this.#findFiltered(targets.filter(({ id }) => id === undefined));
    await this.walk.run();
  }

  async findKept(targets = this.targets): Promise<void> {
    const keep = this.#keepTargets.filter((each) => !this.#settled.has(each));
    for (const seen of await findKept(this.clouds, keep, targets, this.view)) {
      this.#keep.add(seen.address);
      this.walk.add(seen);
      this.walk.want(seen.address, Interest.read);
    }
  }

  addRoot(seen: Seen, root: Root): void {
    if (!this.#roots.has(seen.address)) this.#roots.set(seen.address, root);
    this.walk.add(seen);
    this.walk.want(seen.address, Interest.candidate);
  }

  /** The plan already says that this whole scope could not be searched. */
  cannotList({ name }: Cloud): boolean {
    return this.#incomplete.some(({ what }) => what === name);
  }

  /** Has the plan list it as kept, with this reason in place of any doubt about whose it is. */
  passOver({ address, resource: { name, sizeGiB } }: Seen, reason: string): void {
    this.#withheld.push({ address, name, sizeGiB, reason });
  }

  /** Reads what the roots that were added since lead to. */
  async finish(): Promise<Omit<Discovered, "absent" | "blockers" | "halfCut">> {
    await this.walk.run();
    const { graph } = this.walk;
    graph.sortFacts();
    const names = new Set([
      ...this.choices.map(({ cloud }) => cloud.name),
      ...[...graph.nodes.keys()].map(cloudNameOf),
    ]);
    const used = await Promise.all([...names].sort().map((name) => this.clouds.open(parseAddress(name))));
    return {
      request: this.request,
      graph,
      roots: this.#roots,
      matches: this.#matches,
      keep: this.#keep,
      clouds: used.map((cloud) => this.#recordOf(cloud)),
      passedOver: [...this.#withheld, ...this.#passedOver],
      // What another target or an earlier run's mark leads to is in no doubt.
      doubts: this.#doubts.filter(({ address }) => !this.#roots.has(address)),
      incomplete: [...this.#incomplete, ...this.#spread.incomplete],
      warnings: this.#warnings,
      hosted: this.hosted,
    };
  }

  /** An administrator may empty another project than the login's own, or take its cluster. The heading must name it. */
  #recordOf(cloud: Cloud): PlanCloud {
    const { record } = cloud;
    const emptied = this.choices
      .flatMap((choice) => (choice.cloud === cloud && !choice.kind?.members ? choice.found : []))
      .filter(({ kind, resource }) => Object.keys(kind.goals).length === 0 && resource.id !== record.id)
      .map(({ kind, resource }) => `${kind.name} ${resource.name ?? resource.id}`);
    const members = [...this.#roots].flatMap(
      ([address, { memberOf }]) => (memberOf && this.walk.graph.nodes.get(address)) || [],
    );
    const owners = [...members, ...this.untraced.map(({ seen }) => seen)]
      .filter(({ address }) => cloudNameOf(address) === cloud.name)
      .flatMap(({ resource }) => cloud.provider.accountOf?.(resource.data) ?? [])
      .flatMap((id) => (id === record.id ? [] : `a cluster of ${id}`));
    const others = [...new Set([...emptied, ...owners])];
    if (others.length === 0) return record;
    return { ...record, label: printable(`${others.join(" and ")}, reached from ${record.label}`) };
  }

  async #findNamed(): Promise<void> {
    const named = this.targets.filter(
      (target) =>
        target.id !== undefined && !this.#settled.has(target) && !hasMembers(this.clouds.settings.providers, target),
    );
    const resolved = await resolveTargets(this.clouds, named, this.view);
    const fromState = new Set(this.request.keepIfData);
    const askedFor = new Set(resolved.flatMap(({ target, seen }) => (fromState.has(target.text) ? [] : seen?.address)));
    for (const each of resolved) {
      const { seen } = each;
      this.choices.push(choiceOf(each));
      if (seen)
        this.addRoot(seen, {
          origin: "named",
          reason: "it is named as a target",
          isFromState: !askedFor.has(seen.address),
        });
    }
  }

  async #findMembers(): Promise<void> {
    const { clouds, view } = this;
    const sets = this.targets.filter((target) => hasMembers(clouds.settings.providers, target));
    for (const set of await Promise.all(sets.map((target) => resolveMembers(clouds, target, view)))) this.#addSet(set);
  }

  #addSet(set: ResolvedSet): void {
    const { target, cloud, kind, members, doubtful, head, facts, incomplete } = set;
    const isAbsent =
      members.length + incomplete.length === 0 && doubtful.every(({ standing }) => standing === "anothers");
    const found = members.map(({ seen }) => seen);
    this.choices.push({ target, cloud, kind, found, doubtful: doubtful.map(({ seen }) => seen), isAbsent });
    this.#incomplete.push(...incomplete);
    const memberOf = `${kind.name} ${target.id}`;
    for (const { seen, reason, matched, witnesses, standing, advice, usedBy } of doubtful) {
      const entry = { address: seen.address, name: seen.resource.name, reason };
      const choice = `Name ${seen.address} as a target to delete it, or add --keep ${seen.address} to accept that it stays.`;
      const remedy = advice ? `${advice} ${choice}` : choice;
      if (protectionOf(seen.resource)) this.#passedOver.push(entry);
      else if (standing === "anothers") this.#passedOver.push({ ...entry, doubted: true });
      else this.#doubts.push({ ...entry, code: standing === "untraced" ? UNTRACED : "unchecked", remedy, usedBy });
      const earlier = `an earlier run found it to be part of ${memberOf}, and did not finish`;
      if (standing === "untraced")
        this.untraced.push({ seen, root: { origin: "filter", reason: earlier, matched, witnesses, memberOf } });
    }
    const isDoubt = (fact: Fact): fact is Fact & { type: "blocks" } => fact.type === "blocks" && fact.code === UNTRACED;
    const isNamed = ({ address, kind }: Seen): boolean =>
      !!kind.hostsWork && this.#roots.get(address)?.origin === "named";
    // Naming a machine beside its cluster only says whose it is, so what its user has attached to it stays.
    const named = [...members, ...doubtful.filter(({ standing }) => standing === "untraced")].filter(({ seen }) =>
      isNamed(seen),
    );
    for (const { seen, borrowed } of named) {
      const reason = `it is named as a target, and has an ownership marker of ${memberOf}`;
      this.#roots.set(seen.address, { origin: "named", reason, borrowed, memberOf });
      this.confirmed.add(seen.address);
    }
    // Being a node settles whose a machine is too, as does being a member of an earlier target.
    const nodes = new Set(this.hosted.flatMap((each) => each.nodes.map(({ address }) => address)));
    const isSettled = (address: Address): boolean =>
      nodes.has(address) || this.#roots.get(address)?.origin === "filter";
    const open = facts.filter((each) => !(isDoubt(each) && isSettled(each.address)));
    for (const { seen, reason, matched, witnesses, marks, borrowed } of members)
      this.addRoot(seen, { origin: "filter", reason, matched, witnesses, marks, borrowed, memberOf, head });
    for (const fact of open) this.walk.graph.addFact(fact, cloud.address(kind.name, target.id ?? ""));
  }

  /** Resolves with the members of the clouds' clusters, which it has not added. */
  async #findHosted(earlier: EarlierRun | undefined): Promise<ResolvedSet[]> {
    const { clouds, targets } = this;
    const sets: ResolvedSet[] = [];
    for (const target of targets.filter((each) => isGuest(clouds.settings.providers, each))) {
      if (this.#settled.has(target)) continue;
      const within = await this.#inScopeOf(target, targets);
      const keep = await this.#inScopeOf(target, this.#keepTargets);
      const { inside, outside, hosted, kept, warnings } = await findHosted(
        clouds,
        [target, ...within],
        keep,
        this.view,
        earlier,
      );
      for (const each of [target, ...within]) if (!inside || each.kind === target.kind) this.#settled.add(each);
      for (const each of keep) if (hosted.record.accepted?.includes(each.text)) this.#settled.add(each);
      this.walk.guests.add(hosted.record.guest);
      sets.push(outside);
      if (inside) await this.#addInside(target, inside, hosted);
      for (const { address } of hosted.nodes) this.walk.want(address, Interest.read);
      for (const each of kept) this.#passedOver.push(each);
      this.#warnings.push(...warnings);
      this.hosted.push(hosted);
    }
    return sets;
  }

  async #inScopeOf(target: Target, all: readonly Target[]): Promise<Target[]> {
    const peers = all.filter((each) => each !== target && each.provider === target.provider);
    const [own, ...theirs] = await Promise.all([target, ...peers].map((each) => this.clouds.nameOf(each)));
    return peers.filter((_, at) => theirs[at] === own);
  }

  async #addInside(target: Target, { self, found, facts }: Inside, { head, record }: Hosted): Promise<void> {
    const cloud = await this.clouds.open(target);
    this.choices.push({
      target,
      cloud,
      kind: self.kind,
      found: [self, ...found.map(({ seen }) => seen)],
      isAbsent: false,
    });
    this.addRoot(self, {
      origin: "named",
      goal: EMPTIED,
      reason: `whatever is still in the cluster afterwards is deleted with ${record.cluster}`,
    });
    for (const { seen, reason } of found) this.addRoot(seen, { origin: "named", reason, head, whole: self.address });
    for (const fact of facts) this.walk.graph.addFact(fact, self.address);
  }

  /** What cannot be due is only read. The age of a VPC shows once all that is in it has been found. */
  #addMatch(seen: Seen): void {
    const { state } = timingOf(this.filter, seen);
    const mayGo = (state === "due" || state === "undated") && !exceptionFor(this.filter, seen);
    this.#matches.set(seen.address, seen);
    this.walk.add(seen);
    this.walk.want(seen.address, mayGo ? Interest.candidate : Interest.read);
  }

  async #findFiltered(selectors: readonly Target[]): Promise<void> {
    const { request, filter } = this;
    const select = async (target: Target) => {
      const cloud = await this.clouds.open(target);
      return { target, cloud, ...(await selectByFilter(cloud, target, request, this.view)) };
    };
    if (selectors.length === 0 && filter.tags) {
      const message =
        "A named target is deleted whatever its tags or labels. Here, --tag only adds the resources that match it and depend on a named target.";
      this.#warnings.push({ code: "filter-does-not-narrow", message });
    }
    for (const { target, cloud, found, passedOver, incomplete, warnings = [] } of await Promise.all(
      selectors.map(select),
    )) {
      const isAbsent = found.length + passedOver.length + incomplete.length === 0;
      this.choices.push({ target, cloud, found, isAbsent });
      this.#incomplete.push(...incomplete);
      this.#warnings.push(...warnings);
      for (const kept of passedOver) this.#passedOver.push(kept);
      for (const seen of found) {
        if (filter.isSweep) this.#addMatch(seen);
        else this.addRoot(seen, { origin: "filter", reason: seen.diagnosis?.evidence ?? "it matches the filter" });
      }
      const { tagCaveat } = cloud.provider;
      if (tagCaveat && !request.stale) this.#warnings.push({ code: "not-searched", message: tagCaveat });
    }
  }
}
