import type { Clock } from "../../../src/model/clock.ts";
import type { HttpResponse } from "../../../src/model/transport.ts";
import { apiVersionOf, type ResourceType } from "../catalog.ts";
import type { KubeObject } from "../objects.ts";
import type { Change, Store } from "../store.ts";
import { ApiError } from "./errors.ts";
import { select } from "./lists.ts";
import { type ApiRequest, present } from "./request.ts";
import { type Matcher, matcherOf } from "./selectors.ts";

const TICK_MS = 10_000;
const TICKS_PER_BOOKMARK = 6;
const LAST_BOOKMARK_MS = 2000;
const DEFAULT_TIMEOUT_SECONDS = 1800;

function line(type: string, object: object): string {
  return `${JSON.stringify({ type, object })}\n`;
}

/** An object that starts or stops matching is added to, or deleted from, what the watcher sees. */
function eventTypeOf({ before, after }: Change, matches: Matcher): string | undefined {
  const was = before !== undefined && matches(before);
  if (after && matches(after)) return was ? "MODIFIED" : "ADDED";
  return was ? "DELETED" : undefined;
}

/** A `connection` delivers nothing more, not even its end. A `cache` that has stalled still ends each watch on time. */
export type Silence = "connection" | "cache";

export class Watches {
  /** By type, or under "*" for all. It holds for the watches that are open, and for those opened later. */
  readonly silences = new Map<string, Silence>();
  readonly #closers = new Set<() => void>();
  readonly #store: Store;
  readonly #clock: Clock;
  readonly #onTick: () => void;

  /** `onTick` is called every ten seconds for each open watch. */
  constructor(store: Store, clock: Clock, onTick: () => void) {
    this.#store = store;
    this.#clock = clock;
    this.#onTick = onTick;
  }

  get count(): number {
    return this.#closers.size;
  }

  closeAll(): void {
    for (const close of this.#closers) close();
  }

  open(type: ResourceType, request: ApiRequest): HttpResponse {
    if (request.query.has("sendInitialEvents")) {
      throw new ApiError(422, "Invalid", "sendInitialEvents is forbidden for watch unless WatchList is enabled");
    }
    const matches = matcherOf(type, request.namespace, request.query);
    const asked = Number(request.query.get("resourceVersion"));
    const initial = asked ? [] : select(this.#store, type, request);
    const body = this.#stream(type, request, matches, initial, asked || this.#store.revision);
    return { status: 200, headers: { "content-type": "application/json" }, body };
  }

  // Nothing is set up until the body is read, so a reply that gets lost leaves no timer behind.
  async *#stream(
    type: ResourceType,
    request: ApiRequest,
    matches: Matcher,
    initial: readonly KubeObject[],
    revision: number,
  ): AsyncGenerator<string> {
    const missed = this.#store.changesSince(type.id, revision);
    if (!missed) {
      yield line("ERROR", new ApiError(410, "Expired", `too old resource version: ${revision}`).toStatus());
      return;
    }
    let unsent = initial.map((object) => line("ADDED", present(request, type, object))).join("");
    let open = true;
    let wake = (): void => {};
    const silence = (): Silence | undefined => this.silences.get(type.id) ?? this.silences.get("*");
    const send = (text: string): void => {
      if (silence()) return;
      unsent += text;
      wake();
    };
    const report = (change: Change): void => {
      const event = change.type === type.id && eventTypeOf(change, matches);
      if (event) send(line(event, present(request, type, change.object)));
    };
    missed.forEach(report);
    const { signal } = request.http;
    const close = (): void => {
      open = false;
      stopListening();
      stopTimers();
      signal?.removeEventListener("abort", close);
      this.#closers.delete(close);
      wake();
    };
    const stopListening = this.#store.listen(report);
    const stopTimers = this.#startTimers(type, request, send, () => silence() === "connection" || close());
    this.#closers.add(close);
    signal?.addEventListener("abort", close);
    try {
      while (!signal?.aborted && (open || unsent)) {
        const text = unsent;
        unsent = "";
        // A real stream breaks anywhere, not only at the end of a line.
        if (text) yield* [text.slice(0, -2), text.slice(-2)];
        else await new Promise<void>((resolve) => (wake = resolve));
      }
      signal?.throwIfAborted();
    } finally {
      close();
    }
  }

  #startTimers(type: ResourceType, request: ApiRequest, send: (text: string) => void, close: () => void): () => void {
    const { query, version } = request;
    const bookmark = (): void => {
      if (query.get("allowWatchBookmarks") !== "true") return;
      const metadata = { resourceVersion: String(this.#store.revision) };
      send(line("BOOKMARK", { kind: type.kind, apiVersion: apiVersionOf(type.group, version), metadata }));
    };
    const tick = (count: number): void => {
      ticker = this.#clock.setTimeout(() => tick(count + 1), TICK_MS);
      this.#onTick();
      if (count % TICKS_PER_BOOKMARK === 0) bookmark();
    };
    let ticker = this.#clock.setTimeout(() => tick(1), TICK_MS);
    const timeoutSeconds = Number(query.get("timeoutSeconds")) || DEFAULT_TIMEOUT_SECONDS;
    const deadline = this.#clock.setTimeout(close, timeoutSeconds * 1000);
    const lastBookmarkMs = timeoutSeconds * 1000 - LAST_BOOKMARK_MS;
    const lastBookmark = lastBookmarkMs > 0 ? this.#clock.setTimeout(bookmark, lastBookmarkMs) : undefined;
    return () => {
      this.#clock.clearTimeout(lastBookmark);
      this.#clock.clearTimeout(ticker);
      this.#clock.clearTimeout(deadline);
    };
  }
}
