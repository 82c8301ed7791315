import type { Address } from "../model/address.ts";
import type { Fact, Uses } from "../model/facts.ts";
import type { Blocker, Incomplete, Kept, Warning } from "../model/plan.ts";
import { type Hold, PROTECT_TAG } from "../model/resource.ts";
import type { Protection } from "./protection.ts";
import { type Intent, type Scope, stays, userDeprived } from "./scope.ts";
import { cloudNameOf } from "./spread.ts";

/** What a plan says besides its steps. Entries may repeat. */
export class Objections {
  readonly blockers: Blocker[] = [];
  readonly warnings: Warning[] = [];
  readonly kept: Kept[] = [];
  readonly incomplete: Incomplete[] = [];
  readonly #scope: Scope;

  constructor(scope: Scope, keep: ReadonlySet<Address>) {
    this.#scope = scope;
    for (const address of keep) this.#keep(address, "it is named by --keep");
    for (const [intent, protection] of scope.denied) this.#deny(intent, protection);
    for (const [address, reason] of scope.spared) this.#keep(address, reason);
    for (const intent of scope.doomed.values()) {
      for (const fact of scope.graph.factsOf(intent.address)) this.#weigh(fact, intent);
    }
  }

  #block(address: Address, hold: Hold): void {
    const { code, heldBy, reason, remedy } = hold;
    this.blockers.push({
      address,
      name: this.#scope.graph.nodes.get(address)?.resource.name,
      code,
      heldBy,
      reason,
      remedy,
    });
  }

  #keep(address: Address, reason: string, released?: true): void {
    const resource = this.#scope.graph.nodes.get(address)?.resource;
    this.kept.push({ address, reason, released, name: resource?.name, sizeGiB: resource?.sizeGiB });
  }

  #deny({ address, goal, origin, via }: Intent, { level, reason, by }: Protection): void {
    if (origin !== "named" && origin !== "required") {
      this.#keep(address, reason);
      return;
    }
    const remedy =
      level === "foreign"
        ? "Leave it out, or ask its owner to delete it."
        : `Leave ${via ?? "it"} out, or stop protecting ${by ?? "it"} (--keep, or the ${PROTECT_TAG} tag). No flag overrides that.`;
    const why = via ? `it must be ${goal} for ${this.#scope.graph.describe(via)} to go, but ${reason}` : reason;
    this.#block(address, { code: level === "needed" ? "needed-by-kept" : level, heldBy: by, reason: why, remedy });
  }

  #weigh(fact: Fact, { address, origin }: Intent): void {
    const scope = this.#scope;
    const { graph, doomed, options } = scope;
    switch (fact.type) {
      case "uses":
        if (fact.used === address && stays(scope, fact.user) && !this.#ownerSpeaksFor(fact)) {
          const user = graph.describe(fact.user);
          const remedy = options.cascade ? `Delete ${fact.user} first.` : `Name ${fact.user} too, or add --cascade.`;
          this.#block(address, {
            code: "in-use",
            heldBy: fact.user,
            reason: `${user} stays: ${fact.reason}`,
            remedy: fact.remedy ?? remedy,
          });
        }
        return;
      case "link": {
        const machine = userDeprived(scope, fact, address);
        if (!machine) return;
        const user = graph.describe(machine);
        if (origin === "named") {
          const message = `${graph.describe(address)} will be detached from ${user}, which is using it and stays.`;
          this.warnings.push({ code: "detached-while-in-use", message, address });
        } else {
          const remedy = `Name ${machine} too, or --keep ${address}, or name it by its id to have it detached.`;
          this.#block(address, {
            code: "in-use",
            heldBy: machine,
            reason: `attached to ${user}, which stays`,
            remedy,
          });
        }
        return;
      }
      case "part":
        if (fact.part === address && fact.inseparable && stays(scope, fact.owner)) {
          const reason = `it goes only with ${graph.describe(fact.owner)}, which stays`;
          this.#block(address, {
            code: "inseparable",
            heldBy: fact.owner,
            reason,
            remedy: `Name ${fact.owner} instead.`,
          });
        } else if (fact.part === address && fact.when === "after" && origin === "filter" && stays(scope, fact.owner)) {
          const reason = `part of ${graph.describe(fact.owner)}, which stays`;
          this.#block(address, {
            code: "in-use",
            heldBy: fact.owner,
            reason,
            remedy: `Name ${fact.owner} too, or --keep ${address}.`,
          });
        }
        return;
      case "extra": {
        const unread = cloudNameOf(fact.extra) !== cloudNameOf(address) && !options.include.includes(fact.include);
        if (fact.owner === address && !doomed.has(fact.extra) && (unread || graph.has(fact.extra))) {
          this.#keep(
            fact.extra,
            `released from ${graph.describe(address)}; --include ${fact.include} would delete it`,
            true,
          );
        }
        return;
      }
      case "lock":
        if (fact.address === address && !options.unlock) {
          this.#block(address, {
            code: "locked",
            heldBy: fact.on,
            reason: fact.reason,
            remedy: "Add --unlock to lift the lock.",
          });
        }
        return;
      case "blocks":
        if (fact.passing && origin !== "named" && origin !== "filter") return;
        if (fact.address === address && !(fact.unlessHolderGoes && fact.heldBy && doomed.has(fact.heldBy)))
          this.#block(address, { ...fact, heldBy: fact.heldBy && this.#spokesman(fact.heldBy) });
        return;
      case "warns":
        if (fact.address === address && !(fact.unless && doomed.has(fact.unless))) {
          this.warnings.push({ code: fact.code, message: fact.message, address });
        }
        return;
      case "gap":
        this.incomplete.push({ what: fact.what, reason: fact.reason });
        return;
      default:
    }
  }

  // Nobody can remove a balancer's interface but by removing the balancer, so that is the one to name.
  #spokesman(holder: Address): Address {
    for (const fact of this.#scope.graph.factsOf(holder)) {
      if (fact.type === "part" && fact.part === holder && fact.implicit && stays(this.#scope, fact.owner))
        return fact.owner;
    }
    return holder;
  }

  // A server and its port both use the subnet. Naming the server is enough.
  #ownerSpeaksFor({ user, used }: Uses): boolean {
    const { graph } = this.#scope;
    return graph.factsOf(user).some((fact) => {
      if (fact.type !== "part" || fact.part !== user || fact.when !== "after" || !stays(this.#scope, fact.owner))
        return false;
      return graph
        .factsOf(fact.owner)
        .some((other) => other.type === "uses" && other.user === fact.owner && other.used === used);
    });
  }
}
