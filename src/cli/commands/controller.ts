import { randomBytes } from "node:crypto";
import { hostname } from "node:os";
import { runController } from "../../controller/index.ts";
import {
  type CredentialOptions,
  covers,
  type LeaseOptions,
  type Log,
  POWERS,
  type SweepOptions,
} from "../../controller/options.ts";
import { InputError } from "../../index.ts";
import { DEFAULT_STALE_AFTER } from "../../model/request.ts";
import { printable } from "../../model/text.ts";
import type { ControllerFlags } from "../controller-flags.ts";
import { EXIT } from "../exit.ts";
import type { Host } from "../host.ts";
import { loadGuards } from "../input/config.ts";
import { countFlag, durationFlag, fractionFlag } from "../input/values.ts";
import { providersOf } from "../providers.ts";

const MOST_SHARDS = 64;

const bad = (message: string): InputError => new InputError("bad-flag", printable(message));

function nameFlag(flag: string, text: string): string {
  if (/^[a-z0-9]([a-z0-9-]{0,61}[a-z0-9])?$/.test(text)) return text;
  throw bad(`${flag} takes a Kubernetes name, of lower-case letters, digits and dashes, not "${text}".`);
}

function periodFlag(flag: string, text: string | undefined, defaultMs: number): number {
  const ms = durationFlag(flag, text) ?? defaultMs;
  if (ms >= 1000 && ms <= 86_400_000) return ms;
  throw bad(`${flag} must be between 1s and 1d.`);
}

function listenFlag(text = "127.0.0.1:8080"): { host: string; port: number } {
  const [, bracketed, plain, port] = /^(?:\[([0-9a-f:.]+)\]|([\w.-]+)):(\d{1,5})$/i.exec(text) ?? [];
  const host = bracketed ?? plain;
  if (host && Number(port) <= 65_535) return { host, port: Number(port) };
  throw bad(`--listen takes a host and a port, such as 0.0.0.0:8080 or [::]:8080, not "${text}".`);
}

function leasesOf(flags: ControllerFlags): LeaseOptions {
  const shards = countFlag("--shards", flags.shards) ?? 1;
  if (shards < 1 || shards > MOST_SHARDS) throw bad(`--shards must be between 1 and ${MOST_SHARDS}.`);
  const words =
    hostname()
      .toLowerCase()
      .match(/[a-z0-9]+/g) ?? [];
  return {
    namespace: nameFlag("--namespace", flags.namespace ?? "teardown-system"),
    name: nameFlag("--name", flags.name ?? "teardown"),
    identity: [...words, randomBytes(4).toString("hex")].join("-"),
    shards,
    durationMs: periodFlag("--lease-duration", flags.leaseDuration, 15_000),
  };
}

function sweepOf(flags: ControllerFlags): SweepOptions | undefined {
  const { sweep, sweepDelete, sweepInterval, sweepLimit, staleAfter } = flags;
  if (!sweep && !sweepDelete) {
    if (sweepInterval ?? sweepLimit ?? staleAfter) throw bad("The sweep is tuned, but it is off. Add --sweep.");
    return undefined;
  }
  durationFlag("--stale-after", staleAfter);
  return {
    mode: sweepDelete ? "delete" : "report",
    intervalMs: periodFlag("--sweep-interval", sweepInterval, 300_000),
    limit: countFlag("--sweep-limit", sweepLimit) ?? 10,
    staleAfter: staleAfter ?? DEFAULT_STALE_AFTER,
  };
}

function namespacesFlag(flag: string, names: readonly string[] = []): string[] {
  return names.map((each) => (each === "*" ? each : nameFlag(flag, each)));
}

function credentialsOf({
  credentialsFrom,
  allowEndpoint = [],
  capaNamespace,
  clusters = [],
}: ControllerFlags): CredentialOptions {
  const namespaces = namespacesFlag("--credentials-from", credentialsFrom);
  const uncovered = clusters.find((each) => !covers(namespaces, each));
  if (uncovered) throw bad(`A Cluster is deleted only with its own login. Add --credentials-from ${uncovered}.`);
  if (namespaces.length === 0 && (allowEndpoint.length > 0 || capaNamespace))
    throw bad("--allow-endpoint and --capa-namespace apply only to a cluster's own Secret. Add --credentials-from.");
  return {
    namespaces,
    endpoints: allowEndpoint,
    capaNamespace: capaNamespace && nameFlag("--capa-namespace", capaNamespace),
  };
}

function jsonLog({ stderr }: Host, debug: boolean | undefined): Log {
  return (level, message, fields) => {
    if (level === "debug" && !debug) return;
    // JSON leaves DEL as it is, and `printable` would give it an escape that JSON does not have.
    const line = JSON.stringify({ time: new Date().toISOString(), level, message, ...fields });
    stderr.write(`${printable(line.replaceAll("\x7f", "\\u007f"))}\n`);
  };
}

export async function run(_args: readonly string[], flags: ControllerFlags, host: Host): Promise<number> {
  const { allow = [], permit = [], machines = [], clusters = [], requireApproval } = flags;
  const sweep = sweepOf(flags);
  const credentials = credentialsOf(flags);
  const needsOwnLogin = machines.some((each) => !covers(credentials.namespaces, each));
  if (allow.length === 0 && (needsOwnLogin || (!sweep && machines.length + clusters.length === 0))) {
    throw bad("No cloud is allowed, so every object would be refused. Add --allow, such as --allow aws@eu-west-1.");
  }
  await runController({
    allow,
    permit: POWERS.filter((power) => permit.includes(power)),
    requireApproval,
    machineNamespaces: namespacesFlag("--machines", machines),
    clusterNamespaces: namespacesFlag("--clusters", clusters),
    credentials,
    sweep,
    leases: leasesOf(flags),
    listen: listenFlag(flags.listen),
    engine: {
      providers: providersOf(host),
      env: host.env,
      apiShare: fractionFlag("--api-share", flags.apiShare),
      guards: await loadGuards(flags, host),
      ...host.engine,
    },
    log: jsonLog(host, flags.debug),
    signal: host.signal,
  });
  return EXIT.ok;
}
