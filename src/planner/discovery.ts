import type { Cloud } from "../access/cloud.ts";
import { type Clouds, idOf } from "../access/clouds.ts";
import { afresh, type Seen, type View, viewOf } from "../access/view.ts";
import { type Address, parseAddress } from "../model/address.ts";
import { addTo } from "../model/collections.ts";
import type { Absent, Blocker, HalfCut, Incomplete, Kept, PlanCloud, Warning } from "../model/plan.ts";
import { optionsOf, type TeardownRequest, tagFilterOf } from "../model/request.ts";
import { selectByFilter } from "./filters.ts";
import type { Graph } from "./graph.ts";
import { findKept } from "./keep.ts";
import { findLeftovers, type Unfinished } from "./leftovers.ts";
import { filterSelection, findMarked, type Lead, leadOnMarks, nameSelection } from "./marks.ts";
import { RESUME_WINDOW_MS, replacementBlockers } from "./replacements.ts";
import { cloudNameOf, PlanningSpread } from "./spread.ts";
import { kindsSelected, lookedIn, parseTargets, resolveTargets, type Target } from "./targets.ts";
import { Walk } from "./walk.ts";

/** Where the plan starts. */
export interface Root {
  readonly origin: "named" | "filter" | "leftover";
  readonly reason: string;
  readonly lead: Lead;
}

/** All that the planner needs. From here on, nothing is read. */
export interface Discovered {
  readonly request: TeardownRequest;
  readonly view: View;
  readonly graph: Graph;
  /** Named by a fact, and then found not to exist. */
  readonly gone: ReadonlySet<Address>;
  readonly roots: ReadonlyMap<Address, Root>;
  readonly keep: ReadonlySet<Address>;
  readonly clouds: readonly PlanCloud[];
  readonly absent: readonly Absent[];
  readonly passedOver: readonly Kept[];
  readonly blockers: readonly Blocker[];
  readonly incomplete: readonly Incomplete[];
  readonly warnings: readonly Warning[];
  readonly halfCut: readonly HalfCut[];
}

export function discover(clouds: Clouds, request: TeardownRequest, unfinished?: Unfinished): Promise<Discovered> {
  return new Discovery(clouds, request).run(unfinished);
}

class Discovery {
  readonly #clouds: Clouds;
  readonly #request: TeardownRequest;
  readonly #targets: Target[];
  readonly #keepTargets: Target[];
  readonly #view: View;
  readonly #spread: PlanningSpread;
  readonly #walk: Walk;
  readonly #roots = new Map<Address, Root>();
  readonly #leads = new Map<Cloud, Lead[]>();
  /** Clouds where marks may be the only way to something, so that one look for them is not enough. */
  readonly #onlyByMarks = new Set<Cloud>();
  readonly #absent: Absent[] = [];
  readonly #passedOver: Kept[] = [];
  /** Targets that were given by a name, which another resource may take. */
  readonly #byName: Seen[] = [];
  #blockers: Blocker[] = [];
  #halfCut: HalfCut[] = [];
  readonly #incomplete: Incomplete[] = [];
  readonly #warnings: Warning[] = [];

  constructor(clouds: Clouds, request: TeardownRequest) {
    const { targets, keep } = parseTargets(clouds.settings.providers, request);
    const view = viewOf(optionsOf(request), [...targets, ...keep]);
    this.#clouds = clouds;
    this.#request = request;
    this.#targets = targets;
    this.#keepTargets = keep;
    this.#view = clouds.mayWait ? { ...view, look: new Map() } : view;
    this.#spread = new PlanningSpread(view.options, tagFilterOf(request));
    this.#walk = new Walk(clouds, this.#view, this.#spread);
  }

  async run(unfinished: Unfinished | undefined): Promise<Discovered> {
    const keep = await this.#findKept();
    await this.#findNamed();
    await this.#findFiltered();
    await this.#walk.run();
    await this.#findMarked();
    if (unfinished) await this.#findUnfinished(unfinished);
    await this.#walk.run();
    const { graph, gone } = this.#walk;
    graph.sortFacts();
    const names = new Set([
      ...[...this.#leads.keys()].map(({ name }) => name),
      ...[...graph.nodes.keys()].map(cloudNameOf),
    ]);
    const used = await Promise.all([...names].sort().map((name) => this.#clouds.open(parseAddress(name))));
    return {
      request: this.#request,
      view: this.#view,
      graph,
      gone,
      roots: this.#roots,
      keep,
      clouds: used.map((cloud) => cloud.record),
      absent: this.#absent,
      passedOver: this.#passedOver,
      blockers: this.#blockers,
      incomplete: [...this.#incomplete, ...this.#spread.incomplete],
      warnings: this.#warnings,
      halfCut: this.#halfCut,
    };
  }

  #addRoot(seen: Seen, root: Root): void {
    if (!this.#roots.has(seen.address)) this.#roots.set(seen.address, root);
    this.#walk.add(seen);
    this.#walk.consider(seen.address);
  }

  async #findKept(): Promise<Set<Address>> {
    const kept = await findKept(this.#clouds, this.#keepTargets, this.#targets, this.#view);
    for (const seen of kept) {
      this.#walk.add(seen);
      this.#walk.want(seen.address);
    }
    return new Set(kept.map(({ address }) => address));
  }

  async #findNamed(): Promise<void> {
    const named = this.#targets.filter(({ id }) => id !== undefined);
    for (const { target, cloud, kind, seen } of await resolveTargets(this.#clouds, named, this.#view)) {
      const typed = target.id ?? "";
      const byName = kind.named !== undefined && typed !== seen?.resource.id;
      const lead = {
        ownerId: seen?.resource.id ?? typed,
        selection: byName ? nameSelection(kind.name, typed, this.#request) : undefined,
      };
      // A container that stays keeps leading to its parts, so they are never marked.
      addTo(this.#leads, cloud, kind.goals.deleted ? lead : {});
      if (seen) {
        this.#addRoot(seen, { origin: "named", reason: "named as a target", lead });
        if (byName || seen.resource.uid !== undefined) this.#byName.push(seen);
      } else {
        this.#absent.push({ target: target.text, lookedIn: lookedIn(cloud) });
        this.#onlyByMarks.add(cloud);
      }
    }
  }

  async #findFiltered(): Promise<void> {
    const select = async (target: Target) => {
      const cloud = await this.#clouds.open(target);
      const kinds = kindsSelected(cloud.provider, target, this.#request);
      return { target, cloud, ...(await selectByFilter(cloud, kinds, this.#request, this.#view)) };
    };
    const selectors = this.#targets.filter(({ id }) => id === undefined);
    if (selectors.length === 0 && tagFilterOf(this.#request)) {
      const message = "A named target goes whatever its tags. Here --tag only adds what matches and depends on one.";
      this.#warnings.push({ code: "filter-does-not-narrow", message });
    }
    for (const { target, cloud, found, tooYoung, incomplete } of await Promise.all(selectors.map(select))) {
      const lead = { selection: filterSelection(target.kind, this.#request) };
      addTo(this.#leads, cloud, lead);
      this.#incomplete.push(...incomplete);
      for (const seen of found) {
        const evidence = this.#request.stale ? seen.resource.evidence : undefined;
        this.#addRoot(seen, { origin: "filter", reason: evidence ?? "it matches the filter", lead });
      }
      for (const { address, resource } of tooYoung) {
        this.#passedOver.push({ address, name: resource.name, reason: "it is stale, but younger than --stale-after" });
      }
      if (found.length + incomplete.length === 0) this.#absent.push({ target: target.text, lookedIn: lookedIn(cloud) });
      const { tagCaveat } = cloud.provider;
      if (tagCaveat && !this.#request.stale) this.#warnings.push({ code: "not-searched", message: tagCaveat });
    }
  }

  async #findMarked(): Promise<void> {
    for (const address of this.#spread.crossings) {
      const gone = this.#walk.gone.has(address);
      if (!gone && !this.#walk.graph.has(address)) continue;
      const { cloud } = await this.#clouds.place(address);
      addTo(this.#leads, cloud, { ownerId: idOf(address) });
      if (gone) this.#onlyByMarks.add(cloud);
    }
    for (const [cloud, leads] of this.#leads) {
      const needed = this.#onlyByMarks.has(cloud);
      for (const view of needed ? [this.#view, afresh(this.#view)] : [this.#view]) {
        const { found, incomplete } = await findMarked(cloud, leads, view);
        if (needed) this.#incomplete.push(...incomplete);
        for (const seen of found) {
          const reason = "an earlier run marked it for deletion, and did not finish";
          this.#addRoot(seen, { origin: "leftover", reason, lead: leadOnMarks(seen.resource.tags) });
        }
      }
    }
  }

  async #findUnfinished(unfinished: Unfinished): Promise<void> {
    const { plan, stoppedAt } = unfinished;
    // The same command may since have been pointed at another account.
    const open = [...this.#leads.keys()].map((cloud) => cloud.record);
    const moved = plan.clouds.some(({ provider, scope, id }) =>
      open.some((now) => now.provider === provider && now.scope === scope && now.id !== id),
    );
    const shared = plan.clouds.some(({ id }) => open.some((now) => now.id === id));
    if (moved || !shared) return;
    if (stoppedAt !== undefined && this.#clouds.clock.now() - stoppedAt < RESUME_WINDOW_MS)
      this.#blockers = replacementBlockers(plan, this.#byName);
    const { leftovers, warnings, halfCut } = await findLeftovers(this.#clouds, this.#view, unfinished, {
      targets: this.#targets,
      cloudNames: [...this.#leads.keys()].map(({ name }) => name),
      isCandidate: (address) => this.#walk.isCandidate(address),
    });
    this.#warnings.push(...warnings);
    this.#halfCut = halfCut;
    const reason = "an earlier run planned to delete it, and did not finish";
    // An owner that no longer shows its part may have let it go, or a list may have left it out.
    for (const { step } of leftovers) if (step.via) this.#walk.doubt(step.via);
    for (const { seen } of leftovers) this.#addRoot(seen, { origin: "leftover", reason, lead: {} });
  }
}
