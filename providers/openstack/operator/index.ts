// The provider's second entry point, which is not published: how the operator logs in with a cluster's own Secret.

import { InputError, type Provider, printable } from "../../../src/model/index.ts";
import { isRecord } from "../../../src/model/json.ts";
import { parseSecretYaml } from "../../common/yaml.ts";
import { flatten, inRegion } from "../api/config-values.ts";
import type { OpenStackCloud } from "../api/options.ts";
import { openstack } from "../index.ts";

export { openStackInfrastructure } from "./infrastructure.ts";

/** All that is taken from a Secret. None of these can name a file, a program or a second endpoint. */
const LOGIN =
  /^(auth_type|username|password|token|trust_id|(user|project|domain|user_domain|project_domain|default_domain)_(id|name)|default_domain|application_credential_(id|name|secret)|region_name|interface|endpoint_type|verify|has_\w+)$/;
/** Leaving one of these out would send the requests elsewhere than its author meant. */
const REFUSED = /^(cert|key|\w*endpoint(_override)?)$/;
const AUTH_TYPES = /^(v3)?(password|token|applicationcredential)$/;

/** Reads `clouds.yaml` and `cacert` from a Secret, as Cluster API and OpenShift do. */
export function cloudInSecret(
  data: Readonly<Record<string, string>>,
  cloudName: string,
  region: string | undefined,
  source: string,
): { authUrl: URL; cloud: OpenStackCloud } {
  const bad = (why: string): InputError => new InputError("bad-cloud-config", printable(`${source} ${why}.`));
  const { "clouds.yaml": text, cacert } = data;
  if (text === undefined) throw bad("has no key clouds.yaml");
  const { whole } = parseSecretYaml(`${source}, clouds.yaml`, text, "bad-cloud-config");
  const entry = isRecord(whole) && isRecord(whole.clouds) ? whole.clouds[cloudName] : undefined;
  if (!isRecord(entry)) throw bad(`has no cloud "${cloudName}" in its clouds.yaml`);
  // Those controllers go by region_name alone.
  const values = flatten(inRegion({ ...entry, regions: undefined }, undefined, undefined, source));
  const refused = Object.keys(values).find((key) => REFUSED.test(key));
  if (refused)
    throw bad(`sets ${refused}. A Secret may supply only a login, and no file or other endpoint. Remove that key`);
  if (!AUTH_TYPES.test(values.auth_type ?? "password"))
    throw bad(`has the auth_type ${values.auth_type}. Use a password, a token or an application credential`);
  if (!URL.canParse(values.auth_url ?? "")) throw bad("needs an auth_url such as https://keystone.example:5000/v3");
  if (cacert?.trim() && !cacert.includes("-----BEGIN ")) throw bad("has a key cacert that is not a PEM certificate");
  const authUrl = new URL(values.auth_url ?? "");
  // The cacert in clouds.yaml is a path on the cluster's own nodes, which its controllers ignore too.
  const cloud = {
    ...Object.fromEntries(Object.entries(values).filter(([key]) => LOGIN.test(key))),
    ...(region && { region_name: region }),
    auth_url: `${authUrl.origin}${authUrl.pathname}`,
    cacert: cacert?.trim(),
  };
  return { authUrl, cloud };
}

/** A provider that has this one cloud, and can read no file. */
export function providerOfCloud(scope: string, cloud: OpenStackCloud, source: string): Provider {
  const provider = openstack({ clouds: { [scope]: cloud }, source: source.replace(/^The/, "the") });
  return { ...provider, connect: (name, runtime) => provider.connect(name, { ...runtime, readFile: () => undefined }) };
}
