import { InputError, type Teardown, TeardownError } from "../../index.ts";
import { parseAddress } from "../../model/address.ts";
import type { Guards } from "../../model/api.ts";
import { listAgainst } from "../../model/guards.ts";
import { plural, printable } from "../../model/text.ts";
import { unknownProvider } from "../../model/unknown-provider.ts";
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
    const status = listAgainst(guards, identity.provider, identity.id) ? "refused" : "ok";
    return { cloud: cloudName(identity), status, ...identity };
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
    ...(status === "refused" ? ["refused: the config file does not allow this id"] : []),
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

/** Unlike the rest of `doctor`, it prints no name or id, so that it can be pasted into a bug report. */
async function report(teardown: Teardown, clouds: readonly string[], flags: Flags, host: Host): Promise<number> {
  const [cloud] = clouds;
  if (cloud === undefined || clouds.length > 1)
    throw new InputError("bad-options", "--check takes one controller, as in: teardown doctor juju --check");
  const { provider, checks = [] } = await teardown.identify(cloud, { signal: host.signal, check: true });
  const count = checks.flatMap(({ differences }) => differences).length;
  const lines = checks.flatMap(({ what, count: replies, differences }) => [
    `${differences.length > 0 ? "x" : replies > 0 ? "+" : "-"} ${what}: ${replies > 0 ? `${replies} checked` : "not checked, since there is none"}`,
    ...differences.map((difference) => `    ${difference}`),
  ]);
  const verdict =
    count > 0
      ? `Found ${plural(count, "difference")} from what teardown expects. This report has no names or secrets, so please paste it into a bug report.`
      : "Every reply is as teardown expects. Nothing was changed.";
  if (flags.json) host.stdout.write(toJson({ version: 1, provider, checks }));
  else printLines(host.stdout, [...lines, verdict].map(printable));
  return count > 0 ? EXIT.failed : EXIT.ok;
}

export async function run(args: readonly string[], flags: Flags, host: Host): Promise<number> {
  const names = providerNames(host);
  for (const { provider } of args.map(parseAddress)) {
    if (!names.includes(provider)) throw unknownProvider(provider, names);
  }
  const guards = await loadGuards(flags, host);
  const teardown = openEngine(flags, host);
  if (flags.check) return report(teardown, args, flags, host);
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
