import {
  type Attempt,
  CloudError,
  type Context,
  type Identity,
  InputError,
  messageOf,
  printable,
  type Runtime,
} from "../../../src/model/index.ts";
import { type Action, type Input, isRead, type Output, type Service } from "./actions.ts";
import { Batcher } from "./batcher.ts";
import { type CredentialSource, findCredentials } from "./credentials.ts";
import { CREDENTIALS_ADVICE, isExpiry, toCloudError } from "./errors.ts";
import { RequestHandler } from "./handler.ts";
import { limitsFor } from "./limits.ts";
import { loadSdk, type Sdk } from "./sdk.ts";
import { type AwsCredentials, type AwsOptions, Settings } from "./settings.ts";

export type AwsContext = Context<AwsClient>;

const MAX_DESCRIBED_LENGTH = 4000;

/** The action and the ids that a change names, for the audit trail. */
function describe(service: Service, action: string, input: object): string {
  const words = isRead(action) ? [] : Object.values(input).flat();
  const named = words.filter((word) => typeof word === "string");
  return printable([`${service}:${action}`, ...named].join(" ").slice(0, MAX_DESCRIBED_LENGTH));
}

/** One account in one region. Each service's SDK is loaded by the first call that needs it. */
export class AwsClient {
  readonly batcher: Batcher;
  readonly #sdks = new Map<Service, Promise<Sdk>>();
  readonly #region: string;
  readonly #runtime: Runtime;
  readonly #settings: Settings;
  readonly #credentials: CredentialSource;
  readonly #handler: RequestHandler;
  readonly #dryRuns: boolean;
  #account = "";
  #partition = "";

  constructor(region: string, options: AwsOptions, runtime: Runtime) {
    this.batcher = new Batcher(runtime.clock);
    this.#region = region;
    this.#runtime = runtime;
    this.#settings = new Settings(options, runtime);
    this.#dryRuns = options.dryRuns ?? runtime.env.TEARDOWN_AWS_DRY_RUNS !== "false";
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

  /** The ARN of something in this account and region. */
  arn(service: string, resource: string): string {
    return `arn:${this.#partition}:${service}:${this.#region}:${this.#account}:${resource}`;
  }

  async logIn(): Promise<Identity> {
    await this.#resolveCredentials(false);
    const { Account, Arn } = await this.send("sts", "GetCallerIdentity", {});
    if (!Account) throw new CloudError("fatal", "GetCallerIdentity named no account. Check AWS_ENDPOINT_URL.");
    this.#account = Account;
    this.#partition = Arn?.split(":")[1] ?? "aws";
    const endpoint = this.#settings.endpoint("ec2");
    const label = `account ${Account} in ${this.#region}${endpoint ? ` at ${new URL(endpoint).origin}` : ""}`;
    return { id: Account, region: this.#region, label, user: Arn, source: this.#credentials.source };
  }

  async send<S extends Service, A extends Action<S>>(service: S, action: A, input: Input<S, A>): Promise<Output<S, A>> {
    const [sdk, fields] = [await this.#sdk(service), input as object];
    const call = {
      describe: describe(service, action, fields),
      write: !isRead(action),
      limits: limitsFor(service, action, fields),
    };
    return this.#runtime.call(call, (attempt) => this.#attempt(sdk, action, fields, attempt)) as Promise<Output<S, A>>;
  }

  /** Throws `forbidden` if EC2 says that we may not. Some servers ignore DryRun, so `input` must name nothing real. */
  async dryRun<A extends Action<"ec2">>(action: A, input: Input<"ec2", A>): Promise<void> {
    if (!this.#dryRuns) return;
    const [sdk, fields] = [await this.#sdk("ec2"), { ...(input as object), DryRun: true }];
    const call = { describe: `ec2:${action} (dry run)`, write: false, limits: limitsFor("ec2", action, fields) };
    await this.#runtime.call(call, (attempt) =>
      this.#attempt(sdk, action, fields, attempt).catch((error: CloudError) => {
        if (error.errorClass !== "forbidden") return;
        throw new CloudError(
          "forbidden",
          `A dry run of ec2:${action} was refused. Grant it, as deploy/iam-policy.json does. If your policy allows ` +
            "it only on certain resources, which a dry run on a made-up id cannot match, set TEARDOWN_AWS_DRY_RUNS=false.",
          { code: error.code, requestId: error.requestId },
        );
      }),
    );
  }

  release(): Promise<void> {
    return this.#handler.closeSockets();
  }

  async #attempt(sdk: Sdk, action: string, input: object, attempt: Attempt, mayRenew = true): Promise<unknown> {
    this.#handler.reportDateTo(attempt);
    try {
      const output = await sdk.client.send(sdk.command(action, input), {
        abortSignal: attempt.signal,
      });
      attempt.setRequestId(output.$metadata.requestId);
      return output;
    } catch (thrown) {
      const error = toCloudError(thrown, action);
      attempt.setRequestId(error.requestId);
      if (!mayRenew || !isExpiry(error)) throw error;
      // A call with an expired token had no effect, so it is safe to send again.
      await this.#resolveCredentials(true);
      return this.#attempt(sdk, action, input, attempt, false);
    }
  }

  async #currentCredentials(forceRefresh: boolean): Promise<AwsCredentials> {
    const { client } = await this.#sdk("sts");
    return client.config.credentials({ forceRefresh });
  }

  async #resolveCredentials(forceRefresh: boolean): Promise<void> {
    // A client that cannot be made is no fault of the credentials.
    await this.#sdk("sts");
    try {
      await this.#runtime.io(this.#currentCredentials(forceRefresh));
    } catch (error) {
      const why = printable(messageOf(error).slice(0, 300)).replace(/\.$/, "");
      throw new CloudError(
        "unauthenticated",
        `No AWS credentials from ${this.#credentials.source}: ${why}. ${CREDENTIALS_ADVICE}`,
      );
    }
  }

  #sdk(service: Service): Promise<Sdk> {
    const sdk = this.#sdks.get(service) ?? this.#runtime.io(this.#load(service));
    this.#sdks.set(service, sdk);
    return sdk;
  }

  async #load(service: Service): Promise<Sdk> {
    const shared = { region: this.#region, requestHandler: this.#handler };
    if (service === "sts")
      return loadSdk(service, this.#settings, { ...shared, credentials: this.#credentials.credentials });
    // STS's client keeps the credentials for all, so that a role is assumed, and renewed, once.
    const credentials = Object.assign(() => this.#currentCredentials(false), { memoized: true });
    return loadSdk(service, this.#settings, { ...shared, credentials });
  }
}
