// The reasons for leaving a resource that several kinds share.
import type { Address, Fact } from "../../../src/model/index.ts";

/** It is left unless it was named, since a read that would show whether it is needed is not allowed. */
export function unchecked(address: Address, reason: string, heldBy?: Address): Fact {
  const remedy = `Allow that call, or name ${address} as a target.`;
  const unless = { heldBy, unlessHolderGoes: true, unlessNamed: true };
  return { type: "blocks", address, code: "unchecked", reason, remedy, ...unless, leaves: true };
}

/** `keptAs` is what the user passes to `--keep`. */
export function unsupportedFact(address: Address, reason: string, keptAs: string): Fact {
  const remedy = `Delete it with its own service, or add --keep ${keptAs} to accept that it stays.`;
  return { type: "blocks", address, code: "unsupported", reason, remedy, leaves: true };
}
