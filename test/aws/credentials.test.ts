import { createHash } from "node:crypto";
import { mkdirSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { beforeAll, describe, expect, it } from "vitest";
import type { AwsOptions } from "../../providers/aws/index.ts";
import type { HttpRequest } from "../../src/model/index.ts";
import { configured } from "./support.ts";

const START = "https://start.invalid";
const keys = (id: string) => `aws_access_key_id = ${id}\naws_secret_access_key = secret\n`;
const role = (name: string) => `role_arn = arn:aws:iam::123456789012:role/${name}\n`;
const SSO = `sso_start_url = ${START}\nsso_region = eu-west-1\nsso_account_id = 123456789012\nsso_role_name = SRE\n`;
const PROGRAM = `credential_process = true ; echo '{"Version":1,"AccessKeyId":"program","SecretAccessKey":"s"}'\n`;
const POD = { AWS_WEB_IDENTITY_TOKEN_FILE: "/token", AWS_ROLE_ARN: "arn:aws:iam::123456789012:role/pod" };

const signerOf = ({ headers }: HttpRequest) => /Credential=([^/]+)/.exec(headers.authorization ?? "")?.[1];

/** Answers each login with a key that says how it was obtained: `admin.base` is the role admin, assumed by base. */
function issue(request: HttpRequest) {
  const roleCredentials = { accessKeyId: "sso", secretAccessKey: "s", sessionToken: "t", expiration: 4e12 };
  if (request.url.includes("role_name=SRE"))
    return { status: 200, headers: {}, body: JSON.stringify({ roleCredentials }) };
  const form = new URLSearchParams(request.body);
  const action = form.get("Action") ?? "";
  if (!action.startsWith("AssumeRole")) return undefined;
  const id = [form.get("RoleArn")!.split("/")[1], signerOf(request), form.get("TokenCode")].filter(Boolean).join(".");
  const wrap = (inside: string, tag: string) => `<${tag}>${inside}</${tag}>`;
  const fields = wrap(id, "AccessKeyId") + wrap("s", "SecretAccessKey") + wrap("2999-01-01T00:00:00Z", "Expiration");
  return {
    status: 200,
    headers: {},
    body: ["Credentials", `${action}Result`, `${action}Response`].reduce(wrap, fields),
  };
}

function shell(config: string, credentials = "", env = {}, options: AwsOptions = {}) {
  const files = { "/home/.aws/config": config, "/home/.aws/credentials": credentials, "/token": "token" };
  const aws = configured({ AWS_REGION: "eu-west-1", ...env }, files, issue, options);
  return { ...aws, signer: () => aws.identify().then(() => signerOf(aws.sent.at(-1)!)) };
}

beforeAll(() => {
  const dir = join(process.env.HOME!, ".aws", "sso", "cache");
  mkdirSync(dir, { recursive: true });
  for (const name of [START, "work"]) {
    const token = { accessToken: "token", expiresAt: "2999-01-01T00:00:00Z" };
    writeFileSync(join(dir, `${createHash("sha1").update(name).digest("hex")}.json`), JSON.stringify(token));
  }
});

describe("the keys are those that the AWS CLI would use:", () => {
  const OLD = `[default]\n${keys("file")}`;
  it.each([
    [
      "variables before a profile",
      "",
      `[p]\n${keys("file")}`,
      { AWS_PROFILE: "p", AWS_ACCESS_KEY_ID: "env", AWS_SECRET_ACCESS_KEY: "s" },
      "env",
    ],
    ["SSO before keys left in the file", `[default]\n${SSO}`, OLD, {}, "sso"],
    ["a web identity before the file", "", OLD, POD, "pod"],
    ["a web identity before a named profile", `[profile p]\n${SSO}`, "", { ...POD, AWS_PROFILE: "p" }, "pod"],
    [
      "a profile's web identity before its keys",
      `[default]\n${role("web")}web_identity_token_file = /token`,
      OLD,
      {},
      "web",
    ],
    ["a role before a web identity", `[default]\n${role("admin")}source_profile = default`, OLD, POD, "admin.file"],
    ["the credentials file before a program", `[default]\n${PROGRAM}`, OLD, {}, "file"],
    ["a program before keys in the config", `[default]\n${PROGRAM}${keys("config")}`, "", {}, "program"],
    [
      "SSO before keys in a source profile",
      `[default]\n${role("a")}source_profile = b\n[profile b]\n${SSO}`,
      `[b]\n${keys("old")}`,
      {},
      "a.sso",
    ],
    [
      "a chain of roles",
      `[default]\n${role("a")}source_profile = b\n[profile b]\n${role("b")}source_profile = c`,
      `[c]\n${keys("c")}`,
      {},
      "a.b.c",
    ],
  ])("%s", async (_, config, credentials, env, signer) => {
    expect(await shell(config, credentials, env).signer()).toBe(signer);
  });

  it("never the pod's role for a profile in the options, even one that fails", async () => {
    const aws = shell("[profile p]\ncredential_process = false hunter2", "", POD, { profile: "p" });
    await expect(aws.identify()).rejects.toThrow(
      /^No AWS credentials from profile p: its credential_process ended with 1\./,
    );
    expect(aws.sent).toEqual([]);
  });

  it("a role with MFA, whose code is asked for once", async () => {
    const config = `[default]\n${role("admin")}source_profile = default\nmfa_serial = device`;
    const asked: string[] = [];
    const aws = shell(config, OLD, {}, { mfaCode: async (serial) => `12345${asked.push(serial)}` });
    expect([await aws.signer(), await aws.signer(), asked]).toEqual([
      "admin.file.123451",
      "admin.file.123451",
      ["device"],
    ]);
    await expect(shell(config, OLD).identify()).rejects.toThrow(/needs an MFA code/);
  });

  it.each([
    ["", OLD, { AWS_ACCESS_KEY_ID: "half" }, /no secret access key/],
    ["", `[a]\n[b]\n`, { AWS_PROFILE: "a", AWS_DEFAULT_PROFILE: "b" }, /Unset one/],
    [`[default]\n${role("a")}`, OLD, {}, /either source_profile or credential_source/],
    [`[default]\n${role("a")}source_profile = default`, "", {}, /its own source_profile/],
    ["", `[default]\n${keys("one")}${keys("other")}`, {}, /credentials:4: /],
  ])("none, where the CLI would stop or it is unclear (%#)", async (config, credentials, env, message) => {
    const aws = shell(config, credentials, env);
    await expect(aws.identify()).rejects.toThrow(message);
    expect(aws.sent).toEqual([]);
  });
});

describe("a config file", () => {
  const MINE = `[default]\nregion = ap-south-1\n${keys("mine")}`;
  const OTHER = `region = us-east-2\n${keys("other")}`;
  it.each([
    ["colons", MINE.replaceAll(" =", ":")],
    ["text after a header", `${MINE}[profile other] for staging\n${OTHER}`],
    ["keys that are all indented", MINE.replaceAll("\n", "\n  ")],
    ["keys in capitals", MINE.replace("region", "REGION")],
    [
      "a broken profile that is not in use",
      `[profile other]\nnonsense\n${OTHER}region = x\n${MINE}[profile third\n${OTHER}`,
    ],
    ["a [DEFAULT] section", `[DEFAULT]\nregion = ap-south-1\n[default]\n${keys("mine")}`],
    ["nested settings", `${MINE}s3 =\n  region = us-east-2\n`],
    ["[default] and then [profile default]", `[default]\n${SSO}${MINE.replace("default", 'profile "default"')}`],
  ])("is read as the AWS CLI reads it, with %s", async (_, config) => {
    const aws = shell(config, "", { AWS_REGION: "" });
    expect([(await aws.identify()).scope, await aws.signer()]).toEqual(["ap-south-1", "mine"]);
  });

  it("reaches an SSO login the same way", async () => {
    const session = `[sso-session work] ours\nsso_start_url: ${START}\nsso_region: eu-west-1`;
    const profile = "[default]\nsso_session: work\nsso_account_id: 123456789012\nsso_role_name: SRE";
    expect(await shell(`${profile}\n[profile other] x\nsso_role_name = Other\n${session}`).signer()).toBe("sso");
  });
});
