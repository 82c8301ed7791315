import type { ClusterInfrastructure } from "../credentials/infrastructure.ts";
import type { Machine } from "../machines/hooks.ts";
import type { MachinePool } from "./shape.ts";

/** What the other objects say of a Cluster. */
export interface Surroundings {
  readonly infrastructure: ClusterInfrastructure;
  readonly machines: readonly Machine[];
  readonly pools: readonly MachinePool[];
}
