// No ownership marker names a management cluster, and a restored backup has every name and id of its original. Only a
// Cluster's uid is new after each move or restore, so the operator writes that on what it hooks, for others to see.
import { type Clock, CloudError } from "../index.ts";
import type { Found } from "../model/api.ts";
import { backoffMs } from "../model/backoff.ts";
import type { Random } from "../model/clock.ts";
import { hasClass } from "../model/cloud-error.ts";
import { messageOf } from "../model/errors.ts";
import { OWN_TAG_PREFIX } from "../model/mark-keys.ts";
import { printable } from "../model/text.ts";
import { annotationOf, formerClustersOf, isBeingMoved, keyOf } from "./annotations.ts";
import type { Engine } from "./engines.ts";
import type { Watched } from "./informer.ts";
import type { Log } from "./options.ts";
import { CHECK_AGAIN_MS, type Outcome } from "./outcome.ts";
import { pause } from "./pause.ts";
import { nameOf } from "./recorder.ts";
import { AFTER_REJECTION_MS } from "./standing.ts";
import { VOUCHER } from "./twins.ts";

// The uid is in the key, so that neither of two writers replaces the other's tag. Nova's tags take 60 characters.
const HOOKED = `${OWN_TAG_PREFIX}hooked-`;
// teardown's policy lets it add tags, but not remove them.
const MOVED = `${OWN_TAG_PREFIX}moved-`;

/** A hooked object, and then its Cluster if it is a Machine whose Cluster can be read. */
export type Lineage = readonly [object: Watched, cluster?: Watched];

export interface Rivalry {
  readonly address: string;
  /** Goes after the resource's name. */
  readonly clause: string;
  /** A sentence, for when that Cluster is no more. */
  readonly remedy: string;
}

export const isLasting = (error: CloudError): boolean => hasClass(error, "forbidden", "fatal");

function uidsUnder(prefix: string, { tags = {} }: Found): string[] {
  return Object.keys(tags).flatMap((key) => (key.startsWith(prefix) ? key.slice(prefix.length) : []));
}

/** Undefined unless another Cluster has hooked one of these resources, and may still manage it. */
export function rivalryOver(resources: readonly Found[], [object, cluster = object]: Lineage): Rivalry | undefined {
  const excused = new Set([cluster.metadata.uid, ...resources.flatMap((each) => uidsUnder(MOVED, each))]);
  const rivalsOn = (each: Found): string[] =>
    each.tags?.[VOUCHER] === object.metadata.uid ? [] : uidsUnder(HOOKED, each).filter((uid) => !excused.has(uid));
  // A slip in the annotation must not hold up an object that has no need of it.
  if (resources.flatMap(rivalsOn).length === 0) return undefined;
  for (const uid of [object, cluster].flatMap(formerClustersOf)) excused.add(uid);
  const contested = resources.find((each) => rivalsOn(each).length > 0);
  if (!contested) return undefined;
  const former = new Set([...formerClustersOf(cluster), ...resources.flatMap(rivalsOn)]);
  const { kind, metadata } = cluster;
  const annotate = `kubectl -n ${metadata.namespace} annotate ${kind.toLowerCase()}s.cluster.x-k8s.io ${metadata.name}`;
  const overwrite = annotationOf(cluster, "formerClusters") === undefined ? "" : " --overwrite";
  return {
    address: contested.address,
    clause: `is also hooked for another Cluster object, which has the uid ${rivalsOn(contested)[0]}`,
    remedy: `If that object no longer exists, as after a move or a restore, run "${annotate}${overwrite} ${keyOf("formerClusters")}=${[...former].join()}".`,
  };
}

/** `what` is a clause, and `cause` a sentence. */
export function untagged({ kind }: Watched, what: string, cause: string, againMs: number): Outcome {
  const message =
    `The ${kind} is hooked, but the operator could not ${what}. ` +
    `Without it, an operator in another management cluster cannot see that the resource is in use. ${cause}`;
  return { standing: { phase: "PartlyHooked", message: printable(message) }, againMs };
}

/** Where an object's hook tags may be. It has the login, because a move deletes the Secrets too. */
export interface Trail {
  readonly engine: Engine;
  readonly addresses: readonly string[];
  /** The Cluster's. */
  readonly uid: string;
}

export interface HookTagsContext {
  readonly clock: Clock;
  readonly random: Random;
  readonly log: Log;
  /** Aborts when the operator is told to stop. */
  readonly stopping: AbortSignal;
}

export class HookTags {
  readonly #context: HookTagsContext;
  /** By the object's uid. */
  readonly #trails = new Map<string, Trail>();

  constructor(context: HookTagsContext) {
    this.#context = context;
  }

  /** Tags those of an object's resources that lack this Cluster's tag. Resolves with an outcome only if that fails. */
  async write(
    resources: readonly Found[],
    object: Watched,
    { engine, uid }: Trail,
    signal: AbortSignal,
  ): Promise<Outcome | undefined> {
    const lacking = resources.flatMap((each) => (uidsUnder(HOOKED, each).includes(uid) ? [] : each.address));
    try {
      await engine.tag(lacking, { [`${HOOKED}${uid}`]: "" }, { signal });
      return undefined;
    } catch (error) {
      if (!(error instanceof CloudError)) throw error;
      const againMs = isLasting(error) ? CHECK_AGAIN_MS : AFTER_REJECTION_MS;
      return untagged(object, `give ${lacking[0]} the tag ${HOOKED}${uid}`, error.message, againMs);
    }
  }

  remember(object: Watched, trail: Trail): void {
    this.#trails.set(object.metadata.uid, trail);
  }

  /** For an object that is gone. If `clusterctl move` took it, the operator at its new home need not ask a person. */
  forget(object: Watched): void {
    const trail = this.#trails.get(object.metadata.uid);
    this.#trails.delete(object.metadata.uid);
    if (!trail || !isBeingMoved(object)) return;
    this.#cancel(trail).catch((error: unknown) => {
      const about = { kind: object.kind, object: nameOf(object), error: messageOf(error) };
      this.#context.log("warn", "The resources of a moved object could not be tagged as moved.", about);
    });
  }

  /** No object is left to bring another pass, so this tries again by itself. */
  async #cancel({ engine, addresses, uid }: Trail): Promise<void> {
    const { clock, random, stopping } = this.#context;
    const giveUpAt = clock.now() + CHECK_AGAIN_MS;
    const isInForce = (each: Found): boolean =>
      uidsUnder(HOOKED, each).includes(uid) && !uidsUnder(MOVED, each).includes(uid);
    for (let failures = 1; ; failures++) {
      try {
        const tagged = (await engine.read(addresses)).filter(isInForce).map(({ address }) => address);
        return await engine.tag(tagged, { [`${MOVED}${uid}`]: "" });
      } catch (error) {
        if (!(error instanceof CloudError) || isLasting(error) || clock.now() > giveUpAt) throw error;
        await pause(clock, backoffMs(failures, AFTER_REJECTION_MS, random), stopping);
        if (stopping.aborted) throw error;
      }
    }
  }
}
