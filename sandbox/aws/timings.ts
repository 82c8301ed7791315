/**
 * The least and most milliseconds that each slow operation takes. `world.operations` and `world.stalled` know each as
 * `aws:<name>`. The ranges are estimates of what is usual; they were not measured on AWS.
 */
export const AWS_TIMINGS = {
  terminate: [30_000, 90_000],
  stop: [20_000, 60_000],
  "detach-volume": [3000, 12_000],
  "delete-volume": [1000, 6000],
  "detach-interface": [2000, 10_000],
  snapshot: [20_000, 90_000],
  "delete-nat-gateway": [40_000, 90_000],
  /** How long a NAT gateway that says `deleted` still holds its address. */
  "free-nat-address": [1000, 8000],
  "delete-endpoint": [30_000, 120_000],
  "delete-gateway-endpoint": [1000, 5000],
  /** How long each interface outlives its balancer. */
  "free-balancer-interface": [20_000, 300_000],
  /** Counted from the end of the group's last instance. */
  "delete-auto-scaling-group": [5000, 30_000],
  "lifecycle-hook": [60_000, 180_000],
  "replace-instance": [20_000, 90_000],
} as const satisfies Record<string, readonly [number, number]>;

export type OperationName = keyof typeof AWS_TIMINGS;
