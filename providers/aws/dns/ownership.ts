// Which record each of external-dns's TXT records speaks for. Only its name tells, which is
// `PREFIX + TYPE- + first label + SUFFIX + . + the rest`. The prefix and the suffix are the user's own, either may hold
// the type in place of `TYPE-`, and older versions also write a record without any type.
import type { ResourceRecordSet } from "@aws-sdk/client-route-53";
import { indexBy } from "../../common/collections.ts";
import { dnsName, valuesOf } from "./zones.ts";

const PLAIN_VALUE = /^"?heritage=external-dns,/;
/** The shortest plain value comes to more than this once it has been encrypted. */
const ENCRYPTED_VALUE = /^"?[A-Za-z0-9+/]{100,}[A-Za-z0-9+/=" ]*$/;
const TYPE_WORD = /(?<![a-z0-9])(?:a|aaaa|cname)(?![a-z0-9])|cname|aaaa/;
const USUAL_TYPE = /(?:(?<![a-z0-9])a|aaaa|cname)-$/;
const OTHER_TYPE = /(?<![a-z0-9])(?:mx|ns|srv|naptr)(?![a-z0-9])/;
const TELLTALE_WORD = /txt|dns|owner|registry|external/;
/** What people give to `--txt-wildcard-replacement`. */
const WILDCARD_WORDS = ["wildcard", "_wildcard", "wild", "star", "asterisk", "any", "all", "wc"];

export interface Ownership {
  readonly owns: readonly ResourceRecordSet[];
  /** `inferred` takes a prefix, suffix or wildcard into account. A `doubtful` one may be the orphan of another name. */
  readonly certainty: "exact" | "inferred" | "doubtful";
  /** The ownership records without which this one would be doubtful. */
  readonly witnesses?: readonly ResourceRecordSet[];
}

/** One way to split an ownership record's name into a name that the zone has, and what was added to that. */
interface Reading {
  readonly set: ResourceRecordSet;
  readonly name: string;
  readonly owns: readonly ResourceRecordSet[];
  /** Without a `TYPE-` in its usual place. */
  readonly prefix: string;
  readonly suffix: string;
  readonly hasUsualType: boolean;
}

type Lookup = (name: string) => readonly ResourceRecordSet[];

/** An encrypted one always has the type in its name. */
export function isOwnershipRecord(set: ResourceRecordSet): boolean {
  const values = valuesOf(set);
  const isOwn = (value: string): boolean =>
    PLAIN_VALUE.test(value) || (ENCRYPTED_VALUE.test(value) && TYPE_WORD.test(dnsName(set.Name)));
  return set.Type === "TXT" && values.length > 0 && values.every(isOwn);
}

const keyOf = ({ Name, SetIdentifier }: Partial<ResourceRecordSet> = {}): string => `${dnsName(Name)} ${SetIdentifier}`;
const parentOf = (name: string): string => name.slice(name.indexOf(".") + 1);

/** external-dns takes a prefix or a suffix, and never both. */
function* splitsOf(whole: string): Generator<[before: string, name: string, suffix: string]> {
  for (let start = 0; start < whole.length; start++) {
    if (start === 0 || /[-._]/.test(whole.charAt(start - 1))) yield [whole.slice(0, start), whole.slice(start), ""];
  }
  const dots = [...whole.matchAll(/\.(?!$)/g)].map(({ index }) => index);
  for (const before of new Set(["", /^(a|aaaa|cname)-/.exec(whole)?.[0] ?? ""])) {
    for (let end = before.length + 1; end <= (dots[0] ?? 0); end++) {
      for (const dot of dots) yield [before, whole.slice(before.length, end) + whole.slice(dot), whole.slice(end, dot)];
    }
  }
}

/** The longest name that it holds is the one that it is about. */
function readingOf(set: ResourceRecordSet, named: Lookup): Reading | undefined {
  let best: Reading | undefined;
  for (const [before, name, suffix] of splitsOf(dnsName(set.Name))) {
    const owns = name.length > (best?.name.length ?? 0) ? named(name) : [];
    const prefix = before.replace(USUAL_TYPE, "");
    if (owns.length > 0) best = { set, name, owns, prefix, suffix, hasUsualType: prefix !== before };
    if (best && !best.prefix && !best.suffix) break;
  }
  return best;
}

/** `cname-old.example.` is more likely the orphan of `old.example.` than the record of `example.`. */
function isTelling({ prefix, suffix, hasUsualType }: Reading): boolean {
  const affix = prefix + suffix;
  if (!affix || hasUsualType) return true;
  if (!prefix.endsWith(".")) return TELLTALE_WORD.test(affix) || TYPE_WORD.test(affix);
  const words = prefix.split(".").at(-2)?.split(/[-_]/) ?? [];
  const isFiller = (word = ""): boolean => /^(a|aaaa|cname|)$/.test(word);
  return isFiller(words.at(-1)) || words.every((word) => isFiller(word) || TELLTALE_WORD.test(word));
}

/** `rivals` are the telling readings for the same name. Nothing is returned for the orphan of a similar name, or for another type. */
function judge(reading: Reading, rivals: readonly Reading[]): Ownership | undefined {
  const { owns, name, prefix, suffix } = reading;
  if (!prefix && !suffix) return { owns, certainty: dnsName(owns[0]?.Name) === name ? "exact" : "inferred" };
  if (!reading.hasUsualType && OTHER_TYPE.test(`${prefix} ${suffix}`)) return undefined;
  const untyped = (each: Reading): string => `${each.prefix} ${each.suffix}`.replace(TYPE_WORD, "");
  if (rivals.some((each) => untyped(each).length < untyped(reading).length)) return undefined;
  if (isTelling(reading)) return { owns, certainty: "inferred" };
  const witnesses = rivals.filter((each) => untyped(each) === untyped(reading)).map(({ set }) => set);
  return { owns, certainty: witnesses.length > 0 ? "inferred" : "doubtful", witnesses };
}

/** By ownership record, for all the records of one zone. */
export function ownershipsIn(sets: readonly ResourceRecordSet[]): Map<ResourceRecordSet, Ownership> {
  const withName = indexBy(
    sets.filter(({ Type }) => Type !== "TXT"),
    (set) => [keyOf(set)],
  );
  const lookupFor =
    ({ SetIdentifier }: ResourceRecordSet): Lookup =>
    (name) => {
      const own = withName(`${name} ${SetIdentifier}`);
      const isWildcard = own.length === 0 && WILDCARD_WORDS.includes(name.slice(0, name.indexOf(".")));
      const all = isWildcard ? withName(`*.${parentOf(name)} ${SetIdentifier}`) : own;
      const addresses = all.filter(({ Type = "" }) => ["A", "AAAA", "CNAME"].includes(Type));
      return addresses.length > 0 ? addresses : all;
    };
  const records = sets.filter(isOwnershipRecord);
  const readings = records.flatMap((set) => readingOf(set, lookupFor(set)) ?? []);
  const telling = indexBy(readings, (each) => (isTelling(each) ? [keyOf(each.owns[0])] : []));
  const ownerships = new Map<ResourceRecordSet, Ownership>();
  for (const reading of readings) {
    const ownership = judge(reading, telling(keyOf(reading.owns[0])));
    if (ownership) ownerships.set(reading.set, ownership);
  }
  // Any word may stand for a wildcard, so one that has no ownership record yet may have any that is left beside it.
  for (const set of records.filter((each) => (ownerships.get(each)?.certainty ?? "doubtful") === "doubtful")) {
    const owns = lookupFor(set)(`*.${parentOf(dnsName(set.Name))}`);
    if (owns.length > 0 && telling(keyOf(owns[0])).length === 0) ownerships.set(set, { owns, certainty: "doubtful" });
  }
  return ownerships;
}
