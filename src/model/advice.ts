import type { Address } from "./address.ts";
import { command } from "./text.ts";

/** A command to suggest in a remedy. The engine adds the flags of the command that was run. */
export function applyCommand(address: Address, ...flags: readonly string[]): string {
  return command("teardown", "apply", address, ...flags);
}
