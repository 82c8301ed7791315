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
  "delete-eks-cluster": [120_000, 600_000],
  "update-eks-cluster": [5000, 30_000],
  /** How long EKS drains a node group before it ends the instances. */
  "drain-node-group": [60_000, 240_000],
  /** Counted from the end of its Auto Scaling group. */
  "delete-eks-node-group": [5000, 30_000],
  "delete-eks-fargate-profile": [120_000, 300_000],
  /** How long a stack takes to begin, and so to find that an export is in use. */
  "begin-stack-deletion": [2000, 6000],
  /** What a stack spends on each member before it asks for its deletion. */
  "reach-stack-member": [500, 2000],
  /** How long a stack waits for a member that is held. AWS often waits longer. */
  "retry-stack-member": [60_000, 120_000],
  "delete-db-instance": [300_000, 900_000],
  "delete-db-cluster": [60_000, 240_000],
  "snapshot-database": [60_000, 240_000],
  "free-database-interface": [10_000, 300_000],
  "delete-mount-target": [30_000, 90_000],
  "delete-file-system": [3000, 15_000],
  "free-function-interface": [300_000, 1_500_000],
  "delete-queue": [5000, 60_000],
  /** How long a writer takes to make its log group again. */
  "remake-log-group": [5000, 60_000],
  "delete-transit-gateway-attachment": [60_000, 300_000],
  "delete-instance-connect-endpoint": [60_000, 300_000],
  "disassociate-security-group": [2000, 10_000],
  "delete-route-server-part": [10_000, 120_000],
  "disassociate-local-gateway": [10_000, 40_000],
  "detach-vpn-gateway": [60_000, 300_000],
  "delete-vpn-gateway": [2000, 10_000],
  "delete-vpn-connection": [30_000, 180_000],
} as const satisfies Record<string, readonly [number, number]>;

export type OperationName = keyof typeof AWS_TIMINGS;
