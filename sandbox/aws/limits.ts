import type { Clock } from "../../src/model/clock.ts";
import { obtain } from "../../src/model/collections.ts";

export interface BucketLimit {
  readonly size: number;
  readonly refillPerSecond: number;
}

/** EC2's published defaults. Each action has a bucket of its own, shared by every caller in the account and region. */
const EC2_LIMITS = {
  describe: { size: 100, refillPerSecond: 20 },
  /** The larger kinds, described with no filter, id or page size. */
  unfilteredDescribe: { size: 50, refillPerSecond: 10 },
  change: { size: 50, refillPerSecond: 5 },
  /** Terminating and stopping also spend one of these for each instance. */
  perInstance: { size: 1000, refillPerSecond: 20 },
  actions: {
    TerminateInstances: { size: 100, refillPerSecond: 5 },
    DeleteVolume: { size: 100, refillPerSecond: 5 },
    DeleteNetworkInterface: { size: 100, refillPerSecond: 5 },
    DeleteSnapshot: { size: 100, refillPerSecond: 5 },
    DeregisterImage: { size: 100, refillPerSecond: 5 },
    ModifyNetworkInterfaceAttribute: { size: 100, refillPerSecond: 5 },
    CreateTags: { size: 100, refillPerSecond: 10 },
    DeleteTags: { size: 100, refillPerSecond: 10 },
    DeleteNatGateway: { size: 10, refillPerSecond: 1 },
    DeleteVpcEndpoints: { size: 4, refillPerSecond: 0.3 },
  } as Readonly<Record<string, BucketLimit>>,
} as const;

const COSTLY_WHEN_UNFILTERED = /^Describe(Instances|Volumes|NetworkInterfaces|SecurityGroups|Snapshots)$/;
const CHARGED_PER_INSTANCE = /^(Terminate|Stop)Instances$/;
// Refills are sums of fractions, so a caller who keeps exactly to the rate may fall short by a rounding error.
const ROUNDING = 1e-9;

/** The bucket that an ordinary call of this action draws on. */
export function ec2LimitOf(action: string): BucketLimit {
  return EC2_LIMITS.actions[action] ?? (action.startsWith("Describe") ? EC2_LIMITS.describe : EC2_LIMITS.change);
}

export interface Usage {
  readonly unfiltered?: boolean;
  readonly instances?: number;
}

export class Buckets {
  readonly #clock: Clock;
  readonly #levels = new Map<string, { tokens: number; at: number }>();

  constructor(clock: Clock) {
    this.#clock = clock;
  }

  /** Takes the tokens for one call. False means that it is throttled, and nothing was taken. */
  spend(action: string, { unfiltered = false, instances = 1 }: Usage = {}): boolean {
    const calls =
      unfiltered && COSTLY_WHEN_UNFILTERED.test(action)
        ? this.#level(`${action} unfiltered`, EC2_LIMITS.unfilteredDescribe)
        : this.#level(action, ec2LimitOf(action));
    const charges = [{ level: calls, cost: 1 }];
    if (CHARGED_PER_INSTANCE.test(action)) {
      charges.push({ level: this.#level(`${action} instances`, EC2_LIMITS.perInstance), cost: instances });
    }
    if (charges.some(({ level, cost }) => level.tokens + ROUNDING < cost)) return false;
    for (const { level, cost } of charges) level.tokens -= cost;
    return true;
  }

  #level(name: string, { size, refillPerSecond }: BucketLimit): { tokens: number } {
    const now = this.#clock.now();
    const level = obtain(this.#levels, name, () => ({ tokens: size, at: now }));
    level.tokens = Math.min(size, level.tokens + ((now - level.at) * refillPerSecond) / 1000);
    level.at = now;
    return level;
  }
}
