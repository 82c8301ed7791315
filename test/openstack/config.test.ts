// Each case was compared with what python-openstackclient makes of the same file and variables.
import { describe, expect, it } from "vitest";
import { PASSWORD } from "../../sandbox/openstack/api/keystone.ts";
import { AUTH_URL, configured } from "./proxy.ts";

const login = (name: string) => ({ auth_url: AUTH_URL, username: name, password: PASSWORD, project_name: name });
const auth = login("sandbox");
const other = { username: "sandbox-other", project_name: "sandbox-other" };

function opening(entry: object, env: Record<string, string> = {}, files: Record<string, object> = {}) {
  const all = { "/c.json": { clouds: { prod: entry } }, ...files };
  const texts = Object.fromEntries(Object.entries(all).map(([path, content]) => [path, JSON.stringify(content)]));
  return configured({ OS_CLIENT_CONFIG_FILE: "/c.json", OS_CLOUD: "prod", ...env }, texts);
}

describe("the project that opens", () => {
  const regions = [{ name: "RegionOne", values: { auth: other } }];
  it.each([
    ["the first region's values", { auth, regions }, {}],
    ["the chosen region's values", { auth, regions: ["Far", ...regions] }, { OS_REGION_NAME: "RegionOne" }],
    ["a user beside auth", { auth: { ...auth, project_name: other.project_name }, username: other.username }, {}],
    [
      "variables for what the entry lacks",
      { auth: { auth_url: AUTH_URL } },
      { OS_USERNAME: other.username, OS_PASSWORD: PASSWORD, OS_TENANT_NAME: other.project_name },
    ],
    [
      "the password, beside a leftover application credential",
      { auth: { ...auth, ...other, application_credential_id: "sandbox", application_credential_secret: PASSWORD } },
      {},
    ],
    [
      "an entry that the variables repeat",
      { auth: { ...auth, ...other } },
      { OS_AUTH_URL: `${AUTH_URL}/v3/`, OS_USERNAME: other.username },
    ],
  ])("follows %s", async (_, entry, env) => {
    const { identify, cloud } = opening(entry, env);
    expect(await identify()).toMatchObject({ id: cloud.state.accounts["sandbox-other"].projectId });
  });

  it.each([
    ["secure.yaml", "/etc/openstack/secure.yaml", { clouds: { prod: { regions } } }],
    ["a profile", "/etc/openstack/clouds-public.yaml", { "public-clouds": { vendor: { regions } } }],
  ])("follows the regions in %s", async (_, path, content) => {
    const { identify, cloud } = opening({ auth, profile: "vendor" }, {}, { [path]: content });
    expect((await identify()).id).toBe(cloud.state.accounts["sandbox-other"].projectId);
  });
});

it("the region is put into auth_url", async () => {
  const { identify, sent } = opening({ auth: { ...auth, auth_url: `${AUTH_URL}/{region_name}` }, regions: ["east"] });
  await identify().catch(() => {});
  expect(sent[0]!.url).toBe(`${AUTH_URL}/east/v3/auth/tokens`);
});

it("a trust is asked for, in place of the user's default project", async () => {
  const { identify, sent } = opening({ auth: { ...auth, project_name: "", trust_id: "t1" } });
  await identify().catch(() => {});
  expect(JSON.parse(sent[0]!.body!).auth.scope).toEqual({ "OS-TRUST:trust": { id: "t1" } });
});

const unscoped = { ...auth, project_name: "" };
it.each([
  [
    "a region that regions lacks",
    { auth, regions: ["Far"] },
    { OS_REGION_NAME: "RegionOne" },
    /does not list that region/,
  ],
  ["another region than region_name", { auth, region_name: "RegionOne" }, { OS_REGION_NAME: "Far" }, /does not list/],
  [
    "region_name against regions",
    { auth, region_name: "RegionOne", regions: ["Far", "RegionOne"] },
    {},
    /takes the first/,
  ],
  ["a misspelt values", { auth, regions: [{ name: "RegionOne", value: {} }] }, {}, /only "name" and "values"/],
  ["another Keystone", { auth }, { OS_AUTH_URL: "https://dev.invalid" }, /\(OS_AUTH_URL\) contradicts "prod"/],
  ["another user", { auth }, { OS_USERNAME: "sandbox-other" }, /\(OS_USERNAME\) contradicts/],
  [
    "a project over a tenant",
    { auth: { ...unscoped, tenant_name: "sandbox" } },
    { OS_PROJECT_NAME: "x" },
    /OS_PROJECT_NAME/,
  ],
  ["a system scope", { auth: unscoped }, { OS_SYSTEM_SCOPE: "all" }, /system_scope .* other than a project/],
  ["a domain scope", { auth: { ...unscoped, domain_name: "Default" } }, {}, /domain_name .* other than a project/],
  ["another service provider", { auth }, { OS_SERVICE_PROVIDER: "far" }, /service_provider/],
  ["a service in another region", { auth, compute_region_name: "Far" }, {}, /puts Nova in the region "Far"/],
  [
    "a credential of another project",
    {
      auth: { ...auth, application_credential_id: "sandbox-other", application_credential_secret: PASSWORD },
      auth_type: "v3applicationcredential",
    },
    {},
    /opens project sandbox-other .* does not fit "sandbox"/,
  ],
])("%s is an error, and never another place to look in", async (_, entry, env, message) => {
  await expect(opening(entry, env).identify()).rejects.toMatchObject({
    name: "InputError",
    message: expect.stringMatching(message),
  });
});
