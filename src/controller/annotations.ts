// The labels and annotations of Machines and Clusters: those that users write, and those that the operator does.
import { InputError, type TeardownRequest } from "../index.ts";
import { parseAddress } from "../model/address.ts";
import { isHeeded } from "../model/advice.ts";
import { type Dialect, REQUEST_KEYS } from "../model/dialect.ts";
import { INCLUDES, type Include, selectingWords } from "../model/include.ts";
import type { IgnorableFlag, Provider } from "../model/provider.ts";
import { nearest, printable, suggest } from "../model/text.ts";
import type { Watched } from "./informer.ts";
import { GROUP, type Power } from "./options.ts";
import { checkPowers } from "./policy.ts";

export const OPT_IN = `${GROUP}/hook`;
export const UID = /^[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}$/;

const POLICY = ["include", "keep", "unlock", "force", "snapshotFirst"] as const;
const SETTINGS = [...POLICY, "scope", "fromOutside", "formerClusters"] as const;
const NOTES = [
  "phase",
  "message",
  "state",
  "seen-in",
  "infrastructure",
  "released",
  "created",
  "kept",
  "keptUnchecked",
  "listed",
  "untraced",
  "cleared",
  "stranded",
  "planned",
] as const;

type Setting = (typeof SETTINGS)[number];
export type Note = (typeof NOTES)[number];
export type Policy = Pick<TeardownRequest, (typeof POLICY)[number]>;

export const keyOf = (name: Setting | Note): string => `${GROUP}/${name}`;

export function annotationOf({ metadata }: Pick<Watched, "metadata">, name: Setting | Note): string | undefined {
  return metadata.annotations?.[keyOf(name)];
}

/** `clusterctl move` deletes it here only because it now exists in another management cluster. */
export function isBeingMoved({ metadata }: Watched): boolean {
  return metadata.annotations?.["clusterctl.cluster.x-k8s.io/delete-for-move"] !== undefined;
}

/** All that a user has written under our prefix, by name. */
export function settingsOf({ kind, metadata }: Watched): [name: string, value: string][] {
  // The operator writes `kept` only on a Cluster. On a Machine it is a slip for `keep`.
  const notes = NOTES.filter((note) => note !== "kept" || kind === "Cluster");
  return Object.entries(metadata.annotations ?? {}).flatMap(([key, value]): [string, string][] => {
    const name = key.slice(GROUP.length + 1);
    return key.startsWith(`${GROUP}/`) && !notes.some((note) => note === name) ? [[name, value]] : [];
  });
}

const bad = (name: string, why: string): InputError =>
  new InputError("bad-annotation", printable(`The annotation ${GROUP}/${name} ${why}`));

export function switchOf(object: Watched, name: Setting): boolean {
  const value = annotationOf(object, name)?.trim().toLowerCase() ?? "false";
  if (value !== "true" && value !== "false") throw bad(name, `must be "true" or "false", not "${value}".`);
  return value === "true";
}

const wordsIn = (text = ""): string[] => text.split(/[,\s]+/).filter(Boolean);

export function listOf(object: Watched, name: Setting | Note): string[] {
  return wordsIn(annotationOf(object, name));
}

/** What `keep` lists, and what an annotation lists that looks like a misspelling of it. */
export function meantToKeep(object: Watched): string[] {
  const isKeep = ([name]: [string, string]): boolean => nearest(name, SETTINGS)[0] === "keep";
  return settingsOf(object)
    .filter(isKeep)
    .flatMap(([, value]) => wordsIn(value));
}

/** The uids of the Cluster objects that, by a person's word, no longer manage this object's resources. */
export function formerClustersOf(object: Watched): string[] {
  const uids = listOf(object, "formerClusters");
  const other = uids.find((each) => !UID.test(each));
  if (other)
    throw bad("formerClusters", `of the ${object.kind} must list uids, as its refusal gave them, not "${other}".`);
  return uids;
}

function asInclude(word: string): Include {
  const include = INCLUDES.find((each) => each === word);
  if (!include) throw bad("include", `cannot have "${word}". ${suggest(word, INCLUDES)}`);
  return include;
}

/** A misspelt annotation is an error, since ignoring it could delete what the user meant to keep. */
export function checkSpelling(object: Watched, whose = ""): void {
  const [unknown] = settingsOf(object).find(([name]) => !SETTINGS.some((each) => each === name)) ?? [];
  if (unknown === undefined) return;
  const [meant] = nearest(unknown, SETTINGS);
  const advice = `${meant ? `Did you mean "${meant}"? ` : ""}Use one of: ${SETTINGS.join(", ")}.`;
  throw bad(unknown, `${whose && `of ${whose} `}is unknown. ${advice}`);
}

export function policyOf(object: Watched, permitted: readonly Power[]): Policy {
  checkSpelling(object);
  const [include, keep] = [listOf(object, "include").map(asInclude), listOf(object, "keep")];
  const policy = {
    ...(include.length > 0 && { include }),
    ...(keep.length > 0 && { keep }),
    ...(switchOf(object, "unlock") && { unlock: true }),
    ...(switchOf(object, "force") && { force: true }),
    ...(switchOf(object, "snapshotFirst") && { snapshotFirst: true }),
  };
  checkPowers({ targets: [], ...policy }, permitted);
  return policy;
}

/** For a request that names only a cloud's resources, and so deletes no object that could own a hidden one. */
export function inCloudAlone({ include: words, ...policy }: Policy): Policy {
  const include = selectingWords(words);
  return { ...(include.length > 0 && { include }), ...policy };
}

/** A Machine that never got an instance may have left only a port, and its annotations were not written for that. */
export function heededBy(targets: readonly string[], providers: readonly Provider[], policy: Policy): Policy {
  const heeds = (flag: IgnorableFlag): boolean => targets.some((each) => isHeeded(flag, providers, parseAddress(each)));
  const include = policy.include?.filter((word) => heeds(`--include ${word}`)) ?? [];
  return {
    ...(include.length > 0 && { include }),
    ...(policy.unlock && heeds("--unlock") && { unlock: true }),
    ...(policy.force && heeds("--force") && { force: true }),
    ...(policy.snapshotFirst && heeds("--snapshot-first") && { snapshotFirst: true }),
  };
}

/** Advice for whoever can only annotate. */
export const ANNOTATIONS: Dialect = {
  setting(key, value) {
    if (!POLICY.some((each) => each === key))
      return `${REQUEST_KEYS.setting(key, value)} (only a Teardown can set that)`;
    return `the annotation ${GROUP}/${key}${value === undefined ? "" : `=${value}`}`;
  },
  another: "a Teardown",
  retry: "let the operator try again",
  afresh: `Remove the annotation ${keyOf("state")} to plan again`,
  naming: "To name a resource as a target, create a Teardown for it.",
};
