#!/usr/bin/env node
import { Interruption } from "./exit.ts";
import { main } from "./main.ts";

const SIGNALS = ["SIGINT", "SIGTERM"] as const;
// Under npx, one Ctrl-C arrives twice: from the terminal, and again from npm.
const ECHO_MS = 500;

const interrupted = new AbortController();

function interrupt(name: (typeof SIGNALS)[number]): void {
  interrupted.abort(new Interruption(name));
  // With no listener left, the next signal ends the process at once.
  setTimeout(() => {
    for (const each of SIGNALS) process.off(each, interrupt);
  }, ECHO_MS).unref();
}
for (const name of SIGNALS) process.on(name, interrupt);

// Losing the reader must neither stop a run halfway nor change what its exit code says.
let outputFailure: Error | undefined;
process.stderr.on("error", () => {});
process.stdout.on("error", (error: NodeJS.ErrnoException) => {
  if (error.code !== "EPIPE") outputFailure ??= error;
});

process.env.AWS_SDK_JS_NODE_VERSION_SUPPORT_WARNING_DISABLED ??= "true";

const code = await main({
  argv: process.argv.slice(2),
  env: process.env,
  get stdin() {
    return process.stdin;
  },
  stdout: process.stdout,
  stderr: process.stderr,
  signal: interrupted.signal,
});

const flush = (stream: NodeJS.WriteStream): Promise<void> =>
  new Promise((resolve) => stream.write("", () => setImmediate(resolve)));
await flush(process.stdout);
if (outputFailure) process.stderr.write(`Error: could not write the output: ${outputFailure.message}\n`);
await flush(process.stderr);
process.exit(code || (outputFailure ? 1 : 0));
