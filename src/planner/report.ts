import { type Address, inSameCloud } from "../model/address.ts";
import type { Blocker, Incomplete, Kept, Warning } from "../model/plan.ts";
import type { Decision } from "./decision.ts";
import { KEPT_BY_FLAG } from "./rules/protection.ts";
import { borrowerOf, deprives, type Intent, isFollowed, type Objection, separatedFrom } from "./rules/situation.ts";
import type { Scope } from "./scope.ts";

/** What a plan says besides its steps. Entries may repeat. */
export class Report {
  readonly blockers: Blocker[] = [];
  readonly left: Blocker[] = [];
  readonly warnings: Warning[] = [];
  readonly kept: Kept[] = [];
  readonly incomplete: Incomplete[] = [];
  readonly #scope: Scope;
  readonly #sharedRemedies = new Set<string>();
  readonly #leftAddresses: ReadonlySet<Address>;

  constructor({ scope, objections }: Decision, keep: ReadonlySet<Address>) {
    this.#scope = scope;
    for (const address of keep) this.#keep(address, KEPT_BY_FLAG.reason);
    const blocking = new Set([...objections].flatMap(([, { effect, code }]) => (effect === "blocks" ? code : [])));
    for (const [address, objection] of objections) {
      const { remedy } = objection.beside && blocking.has(objection.beside.code) ? objection.beside : objection;
      this.#object(address, { ...objection, remedy });
    }
    this.#leftAddresses = new Set(this.left.map(({ address }) => address));
    for (const intent of scope.doomed.values()) this.#remarkOn(intent);
    for (const { address, disrupts } of scope.preparations.values()) if (disrupts) this.#repeatRemarks(address);
  }

  #object(address: Address, { effect, code, heldBy, reason, remedy, isShared }: Objection): void {
    if (isShared && effect === "blocks") {
      if (this.#sharedRemedies.has(remedy)) return;
      this.#sharedRemedies.add(remedy);
    }
    const name = this.#scope.graph.nodes.get(address)?.resource.name;
    if (effect === "keeps") this.#keep(address, reason);
    else (effect === "blocks" ? this.blockers : this.left).push({ address, name, code, heldBy, reason, remedy });
  }

  #keep(address: Address, reason: string, released?: true): void {
    const resource = this.#scope.graph.nodes.get(address)?.resource;
    this.kept.push({ address, reason, released, name: resource?.name, sizeGiB: resource?.sizeGiB });
  }

  #remarkOn(intent: Intent): void {
    const { address, origin } = intent;
    const scope = this.#scope;
    const { graph, dooms } = scope;
    const name = graph.describe(address);
    const holders = origin === "named" ? graph.to(address, "holds") : [];
    const machines = [
      ...holders.flatMap((holds) => (deprives(holds, scope) ? [holds.from] : [])),
      ...separatedFrom(intent, scope).filter((user) => graph.nodes.get(user)?.kind.hostsWork),
    ];
    for (const machine of machines) {
      const message = `${name} will be detached from ${graph.describe(machine)}, which is using it and is not being deleted.`;
      this.warnings.push({ code: "detached-while-in-use", message, address });
    }
    for (const takes of graph.from(address, "takes")) {
      const isUnread = !inSameCloud(takes.to, address) && !isFollowed(takes, graph, scope);
      if (this.#leftAddresses.has(takes.to)) continue;
      const borrower = borrowerOf(takes, scope);
      if ((takes.as !== "extra" && !borrower) || dooms(takes.to) || !(isUnread || graph.has(takes.to))) continue;
      const how = borrower
        ? `nothing shows that it belongs to ${borrower}, so it is deleted only if you name it`
        : `--include ${takes.include} would delete it`;
      this.#keep(takes.to, `it is released from ${name}; ${how}`, true);
    }
    this.#repeatRemarks(address);
  }

  #repeatRemarks(address: Address): void {
    const { graph, dooms } = this.#scope;
    for (const remark of graph.to(address, "remarks")) {
      if (remark.as === "gap") this.incomplete.push({ what: remark.what, reason: remark.reason });
      else if (!(remark.unless && dooms(remark.unless)) && !remark.cutsOff?.every(dooms))
        this.warnings.push({ code: remark.code, message: remark.message, address: remark.once ? undefined : address });
    }
  }
}
