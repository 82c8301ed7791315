import { createInterface } from "node:readline";
import { RefusedError } from "../index.ts";
import type { Host } from "./host.ts";

export function canAsk(host: Host): boolean {
  return Boolean(host.stdin.isTTY && host.stderr.isTTY);
}

/** One line from the person at the terminal, or undefined if the input ends first. */
export async function ask(prompt: string, host: Host): Promise<string | undefined> {
  host.stderr.write(prompt);
  // Outside raw mode the terminal edits the line itself, and Ctrl-C stays a signal.
  const reader = createInterface({ input: host.stdin, terminal: false, signal: host.signal });
  const answer = await new Promise<string | undefined>((resolve) => {
    reader.once("line", resolve).once("close", () => resolve(undefined));
  });
  reader.close();
  host.stderr.write("\n");
  host.signal.throwIfAborted();
  return answer?.trim();
}

/** Throws unless a person at a terminal types `yes`. */
export async function requireConsent(question: string, host: Host): Promise<void> {
  if (!canAsk(host)) {
    throw new RefusedError(
      "no-consent",
      "There is no terminal on which to ask for confirmation, so nothing was changed. Add --yes, or apply a plan that you saved with teardown plan --out.",
    );
  }
  const answer = await ask(`\n${question}\nType yes to go ahead: `, host);
  if (answer !== "yes") throw new RefusedError("no-consent", 'The answer was not "yes". Nothing was changed.');
}
