import type { Address, Context, Diagnosis, Fact, Finding, Goal, Kind, Resource } from "../../src/model/index.ts";
import type { Ids } from "./facts.ts";

/**
 * What follows when a search for a kind is refused.
 * - `gap`: the rest goes ahead, but the plan is incomplete and the run cannot end in success.
 * - `hold`: the same, and what was being inspected is not deleted, since nothing else would lead to what was missed.
 * - `fail`: no plan is made. It is for a kind without which we cannot tell what is protected.
 * - `warn`: the plan says so, and stands. It is for a kind that blocks nothing and that the cloud removes by itself,
 *   so the check before a change does not search for it either.
 */
export type IfUnlisted = "gap" | "hold" | "fail" | "warn";

/** A field of a record that names resources of another kind. The kit derives the way back from it. */
export interface Reference<Client, Item, Raw extends Item = Item> {
  ids(item: Item): Ids;
  /** What follows for this resource and each one that it names. */
  facts?(self: Address, other: Address, raw: Raw, context: Context<Client>): readonly Fact[];
  /** The record gives the other's name and not its id, so the facts are known only when the other is inspected. */
  readonly byName?: boolean;
  /** The facts are stated only when the other is inspected. */
  readonly onlyOnSearch?: boolean;
  /** The listing's server-side filter, or several, that finds the records. Without one, they come from the whole list. */
  readonly filter?: string | readonly string[];
  /** What to give the filter for one of the others. Default: its id, or its name. */
  values?(other: Resource<never>): Ids;
  /** Finds the records in some other way, as from the others' own records. `false`: nothing needs the way back. */
  readonly search?:
    | false
    | ((others: readonly Resource<never>[], context: Context<Client>) => readonly Item[] | Promise<readonly Item[]>);
  /** Default: the kind's own. */
  readonly ifUnlisted?: IfUnlisted;
}

/** Turns records of the declared kind into resources, and leaves out those that are gone. */
export type Describe<Item, Raw> = (items: readonly Item[]) => Promise<Resource<Raw>[]>;

/** A finding that may give its neighbours of the declared kind as records. The kit describes them all at once. */
export interface ItemFinding<Item> extends Finding {
  readonly items?: readonly Item[];
}

/** A way back that no reference can express: what this kind has to do with resources of another. */
export type Search<Client, Item, Raw> = (
  others: readonly Resource<never>[],
  context: Context<Client>,
  describe: Describe<Item, Raw>,
) => Promise<readonly ItemFinding<Item>[]>;

/** All that is particular to one kind. The fields that are not described here are those of `Kind`. */
export interface Declaration<Client, Item, Raw extends Item = Item>
  extends Omit<Kind<Client, Raw>, "read" | "list" | "goals"> {
  /** For a plan that could not list them: `load balancers`. Default: from the name. */
  readonly plural?: string;
  /** Default: `gap`. */
  readonly ifUnlisted?: IfUnlisted;
  /**
   * With `warn`: nothing refuses the deletion of these kinds (or of any) on its account, so the check before a change
   * searches for it all the same.
   */
  readonly searchedInChecks?: true | readonly string[];
  /** The API still lists it, in a final state. `poweredOff` says that a machine's end proves that it has stopped. */
  gone?(raw: Raw): boolean | "poweredOff";
  createdAt?(raw: Raw): Date | string | number | null | undefined;
  /** Its name, tags, status and the like, and any facts that no reference states. */
  describe?(raw: Raw, self: Address, context: Context<Client>): Omit<Resource, "kind" | "id" | "raw">;
  /** By the kind that they name. */
  readonly refs?: Readonly<Record<string, Reference<Client, Item, Raw>>>;
  /** By the kind that is being inspected. */
  readonly foundFrom?: Readonly<Record<string, Search<Client, Item, Raw>>>;
  /** The cloud's own lock on deleting it, and what `--unlock` does about that. */
  readonly lock?: { reason(raw: Raw): string | false | undefined; readonly lift: Goal<Client, Raw> };
  /** What is wrong with it, as its own record shows. Where that takes further reads, write `diagnose` instead. */
  trouble?(resource: Resource<Raw>, context: Context<Client>): Omit<Diagnosis, "about"> | false | undefined;
  /** The records that may have some trouble. Default: all of them. */
  suspects?(context: Context<Client>): Promise<readonly Item[]>;
  /** Statuses in which it is already on its way, so that a deletion only waits. */
  readonly busy?: readonly string[];
  /** `false` for a container that stays while its parts go. */
  readonly delete: Goal<Client, Raw> | false;
  /** Any others, such as `stopped`. */
  readonly goals?: Kind<Client, Raw>["goals"];
}
