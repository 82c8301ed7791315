import { readFileSync } from "node:fs";
import { createServer } from "node:http";
import { type AddressInfo, connect } from "node:net";
import tls from "node:tls";
import { connectAndLogin } from "@canonical/jujulib";
import ClientV8 from "@canonical/jujulib/dist/api/facades/client/ClientV8.js";
import { afterAll, beforeAll, expect, onTestFinished, test, vi } from "vitest";
import { WebSocket } from "ws";
import { parse } from "yaml";
import { type ControllerConfig, juju as provider } from "../../providers/juju/index.ts";
import { type Served, serveOnLoopback } from "../../sandbox/core/loopback.ts";
import { World } from "../../sandbox/core/world.ts";
import { JujuSandbox } from "../../sandbox/juju/index.ts";
import { addSplitCluster } from "../../sandbox/juju/scenarios.ts";
import { createTeardown } from "../../src/index.ts";
import { systemClock } from "../../src/model/clock.ts";
import { deletedBy } from "../support/engine.ts";
import { CONSUMER, connection } from "./support.ts";

const world = new World(systemClock, { timeScale: 0, latencyMs: [0, 0] });
const juju = new JujuSandbox(world);
const { consumer } = addSplitCluster(juju);
let served: Served;
beforeAll(async () => {
  served = await serveOnLoopback([juju]);
});
afterAll(async () => {
  world.stop();
  await served.close();
});

const caOf = (name: string): string =>
  parse(readFileSync(`${served.env.JUJU_DATA}/controllers.yaml`, "utf8")).controllers[name]["ca-cert"];
const hostOf = (name: string) => new URL(served.originOf(`juju-${name}`)).host;

function identify(config: Partial<ControllerConfig>, env = {}) {
  const maas = {
    addresses: [hostOf("maas")],
    caCert: caOf("maas"),
    user: "admin",
    password: juju.controller("maas").password,
    ...config,
  };
  return createTeardown({ providers: [provider({ controllers: { maas } })], env }).identify("juju");
}

test("Canonical's own client logs in to the sandbox and reads a status", async () => {
  class Trusting extends WebSocket {
    constructor(url: string) {
      super(url, { ca: caOf("edge"), servername: "juju-apiserver" } as never);
    }
  }
  const { conn, logout } = await connectAndLogin(
    `wss://${hostOf("edge")}/model/${consumer.state.uid}/api`,
    { wsclass: Trusting as never, facades: [ClientV8], closeCallback: () => {} },
    { username: "admin", password: juju.controller("edge").password },
  );
  const status = await conn!.facades.client.fullStatus({ patterns: [] });
  logout();
  expect(Object.keys(status.applications["kubernetes-worker"].units)).toHaveLength(2);
  expect(status["remote-applications"].etcd["offer-url"]).toBe("maas:admin/default.etcd");
});

test("the provider plans across both controllers over TLS, from the client's files", async () => {
  const plan = await createTeardown({ providers: [provider()], env: served.env }).plan({ targets: [CONSUMER] });
  expect(deletedBy(plan)).toEqual(expect.arrayContaining([CONSUMER, connection(23), connection(26)]));
});

test("a certificate from another authority is refused before the password is sent", async () => {
  const calls = world.wire.log.length;
  await expect(identify({ caCert: caOf("edge") })).rejects.toThrow(/certificate.*caCert/);
  expect(world.wire.log).toHaveLength(calls);
});

test("a certificate from a public authority is accepted only for the controller's public-hostname", async () => {
  // A process cannot add to its own system roots, so this authority stands in for them.
  const { connect: real } = tls;
  const spy = vi.spyOn(tls, "connect").mockImplementation((options: any) => real({ ca: caOf("maas"), ...options }));
  onTestFinished(() => spy.mockRestore());
  const caCert = caOf("edge");
  expect((await identify({ caCert, publicHostname: "juju-apiserver" })).id).toBe(juju.controller("maas").uuid);
  await expect(identify({ caCert, publicHostname: "other.invalid" })).rejects.toThrow("certificate");
  await expect(identify({ caCert })).rejects.toThrow("certificate");
});

test("HTTPS_PROXY is used, with the controller's own authority behind it", async () => {
  const asked: string[] = [];
  // It joins every tunnel to the sandbox, so the name that the client asks for is never resolved.
  const proxy = createServer().on("connect", (request, client) => {
    asked.push(request.url!);
    const server = connect(Number(hostOf("maas").split(":")[1]), "127.0.0.1", () => {
      client.write("HTTP/1.1 200 OK\r\n\r\n");
      client.pipe(server).pipe(client);
    });
    for (const [one, other] of [
      [client, server],
      [server, client],
    ] as const)
      one.on("error", () => other.destroy());
  });
  await new Promise<void>((resolve) => proxy.listen(0, "127.0.0.1", resolve));
  try {
    const env = { HTTPS_PROXY: `http://127.0.0.1:${(proxy.address() as AddressInfo).port}` };
    expect((await identify({ addresses: ["controller.invalid:17070"] }, env)).id).toBe(juju.controller("maas").uuid);
    expect(asked).toEqual(["controller.invalid:17070"]);
  } finally {
    proxy.close();
  }
});
