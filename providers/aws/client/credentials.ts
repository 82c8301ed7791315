import { CloudError, type Runtime } from "../../../src/model/index.ts";
import { CREDENTIALS_ADVICE } from "./errors.ts";
import { type AwsCredentials, type AwsOptions, Settings } from "./settings.ts";

export interface CredentialSource {
  /** For people. */
  readonly source: string;
  /** The part of an SDK client's configuration that finds them. */
  readonly config: object;
  /** The SDK is to work them out from the profile, and from nowhere else. */
  readonly profileOnly?: boolean;
}

/** When a profile fails, the SDK's chain goes on to the machine's own role, which may open another account. */
export function isFallback({ profileOnly }: CredentialSource, credentials: { readonly $source?: object }): boolean {
  const isOfProfile = (feature: string): boolean => /^CREDENTIALS_(PROFILE|PROCESS|SSO)/.test(feature);
  return profileOnly === true && !Object.keys(credentials.$source ?? {}).some(isOfProfile);
}

// The keys that make a profile the SDK's business: it knows how to assume a role, ask a program or log in.
const INDIRECT_KEYS = ["role_arn", "credential_process", "sso_session", "sso_start_url", "login_session"];

function keysFrom(read: (key: string) => string | undefined): AwsCredentials | undefined {
  const [accessKeyId, secretAccessKey] = [read("aws_access_key_id"), read("aws_secret_access_key")];
  if (!accessKeyId || !secretAccessKey) return undefined;
  return { accessKeyId, secretAccessKey, sessionToken: read("aws_session_token") || undefined };
}

function isIndirect({ profile }: Settings): boolean {
  return INDIRECT_KEYS.some((key) => profile.has(key));
}

function sourceInChain(settings: Settings, { env, transport }: Runtime): string | undefined {
  if (isIndirect(settings)) return `profile ${settings.profileName}`;
  // Falling back to the machine's own role would open an account that was not asked for.
  if (settings.profileName !== "default") return undefined;
  if (env.AWS_WEB_IDENTITY_TOKEN_FILE) return "AWS_WEB_IDENTITY_TOKEN_FILE";
  // These two open their own sockets, which a transport is there to prevent.
  if (transport) return undefined;
  if (env.AWS_CONTAINER_CREDENTIALS_RELATIVE_URI || env.AWS_CONTAINER_CREDENTIALS_FULL_URI)
    return "the container's role";
  return env.AWS_EC2_METADATA_DISABLED?.toLowerCase() === "true" ? undefined : "the instance's role";
}

/** Chooses among the sources in the AWS CLI's order. Contacts nothing. */
export function findCredentials(options: AwsOptions, settings: Settings, runtime: Runtime): CredentialSource {
  if (options.credentials) return { source: "the provider's options", config: { credentials: options.credentials } };
  const fromEnv = options.profile ? undefined : keysFrom((key) => runtime.env[key.toUpperCase()]);
  if (fromEnv) return { source: "AWS_ACCESS_KEY_ID", config: { credentials: fromEnv } };
  const keysIn = ({ profile }: Settings): AwsCredentials | undefined => keysFrom((key) => profile.get(key));
  const fromFile = keysIn(settings);
  if (fromFile && !settings.profile.has("role_arn")) {
    // Read again on each refresh: other tools renew temporary keys by rewriting the file.
    const credentials = async (): Promise<AwsCredentials> => keysIn(new Settings(options, runtime)) ?? fromFile;
    return { source: `profile ${settings.profileName}`, config: { credentials } };
  }
  const source = sourceInChain(settings, runtime);
  if (!source) {
    throw new CloudError(
      "unauthenticated",
      `No AWS credentials are in the environment or in profile ${settings.profileName}. ${CREDENTIALS_ADVICE}`,
    );
  }
  const config = {
    profile: settings.profileName,
    filepath: settings.credentialsPath,
    configFilepath: settings.configPath,
    ignoreCache: true,
    webIdentityTokenFile: runtime.env.AWS_WEB_IDENTITY_TOKEN_FILE,
    roleArn: runtime.env.AWS_ROLE_ARN,
  };
  return { source, config, profileOnly: isIndirect(settings) };
}
