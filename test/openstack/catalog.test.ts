import { expect, it } from "vitest";
import { behind, type Meddle } from "./proxy.ts";
import { PROJECT } from "./sandbox.ts";

/** Adds endpoints to the catalog, each as its type, region, interface and path. */
function listing(...more: [string, string, string, string][]): Meddle {
  return async ({ url }, pass) => {
    const reply = await pass();
    if (!url.endsWith("/auth/tokens")) return reply;
    const { token } = JSON.parse(reply.body as string);
    for (const [type, region_id, side, path] of more) {
      token.catalog.push({ type, endpoints: [{ region_id, interface: side, url: new URL(path, url).href }] });
    }
    return { ...reply, body: JSON.stringify({ token }) };
  };
}

it("a project's plan names the other regions, and a service that they share with this one", async () => {
  const { plan } = behind(
    listing(
      ["compute", "North", "public", "/north"],
      ["identity", "Login", "public", "/identity"],
      ["dns", "RegionOne", "public", "/dns"],
      ["dns", "South", "public", "/dns"],
    ),
  );
  expect((await plan(PROJECT)).warnings.map(({ message }) => message)).toEqual([
    expect.stringMatching(
      /^teardown searched only the region RegionOne, so whatever the project has in North, South stays/,
    ),
    expect.stringMatching(/^Other regions use the same Designate/),
  ]);
});

it("a Swift in a region or on an interface of its own is named, and is no error", async () => {
  const meddle = listing(["object-store", "Cold", "public", "/cold"], ["object-store", "RegionOne", "admin", "/a"]);
  const env = { OS_AUTH_URL: "https://openstack.invalid:8443/identity", OS_PASSWORD: "sandbox-password" };
  const { plan } = behind(meddle, { env: { ...env, OS_USERNAME: "sandbox", OS_PROJECT_NAME: "sandbox" } });
  const { warnings, incomplete } = await plan(PROJECT);
  expect(incomplete).toEqual([]);
  expect(warnings.map(({ message }) => message).join()).toMatch(/also lists object-store.*in Cold stays/);
});

it("a Swift that refuses every fresh token is taken to forbid us", async () => {
  const meddle: Meddle = async ({ url }, pass) =>
    url.includes("/object-store/") ? { status: 401, headers: {}, body: "" } : pass();
  const { plan, cloud } = behind(meddle);
  cloud.settings.extras = ["object-store"];
  expect(await plan(PROJECT)).toMatchObject({ incomplete: [], warnings: [{ code: "not-searched" }] });
});
