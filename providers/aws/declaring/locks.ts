import { applyCommand, CloudError, type Resource } from "../../../src/model/index.ts";
import type { AwsContext } from "../api/client.ts";

/** Only for a resource that was to be deleted: this command deletes it. */
export function applyUnlocking({ kind, id }: Resource, context: AwsContext): string {
  return applyCommand(context.address(kind, id), "--unlock");
}

/** For a protection that costs a read for each resource, and that only planning reads. Later, AWS's refusal tells. */
export function explainLock(error: unknown, lock: string, lift: string): unknown {
  const isLock = error instanceof CloudError && error.code === "OperationNotPermitted";
  if (!isLock || !/protect|disableApi/i.test(error.message)) return error;
  const remedy = `Lift the protection with: ${lift}`;
  const { code, requestId } = error;
  return new CloudError("fatal", error.message, { code, requestId, hold: { code: "locked", reason: lock, remedy } });
}
