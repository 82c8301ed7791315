import { type Guards, InputError, type Teardown, TeardownError } from "../../index.ts";
import { parseAddress } from "../../model/address.ts";
import { printable, suggest } from "../../model/text.ts";
import { openEngine } from "../engine.ts";
import { EXIT } from "../exit.ts";
import type { Flags } from "../flags.ts";
import { type Host, printLines, toJson } from "../host.ts";
import { configPath, loadGuards } from "../input/config.ts";
import { providerNames } from "../providers.ts";
import { type Section, sectionLines } from "../views/sections.ts";
import { styleFor } from "../views/style.ts";
import { cloudName } from "../views/words.ts";

type Checkup =
  | ({ readonly cloud: string; readonly status: "ok" | "refused" } & Awaited<ReturnType<Teardown["identify"]>>)
  | { readonly cloud: string; readonly status: "failed"; readonly code: string; readonly message: string };

async function check(teardown: Teardown, cloud: string, guards: Guards, signal: AbortSignal): Promise<Checkup> {
  try {
    const identity = await teardown.identify(cloud, { signal });
    const { provider, id } = identity;
    const allowed = (guards.allow?.[provider]?.includes(id) ?? true) && !guards.forbid?.[provider]?.includes(id);
    return { cloud: cloudName(identity), status: allowed ? "ok" : "refused", ...identity };
  } catch (error) {
    if (signal.aborted || !(error instanceof TeardownError)) throw error;
    return { cloud, status: "failed", code: error.code, message: error.message };
  }
}

function sectionOf(checkup: Checkup): Section {
  const title = printable(checkup.cloud);
  if (checkup.status === "failed") {
    return { title, mark: "x", colour: "red", rows: [{ text: checkup.message }], more: 0 };
  }
  const { status, label, id, user, source } = checkup;
  const notes = [
    `id: ${id}`,
    ...(user ? [`user: ${user}`] : []),
    ...(source ? [`credentials: ${source}`] : []),
    ...(status === "refused" ? ["refused: the config does not allow this id"] : []),
  ];
  const look = status === "ok" ? ({ mark: "+", colour: "green" } as const) : ({ mark: "!", colour: "yellow" } as const);
  return { title, ...look, rows: [{ text: label, notes }], more: 0 };
}

/** Few people use all four providers, so unless some are named, one that works is enough. */
function exitCodeOf(checkups: readonly Checkup[], named: boolean): number {
  const any = (status: Checkup["status"]): boolean => checkups.some((checkup) => checkup.status === status);
  if (!named && any("ok")) return EXIT.ok;
  if (named && any("failed")) return EXIT.failed;
  if (any("refused")) return EXIT.refused;
  return named ? EXIT.ok : EXIT.failed;
}

export async function run(args: readonly string[], flags: Flags, host: Host): Promise<number> {
  const names = providerNames(host);
  for (const { provider } of args.map(parseAddress)) {
    if (names.includes(provider)) continue;
    throw new InputError("unknown-provider", `There is no provider "${provider}". ${suggest(provider, names)}`);
  }
  const guards = await loadGuards(flags, host);
  const teardown = openEngine(flags, host);
  const clouds = args.length > 0 ? args : names;
  const checkups = await Promise.all(clouds.map((cloud) => check(teardown, cloud, guards, host.signal)));
  const config = configPath(flags, host);
  if (flags.json) {
    host.stdout.write(toJson({ version: 1, config: config ?? null, clouds: checkups }));
  } else {
    const lines = sectionLines(checkups.map(sectionOf), styleFor(host.stdout, host.env));
    printLines(host.stdout, [...lines, `Guards: ${printable(config ?? "none, since there is no config file")}`]);
  }
  return exitCodeOf(checkups, args.length > 0);
}
