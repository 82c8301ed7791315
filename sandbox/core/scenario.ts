import type { TeardownRequest } from "../../src/model/request.ts";
import type { SimulatedCloud } from "./cloud.ts";
import type { World } from "./world.ts";

/** A ready-made world and the request that tears it down: one choice of `teardown demo`. */
export interface Scenario {
  readonly name: string;
  /** One or two sentences: what is there, and what is hard about deleting it. */
  readonly summary: string;
  build(world: World): { readonly clouds: readonly SimulatedCloud[]; readonly request: TeardownRequest };
}
