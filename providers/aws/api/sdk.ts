import type { ServiceDeclaration } from "./call.ts";
import type { AwsCredentials, Settings } from "./settings.ts";

interface SdkClient {
  send(command: object, options: { abortSignal: AbortSignal }): Promise<{ $metadata: { requestId?: string } }>;
  readonly config: { credentials(options?: { forceRefresh: boolean }): Promise<AwsCredentials> };
}

/** One service's client, behind the little that we use of it. */
export interface Sdk {
  readonly client: SdkClient;
  /** It talks to a configured endpoint, which may be an imitation of AWS. */
  readonly hasEndpoint: boolean;
  command(action: string, input: object): object;
}

const ignore = (): void => {};

/** The SDK's only switch for its warning about Node 20 is a variable, which a client's constructor reads. */
function withoutVersionWarning<T>(construct: () => T): T {
  const name = "AWS_SDK_JS_NODE_VERSION_SUPPORT_WARNING_DISABLED";
  const before = process.env[name];
  process.env[name] = "true";
  try {
    return construct();
  } finally {
    if (before === undefined) delete process.env[name];
    else process.env[name] = before;
  }
}

export async function loadSdk(service: ServiceDeclaration, settings: Settings, config: object): Promise<Sdk> {
  const { name: own, endpointKey: key = own, client, load } = service;
  const endpoint = settings.endpoint(key);
  const hasEndpoint = endpoint !== undefined;
  const classes = await load();
  const make = <T>(name: string, argument: object): T => new (Reflect.get(classes, name))(argument);
  // Whatever is left out here, the SDK looks up in the real environment and home folder.
  const complete = {
    endpoint,
    ignoreConfiguredEndpointUrls: true,
    useFipsEndpoint: !endpoint && settings.isOn("use_fips_endpoint"),
    useDualstackEndpoint: !endpoint && settings.isOn("use_dualstack_endpoint"),
    maxAttempts: 1,
    retryMode: "standard",
    defaultsMode: "standard",
    authSchemePreference: [],
    sigv4aSigningRegionSet: ["*"],
    disableClockSkewCorrection: false,
    userAgentAppId: "teardown",
    logger: { debug: ignore, info: ignore, warn: ignore, error: ignore },
    ...service.config?.(hasEndpoint),
    ...config,
  };
  return {
    client: withoutVersionWarning(() => make<SdkClient>(client, complete)),
    hasEndpoint,
    command: (action, input) => make(`${action}Command`, input),
  };
}
