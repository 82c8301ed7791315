import { join } from "node:path";
import { InputError, printable, type Runtime, suggest } from "../../../src/model/index.ts";
import { parseIni, type Section } from "./ini.ts";

export interface AwsCredentials {
  readonly accessKeyId: string;
  readonly secretAccessKey: string;
  readonly sessionToken?: string;
  readonly expiration?: Date;
}

export interface AwsRole {
  readonly arn: string;
  readonly externalId?: string;
  readonly sessionName?: string;
  /** A session policy, as JSON. It narrows what the role allows. */
  readonly policy?: string;
}

/** Each replaces what the AWS CLI's variables and files say. */
export interface AwsOptions {
  /** The region of an address that has no scope. */
  readonly region?: string;
  readonly profile?: string;
  /** Keys, or any credential provider of the AWS SDK. */
  readonly credentials?: AwsCredentials | (() => Promise<AwsCredentials>);
  /** Roles to assume one after another, starting from the credentials that would otherwise be used. */
  readonly assumeRoles?: readonly AwsRole[];
  /** Asks for a code from the MFA device that a profile's `mfa_serial` names. */
  readonly mfaCode?: (serial: string) => Promise<string>;
  /** One URL for every service. */
  readonly endpoint?: string;
  /** Whether `apply` first tries each kind of call as a dry run. Default: true, unless TEARDOWN_AWS_DRY_RUNS is `false`. */
  readonly dryRuns?: boolean;
  /**
   * Whether a search by tag reads only the buckets, log groups and the like that the Tagging API lists. That is faster, and
   * misses what was tagged a moment ago. Default: false, unless TEARDOWN_AWS_TRUST_TAGGING_API is `true`.
   */
  readonly trustTaggingApi?: boolean;
}

export type Values = ReadonlyMap<string, string>;

/** One profile, by the file that each part is in, and as a whole. The credentials file has the last word. */
export interface Profile {
  readonly name: string;
  readonly inConfig: Values;
  readonly inCredentials: Values;
  readonly all: Values;
}

/** `["profile", "my name"]` from the header `profile "my name"`. */
function typeAndName({ header }: Section): string[] {
  const [, type = "", , name = ""] = /^\s*(\S+)\s+(["']?)(.+?)\2\s*$/.exec(header) ?? [];
  return header.trim() === "default" ? ["profile", "default"] : [type, name];
}

class IniFile {
  readonly path: string;
  readonly sections: readonly Section[];

  constructor(path: string, { readFile }: Runtime) {
    this.path = path;
    this.sections = parseIni(readFile(path) ?? "");
  }

  /** The last section that matches, over the file's `[DEFAULT]`. */
  find(matches: (section: Section) => boolean): Values | undefined {
    const found = this.sections.findLast(matches);
    // The keys above the first header may well have been meant for the profile that cannot be found.
    const used = found
      ? [...this.sections.filter(({ header }) => header === "DEFAULT"), found]
      : this.sections.slice(0, 1);
    const line = used.find(({ badLine }) => badLine)?.badLine;
    // The line may hold a secret, so the error does not repeat it.
    if (line)
      throw new InputError("bad-aws-config", `${this.path}:${line}: expected [section], or key = value for a new key.`);
    return found && new Map(used.flatMap(({ values }) => [...values].filter(([, value]) => value)));
  }
}

function chosenProfile({ AWS_PROFILE, AWS_DEFAULT_PROFILE }: Runtime["env"]): string {
  if (AWS_PROFILE && AWS_DEFAULT_PROFILE && AWS_PROFILE !== AWS_DEFAULT_PROFILE) {
    const message =
      "AWS_PROFILE and AWS_DEFAULT_PROFILE differ, and AWS's own tools disagree on which wins. Unset one.";
    throw new InputError("bad-aws-config", message);
  }
  return AWS_PROFILE || AWS_DEFAULT_PROFILE || "default";
}

/** The AWS CLI's settings, from the runtime's variables and files. */
export class Settings {
  /** The one in use. */
  readonly profile: Profile;
  readonly #config: IniFile;
  readonly #credentials: IniFile;
  readonly #options: AwsOptions;
  readonly #env: Runtime["env"];

  constructor(options: AwsOptions, runtime: Runtime) {
    const { env } = runtime;
    const home = env.HOME ?? env.USERPROFILE;
    const open = (given: string | undefined, name: string): IniFile =>
      new IniFile(
        (given || join("~", ".aws", name)).replace(/^~(?=[/\\])/, () => home ?? "/nonexistent"),
        runtime,
      );
    this.#options = options;
    this.#env = env;
    this.#config = open(env.AWS_CONFIG_FILE, "config");
    this.#credentials = open(env.AWS_SHARED_CREDENTIALS_FILE, "credentials");
    this.profile = this.profileNamed(options.profile ?? chosenProfile(env));
  }

  /** Throws if there is none, unless it is the default. */
  profileNamed(name: string): Profile {
    const inConfig = this.section("profile", name);
    const inCredentials = this.#credentials.find(({ header }) => header.trim() === name);
    if (inConfig || inCredentials || name === "default") {
      const all = new Map([...(inConfig ?? []), ...(inCredentials ?? [])]);
      return { name, inConfig: inConfig ?? new Map(), inCredentials: inCredentials ?? new Map(), all };
    }
    const configured = this.#config.sections
      .map(typeAndName)
      .flatMap(([type, each = ""]) => (type === "profile" ? [each] : []));
    const known = [...new Set([...configured, ...this.#credentials.sections.map(({ header }) => header)])].filter(
      Boolean,
    );
    throw new InputError(
      "unknown-profile",
      `The AWS profile "${printable(name)}" is in neither ${this.#config.path} nor ${this.#credentials.path}. ` +
        (known.length > 0 ? printable(suggest(name, known)) : "Unset AWS_PROFILE, or run `aws configure`."),
    );
  }

  /** A section of the config file, such as `[sso-session NAME]`. */
  section(type: string, name: string | undefined): Values | undefined {
    if (name === undefined) return undefined;
    return this.#config.find((section) => typeAndName(section).join(" ") === `${type} ${name}`);
  }

  /** A setting such as `ca_bundle`, from AWS_CA_BUNDLE or else the profile. */
  value(key: string): string | undefined {
    return this.#env[`AWS_${key.toUpperCase()}`] || this.profile.all.get(key);
  }

  isOn(key: string): boolean {
    return this.value(key)?.toLowerCase() === "true";
  }

  get region(): string | undefined {
    const { AWS_REGION, AWS_DEFAULT_REGION } = this.#env;
    return this.#options.region ?? (AWS_REGION || AWS_DEFAULT_REGION || this.profile.all.get("region"));
  }

  /** The URL that replaces a service's own, if any. `serviceKey` is as in `elastic_load_balancing_v2`. */
  endpoint(serviceKey: string): string | undefined {
    const configured =
      this.#env[`AWS_ENDPOINT_URL_${serviceKey.toUpperCase()}`] ||
      this.#env.AWS_ENDPOINT_URL ||
      (this.section("services", this.profile.all.get("services"))?.get(`${serviceKey}.endpoint_url`) ??
        this.profile.all.get("endpoint_url"));
    const url = this.#options.endpoint ?? (this.isOn("ignore_configured_endpoint_urls") ? undefined : configured);
    if (url === undefined || (/^https?:\/\//.test(url) && URL.canParse(url))) return url;
    throw new InputError(
      "bad-endpoint",
      "The AWS endpoint (AWS_ENDPOINT_URL, or endpoint_url in the profile) is not a URL. Write it as https://host:port.",
    );
  }
}
