import type { GetCallerIdentityResponse } from "@aws-sdk/client-sts";
import {
  type Attempt,
  type Call,
  CloudError,
  type Context,
  GLOBAL_SCOPE,
  type Identity,
  InputError,
  messageOf,
  noCredentials,
  printable,
  type Runtime,
  withLogin,
} from "../../../src/model/index.ts";
import { obtain } from "../../common/collections.ts";
import { Batcher } from "./batcher.ts";
import { ApiCall, type ServiceDeclaration } from "./call.ts";
import { type CredentialSource, findCredentials, INSTANCE_ROLE } from "./credentials.ts";
import { CREDENTIALS_ADVICE, isExpiry, isMistimed, isUnsupported, toCloudError } from "./errors.ts";
import { RequestHandler } from "./handler.ts";
import { isRegion, regionOfZone } from "./regions.ts";
import { loadSdk, type Sdk } from "./sdk.ts";
import { type AwsCredentials, type AwsOptions, Settings } from "./settings.ts";
import { STS } from "./sts.ts";

export type AwsContext = Context<AwsClient>;

const MAX_DESCRIBED_LENGTH = 4000;
const getCallerIdentity = new ApiCall(STS, "GetCallerIdentity");

/** The action and the ids that a change names, for the audit trail. */
function describe({ service, name, isRead }: ApiCall, input: object): string {
  const words = isRead ? [] : Object.values(input).flat();
  const named = words.filter((word) => typeof word === "string");
  return printable([`${service.name}:${name}`, ...named].join(" ").slice(0, MAX_DESCRIBED_LENGTH));
}

/** One account in one region, or in none for the global services. Each service's SDK is loaded by the first call that needs it. */
export class AwsClient {
  readonly batcher: Batcher;
  readonly trustsTaggingApi: boolean;
  readonly #sdks = new Map<ServiceDeclaration, Promise<Sdk>>();
  readonly #scope: string;
  readonly #region: string;
  readonly #options: AwsOptions;
  /** The client that logged in, if this one only reaches another region for it. */
  readonly #home: AwsClient | undefined;
  readonly #inRegions = new Map<string, AwsClient>();
  readonly #runtime: Runtime;
  readonly #settings: Settings;
  readonly #credentials: CredentialSource;
  readonly #handler: RequestHandler;
  readonly #dryRuns: boolean;
  #account = "";
  #partition = "";
  #role: string | undefined;

  constructor(scope: string, options: AwsOptions, runtime: Runtime, home?: AwsClient) {
    this.batcher = new Batcher(runtime.clock);
    this.#scope = scope;
    this.#runtime = runtime;
    this.#options = options;
    this.#home = home;
    this.#settings = home ? home.#settings : new Settings(options, runtime);
    // A global service is reached through any region of its partition.
    const region = scope === GLOBAL_SCOPE ? (this.#settings.region ?? "us-east-1") : scope;
    if (!isRegion(region)) {
      // The region becomes part of a host name that is sent our signature.
      const example = regionOfZone(region.toLowerCase()) ?? "eu-west-1";
      throw new InputError("bad-region", `"${printable(region)}" is not an AWS region, such as ${example}.`);
    }
    this.#region = region;
    this.#dryRuns = options.dryRuns ?? runtime.env.TEARDOWN_AWS_DRY_RUNS !== "false";
    this.trustsTaggingApi = options.trustTaggingApi ?? runtime.env.TEARDOWN_AWS_TRUST_TAGGING_API === "true";
    if (home) {
      [this.#handler, this.#credentials] = [home.#handler, home.#credentials];
      [this.#account, this.#partition] = [home.#account, home.#partition];
      return;
    }
    const caPath = this.#settings.value("ca_bundle");
    const ca = caPath && runtime.readFile(caPath);
    if (caPath && !ca) throw new InputError("bad-aws-config", `The CA bundle ${caPath} is missing or empty.`);
    this.#handler = new RequestHandler(runtime, ca);
    this.#credentials = findCredentials({
      region,
      options,
      settings: this.#settings,
      runtime,
      requestHandler: this.#handler,
    });
  }

  /** Known once `logIn` has resolved. */
  get account(): string {
    return this.#account;
  }

  get partition(): string {
    return this.#partition;
  }

  /** The name of the role that the credentials are of, if they are a role's. */
  get role(): string | undefined {
    return this.#role;
  }

  /** For the global scope, the one that is configured. */
  get region(): string {
    return this.#region;
  }

  /** For a command that we advise, which must reach this account and not the shell's. */
  scopeIn(region: string): string {
    return withLogin(this.#options.profile, region);
  }

  /** The same login in another region. */
  inRegion(region: string): AwsClient {
    if (region === this.#scope) return this;
    return obtain(
      this.#inRegions,
      region,
      () => new AwsClient(region, this.#options, this.#runtime, this.#home ?? this),
    );
  }

  /** The ARN of something in this account and region. */
  arn(service: string, resource: string): string {
    return `arn:${this.#partition}:${service}:${this.#region}:${this.#account}:${resource}`;
  }

  async logIn(): Promise<Identity> {
    await this.#resolveCredentials(false);
    const { Account, Arn } = (await this.send(getCallerIdentity, {})) as GetCallerIdentityResponse;
    if (!Account) throw new CloudError("fatal", "GetCallerIdentity named no account. Check AWS_ENDPOINT_URL.");
    this.#account = Account;
    this.#partition = Arn?.split(":")[1] ?? "aws";
    this.#role = /:assumed-role\/([^/]+)\//.exec(Arn ?? "")?.[1];
    const endpoint = this.#settings.endpoint("ec2");
    const region = this.#scope === GLOBAL_SCOPE ? undefined : this.#region;
    const label = `account ${Account}${region ? ` in ${region}` : ""}${endpoint ? ` at ${new URL(endpoint).origin}` : ""}`;
    return { id: Account, region, label, user: Arn, source: this.#credentials.source };
  }

  async send(action: ApiCall, input: object): Promise<unknown> {
    const { service, isRead } = action;
    if (this.#scope === GLOBAL_SCOPE && !service.global && service !== STS) {
      const message = `${service.title} is not a global service. Name a region in place of "global", as in aws@eu-west-1.`;
      throw new InputError("bad-region", message);
    }
    const sdk = await this.#sdk(service);
    const call = { describe: describe(action, input), write: !isRead, limits: this.#limits(action, input) };
    return this.#runtime.call(call, (attempt) => this.#attempt(sdk, action, input, attempt));
  }

  /** Throws `forbidden` if AWS says that we may not. Some servers ignore DryRun, so `input` must name nothing real. */
  async dryRun(action: ApiCall, input: object): Promise<void> {
    if (!this.#dryRuns) return;
    const [sdk, fields] = [await this.#sdk(action.service), { ...input, DryRun: true }];
    const call = { describe: `${action.permission} (dry run)`, write: false, limits: action.limits(fields) };
    await this.#runtime.call(call, (attempt) =>
      this.#attempt(sdk, action, fields, attempt).catch((error: CloudError) => {
        if (error.errorClass !== "forbidden") return;
        throw new CloudError(
          "forbidden",
          `A dry run of ${action.permission} was refused. Grant it, as deploy/iam-policy.json does. If your policy allows ` +
            "it only on certain resources, which a dry run on a made-up id cannot match, set TEARDOWN_AWS_DRY_RUNS=false.",
          { code: error.code, requestId: error.requestId },
        );
      }),
    );
  }

  release(): Promise<void> {
    return this.#handler.closeSockets();
  }

  /** AWS counts each region's calls apart. */
  #limits(action: ApiCall, input: object): Call["limits"] {
    const [first, ...rest] = action.limits(input).map((limit) => ({ ...limit, name: `${limit.name} ${this.#region}` }));
    return this.#home && first ? [first, ...rest] : action.limits(input);
  }

  async #attempt(sdk: Sdk, action: ApiCall, input: object, attempt: Attempt, mayRenew = true): Promise<unknown> {
    this.#handler.reportDateTo(attempt);
    try {
      const output = await sdk.client.send(sdk.command(action.name, input), {
        abortSignal: attempt.signal,
      });
      attempt.setRequestId(output.$metadata.requestId);
      return output;
    } catch (thrown) {
      const error = toCloudError(thrown, action);
      attempt.setRequestId(error.requestId);
      if (action.isOptional && isUnsupported(error, sdk.hasEndpoint)) return {};
      if (!mayRenew || !(isExpiry(error) || isMistimed(thrown, error))) throw error;
      // A call with an expired token or signature had no effect, so it is safe to send again.
      if (isExpiry(error)) await this.#resolveCredentials(true);
      return this.#attempt(sdk, action, input, attempt, false);
    }
  }

  async #currentCredentials(forceRefresh: boolean): Promise<AwsCredentials> {
    const { client } = await (this.#home ?? this).#sdk(STS);
    return client.config.credentials({ forceRefresh });
  }

  async #resolveCredentials(forceRefresh: boolean): Promise<void> {
    // A client that cannot be made is no fault of the credentials.
    await (this.#home ?? this).#sdk(STS);
    try {
      await this.#runtime.io(this.#currentCredentials(forceRefresh));
    } catch (error) {
      const why = printable(messageOf(error).slice(0, 300)).replace(/\.$/, "");
      const { source } = this.#credentials;
      const message = `No AWS credentials from ${source}: ${why}. ${CREDENTIALS_ADVICE}`;
      throw source === INSTANCE_ROLE ? noCredentials(message) : new CloudError("unauthenticated", message);
    }
  }

  #sdk(service: ServiceDeclaration): Promise<Sdk> {
    const sdk = this.#sdks.get(service) ?? this.#runtime.io(this.#load(service));
    this.#sdks.set(service, sdk);
    return sdk;
  }

  async #load(service: ServiceDeclaration): Promise<Sdk> {
    const shared = { region: this.#region, requestHandler: this.#handler };
    if (service === STS)
      return loadSdk(service, this.#settings, { ...shared, credentials: this.#credentials.credentials });
    // STS's client keeps the credentials for all, so that a role is assumed, and renewed, once.
    const credentials = Object.assign(() => this.#currentCredentials(false), { memoized: true });
    return loadSdk(service, this.#settings, { ...shared, credentials });
  }
}
