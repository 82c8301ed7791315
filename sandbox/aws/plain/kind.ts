// What one row of the tables in `../kinds` can say. All of a plain kind's behaviour follows from its row.
import type { Survey } from "../../core/survey.ts";
import type { Actions, Input } from "../action.ts";
import type { Listing } from "../ec2/describe.ts";
import type { Refusal } from "../errors.ts";
import type { Faults, ProtocolName } from "../protocols/protocol.ts";
import type { Row } from "../records.ts";
import type { Region } from "../region.ts";
import type { PlainRecords } from "./records.ts";

type RangeMs = readonly [least: number, most: number];
type Calls<Client, Fields> = unknown extends Client
  ? Readonly<Record<string, (records: PlainRecords<Fields>, input: never) => object>>
  : Actions<Client, PlainRecords<Fields>>;
type ActionOf<Client> = keyof Calls<Client, never> & string;

export type PlainRecord<Fields = object> = Row &
  Readonly<Fields> & {
    readonly name?: string;
    readonly arn?: string;
    readonly locked?: boolean;
    readonly deleting?: boolean;
  };

/** A field that holds the id of another resource, or a list of ids. The record cannot do its job without them. */
export interface Reference<Field extends string = string> {
  readonly field: Field;
  /** The kinds that it may lead to, plain or not. */
  readonly to: readonly string[];
  /** The calls on the other resource that fail while this record exists. `{id}` is the other's. */
  readonly refuses?: Readonly<Record<string, Refusal>>;
  /** AWS removes the record this long after the other resource has gone. */
  readonly vanishesAfterMs?: RangeMs | 0;
  /** AWS lets the other resource be deleted, though that breaks this one. */
  readonly breaks?: boolean;
}

export interface PlainList<Client, Fields> extends Partial<Listing<PlainRecord<Fields>>> {
  readonly action: ActionOf<Client>;
  /** The member of the reply that holds the views. */
  readonly items: string;
  /** Outside EC2, the parameters that narrow the list. Any other is refused. */
  readonly parameters?: Readonly<Record<string, (record: PlainRecord<Fields>, value: never) => boolean>>;
  /** What those parameters are when a call leaves them out. */
  readonly defaults?: Input;
  /** What it shows of a record, where that is not the view. */
  show?(record: PlainRecord<Fields>, region: Region): unknown;
  /** Outside EC2, it is sorted by id and not by age. */
  readonly sorted?: boolean;
}

export interface PlainDelete<Client, Fields> {
  readonly action: ActionOf<Client>;
  /** The first that applies refuses the call. */
  readonly refusals?: readonly {
    when(record: PlainRecord<Fields>, region: Region, input: Input): boolean;
    readonly error: Refusal;
  }[];
  /** With one of these parameters, naming what does not exist is a success. */
  readonly forgives?: readonly string[];
  /** The call takes many ids, and succeeds with each one's failure listed in `Unsuccessful`. */
  readonly listsFailures?: boolean;
  /** What else the call does, once nothing has refused it. */
  begin?(record: PlainRecord<Fields>, region: Region, input: Input): void;
  /** Without this, the record goes at once. */
  readonly slow?: {
    /** Work that must be over before `takesMs` starts to count. */
    first?(record: PlainRecord<Fields>, region: Region, proceed: () => void): void;
    readonly takesMs: RangeMs;
    readonly meanwhile: Partial<Fields>;
    /** It stays listed like this for an hour. */
    readonly afterwards?: Partial<Fields>;
    /** The answer to a second call meanwhile. Default: success. */
    readonly again?: Refusal;
  };
  /** What breaks, though AWS allows the call. */
  harm?(record: PlainRecord<Fields>, region: Region, input: Input): string[];
  reply?(record: PlainRecord<Fields> | undefined, region: Region): object;
}

export interface PlainKind<Client = unknown, Fields = Record<string, unknown>> {
  /** As in an address. */
  readonly kind: string;
  /** The prefix of an EC2 id, or how an id is drawn. Without it, the name is the id and can be used again. */
  readonly id?: string | ((region: Region) => string);
  /** It has a name beside its drawn id. Otherwise a name becomes its `Name` tag. */
  readonly hasName?: boolean;
  /** Its ARN up to the id, with `{region}` and `{account}`. A call may then give the ARN in place of the id. */
  readonly arnPrefix?: string;
  /** Its ARN, where that is more than the prefix and the id. It is worked out once. */
  arn?(record: PlainRecord<NoInfer<Fields>>, prefix: string, region: Region): string;
  /** Finds the id, as its first group, in such an ARN or in a URL. */
  readonly idPattern?: RegExp;
  /** Its id is `<parent>/<name>`, and a call gives the parent in a parameter of its own. The `usual` one is left out. */
  readonly within?: {
    readonly field: keyof NoInfer<Fields> & string;
    readonly parameter: string;
    readonly usual?: string;
  };
  /** The parameters by which any of its calls gives an id, or a list of ids. */
  readonly idParameters: readonly string[];
  readonly nameParameters?: readonly string[];
  readonly notFound: Refusal;
  /** Default: `notFound`. */
  readonly nameNotFound?: Refusal;
  /** The answer to making one whose id is taken. */
  readonly taken?: Refusal;
  /** What a record holds beside its id, name and tags. These are the builder's options and their defaults. */
  readonly fields: Fields;
  readonly refs?: readonly Reference<(keyof NoInfer<Fields> & string) | "name">[];
  /** It runs someone's code, which suffers when what it refers to goes. */
  readonly isWorkload?: boolean;
  /** A record as the list shows it. */
  view?(record: PlainRecord<NoInfer<Fields>>, records: PlainRecords<NoInfer<Fields>>): object;
  readonly list?: PlainList<Client, NoInfer<Fields>>;
  /** Without this, `calls` may delete it by a life cycle of its own. */
  readonly delete?: PlainDelete<Client, NoInfer<Fields>>;
  /** Makes what comes with a new one, such as its interfaces. */
  onAdd?(record: PlainRecord<NoInfer<Fields>>, records: PlainRecords<NoInfer<Fields>>): void;
  /** What AWS does once it has gone. */
  onEnd?(record: PlainRecord<NoInfer<Fields>>, records: PlainRecords<NoInfer<Fields>>): void;
  /** Checks each of its calls first, and refuses by throwing. */
  guard?(records: PlainRecords<NoInfer<Fields>>, input: Input, action: string): void;
  /** The resources that are kept inside its record, each as a kind and an id. The id is also the uid. */
  links?(record: PlainRecord<NoInfer<Fields>>): (readonly [kind: string, id: string])[];
  /** The kind and id that end its address, where those are not its own. */
  address?(record: PlainRecord<NoInfer<Fields>>): readonly [kind: string, id: string];
  /** What a call names, where that is not this record alone. */
  readonly targets?: Readonly<Record<string, (input: never) => string[]>>;
  /** What it needs and takes, beyond its `refs` and the interfaces that serve it. */
  survey?(record: PlainRecord<NoInfer<Fields>>, region: Region, survey: Survey, uid: string): void;
  /** EC2's kinds need none, since its tag calls serve them all. */
  readonly tags?: {
    readonly read: ActionOf<Client>;
    reply(record: PlainRecord<NoInfer<Fields>>): object;
    readonly write: readonly ActionOf<Client>[];
    /** The parameter with the tags to add, as a list or a map. */
    readonly added: string;
    /** The parameter with the keys to remove. */
    readonly removed: string;
  };
  /** The call and boolean parameter that set `locked`, and how a delete is refused meanwhile. */
  readonly lock?: { readonly action: ActionOf<Client>; readonly parameter: string; readonly refusal: Refusal };
  /** Any other calls, such as the one that creates it. */
  readonly calls?: Calls<Client, NoInfer<Fields>>;
}

/** How the lists of a service other than EC2 are cut into pages. */
export interface Paging {
  /** The parameters for the token and the page's size, and the reply's member for the next token. */
  readonly token: string;
  readonly size: string;
  readonly next: string;
  /** The reply's member that says whether more follows. */
  readonly truncated?: string;
  readonly defaultSize: number;
  /** A larger size is refused. */
  readonly maxSize?: number;
  /** A larger size is cut down. */
  readonly longestPage?: number;
  /** A smaller size is refused. Default: 1. */
  readonly minSize?: number;
  /** A call that gives no size gets no token, however much is left. */
  readonly tokenNeedsSize?: boolean;
  /** The error's code for a bad token, size or parameter. */
  readonly invalid: string;
}

export interface ServiceTable {
  /** The end of `@aws-sdk/client-<sdk>`, whose schemas hold every name used on the wire. */
  readonly sdk: string;
  readonly protocol: ProtocolName;
  /** How a request says whom it is for: by its API version in EC2 and Query, and else by the name that it is signed for. */
  readonly knownAs: string;
  /** Its resources belong to no region. */
  readonly global?: boolean;
  /** The actions that answer for the whole account, each with the one region that takes it. */
  readonly globalActions?: Readonly<Record<string, string>>;
  /** Where it departs from the usual words of its protocol. */
  readonly faults?: Partial<Faults>;
  /** The codes that its errors had in the Query protocol, which it still sends in a header. */
  readonly queryCodes?: Readonly<Record<string, string>>;
  readonly paging?: Paging;
  readonly kinds?: readonly PlainKind[];
}

/** Checks rows against their own fields, and against the SDK's client if the package depends on that. */
export function rowsFor<Client = unknown>(): <Fields extends object>(row: PlainKind<Client, Fields>) => PlainKind {
  return (row) => row as unknown as PlainKind;
}

/** A field with no default. */
export function optional<T = string>(): T | undefined {
  return undefined;
}
