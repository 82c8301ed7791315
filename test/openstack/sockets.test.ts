import { expect, it, onTestFinished } from "vitest";
import { openstack } from "../../providers/openstack/index.ts";
import type { Endpoint } from "../../sandbox/core/cloud.ts";
import { serveOnLoopback } from "../../sandbox/core/loopback.ts";
import { World } from "../../sandbox/core/world.ts";
import { makeCertificates } from "../../sandbox/juju/certificate.ts";
import { PASSWORD } from "../../sandbox/openstack/api/keystone.ts";
import { OpenStackSandbox } from "../../sandbox/openstack/index.ts";
import { createTeardown } from "../../src/index.ts";
import { systemClock } from "../../src/model/index.ts";

const certificates = makeCertificates("keystone");

/** Serves the sandbox on real sockets, and returns a login to the first endpoint. */
async function serve(endpointsOf: (real: Endpoint) => Endpoint[]) {
  const cloud = new OpenStackSandbox(new World(systemClock, { latencyMs: [0, 0] }));
  const endpoints = endpointsOf(cloud.endpoints[0]!);
  const served = await serveOnLoopback([
    { endpoints, clientConfig: () => ({ env: {}, files: {} }), items: () => [], harm: [] },
  ]);
  onTestFinished(() => served.close());
  const auth_url = `${served.originOf(endpoints[0]!.name)}/identity`;
  const auth = { auth_url, username: "sandbox", password: PASSWORD, project_name: "sandbox" };
  const logIn = (settings = {}) => {
    const providers = [openstack({ clouds: { only: { auth, ...settings } } })];
    return createTeardown({ providers, env: {}, readFile: () => certificates.ca }).identify("openstack");
  };
  return { logIn, originOf: served.originOf };
}

it("checks a certificate against the given CA and the host name, unless told not to", async () => {
  const { logIn } = await serve((real) => [{ ...real, tls: () => certificates }]);
  await expect(logIn()).rejects.toThrow(/not trusted .*OS_CACERT/);
  // This certificate names no address, so trusting its CA gets only as far as that.
  await expect(logIn({ cacert: "/ca.pem" })).rejects.toThrow(/ALTNAME.*host name/);
  expect((await logIn({ verify: false })).user).toBe("sandbox");
});

it("sends no password after a redirect", async () => {
  const received: string[] = [];
  const { logIn, originOf } = await serve(() => [
    { name: "first", http: async () => ({ status: 307, headers: { location: originOf("second") }, body: "" }) },
    {
      name: "second",
      async http({ url }) {
        received.push(url);
        return { status: 500, headers: {}, body: "" };
      },
    },
  ]);
  await expect(logIn()).rejects.toThrow(/307: a redirect/);
  expect(received).toEqual([]);
});
