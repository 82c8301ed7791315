// What `openstack@*` stands for.
import { type EveryScope, InputError, printable, type Runtime } from "../../../src/model/index.ts";
import { type Clouds, defaultScope, type Layers, layersOf } from "./config.ts";
import { findConfigFile } from "./config-files.ts";
import { flatten, listedRegions, variablesIn } from "./config-values.ts";
import { scopeIn } from "./scope.ts";

const SECRETS = ["password", "token", "application_credential_secret", "client_secret", "access_token"];

function scopesOf(name: string, { entry, vendor, source }: Layers): string[] {
  try {
    const regions = listedRegions(entry, vendor, source);
    return regions.length > 1 ? regions.map((region) => scopeIn(name, region.name)) : [name];
  } catch {
    // Opening the entry fails in the same way, and that is reported without stopping the others.
    return [name];
  }
}

/** A variable fills in the secret that an entry lacks. It was set for one cloud, and must not be sent to others. */
function checkSecretsStayPut(all: readonly Layers[], { env }: Runtime): void {
  const given = flatten(variablesIn(env));
  const secret = SECRETS.find((key) => given[key]);
  // An entry with another address than OS_AUTH_URL is refused before anything is sent.
  if (!secret || given.auth_url) return;
  const takers = all.map(({ entry, vendor = {} }) => flatten(vendor, entry));
  const urls = takers.flatMap((values) => (SECRETS.some((key) => values[key]) ? [] : (values.auth_url ?? [])));
  const hosts = new Set(urls.map((url) => (URL.canParse(url) ? new URL(url).host : url)));
  if (hosts.size < 2) return;
  const message = `openstack@* would send OS_${secret.toUpperCase()} to several clouds: ${[...hosts].join(", ")}. Put each entry's secret in secure.yaml, or name the entries that share this one as targets.`;
  throw new InputError("conflicting-variables", printable(message));
}

/** Each entry of clouds.yaml, in each region that it lists. */
export async function everyEntry(runtime: Runtime, given: Clouds | undefined): Promise<EveryScope> {
  const names = Object.keys(given ?? (await findConfigFile("clouds", runtime))?.clouds ?? {});
  if (names.length === 0) return { scopes: [await defaultScope(runtime, given)], notes: [] };
  const entries = await Promise.all(names.map(async (name) => ({ name, ...(await layersOf(name, runtime, given)) })));
  if (!given) checkSecretsStayPut(entries, runtime);
  return { scopes: entries.flatMap((each) => scopesOf(each.name, each)), notes: [] };
}
