import { describe, expect, test } from "vitest";
import type { JujuVersion } from "../../sandbox/juju/index.ts";
import { deletedBy } from "../support/engine.ts";
import { at, CONSUMER, connection, emptyJuju, splitCluster } from "./support.ts";

const request = { targets: [at("application", "db")], include: ["volumes" as const] };

function shop(version?: JujuVersion) {
  const lab = emptyJuju({ version });
  const model = lab.juju.addModel("maas", "shop");
  model.deploy("db", { storageGiB: 1 });
  model.deploy("web", { storageGiB: 1 });
  return { ...lab, model, state: model.state };
}

/** The run ends as Juju accepts the removal, which then gets as far as the application. Each engine has no journal. */
async function killed(lab: ReturnType<typeof shop>) {
  const { run, clock } = lab.engine();
  const kill = new AbortController();
  lab.juju.onExchange = ({ request }) => request === "DestroyApplication" && kill.abort();
  await run(request, { signal: kill.signal });
  while (lab.state.applications.has("db")) await clock.advance(100);
  expect(lab.left()).toEqual(expect.arrayContaining([at("machine", 0), at("storage", "data/0")]));
  return lab;
}

describe.each(["2.9.47", "4.0.12"] as const)("on %s", (version) => {
  test("a killed run with no journal is finished by the same command, and others' annotations stay", async () => {
    const lab = shop(version);
    const annotated = ["machine-0", `model-${lab.state.uid}`];
    for (const tag of annotated) lab.state.annotations.set(tag, { team: "a" });
    const volume = lab.state.storage.get("data/0")!.volumeId;
    await killed(lab);
    for (const tag of annotated) expect(lab.state.annotations.get(tag)).toMatchObject({ team: "a" });
    const { result, vanished } = await lab.engine().run(request);
    expect(result.outcome).toBe("done");
    expect(vanished).toEqual([at("machine", 0), at("storage", "data/0")]);
    expect(lab.juju.removal.destroyedVolumes).toEqual([volume]);
  });

  test("a unit that goes between the status and its annotations is no error", async () => {
    const { juju, state, engine } = shop(version);
    juju.onExchange = ({ request }) => request === "FullStatus" && state.units.delete("db/0");
    expect((await engine().plan({ targets: [at("application", "db")] })).incomplete).toEqual([]);
  });
});

test("a consumer whose SAAS entry was forced away still leads to the offerer's connection", async () => {
  const { juju, engine, consumer, offerer } = splitCluster();
  const forced = { targets: [CONSUMER], forceAfter: "15s" };
  const stuck = consumer.state.relations.get(0)!;
  stuck.unremovable = true;
  juju.removal.losesMessage = (relation) => relation === stuck;
  const kill = new AbortController();
  juju.onExchange = ({ request, params }) =>
    request === "DestroyConsumedApplications" && JSON.stringify(params).includes('"force":true') && kill.abort();
  const first = engine();
  await first.run(forced, { signal: kill.signal });
  stuck.unremovable = false;
  juju.removal.settle(consumer.state);
  await first.clock.advance(30_000);
  expect(consumer.state.saas.has("easyrsa")).toBe(false);
  const { result, vanished } = await engine().run(forced);
  expect(result.outcome).toBe("done");
  expect(vanished).toContain(connection(23));
  expect(offerer.state.offers.size).toBe(4);
});

test("marked storage stays without --include volumes, or once another unit has it", async () => {
  const { engine, state } = await killed(shop());
  expect(deletedBy(await engine().plan({ targets: request.targets }))).toEqual([at("machine", 0)]);
  state.storage.get("data/0")!.unit = "web/0";
  expect(deletedBy(await engine().plan(request))).toEqual([at("machine", 0)]);
});

test("a model keeps the marks of its last removal only", async () => {
  const { engine, state } = shop();
  for (const name of ["db", "web"]) await engine().run({ ...request, targets: [at("application", name)] });
  expect(Object.keys(state.annotations.get(`model-${state.uid}`)!)).toEqual(["storage-data-1:teardown-with"]);
});

test("--tag still selects no machine, and a whole model needs no marks", async () => {
  const { engine, state } = shop();
  state.annotations.set("machine-0", { env: "ci" });
  const { plan } = engine();
  expect((await plan({ targets: ["juju"], tags: { env: "ci" } })).steps).toEqual([]);
  const { steps } = await plan({ ...request, targets: ["juju@maas:model/admin/shop"] });
  expect(new Set(steps.map(({ goal }) => goal))).toEqual(new Set(["deleted"]));
});
