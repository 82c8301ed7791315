import { join } from "node:path";
import { InputError, printable, type Runtime, suggest } from "../../../src/model/index.ts";

export interface AwsCredentials {
  readonly accessKeyId: string;
  readonly secretAccessKey: string;
  readonly sessionToken?: string;
  readonly expiration?: Date;
}

/** Each replaces what the AWS CLI's variables and files say. */
export interface AwsOptions {
  /** The region of an address that has no scope. */
  readonly region?: string;
  readonly profile?: string;
  /** Keys, or any credential provider of the AWS SDK. */
  readonly credentials?: AwsCredentials | (() => Promise<AwsCredentials>);
  /** One URL for every service. */
  readonly endpoint?: string;
  /** Whether `apply` first tries each kind of call as a dry run. Default: true, unless TEARDOWN_AWS_DRY_RUNS is `false`. */
  readonly dryRuns?: boolean;
}

type Section = ReadonlyMap<string, string>;

/** Sections by name. An indented key is stored as `<the key above it>.<key>`. */
function parseIni(text: string, path: string): Map<string, Section> {
  const sections = new Map<string, Map<string, string>>();
  let section: Map<string, string> | undefined;
  let parent = "";
  for (const [index, whole] of text.split(/\r?\n/).entries()) {
    const line = whole.replace(/(^|\s)[#;].*/, "").trim();
    const equals = line.indexOf("=");
    if (line.startsWith("[") && line.endsWith("]")) {
      const name = line.slice(1, -1).replace(/["']/g, "").trim().replace(/\s+/, " ");
      section = sections.get(name) ?? new Map();
      sections.set(name, section);
      parent = "";
    } else if (section && equals > 0) {
      const [key, value] = [line.slice(0, equals).trim().toLowerCase(), line.slice(equals + 1).trim()];
      if (!/^\s/.test(whole) || !value) parent = value ? "" : `${key}.`;
      if (value) section.set(parent + key, value);
    } else if (line && !(section && /^\s/.test(whole))) {
      // The line may hold a secret, so the error does not repeat it.
      throw new InputError("bad-aws-config", `${path}:${index + 1}: expected [section] or key = value.`);
    }
  }
  return sections;
}

/** The AWS CLI's settings. The SDK would read them from the real environment and disk, not from the runtime. */
export class Settings {
  readonly profileName: string;
  readonly configPath: string;
  readonly credentialsPath: string;
  /** The profile's keys, from both files. */
  readonly profile: Section;
  readonly #services: Section | undefined;
  readonly #options: AwsOptions;
  readonly #env: Runtime["env"];

  constructor(options: AwsOptions, { env, readFile }: Runtime) {
    const home = env.HOME ?? env.USERPROFILE;
    const locate = (given: string | undefined, name: string): string =>
      (given || join("~", ".aws", name)).replace(/^~(?=[/\\])/, () => home ?? "/nonexistent");
    const chosen = options.profile ?? (env.AWS_PROFILE || env.AWS_DEFAULT_PROFILE || undefined);
    this.#options = options;
    this.#env = env;
    this.profileName = chosen ?? "default";
    this.configPath = locate(env.AWS_CONFIG_FILE, "config");
    this.credentialsPath = locate(env.AWS_SHARED_CREDENTIALS_FILE, "credentials");
    const config = parseIni(readFile(this.configPath) ?? "", this.configPath);
    const keys = parseIni(readFile(this.credentialsPath) ?? "", this.credentialsPath);
    const sections = [
      this.profileName === "default" ? config.get("default") : undefined,
      config.get(`profile ${this.profileName}`),
      keys.get(this.profileName),
    ].filter((section) => section !== undefined);
    if (chosen && chosen !== "default" && sections.length === 0) {
      const configured = [...config.keys()].flatMap((name) => /^(?:profile )?(\S+)$/.exec(name)?.[1] ?? []);
      const known = [...new Set([...configured, ...keys.keys()])];
      throw new InputError(
        "unknown-profile",
        `The AWS profile "${printable(chosen)}" is in neither ${this.configPath} nor ${this.credentialsPath}. ` +
          (known.length > 0 ? suggest(chosen, known) : "Unset AWS_PROFILE, or run `aws configure`."),
      );
    }
    this.profile = new Map(sections.flatMap((section) => [...section]));
    this.#services = config.get(`services ${this.profile.get("services")}`);
  }

  /** A setting such as `ca_bundle`, from AWS_CA_BUNDLE or else the profile. */
  value(key: string): string | undefined {
    return this.#env[`AWS_${key.toUpperCase()}`] || this.profile.get(key);
  }

  isOn(key: string): boolean {
    return this.value(key)?.toLowerCase() === "true";
  }

  get region(): string | undefined {
    const { AWS_REGION, AWS_DEFAULT_REGION } = this.#env;
    return this.#options.region ?? (AWS_REGION || AWS_DEFAULT_REGION || this.profile.get("region"));
  }

  /** The URL that replaces a service's own, if any. `serviceKey` is as in `elastic_load_balancing_v2`. */
  endpoint(serviceKey: string): string | undefined {
    const configured =
      this.#env[`AWS_ENDPOINT_URL_${serviceKey.toUpperCase()}`] ||
      this.#env.AWS_ENDPOINT_URL ||
      (this.#services?.get(`${serviceKey}.endpoint_url`) ?? this.profile.get("endpoint_url"));
    const url = this.#options.endpoint ?? (this.isOn("ignore_configured_endpoint_urls") ? undefined : configured);
    if (url === undefined || (/^https?:\/\//.test(url) && URL.canParse(url))) return url;
    throw new InputError(
      "bad-endpoint",
      "The AWS endpoint (AWS_ENDPOINT_URL, or endpoint_url in the profile) is not a URL. Write it as https://host:port.",
    );
  }
}
