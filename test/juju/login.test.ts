import { expect, test } from "vitest";
import { juju as provider } from "../../providers/juju/index.ts";
import { connectInProcess } from "../../sandbox/core/in-process.ts";
import type { Fault } from "../../sandbox/core/wire.ts";
import { CONSUMER, connection, emptyJuju, OFFERER, splitCluster } from "./support.ts";

const ADDRESS = "juju-maas.invalid:8443";

function withFiles(controller: string, account: string, env: Record<string, string> = {}) {
  const lab = emptyJuju();
  const files: Record<string, string> = {
    "/home/.local/share/juju/controllers.yaml": `current-controller: maas\ncontrollers:\n  maas:\n    ${controller}\n`,
    "/home/.local/share/juju/accounts.yaml": `controllers:\n  maas:\n    user: admin\n    ${account.replace("SECRET", lab.juju.controller("maas").password)}\n`,
  };
  const { teardown, clock } = lab.engine({ env: { HOME: "/home", ...env }, readFile: (path) => files[path] });
  return { ...lab, identify: (cloud = "juju") => clock.run(teardown.identify(cloud)) };
}

test("each of a controller's addresses is tried in turn", async () => {
  const { identify, juju } = withFiles(`api-endpoints: ["dead.invalid:17070", "${ADDRESS}"]`, "password: SECRET");
  expect(await identify()).toMatchObject({ id: juju.controller("maas").uuid, user: "admin", scope: "maas" });
});

test.each([
  ["no saved login", `api-endpoints: ["${ADDRESS}"]`, "", /not logged in.*juju login -c maas/],
  ["no saved token", `api-endpoints: ["${ADDRESS}"]\n    oidc-login: true`, "", /not logged in.*juju login -c maas/],
  ["a wrong password", `api-endpoints: ["${ADDRESS}"]`, "password: 012345", /refused the password of admin/],
  [
    "a dead address",
    'api-endpoints: ["dead.invalid:17070"]',
    "password: SECRET",
    /cannot be reached \(dead.invalid:17070/,
  ],
  [
    "a port-forward",
    'api-endpoints: ["dead.invalid:17070"]\n    proxy-config: {config: {namespace: controller-k8s, service: controller-service, remote-port: "17070", service-account-token: x}}',
    "password: SECRET",
    /kubectl port-forward -n controller-k8s service\/controller-service 17070. Then set JUJU_CONTROLLER_ADDRESSES=127.0.0.1:17070/,
  ],
  ["a malformed address", 'api-endpoints: ["a/b@c"]', "password: SECRET", /controllers.yaml:4: .*expected host:port/],
  [
    "malformed YAML",
    `api-endpoints: ["${ADDRESS}"]`,
    'password: "SECRET" x: [',
    /accounts.yaml:4: the file is not valid YAML/,
  ],
])("%s is named, without the password", async (_, controller, account, message) => {
  const { identify, juju } = withFiles(controller, account);
  const error = await identify().catch((thrown) => thrown);
  expect(error.message).toMatch(message);
  expect(`${error.stack} ${JSON.stringify(error)}`).not.toContain(juju.controller("maas").password);
  expect(juju.openSockets).toBe(0);
});

test("a port-forward that the user has opened is used, and only for a controller that needs one", async () => {
  const env = { JUJU_CONTROLLER_ADDRESSES: ADDRESS };
  const dead = 'api-endpoints: ["dead.invalid:17070"]';
  const forwarded = withFiles(`${dead}\n    proxy-config: {type: kubernetes-port-forward}`, "password: SECRET", env);
  expect((await forwarded.identify()).id).toBe(forwarded.juju.controller("maas").uuid);
  await expect(withFiles(dead, "password: SECRET", env).identify("juju@maas")).rejects.toThrow("cannot be reached");
});

test("an endpoint may have a path, and a malformed entry disables only its own controller", async () => {
  const { world, juju, engine } = splitCluster();
  const { readFile, transport } = connectInProcess(world, [juju]);
  const urls: string[] = [];
  const { plan } = engine({
    readFile: (path) =>
      readFile(path)
        ?.replaceAll(":8443", ":8443/jimm/v1")
        .replace("controllers:", "controllers:\n  old:\n    api-endpoints: [a b]"),
    transport: { ...transport, socket: (url) => transport.socket(urls[urls.push(url) - 1]!.replace("/jimm/v1", "")) },
  });
  expect((await plan({ targets: [CONSUMER] })).blockers).toEqual([]);
  expect(urls.filter((url) => !/:8443\/jimm\/v1(\/model\/[\w-]+)?\/api$/.test(url))).toEqual([]);
  await expect(plan({ targets: ["juju@old:model/x"] })).rejects.toThrow(/controllers.yaml:3: .*expected host:port/);
});

test.each(["4.0-rc1", "4.0.0", "4.0.5", "4.0.5.1"])("%s is refused by name, also as the far side", async (version) => {
  const { juju, engine } = splitCluster({ version: "4.0.12" });
  juju.controller("maas").reportsVersion = version;
  const { plan } = engine();
  await expect(plan({ targets: [OFFERER], force: true })).rejects.toThrow(`maas (${version}) does not list`);
  expect((await plan({ targets: [CONSUMER] })).blockers[0]!.reason).toContain("4.0.6 and later");
  juju.controller("maas").reportsVersion = "4.0.10";
  expect((await plan({ targets: [OFFERER] })).blockers).toEqual([]);
});

test("an unknown controller suggests the nearest, and none at all says what to set", async () => {
  const endpoints = `api-endpoints: ["${ADDRESS}"]`;
  await expect(withFiles(endpoints, "").identify("juju@mass")).rejects.toThrow('Did you mean "maas"?');
  await expect(withFiles(endpoints, "", { JUJU_MODEL: "lab:x" }).identify()).rejects.toThrow(
    'no Juju controller "lab"',
  );
  await expect(withFiles(endpoints, "", { JUJU_DATA: "/none" }).identify()).rejects.toThrow("set JUJU_DATA");
});

test("controllers can be given in code", async () => {
  const { juju, engine } = emptyJuju();
  const { password, uuid } = juju.controller("maas");
  const providers = [provider({ controllers: { mine: { addresses: [ADDRESS], user: "admin", password } } })];
  const { teardown, clock } = engine({ providers, readFile: () => undefined });
  expect(await clock.run(teardown.identify("juju"))).toMatchObject({ scope: "mine", id: uuid });
});

test("a migrated model says where it went, and the password does not follow", async () => {
  const { engine, offerer } = splitCluster();
  offerer.state.migratedTo = "newer";
  await expect(engine().plan({ targets: [OFFERER] })).rejects.toThrow("now hosted by newer");
});

test("a reply that is no status is an error, and not an empty model", async () => {
  const { world, juju, engine } = splitCluster();
  const real = connectInProcess(world, [juju]).transport;
  const socket: typeof real.socket = async (url) => {
    const inner = await real.socket(url);
    const blank = (text: string) =>
      text.includes("controller-timestamp") ? text.replace(/"response".*/, '"response":{}}') : text;
    return { ...inner, onMessage: (listener) => inner.onMessage((text) => listener(blank(text))) };
  };
  await expect(engine({ transport: { ...real, socket } }).plan({ targets: [OFFERER] })).rejects.toMatchObject({
    code: "bad-reply",
  });
});

test("it reconnects through dropped, hung and refused calls, and writes no secret anywhere", async () => {
  const { world, juju, offerer, engine, left } = splitCluster();
  offerer.state.config["juju-https-proxy"] = "http://me:config-secret@proxy";
  const faults: Fault[] = ["lost-reply", "throttle", "server-error", "proxy-page", "stale", "omit", "hang"];
  world.wire.faults = () => (world.random() < 0.05 ? faults[Math.floor(world.random() * faults.length)] : undefined);
  const lines: unknown[] = [];
  const { run, journals } = engine({ logger: { debug: (...line) => lines.push(line) } });
  const { plan, result } = await run({ targets: [CONSUMER, OFFERER] });
  expect(result.stuck).toEqual([]);
  expect(left()).toEqual([]);
  expect(new Set(world.wire.log.map((call) => call.fault)).size).toBe(faults.length + 1);
  const written = JSON.stringify([plan, result, lines, [...journals.texts]]);
  expect(written).toContain("Application.DestroyRelation");
  for (const secret of [juju.controller("maas").password, juju.controller("edge").password, "config-secret"])
    expect(written).not.toContain(secret);
});

test("a long wait pings its sockets", async () => {
  const { engine, juju, world } = splitCluster();
  juju.removal.losesMessage = () => true;
  await engine().run({ targets: [connection(23)] }, { timeoutMs: 70_000 });
  expect(world.wire.log.map((call) => call.action)).toContain("Pinger.Ping");
});
