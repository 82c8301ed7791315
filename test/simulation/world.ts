import type { SimulatedCloud } from "../../sandbox/core/cloud.ts";
import type { World } from "../../sandbox/core/world.ts";
import type { TeardownRequest } from "../../src/model/request.ts";

/** A small random world, and what its maker knows must become of it. No planner is asked. */
export interface GeneratedWorld {
  clouds: SimulatedCloud[];
  request: TeardownRequest;
  /** Uids that must be gone when a run succeeds. */
  mustGo: Set<string>;
  /** Uids that may go or stay, such as links. Every item in neither set must survive whatever happens. */
  mayGo: Set<string>;
  /** Those of `mustGo` that a cluster or its cloud deletes by itself, after the last thing that led to them has gone. */
  handedOver?: Set<string>;
  /** The request ought to be refused, changing nothing. */
  refused?: boolean;
  /** What other people might do. Each does nothing if it no longer applies, and corrects the sets if it does. */
  meddling: Meddling[];
}

export interface Meddling {
  name: string;
  /** Someone else deleting a doomed thing is safe at any moment. The rest happen only while no step is running. */
  anyTime?: boolean;
  happen(): void;
}

/** Draws from `world.random` alone. */
export type WorldGenerator = (world: World) => GeneratedWorld;
