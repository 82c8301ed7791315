// No ownership marker names a management cluster, and a restored backup has every name and id of its original. Only a
// Cluster's uid is new after each move or restore, so the operator writes that on what it hooks, for others to see.
import { CloudError } from "../index.ts";
import type { Found } from "../model/api.ts";
import { hasClass } from "../model/cloud-error.ts";
import { messageOf } from "../model/errors.ts";
import { OWN_TAG_PREFIX } from "../model/mark-keys.ts";
import { printable } from "../model/text.ts";
import { annotationOf, formerClustersOf, isBeingMoved, keyOf } from "./annotations.ts";
import type { Engine } from "./engines.ts";
import type { Watched } from "./informer.ts";
import type { Log } from "./options.ts";
import { CHECK_AGAIN_MS, type Outcome } from "./outcome.ts";
import { nameOf } from "./recorder.ts";
import { AFTER_REJECTION_MS } from "./standing.ts";
import { VOUCHER } from "./twins.ts";

// The uid is in the key, so that neither of two writers replaces the other's tag. Nova's tags take 60 characters.
const HOOKED = `${OWN_TAG_PREFIX}hooked-`;
// teardown's policy lets it add tags, but not remove them.
const MOVED = `${OWN_TAG_PREFIX}moved-`;

/** A hooked object, and then its Cluster if it is a Machine. A Machine whose Cluster cannot be read writes its own uid. */
export type Lineage = readonly [object: Watched, cluster?: Watched];

export interface Rivalry {
  readonly address: string;
  /** Goes after the resource's name. */
  readonly clause: string;
  /** A sentence, for when that Cluster is no more. */
  readonly remedy: string;
}

function uidsUnder(prefix: string, { tags = {} }: Found): string[] {
  return Object.keys(tags).flatMap((key) => (key.startsWith(prefix) ? key.slice(prefix.length) : []));
}

/** Undefined unless another Cluster has hooked one of these resources, and may still manage it. */
export function rivalryOver(
  resources: readonly Found[],
  [object, cluster = object]: Lineage,
  machines: readonly Watched[] = [],
): Rivalry | undefined {
  const excused = new Set([
    ...[object, cluster, ...machines].map(({ metadata }) => metadata.uid),
    ...[object, cluster].flatMap(formerClustersOf),
    ...resources.flatMap((each) => uidsUnder(MOVED, each)),
  ]);
  const rivalsOn = (each: Found): string[] =>
    each.tags?.[VOUCHER] === object.metadata.uid ? [] : uidsUnder(HOOKED, each).filter((uid) => !excused.has(uid));
  const contested = resources.find((each) => rivalsOn(each).length > 0);
  if (!contested) return undefined;
  const former = new Set([...formerClustersOf(cluster), ...resources.flatMap(rivalsOn)]);
  const { kind, metadata } = cluster;
  const annotate = `kubectl -n ${metadata.namespace} annotate ${kind.toLowerCase()}s.cluster.x-k8s.io ${metadata.name}`;
  const overwrite = annotationOf(cluster, "formerClusters") === undefined ? "" : " --overwrite";
  return {
    address: contested.address,
    clause: `is also hooked for another ${kind} object, which has the uid ${rivalsOn(contested)[0]}`,
    remedy: `If that object no longer exists, as after a move or a restore, run "${annotate}${overwrite} ${keyOf("formerClusters")}=${[...former].join()}".`,
  };
}

interface Tagged {
  readonly engine: Engine;
  readonly addresses: readonly string[];
  readonly uid: string;
}

export class HookTags {
  readonly #log: Log;
  /** By the object's uid. It has the login, because a move deletes the Secrets too. */
  readonly #tagged = new Map<string, Tagged>();

  constructor(log: Log) {
    this.#log = log;
  }

  /** Tags those of an object's resources that lack its tag. Resolves with an outcome only if that fails. */
  async write(
    resources: readonly Found[],
    [object, cluster = object]: Lineage,
    engine: Engine,
    signal: AbortSignal,
  ): Promise<Outcome | undefined> {
    const { uid } = cluster.metadata;
    const lacking = resources.flatMap((each) => (uidsUnder(HOOKED, each).includes(uid) ? [] : each.address));
    this.#tagged.set(object.metadata.uid, { engine, addresses: resources.map(({ address }) => address), uid });
    try {
      await engine.tag(lacking, { [`${HOOKED}${uid}`]: "" }, { signal });
      return undefined;
    } catch (error) {
      if (!(error instanceof CloudError)) throw error;
      const message =
        `The ${object.kind} is hooked, but the operator could not give ${lacking[0]} the tag ${HOOKED}${uid}. ` +
        `Without it, an operator in another management cluster cannot see that the resource is in use. ${error.message}`;
      const againMs = hasClass(error, "forbidden", "fatal") ? CHECK_AGAIN_MS : AFTER_REJECTION_MS;
      return { standing: { phase: "PartlyHooked", message: printable(message) }, againMs };
    }
  }

  /** For an object that is gone. If `clusterctl move` took it, the operator at its new home need not ask a person. */
  forget(object: Watched): void {
    const tagged = this.#tagged.get(object.metadata.uid);
    this.#tagged.delete(object.metadata.uid);
    if (!tagged || !isBeingMoved(object)) return;
    tagged.engine.tag(tagged.addresses, { [`${MOVED}${tagged.uid}`]: "" }).catch((error: unknown) => {
      const about = { kind: object.kind, object: nameOf(object), error: messageOf(error) };
      this.#log("warn", "The resources of a moved object could not be tagged as moved.", about);
    });
  }
}
