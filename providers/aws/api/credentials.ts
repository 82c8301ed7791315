// Chooses where the keys come from, in the AWS CLI's order. The SDK's order differs, and when one source fails it goes
// on to the next, either of which can open another account.
import { InputError, noCredentials, printable } from "../../../src/model/index.ts";
import { CREDENTIALS_ADVICE } from "./errors.ts";
import {
  assumeGivenRole,
  assumeRole,
  consoleLogin,
  containerRole,
  instanceRole,
  type Login,
  type LoginContext,
  program,
  singleSignOn,
  webIdentity,
} from "./logins.ts";
import { type AwsCredentials, type AwsRole, type Profile, Settings } from "./settings.ts";

/** The last source. Nothing shows that it is set up, other than that it answers. */
export const INSTANCE_ROLE = "the instance's role";

export interface CredentialSource {
  /** For people. */
  readonly source: string;
  readonly credentials: AwsCredentials | Login;
}

function badProfile({ name }: Profile, problem: string): InputError {
  return new InputError("bad-aws-config", printable(`The AWS profile ${name} ${problem}.`));
}

function keysFrom(where: string, read: (key: string) => string | undefined): AwsCredentials | undefined {
  const [accessKeyId, secretAccessKey] = [read("aws_access_key_id"), read("aws_secret_access_key")];
  if (!accessKeyId) return undefined;
  if (!secretAccessKey)
    throw new InputError(
      "bad-aws-config",
      printable(`There is an access key id in ${where}, but no secret access key.`),
    );
  return {
    accessKeyId,
    secretAccessKey,
    sessionToken: read("aws_security_token") || read("aws_session_token") || undefined,
  };
}

function keysInEnvironment({ runtime }: LoginContext): Login | undefined {
  const keys = keysFrom("the environment", (key) => runtime.env[key.toUpperCase()]);
  return keys && (async () => keys);
}

function keysInFile(
  profile: Profile,
  file: "inConfig" | "inCredentials",
  { options, runtime }: LoginContext,
): Login | undefined {
  const keysIn = (each: Profile): AwsCredentials | undefined =>
    keysFrom(`profile ${each.name}`, (key) => each[file].get(key));
  const first = keysIn(profile);
  // Read again on each refresh: other tools renew temporary keys by rewriting the file.
  return first && (async () => keysIn(new Settings(options, runtime).profileNamed(profile.name)) ?? first);
}

/** These open their own sockets, which a transport is there to prevent. */
function machineRoles({
  runtime: { env, transport },
}: LoginContext): Record<"container" | "instance", Login | undefined> {
  const isContainer = env.AWS_CONTAINER_CREDENTIALS_RELATIVE_URI || env.AWS_CONTAINER_CREDENTIALS_FULL_URI;
  return {
    container: !transport && isContainer ? containerRole : undefined,
    instance: !transport && env.AWS_EC2_METADATA_DISABLED?.toLowerCase() !== "true" ? instanceRole : undefined,
  };
}

/** What a profile holds, other than a role that is assumed with other keys. */
function loginOf(profile: Profile, context: LoginContext): Login | undefined {
  const { all } = profile;
  if (all.has("web_identity_token_file")) return webIdentity((key) => all.get(key), context);
  if (all.has("sso_account_id") || all.has("sso_role_name")) return singleSignOn(profile, context);
  const keys = keysInFile(profile, "inCredentials", context);
  if (keys) return keys;
  if (all.has("login_session")) return consoleLogin(profile, context);
  const command = all.get("credential_process");
  return command ? program(command, context) : keysInFile(profile, "inConfig", context);
}

function assumesRole({ all }: Profile): boolean {
  return all.has("role_arn") && !all.has("web_identity_token_file");
}

function sourceOfRole(profile: Profile, context: LoginContext, visited: readonly string[]): Login | undefined {
  const [name, machine] = [profile.all.get("source_profile"), profile.all.get("credential_source")];
  if (!name === !machine)
    throw badProfile(profile, "has a role_arn, so it needs either source_profile or credential_source");
  if (!name) {
    if (/^Environment$/i.test(machine ?? "")) return keysInEnvironment(context);
    const { container, instance } = machineRoles(context);
    return new Map([
      ["ecscontainer", container],
      ["ec2instancemetadata", instance],
    ]).get(machine?.toLowerCase() ?? "");
  }
  const source = context.settings.profileNamed(name);
  if (source.all.has("aws_access_key_id") || !assumesRole(source)) return loginOf(source, context);
  if (visited.includes(name)) throw badProfile(source, "is its own source_profile, by way of others or directly");
  return roleOf(source, context, visited);
}

function roleOf(profile: Profile, context: LoginContext, visited: readonly string[] = []): Login {
  const source = sourceOfRole(profile, context, [...visited, profile.name]);
  if (!source)
    throw badProfile(profile, "has a role_arn, but its source_profile or credential_source gives no credentials");
  return assumeRole(profile.all, source, context);
}

/** Contacts nothing. */
export function findCredentials(context: LoginContext): CredentialSource {
  const assume = ({ source, credentials }: CredentialSource, role: AwsRole): CredentialSource => ({
    source: printable(`${role.arn}, assumed with ${source}`),
    credentials: assumeGivenRole(
      role,
      typeof credentials === "function" ? credentials : async () => credentials,
      context,
    ),
  });
  return (context.options.assumeRoles ?? []).reduce(assume, firstCredentials(context));
}

function firstCredentials(context: LoginContext): CredentialSource {
  const {
    options,
    settings: { profile },
    runtime,
  } = context;
  if (options.credentials) return { source: "the provider's options", credentials: options.credentials };
  // A profile in the options is like the CLI's --profile, which turns the variables off. AWS_PROFILE does not.
  const env = options.profile ? {} : runtime.env;
  const setting = (key: string): string | undefined => env[`AWS_${key.toUpperCase()}`] || profile.all.get(key);
  // For a profile that was named, the machine's own role would open an account that was not asked for.
  const machine = profile.name === "default" ? machineRoles(context) : undefined;
  const sources: readonly (readonly [string, () => Login | undefined])[] = [
    ["AWS_ACCESS_KEY_ID", () => (env.AWS_ACCESS_KEY_ID ? keysInEnvironment(context) : undefined)],
    [`profile ${profile.name}`, () => (assumesRole(profile) ? roleOf(profile, context) : undefined)],
    [
      "AWS_WEB_IDENTITY_TOKEN_FILE",
      () => (env.AWS_WEB_IDENTITY_TOKEN_FILE ? webIdentity(setting, context) : undefined),
    ],
    [`profile ${profile.name}`, () => loginOf(profile, context)],
    ["the container's role", () => machine?.container],
    [INSTANCE_ROLE, () => machine?.instance],
  ];
  for (const [source, find] of sources) {
    const credentials = find();
    if (credentials) return { source, credentials };
  }
  throw noCredentials(`No AWS credentials are in the environment or in profile ${profile.name}. ${CREDENTIALS_ADVICE}`);
}
