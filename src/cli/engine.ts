import { createTeardown, InputError, type Logger, type Teardown, type TeardownOptions } from "../index.ts";
import type { Guards } from "../model/api.ts";
import { printable } from "../model/text.ts";
import type { Flags } from "./flags.ts";
import { type Host, printLines } from "./host.ts";
import { providersOf } from "./providers.ts";

function debugLogger(host: Host): Logger {
  return {
    debug(message, fields = {}) {
      const pairs = Object.entries(fields).flatMap(([key, value]) => (value === undefined ? [] : `${key}=${value}`));
      printLines(host.stderr, [printable(["debug:", message, ...pairs].join(" "))]);
    },
  };
}

function parseShare(text: string): number {
  const share = /^\d*\.?\d+$/.test(text) ? Number(text) : 0;
  if (share > 0 && share <= 1) return share;
  throw new InputError("bad-flag", `--api-share takes a fraction above 0 and up to 1, such as 0.25, not "${text}".`);
}

export function sharedFlagsOf({ config, stateDir, apiShare }: Flags): string[][] {
  const given = Object.entries({ "--config": config, "--state-dir": stateDir, "--api-share": apiShare });
  return given.flatMap(([name, value]) => (value === undefined ? [] : [[name, value]]));
}

export function engineOptions(flags: Flags, host: Host, guards?: Guards): TeardownOptions {
  return {
    providers: providersOf(host),
    env: host.env,
    stateDir: flags.stateDir,
    apiShare: flags.apiShare === undefined ? undefined : parseShare(flags.apiShare),
    logger: flags.debug ? debugLogger(host) : undefined,
    guards,
    advice: "flags",
    sharedFlags: sharedFlagsOf(flags),
    ...host.engine,
  };
}

export function openEngine(flags: Flags, host: Host, guards?: Guards): Teardown {
  return createTeardown(engineOptions(flags, host, guards));
}
