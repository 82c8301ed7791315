// The provider's second entry point, which is not published: how the operator logs in with a cluster's own Secret.
import { InputError, type Provider, printable } from "../../../src/model/index.ts";
import { parseIni } from "../api/ini.ts";
import type { AwsCredentials, AwsOptions } from "../api/settings.ts";
import { aws } from "../index.ts";

export { awsInfrastructure } from "./infrastructure.ts";

const HARMLESS = /^(aws_(access_key_id|secret_access_key|session_token)|region|output|sts_regional_endpoints)$/;

/** Reads the keys in a Secret of OpenShift, or in that of an AWSClusterStaticIdentity. */
export function keysInSecret(data: Readonly<Record<string, string>>, source: string): AwsCredentials {
  const bad = (why: string): InputError => new InputError("bad-aws-config", printable(`${source} ${why}.`));
  // OpenShift prefers a whole credentials file to the single keys beside it.
  const profile = parseIni(data.credentials ?? "").findLast(({ header }) => header.trim() === "default")?.values;
  const refused = [...(profile?.keys() ?? [])].find((key) => !HARMLESS.test(key));
  if (refused) {
    const named = /^[a-z_]+$/.test(refused) ? refused : "an unknown key";
    throw bad(`sets ${named}. A Secret may supply only access keys, and no program, file, role or endpoint`);
  }
  const read = (key: string, alias: string): string | undefined =>
    (profile ? profile.get(key) : (data[key] ?? data[alias]))?.trim() || undefined;
  const accessKeyId = read("aws_access_key_id", "AccessKeyID");
  const secretAccessKey = read("aws_secret_access_key", "SecretAccessKey");
  if (!accessKeyId || !secretAccessKey) throw bad("has no access key id and secret access key");
  return { accessKeyId, secretAccessKey, sessionToken: read("aws_session_token", "SessionToken") };
}

/** A provider that has this one login. A scope such as `prod+eu-west-1` would swap it for one of the operator's profiles. */
export function providerOfLogin(options: AwsOptions): Provider {
  const provider = aws(options);
  return {
    ...provider,
    async connect(scope, runtime) {
      if (/^[a-z0-9-]+$/.test(scope)) return provider.connect(scope, runtime);
      const message = `"${scope}" is not an AWS region. A cluster that has its own login can name only a region, such as eu-west-1.`;
      throw new InputError("bad-address", printable(message));
    },
  };
}
