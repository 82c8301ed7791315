import { createTeardown, type Logger, type Teardown } from "../index.ts";
import type { Guards } from "../model/api.ts";
import { printable } from "../model/text.ts";
import type { Flags } from "./flags.ts";
import { type Host, printLines } from "./host.ts";
import { fractionFlag } from "./input/values.ts";
import { providersOf } from "./providers.ts";

function debugLogger(host: Host): Logger {
  return {
    debug(message, fields = {}) {
      const pairs = Object.entries(fields).flatMap(([key, value]) => (value === undefined ? [] : `${key}=${value}`));
      printLines(host.stderr, [printable(["debug:", message, ...pairs].join(" "))]);
    },
  };
}

export function sharedFlagsOf({ config, stateDir, apiShare }: Flags): string[][] {
  const given = Object.entries({ "--config": config, "--state-dir": stateDir, "--api-share": apiShare });
  return given.flatMap(([name, value]) => (value === undefined ? [] : [[name, value]]));
}

export function openEngine(flags: Flags, host: Host, guards?: Guards): Teardown {
  return createTeardown({
    providers: providersOf(host),
    env: host.env,
    stateDir: flags.stateDir,
    apiShare: fractionFlag("--api-share", flags.apiShare),
    logger: flags.debug ? debugLogger(host) : undefined,
    guards,
    advice: "flags",
    sharedFlags: sharedFlagsOf(flags),
    ...host.engine,
  });
}
