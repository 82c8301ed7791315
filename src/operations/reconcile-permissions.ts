import type { Clouds } from "../access/clouds.ts";
import type { Execution } from "../executor/execution.ts";
import { checkPermissions } from "../executor/preflight.ts";

// By engine, so that no two share anything.
const underWay = new WeakMap<Clouds, Map<string, Promise<void>>>();

/**
 * Plans of the same shape that begin together share one check, since each dry run spends the rate limit that the real
 * call needs. Only a pass is shared: a refusal may be about another plan's resources, so each then asks for itself.
 */
export function checkPermissionsTogether(clouds: Clouds, execution: Execution): Promise<void> {
  const checks = underWay.get(clouds) ?? new Map<string, Promise<void>>();
  underWay.set(clouds, checks);
  const shape = JSON.stringify([execution.shared.view.key, [...execution.lanes.keys()].sort()]);
  const others = checks.get(shape);
  if (others) return others.catch(() => checkPermissions(execution));
  const own = checkPermissions(execution).finally(() => checks.delete(shape));
  checks.set(shape, own);
  return own;
}
