// What goes wrong in a login. The requests themselves are compared with keystoneauth's in logins.lab.test.ts.
import { rootCertificates } from "node:tls";
import { describe, expect, it } from "vitest";
import { loadConfig } from "../../providers/openstack/api/config.ts";
import { PASSWORD } from "../../sandbox/openstack/api/keystone.ts";
import { sleep } from "../../src/model/clock.ts";
import { AUTH_URL, configured, type Meddle } from "./proxy.ts";

const json = (status: number, body: object, headers = {}) => ({ status, headers, body: JSON.stringify(body) });
const member = { OS_AUTH_URL: AUTH_URL, OS_USERNAME: "sandbox", OS_PASSWORD: PASSWORD, OS_PROJECT_NAME: "sandbox" };

describe("OpenID Connect", () => {
  const settings = {
    ...member,
    OS_PASSWORD: "hunter2",
    OS_AUTH_TYPE: "v3oidcpassword",
    OS_IDENTITY_PROVIDER: "sso",
    OS_PROTOCOL: "openid",
    OS_CLIENT_ID: "cli",
    OS_DISCOVERY_ENDPOINT: "https://sso.invalid/discovery",
  };

  function federated(replies: Record<string, ReturnType<typeof json>> = {}, env = {}) {
    const meddle: Meddle = async ({ url }, pass) => {
      const { cloud, clock } = engine;
      cloud.state.tokens.set("unscoped", { account: cloud.build.account, expiresAt: clock.now() + 3_600_000 });
      const usual = {
        discovery: json(200, { token_endpoint: "https://sso.invalid/token" }),
        token: json(200, { access_token: "hunter2-bearer" }),
        auth: json(201, { token: {} }, { "x-subject-token": "unscoped" }),
      };
      return { ...usual, ...replies }[url.split("/").at(-1)!] ?? pass();
    };
    const engine = configured({ ...settings, ...env }, {}, meddle);
    return engine;
  }

  it("names a public client in the form, and logs in again when the token expires", async () => {
    const { cloud, plan, apply, sent } = federated();
    cloud.build.volume({ name: "a" });
    const made = await plan({ targets: ["openstack:volume/a"] });
    cloud.state.tokens.clear();
    expect((await apply(made)).outcome).toBe("done");
    const grants = sent.filter(({ url }) => url.endsWith("/token"));
    expect(grants.map(({ body }) => new URLSearchParams(body).get("client_id"))).toEqual(["cli", "cli"]);
  });

  it.each([
    [
      { token: json(401, { error: "invalid_grant", error_description: "not hunter2" }) },
      {},
      /sso.invalid refused .*invalid_grant/,
    ],
    [{ auth: json(401, { error: { message: "bad hunter2-bearer" } }) }, {}, /Keystone .* refused/],
    [{ discovery: json(200, { grant_types_supported: ["implicit"] }) }, {}, /does not offer the grant "password"/],
    [{ discovery: json(200, {}) }, {}, /token_endpoint .* must be a URL/],
    [{ discovery: json(200, { token_endpoint: "http://sso.invalid/token" }) }, {}, /without TLS/],
    [{}, { OS_ACCESS_TOKEN_TYPE: "id_token" }, /gave no id_token/],
    [{}, { OS_DISCOVERY_ENDPOINT: "" }, /needs discovery_endpoint/],
    [{}, { OS_PROTOCOL: "" }, /no protocol \(OS_PROTOCOL\)/],
  ])("says what is wrong, and shows no secret: %#", async (replies, env, message) => {
    const error = await federated(replies, env)
      .identify()
      .catch((caught) => caught);
    expect(error.message).toMatch(message);
    expect(`${error.stack}${JSON.stringify(error)}`).not.toContain("hunter2");
  });
});

describe("a passcode", () => {
  const factors = {
    ...member,
    OS_AUTH_TYPE: "v3multifactor",
    OS_AUTH_METHODS: "v3password, v3totp",
    OS_PASSCODE: "012 345",
  };

  it("is sent once, however long the plan is read, and is asked for again when the token ends", async () => {
    const { cloud, plan, apply, sent, clock } = configured(factors);
    cloud.build.volume({ name: "a" });
    const made = await plan({ targets: ["openstack:volume/a"] });
    await clock.run(sleep(clock, 1_200_000));
    expect((await apply(made)).outcome).toBe("done");
    cloud.state.tokens.clear();
    await expect(plan({ targets: ["openstack:volume/b"] })).rejects.toThrow("with a new passcode");
    expect(sent.filter(({ body }) => body?.includes('"passcode":"012345"'))).toHaveLength(1);
  });

  it.each([
    [{ OS_PASSCODE: "" }, /no passcode \(OS_PASSCODE\)/],
    [{ OS_AUTH_METHODS: "v3password,totp" }, /has "totp".*v3totp/],
  ])("is not guessed at: %j", (env, message) =>
    expect(configured({ ...factors, ...env }).identify()).rejects.toThrow(message),
  );
});

describe("a CA as PEM text", () => {
  const pem = rootCertificates[0]!;
  const load = (cacert: string) => loadConfig("a", { env: {}, readFile: () => undefined } as never, { a: { cacert } });

  it("is used in place of a file", async () => expect((await load(pem.replaceAll("\n", "\n  "))).tls.ca).toBe(pem));

  it("is refused once it has lost its line breaks", () =>
    expect(load(pem.replaceAll("\n", " "))).rejects.toThrow(/^cacert of .* is PEM text that cannot be read/));
});
