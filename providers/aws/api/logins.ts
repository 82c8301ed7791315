// The ways to obtain keys, each for one profile that has already been chosen. credentials.ts does the choosing.
import { exec } from "node:child_process";
import { promisify } from "node:util";
import { z } from "zod";
import { digest } from "../../../src/model/digest.ts";
import type { Runtime } from "../../../src/model/index.ts";
import type { RequestHandler } from "./handler.ts";
import { loadSdk } from "./sdk.ts";
import type { AwsCredentials, AwsOptions, AwsRole, Profile, Settings, Values } from "./settings.ts";
import { STS } from "./sts.ts";

export type Login = () => Promise<AwsCredentials>;

export interface LoginContext {
  readonly region: string;
  readonly options: AwsOptions;
  readonly settings: Settings;
  readonly runtime: Runtime;
  /** The clients that log in would otherwise pass by the proxy and the CA bundle. */
  readonly requestHandler: RequestHandler;
}

const LEAST_LIFE_MS = 5 * 60_000;

const issuedKeys = z.object({
  AccessKeyId: z.string().min(1),
  SecretAccessKey: z.string().min(1),
  SessionToken: z.string().nullish(),
  Expiration: z.coerce.date().nullish(),
});

function keysIn(issued: unknown): AwsCredentials {
  const { data } = issuedKeys.safeParse(issued);
  if (!data) throw new Error("the answer held no AccessKeyId and SecretAccessKey");
  return {
    accessKeyId: data.AccessKeyId,
    secretAccessKey: data.SecretAccessKey,
    sessionToken: data.SessionToken ?? undefined,
    expiration: data.Expiration ?? undefined,
  };
}

async function askSts(
  action: string,
  input: object,
  credentials: Login,
  context: LoginContext,
): Promise<AwsCredentials> {
  const { region, settings, requestHandler } = context;
  const sdk = await loadSdk(STS, settings, { region, requestHandler, credentials, maxAttempts: 3 });
  const output = await sdk.client.send(sdk.command(action, input), { abortSignal: AbortSignal.timeout(30_000) });
  return keysIn(Reflect.get(output, "Credentials"));
}

// A code works once, and a command logs in several times: to plan, to apply, and in each region.
const mfaSessions = new WeakMap<AwsOptions, Map<string, Promise<AwsCredentials>>>();

async function oncePerCode(key: string, { options, runtime }: LoginContext, logIn: Login): Promise<AwsCredentials> {
  const sessions = mfaSessions.get(options) ?? new Map<string, Promise<AwsCredentials>>();
  const lasts = ({ expiration }: AwsCredentials): boolean => Number(expiration) - runtime.clock.now() > LEAST_LIFE_MS;
  const session = sessions.get(key)?.then((keys) => (lasts(keys) ? keys : logIn()), logIn) ?? logIn();
  mfaSessions.set(options, sessions.set(key, session));
  return session;
}

export function assumeRole(role: Values, source: Login, context: LoginContext): Login {
  const SerialNumber = role.get("mfa_serial");
  const input = {
    RoleArn: role.get("role_arn"),
    RoleSessionName: role.get("role_session_name") ?? "teardown",
    ExternalId: role.get("external_id"),
    DurationSeconds: Number(role.get("duration_seconds")) || undefined,
    SerialNumber,
  };
  if (!SerialNumber) return () => askSts("AssumeRole", input, source, context);
  return () =>
    oncePerCode(JSON.stringify(input), context, async () => {
      const { mfaCode } = context.options;
      if (!mfaCode) throw new Error("its role needs an MFA code, and there is no terminal to ask on");
      return askSts("AssumeRole", { ...input, TokenCode: await mfaCode(SerialNumber) }, source, context);
    });
}

export function assumeGivenRole(role: AwsRole, source: Login, context: LoginContext): Login {
  const { arn: RoleArn, externalId, sessionName, policy } = role;
  const input = { RoleArn, RoleSessionName: sessionName || "teardown", ExternalId: externalId, Policy: policy };
  return () => askSts("AssumeRole", input, source, context);
}

export function webIdentity(setting: (key: string) => string | undefined, context: LoginContext): Login {
  return async () => {
    const [path = "", RoleArn] = [setting("web_identity_token_file"), setting("role_arn")];
    const WebIdentityToken = context.runtime.readFile(path)?.trim();
    if (!WebIdentityToken) throw new Error(`the token file ${path} is missing or empty`);
    if (!RoleArn) throw new Error("neither AWS_ROLE_ARN nor role_arn is set");
    const input = { RoleArn, WebIdentityToken, RoleSessionName: setting("role_session_name") ?? "teardown" };
    const unsigned: Login = () => Promise.reject(new Error("this call needs no keys"));
    return askSts("AssumeRoleWithWebIdentity", input, unsigned, context);
  };
}

/** Neither the command nor its output is repeated in an error, since either may hold a secret. */
export function program(command: string, { runtime }: LoginContext): Login {
  return async () => {
    const { stdout } = await promisify(exec)(command, { env: runtime.env }).catch(({ code }) => {
      throw new Error(`its credential_process ended with ${code}. Run it yourself to see why`);
    });
    try {
      return keysIn(JSON.parse(stdout));
    } catch {
      throw new Error("its credential_process printed no JSON with an AccessKeyId and a SecretAccessKey");
    }
  };
}

/** The SDK's browser logins read the files again. They are shown one that holds only what we have read. */
async function sdkSettings({ all }: Profile, { settings, requestHandler }: LoginContext): Promise<object> {
  const { externalDataInterceptor } = await import("@smithy/core/config");
  const lines = (values: Values | undefined): string[] =>
    [...(values ?? [])]
      .filter(([key]) => /^(sso_|login_|region$)/.test(key))
      .map(([key, value]) => `${key} = ${value}`);
  const session = all.get("sso_session");
  const text = [
    "[default]",
    ...lines(all),
    `[sso-session ${session}]`,
    ...lines(settings.section("sso-session", session)),
  ].join("\n");
  const [configFilepath, filepath] = [`teardown:${digest(text)}`, "teardown:empty"];
  externalDataInterceptor.interceptFile(configFilepath, text);
  externalDataInterceptor.interceptFile(filepath, "");
  return { profile: "default", configFilepath, filepath, clientConfig: { requestHandler } };
}

export function singleSignOn(profile: Profile, context: LoginContext): Login {
  return async () => (await import("@aws-sdk/credential-provider-sso")).fromSSO(await sdkSettings(profile, context))();
}

export function consoleLogin(profile: Profile, context: LoginContext): Login {
  return async () => {
    const { fromLoginCredentials } = await import("@aws-sdk/credential-provider-login");
    return fromLoginCredentials(await sdkSettings(profile, context))({
      callerClientConfig: { region: async () => context.region },
    });
  };
}

export const containerRole: Login = async () => (await import("@aws-sdk/credential-provider-http")).fromHttp({})();

export const instanceRole: Login = async () =>
  (await import("@smithy/credential-provider-imds")).fromInstanceMetadata()();
