import { defineProvider, type Provider, printable, type Runtime, type Session } from "../../src/model/index.ts";
import { heeding } from "../common/heeded-flags.ts";
import { assembleKinds } from "../kit/index.ts";
import { type Knowledge, OpenStackClient } from "./api/client.ts";
import { projectIn } from "./api/collection.ts";
import { defaultScope, loadConfig } from "./api/config.ts";
import { everyEntry } from "./api/every-entry.ts";
import { identityUrl } from "./api/login.ts";
import type { OpenStackOptions } from "./api/options.ts";
import { clusterOf } from "./clusters/cluster.ts";
import { HEEDED_FLAGS } from "./declaring/heeded-flags.ts";
import { tagsInUseAmong } from "./declaring/tags.ts";
import { hosting } from "./hosting.ts";
import { KINDS } from "./kinds/index.ts";
import { parseNative } from "./naming/native.ts";
import { terraform } from "./naming/terraform.ts";
import { TAG_CAVEAT } from "./naming/unsearched.ts";
import { withOrphans } from "./projects/orphans.ts";

export type { OpenStackAuth, OpenStackCloud, OpenStackOptions } from "./api/options.ts";

const kinds = assembleKinds(
  heeding(HEEDED_FLAGS, [
    ...KINDS.map((kind) => (kind.name === "project" ? withOrphans(kind, KINDS) : kind)),
    clusterOf(KINDS),
  ]),
);
const services = [...new Set(KINDS.map(({ service }) => service))];
const tagsInUse = tagsInUseAmong(kinds);

/** How long a login and its catalog serve later sessions. */
const REUSE_MS = 600_000;

export function openstack({ clouds, source, pageSize }: OpenStackOptions = {}): Provider {
  const logins = new Map<string, { settings: string; transport: unknown; at: number; knowledge: Knowledge }>();

  async function connect(scope: string, runtime: Runtime): Promise<Session<OpenStackClient>> {
    const config = await loadConfig(scope, runtime, clouds, source);
    const settings = JSON.stringify(config.values);
    const last = logins.get(scope);
    const isSame = last?.settings === settings && last.transport === runtime.transport;
    const isUsable = isSame && (last.knowledge.login.isSingleUse || runtime.clock.now() - last.at < REUSE_MS);
    const reused = isUsable ? last.knowledge : undefined;
    const client = await OpenStackClient.open(config, runtime, { services, pageSize }, reused);
    const { knowledge, project } = client;
    if (!reused) logins.set(scope, { settings, transport: runtime.transport, at: runtime.clock.now(), knowledge });
    const region = client.endpoints.region || undefined;
    const { origin } = new URL(identityUrl(config));
    const label = printable(`project ${project.name}${region ? ` in ${region}` : ""} at ${origin}`);
    const identity = { id: project.id, label, user: knowledge.login.user, source: config.source, region };
    return { client, identity, tagsInUse, release: () => client.release() };
  }

  return defineProvider({
    name: "openstack",
    kinds,
    defaultScope: (runtime) => defaultScope(runtime, clouds),
    everyScope: (runtime) => everyEntry(runtime, clouds),
    connect,
    parseNative,
    hosting,
    terraform,
    accountOf: projectIn,
    ignores: [
      "--drop-finalizer",
      "--fence-command",
      "--include machines",
      "--include hidden",
      "--include pods",
      "--max-unavailable",
    ],
    tagCaveat: TAG_CAVEAT,
  });
}
