import { homedir } from "node:os";
import { join } from "node:path";
import type { Settings } from "./access/settings.ts";
import type { TeardownOptions } from "./model/api.ts";
import { systemClock } from "./model/clock.ts";
import { readConfigFile } from "./model/config-file.ts";
import { InputError } from "./model/errors.ts";

const DEFAULT_API_SHARE = 0.5;

/** Checks the options, and fills in their defaults. */
export function settingsOf(options: TeardownOptions): Settings {
  const { providers, apiShare = DEFAULT_API_SHARE, guards = {}, clock = systemClock, random = Math.random } = options;
  if (!Array.isArray(providers) || providers.some((provider) => typeof provider?.connect !== "function")) {
    throw new InputError("bad-options", "providers must be a list of providers, such as [openstack()].");
  }
  if (!(apiShare > 0 && apiShare <= 1)) {
    throw new InputError(
      "bad-options",
      `The API share must be above 0 and at most 1, such as 0.5, but it is ${apiShare}.`,
    );
  }
  const { transport, logger, env = process.env, readFile = readConfigFile, sharedFlags = [] } = options;
  return {
    providers,
    clock,
    random,
    transport,
    env,
    readFile,
    apiShare,
    guards,
    sharedFlags,
    logger,
    buckets: new Map(),
  };
}

export function defaultStateDir(env: Settings["env"]): string {
  return (
    env.TEARDOWN_STATE_DIR || join(env.XDG_STATE_HOME || join(env.HOME || homedir(), ".local", "state"), "teardown")
  );
}
