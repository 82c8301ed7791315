import { describe, expect, test } from "vitest";
import { connectInProcess } from "../../sandbox/core/in-process.ts";
import { JUJU_LOGINS, type JujuLogin } from "../../sandbox/juju/index.ts";
import { cliOn } from "../cli/harness.ts";
import { OFFERER, splitCluster } from "./support.ts";

const DAY = 24 * 3_600_000;
const JAR = "/sandbox/juju/cookies/maas.json";

/** `edit` changes a file as it is read. */
function loggedIn(login: JujuLogin, env: Record<string, string> = {}, edit = (text?: string, _ = "") => text) {
  const lab = splitCluster({ login: { maas: login } });
  const sent: { to: string; params: any }[] = [];
  lab.juju.onExchange = ({ type, params }, _, { name }) => type === "Admin" && sent.push({ to: name, params });
  const real = connectInProcess(lab.world, [lab.juju]);
  const engine = lab.engine({ env: { ...real.env, ...env }, readFile: (path) => edit(real.readFile(path), path) });
  const identify = (cloud = "juju") => engine.clock.run(engine.teardown.identify(cloud));
  return { ...lab, ...engine, sent, identify, maas: lab.juju.controller("maas") };
}

describe.each(JUJU_LOGINS)("a login by %s", (login) => {
  test("is named by doctor, which shows no secret", async () => {
    const { world, juju, maas } = loggedIn(login);
    const { code, stdout } = await cliOn(world, [juju]).run("doctor juju");
    expect(code).toBe(0);
    expect(stdout).toContain(`credentials: the ${login.replace("-", " ")}`);
    expect(stdout).not.toContain(maas.password);
  });

  test("destroys a model", async () => {
    const { juju, run } = loggedIn(login);
    juju.addModel("maas", "empty");
    const { result, vanished } = await run({ targets: ["juju:model/empty"] });
    expect([result.outcome, vanished]).toEqual(["done", ["juju@maas:model/admin/empty"]]);
  });

  test("is refused with what to do, and without the secret even if the server repeats it", async () => {
    const { world, juju, engine, maas } = loggedIn(login);
    const real = connectInProcess(world, [juju]);
    const secret = maas.password;
    const socket: typeof real.transport.socket = async (url) => {
      const inner = await real.transport.socket(url);
      const echo = (text: string) => text.replace('"error":"', `"error":"${secret}: `);
      return { ...inner, onMessage: (listener) => inner.onMessage((text) => listener(echo(text))) };
    };
    const { teardown, clock } = engine({ ...real, transport: { ...real.transport, socket } });
    maas.password = "changed";
    const error = await clock.run(teardown.identify("juju")).catch((thrown) => thrown);
    expect(error.errorClass).toBe("unauthenticated");
    expect(error.message).toContain(login === "client-credentials" ? "JUJU_CLIENT_SECRET" : "juju login -c maas");
    expect(`${error.stack} ${JSON.stringify(error)}`).not.toContain(secret);
  });
});

describe("a cookie", () => {
  test("goes with its user's tag, and without the identity service's cookie", async () => {
    const { identify, sent } = loggedIn("cookie");
    await identify();
    expect(sent[0]!.params).toMatchObject({ "auth-tag": "user-admin", credentials: "", "bakery-version": 3 });
    expect(sent[0]!.params.macaroons).toHaveLength(1);
  });

  test("of an external user goes with no tag", async () => {
    const { identify, sent } = loggedIn("cookie", {}, (text) => text?.replace("user: admin", "user: sam@external"));
    await identify().catch(() => {});
    expect(Object.keys(sent[0]!.params)).not.toContain("auth-tag");
  });

  test("that has expired is not sent, and one that juju login renews is picked up by a running operator", async () => {
    let renewed = false;
    const { teardown, clock, sent, maas, identify } = loggedIn("cookie", {}, (text, path) =>
      renewed && path === JAR ? text!.replaceAll(/"Expires":"\d+/g, '"Expires":"2345') : text,
    );
    const { state } = await clock.run(teardown.reconcile({ targets: [OFFERER] }));
    await clock.advance(DAY);
    sent.length = 0;
    await expect(identify()).rejects.toThrow(/maas.json has expired. Run: juju login -c maas/);
    expect(sent).toEqual([]);
    [renewed, maas.loginExpiresAt] = [true, Number.POSITIVE_INFINITY];
    expect((await clock.run(teardown.reconcile({ targets: [OFFERER] }, state))).status.reason).toBe("Deleting");
  });

  test.each([
    ["cut short", (text: string) => text.slice(0, 150), /maas.json cannot be read/],
    ["null", () => "null", /not logged in/],
    ["empty", () => "", /not logged in/],
  ])("jar that is %s says to log in", async (_, change, message) => {
    const { identify } = loggedIn("cookie", {}, (text, path) => (path === JAR ? change(text!) : text));
    await expect(identify()).rejects.toThrow(message);
  });
});

describe("JUJU_USERNAME with JUJU_PASSWORD", () => {
  const env = { JUJU_USERNAME: "admin", JUJU_PASSWORD: "from-the-environment" };

  test("replaces the current controller's saved login, and is sent to no other controller", async () => {
    const { maas, plan, sent } = loggedIn("cookie", env);
    maas.password = env.JUJU_PASSWORD;
    expect((await plan({ targets: [OFFERER] })).blockers).toEqual([]);
    const others = sent.filter(({ to }) => to !== "maas");
    expect(others).not.toEqual([]);
    expect(JSON.stringify(others)).not.toContain(env.JUJU_PASSWORD);
  });

  test("is for the controller at JUJU_CONTROLLER_ADDRESSES, if that is set", async () => {
    const { juju, identify } = loggedIn("cookie", { ...env, JUJU_CONTROLLER_ADDRESSES: "juju-edge.invalid:8443" });
    juju.controller("edge").password = env.JUJU_PASSWORD;
    expect((await identify("juju@edge")).source).toContain("JUJU_PASSWORD");
    expect((await identify("juju@maas")).source).toContain("cookie");
  });

  test.each([
    ["juju-edge.invalid:8443", "is the address of edge. Write juju@<controller>"],
    ["staging.invalid:17070", "is not registered. Write juju@<controller>"],
  ])("at %s does not let a plan fall on the current controller", async (address, message) => {
    const { plan, sent } = loggedIn("password", { ...env, JUJU_CONTROLLER_ADDRESSES: address });
    await expect(plan({ targets: ["juju:model/admin/default"] })).rejects.toThrow(message);
    expect(sent).toEqual([]);
  });

  test.each(["juju-edge.invalid:8443", "staging.invalid:17070"])(
    "at %s is not sent to a current controller that has a port-forward",
    async (address) => {
      const forwarded = (text?: string) => text?.replace(/^ {4}uuid:/m, "    proxy-config: {}\n$&");
      const { identify, sent } = loggedIn("cookie", { ...env, JUJU_CONTROLLER_ADDRESSES: address }, forwarded);
      await identify("juju@maas").catch(() => {});
      expect(JSON.stringify(sent)).not.toContain(env.JUJU_PASSWORD);
    },
  );

  test("needs no file at all", async () => {
    const addresses = { JUJU_CONTROLLER_ADDRESSES: "dead.invalid:17070, juju-maas.invalid:8443" };
    const { maas, identify } = loggedIn("password", { ...env, ...addresses }, () => undefined);
    maas.password = env.JUJU_PASSWORD;
    expect(await identify()).toMatchObject({ scope: "default", id: maas.uuid });
  });

  test("is an error when half set", async () => {
    await expect(loggedIn("password", { JUJU_USERNAME: "sam" }).identify()).rejects.toThrow("JUJU_PASSWORD is not");
  });
});

describe("on JAAS", () => {
  test("client credentials are tried first, and then the session token", async () => {
    const { identify, sent, plan } = loggedIn("session-token", {
      JUJU_CLIENT_ID: "other",
      JUJU_CLIENT_SECRET: "wrong",
    });
    expect((await identify()).source).toContain("session token");
    expect(sent.map(({ params }) => Object.keys(params)[0])).toEqual(["client-id", "session-token"]);
    expect((await plan({ targets: [OFFERER] })).blockers).toEqual([]);
  });

  test("the token that the 3.5 client saved is used, though its controller has no oidc-login", async () => {
    const asOf35 = (text?: string) =>
      text?.replace(/ *oidc-login.*\n/, "").replace("access-token", "type: oauth2-device\n    access-token");
    expect((await loggedIn("session-token", {}, asOf35).identify()).source).toContain("session token");
  });

  test("an administrator who may only read a model is not taken for its admin", async () => {
    const { plan, offerer } = loggedIn("session-token");
    offerer.state.access = "read";
    await expect(plan({ targets: [OFFERER] })).rejects.toMatchObject({ code: "not-model-admin" });
  });
});
