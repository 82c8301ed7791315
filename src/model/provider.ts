import type { Address, AddressParts } from "./address.ts";
import type { Clock, Random } from "./clock.ts";
import { TeardownError } from "./errors.ts";
import type { Fact } from "./facts.ts";
import type { Hold } from "./hold.ts";
import type { ApiServer, Hosting, ProviderHosting } from "./hosting.ts";
import type { Include } from "./include.ts";
import type { Interior } from "./interior.ts";
import type { Lookup, Reader } from "./lookup.ts";
import type { Membership } from "./membership.ts";
import type { Options } from "./request.ts";
import type { JsonObject, Resource, ResourceRef, Sighting, TagFilter, Tags } from "./resource.ts";
import type { Diagnosis, Hint } from "./selector.ts";
import type { TerraformSupport } from "./terraform.ts";
import type { Transport } from "./transport.ts";

export type { Lookup };

/** A cloud. Importing or making one is cheap and contacts nothing: load SDKs in `connect`. */
export interface Provider<Client = unknown> {
  readonly name: string;
  readonly kinds: readonly Kind<Client>[];
  /** The scope that the provider's own CLI would use. Contacts nothing. Throws, saying what to set, if there is none. */
  defaultScope(runtime: Runtime): string | Promise<string>;
  /**
   * The scopes that `*` stands for. `global` logs in to the scope `global`, for a provider that must ask its cloud.
   * Without it, `*` is an error.
   */
  everyScope?(runtime: Runtime, global: () => Promise<Context<Client>>): Promise<EveryScope>;
  /**
   * A scope may begin with the name of a login, as `prod+eu-west-1` does. `connect` and `native` are given the whole.
   * Kinds see only the rest, and the engine adds the login to each address of this provider that they state.
   */
  readonly hasLogins?: boolean;
  /** Logs in. Each `plan` and each `apply` connects once to each scope; `reconcile` calls share a session. */
  connect(scope: string, runtime: Runtime): Promise<Session<Client>>;
  /** Reads a native form, such as `i-0abc`, an ARN or a providerID. */
  parseNative?(text: string): AddressParts | undefined;
  /** How Kubernetes and Juju name its resources. Without it, nothing that runs on this cloud is followed into it. */
  readonly hosting?: Hosting;
  /** How `--from-terraform` reads its resources. */
  readonly terraform?: TerraformSupport;
  /** For a login that can reach other accounts than its own: the one that a resource with this `data` is in. */
  accountOf?(data: JsonObject | undefined): string | undefined;
  /** Said in each plan that selects by tag, such as which services were not searched. */
  readonly tagCaveat?: string;
  /** The flags that can have no effect on its targets. One that every target's provider ignores is an error. */
  readonly ignores?: readonly IgnorableFlag[];
}

export interface EveryScope {
  readonly scopes: readonly string[];
  /** Sentences that name what `*` does not cover, such as disabled regions. */
  readonly notes: readonly string[];
}

export type IgnorableFlag =
  | "--assume-fenced"
  | "--cascade"
  | "--drop-finalizer"
  | "--fence-command"
  | "--force"
  | "--max-unavailable"
  | "--snapshot-first"
  | "--unlock"
  | "--volume"
  | `--include ${Include}`;

export interface Session<Client = unknown> {
  readonly client: Client;
  readonly identity: Identity;
  /** What this cluster or controller knows that it owns in a cloud, so that `scan` can find what it has forgotten. */
  inventories?(context: Context<Client>): Promise<readonly Inventory[]>;
  /**
   * The tags that resources of these kinds have under these keys, in any letter case. It is asked only when a filter
   * has matched nothing, to show near misses, so it may return more or less.
   */
  tagsInUse?(keys: readonly string[], kinds: readonly string[], context: Context<Client>): Promise<readonly Tags[]>;
  /** For `doctor --check`: makes each read that the provider relies on, and compares the replies with what it expects. */
  check?(): Promise<readonly Checked[]>;
  /** Closes every socket, watch and timer. A later call opens what it needs again. */
  release(): void | Promise<void>;
}

/** One kind of read. It is fit for a public bug report: it holds no name, id, address or secret. */
export interface Checked {
  readonly what: string;
  /** How many replies were looked at. */
  readonly count: number;
  readonly differences: readonly string[];
}

/** Whose cloud a session opens. */
export interface Identity {
  /** The account, project id, cluster uid or controller uuid. A plan is applied only where this is the same. */
  readonly id: string;
  /** Set where that account has several regions, in each of which the same name is another resource. */
  readonly region?: string;
  /** For people: `project shop at https://keystone.example`. */
  readonly label: string;
  /** Who we are there, for the audit trail. */
  readonly user?: string;
  /** Where the credentials came from, for `doctor`. Never the credentials. */
  readonly source?: string;
}

export interface Inventory {
  /** For people: `model admin/default`. */
  readonly owner: string;
  /** How its machines or volumes are marked in the cloud. */
  readonly tags: TagFilter;
  readonly categories: readonly Include[];
  /** The cloud ids that it still knows. */
  readonly knownIds: readonly string[];
}

/** All that a provider may use of the outside world. */
export interface Runtime {
  readonly clock: Clock;
  readonly random: Random;
  /** When set, it replaces the network. */
  readonly transport: Transport | undefined;
  readonly env: Readonly<Record<string, string | undefined>>;
  /** A file's text, whatever its encoding, or undefined if it does not exist. */
  readFile(path: string): string | undefined;
  /** Wrap what takes real time but is no API call (an `import()`, a child process), so that virtual time waits. */
  io<T>(work: Promise<T>): Promise<T>;
  /** False under `reconcile`, where nothing may outlive a call: list instead of watching. */
  readonly mayWatch: boolean;
  /** A watch saw a change in this kind, so whoever waits on it looks now. */
  changed(kind: string): void;
  /**
   * Sends one request through the rate limit, with a deadline. `send` makes one attempt and throws only CloudError.
   * A read is retried here; a write never is.
   */
  call<T>(call: Call, send: (attempt: Attempt) => Promise<T>): Promise<T>;
}

export interface Call {
  /** For the log and the audit trail: `DELETE /v2.0/ports/3980`. Nothing secret. */
  readonly describe: string;
  readonly write: boolean;
  /** The buckets that it draws on. The first one's name is also its queue. */
  readonly limits: readonly [RateLimit, ...RateLimit[]];
  /** Default: 30 s. */
  readonly deadlineMs?: number;
}

/** A limit as the API publishes it. The engine takes only its `apiShare` of it, and less once throttled. */
export interface RateLimit {
  readonly name: string;
  readonly burst: number;
  readonly perSecond: number;
  /** Tokens that this call spends. Default: 1. */
  readonly cost?: number;
  /** Most calls in flight. Default: 16. */
  readonly concurrency?: number;
}

export interface Attempt {
  /** Aborts at the deadline, or when the run is cancelled. */
  readonly signal: AbortSignal;
  /** Records the cloud's id for this request. */
  setRequestId(id: string | undefined): void;
  /** Records the reply's `Date` header, or any other text that gives the cloud's present time. See `cloudTime`. */
  setDate(date: string | undefined): void;
}

/**
 * Why a kind is being asked.
 * - `plan`: to make a plan, an explanation or a scan.
 * - `check`: a change is about to rest on the answer, so it must come from the API now, and never from a cache.
 *   The resource may be a neighbour of the one that changes. The change itself is made in this phase too.
 * - `wait`: to follow a step's progress, for which a watch will do.
 */
export type Phase = "plan" | "check" | "wait";

/** What a kind is given for one look at the cloud, or for one action. */
export interface Context<Client = unknown> extends Reader {
  readonly client: Client;
  readonly scope: string;
  readonly options: Options;
  readonly phase: Phase;
  readonly clock: Clock;
  /** The time by this cloud's clock, in milliseconds since 1970. Ours may be wrong, so compare its timestamps to this. */
  cloudTime(): number;
  /** The address of a resource in this scope. */
  address(kind: string, id: string): Address;
  /** What each of the engine's providers knows of the clusters and models that run on it, in their order. */
  readonly hostings: readonly ProviderHosting[];
  /** The context of the cloud that has this address, to hand to a method of that cloud's `Hosting`. */
  contextOf(address: Address): Promise<Reader>;
}

/** What `inspect` learnt about one resource. There may be several for each, or none. */
export interface Finding {
  /** The id of the inspected resource. */
  readonly about: string;
  /** Neighbours in this scope that were read on the way, of any kind. The engine reads the others that facts name. */
  readonly resources?: readonly Resource[];
  readonly facts?: readonly Fact[];
}

/** One kind of resource. Every read takes many resources at once, and must not cost a request for each. */
export interface Kind<Client = unknown, Raw = unknown> {
  readonly name: string;
  /** One line, for the table of kinds. */
  readonly summary: string;
  /** The most real thing that its deletion is tested against. */
  readonly testedOn: "real" | "moto" | "sandbox";
  /**
   * Set it if a list may leave out something that the check before its deletion cannot make up for: a `volatile` part,
   * which that check lets pass, or a user, whose routes or rules would be cut by then. Planning then inspects it twice.
   */
  readonly needsSecondLook?: boolean;
  /** One that has gone is still read with a plan's `data` while it has left something behind. A resumed run asks that way. */
  readonly leavesRemains?: boolean;
  /** It belongs to no region, so its address has the scope `global`, from whichever scope it was reached. */
  readonly global?: boolean;
  /** For the table of kinds: a plan always lists such a resource as left, so its goal is never pursued. */
  readonly isAlwaysLeft?: boolean;
  /** Which `--include` word covers it. */
  readonly category?: Include;
  /** It runs another system's work, as a machine runs a node's. While it waits for that work, it keeps its network. */
  readonly hostsWork?: boolean;
  /** Many environments may live in one, as in a network. A sweep that spares it still judges each of them by itself. */
  readonly isCommonGround?: boolean;
  /** It is a store of data, such as a disk or a snapshot. */
  readonly storesData?: boolean;
  /** Other providers know it only by its id, so `lookup` never lets a namesake stand in for it. */
  readonly foundByIdOnly?: boolean;
  /** It has no id of its own, but that of the resource which it is on, as a router's gateway does. */
  readonly borrowsId?: boolean;
  /**
   * Its locks cost a read each, and the cloud enforces them on a deletion, so `inspect` reads them only in the phase
   * `plan`. The engine asks in that phase before any change that the cloud would not refuse, such as a manager's.
   */
  readonly skipsLocksInChecks?: boolean;
  /** The flags that can have no effect on a target of this kind, beyond those that its provider ignores. */
  readonly ignores?: readonly IgnorableFlag[];
  /**
   * The flags that can have an effect on such a resource, or on what usually goes with it. Default: all. Any other is an
   * error, unless the plan reaches a resource of a kind that does heed it.
   */
  readonly heeds?: readonly IgnorableFlag[];
  /** Why nothing of this kind can have this id or name. It is asked only about a target that was not found. */
  whyNoSuchId?(id: string): string | undefined;
  /**
   * Reads by id, both to plan and to watch progress. Leave out what is not there, and the engine looks a second time
   * before it believes that; return a tombstone where there is proof. Leave out what cannot be an id of this kind.
   */
  read(refs: readonly ResourceRef[], context: Context<Client>): Promise<readonly Sighting<Raw>[]>;
  /**
   * Everything that holds these resources or would go with them, beyond their own `facts`. Called when planning, and
   * again just before any change that concerns them. State the same facts both times, since the same rules judge them;
   * only `order`, `turns`, `waits` and a `warns` without `cutsOff` may be left out of a check.
   */
  inspect?(resources: readonly Resource<Raw>[], context: Context<Client>): Promise<readonly Finding[]>;
  /** What a request may select it by, besides its id. `name` and `tag` need `list`, and `stale` needs `diagnose` too. */
  readonly selectedBy?: readonly ("name" | "tag" | "stale")[];
  /**
   * Lists the kind. The hint only spares reads: it may return more, since the engine decides what matches. It is given
   * tags only if it is selected by tag, has `mark` or is asked by `lookupTagged`,
   * names only if selected by name, and a trouble only with `diagnose`.
   */
  list?(hint: Hint, context: Context<Client>): Promise<readonly Resource<Raw>[]>;
  /**
   * For a kind that was added after users wrote their policies. If we may not list it, a search of a whole scope gives
   * this warning, if there is one, and is not incomplete. Kinds that give the same words are warned of once.
   */
  ifForbidden?(options: Options): string | undefined;
  /**
   * For a kind that only names a set of resources, as a cluster does. A target of this kind stands for its members, and
   * so does a `--keep`. It has no goals.
   */
  members?(id: string, context: Context<Client>): Promise<Membership>;
  /**
   * For a kind whose one resource is its whole scope, and runs on some cloud's cluster. Its id is the scope. A target of
   * this kind reaches the goal `EMPTIED`, and then stands for that cluster. See `ClusterHosting`.
   */
  readonly guest?: {
    /** Contacts nothing. */
    serverOf(scope: string, files: Pick<Runtime, "env" | "readFile">): ApiServer;
    interior(context: Context<Client>): Promise<Interior>;
  };
  /** What is wrong with these, for `--stale`, `scan` and `explain`. One that is in order gets no entry. */
  diagnose?(resources: readonly Resource<Raw>[], context: Context<Client>): Promise<readonly Diagnosis[]>;
  /** For `free` alone: the troubles that have a `cure` only by a flag of the request. They replace those of `diagnose`. */
  cures?(resources: readonly Resource<Raw>[], context: Context<Client>): readonly Diagnosis[];
  /**
   * Set on a kind that `free` takes. Such a target has moved on once it is gone or is not `leaving`, and once `movedOn`,
   * if there is one, says `reached`, as when a pod's replacement runs. `stuck` means that nothing that `free` does will help.
   */
  readonly freeing?: { movedOn?(ref: ResourceRef, context: Context<Client>): Promise<Observation> };
  /** Adds tags, so that `list` leads a later run back here once the owner is gone. */
  mark?(resource: Resource<Raw>, tags: Tags, context: Context<Client>): Promise<void>;
  /** For a kind with no creation time and no `mark`: adds the tag that tells a later sweep how old it is. */
  markAge?(resource: Resource<Raw>, tags: Tags, context: Context<Client>): Promise<void>;
  /**
   * Each plan searches every kind that has `mark`. This spares that search where the kind's marks have one use only.
   * - `controllers`: it is marked only while another cloud's controller is to delete it.
   * - `clusters`: it is marked only as a cluster's member, or as one of `ClusterHosting.markedKinds`.
   * - `{ owners }`: it is searched only if its `category` is included, and one of those kinds may be selected.
   */
  readonly markedOnlyFor?: "controllers" | "clusters" | { readonly owners: readonly string[] };
  /**
   * For a kind that takes things of other clouds with it, and that someone else may delete before those are all gone,
   * as a cloud controller does a Node: any one resource in each such cloud. Marks are looked for there too.
   */
  beneath?(context: Context<Client>): Promise<readonly Lookup[]>;
  /**
   * For a kind whose controllers delete things of other clouds, and may let it go before those are gone: any one resource
   * in each such cloud that can be reached. What is found there by its marks is waited for or named, and never deleted.
   * `exists` says that the target was given by name and is still there.
   */
  entrustsTo?(context: Context<Client>, exists: boolean): Promise<readonly Address[]>;
  /** Of what was found in that way, all that a resource of this kind still has and means to keep. */
  retains?(addresses: readonly Address[], context: Context<Client>): Promise<readonly Address[]>;
  /**
   * A kind without `deleted` is a container that stays while its parts go, like an OpenStack project. The planner
   * itself adds `preserved` (see `Part`), `unlocked` (see `Lock`) and, for `--snapshot-first`, `snapshotted`.
   */
  readonly goals: Readonly<Record<string, Goal<Client, Raw>>>;
}

/** Where a resource that still exists stands with respect to a goal. One that is gone has reached every goal. */
export type Observation =
  | { readonly state: "reached" }
  /** `act` may be called. Seen after an accepted call, it means "not yet", and in the end "try again". */
  | { readonly state: "ready" }
  /** It is on its way: wait. */
  | { readonly state: "moving"; readonly detail?: string }
  /**
   * Something else must let go: wait, say why, and force it after `--force-after`. `isSummary` says that the hold only
   * counts what is still leaving the resource, so `explain` gives the causes of those in its place.
   */
  | { readonly state: "held"; readonly hold: Hold; readonly isSummary?: boolean }
  /** Waiting will not help: force it now if allowed, or else give up. */
  | { readonly state: "stuck"; readonly hold: Hold };

export interface Goal<Client = unknown, Raw = unknown> {
  /** Default: `ready`. Makes no request: `read` gathers what it needs. */
  observe?(resource: Resource<Raw>, options: Options): Observation;
  /** Takes the place of `observe` and `act` for a goal that changes nothing, and matters even once the resource is gone. */
  watch?(ref: ResourceRef, context: Context<Client>): Promise<Observation>;
  /** Asks the cloud once, and does not wait for the outcome. A `fatal` CloudError with a `hold` stops the step. */
  act(resource: Resource<Raw>, context: Context<Client>): Promise<void>;
  /**
   * Removes a bounded share of what must go before `act` and is too much to plan, such as a bucket's objects. While it
   * resolves with a count, the engine reports that, checks the resource again and calls it again. Then `act` follows.
   */
  clear?(resource: Resource<Raw>, context: Context<Client>): Promise<Cleared | undefined>;
  /** Tried in turn, only with `--force`, each once the one before has had `--force-after` to work. */
  readonly escalations?: readonly Escalation<Client, Raw>[];
  /** As a `cure`, it ends all the work on the resource, so protection, locks, blockers and warnings hold as for a deletion. */
  readonly disrupts?: boolean;
  /** It is a stage of the resource's deletion, so a namesake shows that it has been reached. See `TERMINATING`. */
  readonly servesDeletion?: boolean;
  /** `act` returning is itself the proof, as for a user's fence program. Never for `deleted`. */
  readonly provedByAct?: boolean;
  /** How long it usually takes once accepted. It sets the pace of the first looks. Default: 2 s. */
  readonly typicalMs?: number;
  /** How long to wait without progress before calling it stuck. Default: 10 min, but no limit while `moving`. */
  readonly patienceMs?: number;
  /**
   * Throws `forbidden` if the API can tell that we may not, or a RefusedError if the plan was not made for this cloud.
   * Called before the first change; must change nothing.
   */
  checkPermission?(refs: readonly ResourceRef[], context: Context<Client>): Promise<void>;
  /** Exactly this action with the cloud's own CLI, as the words of a command. Leave it out if there is none. */
  native?(resource: Resource<Raw>, scope: string): readonly string[];
}

export interface Cleared {
  readonly count: number;
  /** In the plural: `object versions`. */
  readonly what: string;
}

export interface Escalation<Client = unknown, Raw = unknown> {
  /** For the plan and the log: `force the detach, losing unflushed writes`. */
  readonly describe: string;
  /** Default: true. False if the rung can never be for this resource, so that a plan does not list it. */
  concerns?(resource: Resource<Raw>): boolean;
  /** Default: always. A rung that does not apply is passed over. `doomed` says whether the plan deletes an address. */
  applies?(resource: Resource<Raw>, doomed: (address: Address) => boolean): boolean;
  /**
   * `foresees` is for a rung that deletes more than its own resource. It says whether the plan deletes `loss`, or has
   * recorded it in the `cutsOff` of the step that deletes `deletion`.
   */
  act(
    resource: Resource<Raw>,
    context: Context<Client>,
    foresees: (deletion: Address, loss: Address) => boolean,
  ): Promise<void>;
}

/** Checks a kind's types, and hides its record type so that it can be listed beside other kinds. */
export function defineKind<Client, Raw>(kind: Kind<Client, Raw>): Kind<Client> {
  return kind;
}

/** Checks a provider's types, and hides its client type so that it can be listed beside other providers. */
export function defineProvider<Client>(provider: Provider<Client>): Provider {
  // The kit's pieces pass for kinds, but a plan made with them would miss all that refers to a resource.
  const loose = provider.kinds.find((kind) => "waysBack" in kind);
  if (loose) {
    const message = `The kind ${loose.name} was declared but not assembled. Give the provider assembleKinds([...]).`;
    throw new TeardownError("provider-bug", message);
  }
  return provider;
}
