import { describe, expect, test } from "vitest";
import { juju as provider } from "../../providers/juju/index.ts";
import { openstack } from "../../providers/openstack/index.ts";
import { connectInProcess } from "../../sandbox/index.ts";
import { JujuSandbox } from "../../sandbox/juju/index.ts";
import { OpenStackSandbox } from "../../sandbox/openstack/index.ts";
import { engineOn, virtualWorld } from "../support/engine.ts";
import { blockersOf, emptyJuju, kubernetesModel, MODEL, orphanedCluster } from "./support.ts";

function shop() {
  const lab = emptyJuju();
  const model = lab.juju.addModel("maas", "shop");
  model.deploy("db", { storageGiB: 1 });
  return { ...lab, model };
}

describe("a stuck step does not force its model", () => {
  async function planned() {
    const lab = shop();
    lab.model.deploy("web");
    lab.model.state.units.get("web/0")!.unremovable = true;
    const { plan, apply } = lab.engine();
    const made = await plan({ targets: [MODEL], forceAfter: "30s", include: ["volumes"] });
    return { ...lab, apply: () => apply(made, { timeoutMs: 120_000 }) };
  }

  test("over an application that was protected after the plan", async () => {
    const { model, apply } = await planned();
    model.state.annotations.set("application-db", { "teardown-protect": "1" });
    await apply();
    expect([...model.state.units.keys()]).toContain("db/0");
  });

  test("over storage that came after the plan", async () => {
    const { model, apply } = await planned();
    model.state.storage.set("late/9", { uid: "late", id: "late/9", sizeGiB: 1, volumeId: "late" });
    await apply();
    expect([...model.state.storage.keys()]).toContain("late/9");
  });
});

describe("what Juju would destroy in its cloud", () => {
  function onOpenStack() {
    const world = virtualWorld();
    const cloud = new OpenStackSandbox(world);
    const juju = new JujuSandbox(world, { infrastructure: cloud.infrastructure });
    const { state } = juju.addModel("maas", "shop");
    const tags = { "teardown-protect": "true" };
    const add = (guarded: "machine" | "volume" | "nothing") => {
      const instanceId = cloud.infrastructure.createMachine("juju-0", guarded === "machine" ? tags : {});
      const volumeId = cloud.infrastructure.createDisk("juju-data", 1, guarded === "volume" ? tags : {});
      state.machines.set("0", { uid: "machine", id: "0", instanceId });
      state.storage.set("data/0", { uid: "data", id: "data/0", sizeGiB: 1, volumeId });
      return { instanceId, volumeId };
    };
    return { world, juju, cloud, state, add, ...engineOn(world, [juju, cloud], [provider(), openstack()]) };
  }
  const request = { targets: [MODEL], include: ["volumes"] as const };

  test("is named in the plan, and --keep on it is a blocker", async () => {
    const { add, plan } = onOpenStack();
    const { instanceId, volumeId } = add("nothing");
    const messages = (await plan(request)).warnings.map(({ message }) => message).join();
    for (const kept of [`server/${instanceId}`, `volume/${volumeId}`]) {
      expect(messages).toContain(kept);
      expect(blockersOf(await plan({ ...request, keep: [`openstack:${kept}`] }))).toContain(`needed-by-kept ${MODEL}`);
    }
  });

  test.each(["machine", "volume"] as const)("is a blocker if the %s is protected there", async (guarded) => {
    const { add, plan } = onOpenStack();
    add(guarded);
    expect((await plan(request)).blockers).not.toEqual([]);
  });

  test("includes the volume that Nova deletes with a server", async () => {
    const { add, plan, cloud } = onOpenStack();
    const root = cloud.build.volume();
    cloud.build.attach(root, { id: add("nothing").instanceId }, { root: true, deleteOnTermination: true });
    expect((await plan(request)).warnings.map(({ message }) => message).join()).toContain(root.id);
    cloud.tag(root, { "teardown-protect": "true" });
    expect(blockersOf(await plan(request))).toEqual(["protected juju@maas:machine/admin/shop/0"]);
  });

  test("includes an instance that has the model's tag and no record", async () => {
    const { plan, apply, cloud, state, juju } = onOpenStack();
    const server = cloud.build.server({ metadata: { "juju-model-uuid": state.uid } });
    const made = await plan(request);
    expect(made.warnings).toMatchObject(
      [server.id, server.port_ids[0]!].map((id) => ({
        code: "deleted-in-cloud",
        message: expect.stringContaining(id),
      })),
    );
    expect(blockersOf(await plan({ ...request, keep: [`openstack:server/${server.id}`] }))).toEqual([
      `needed-by-kept ${MODEL}`,
    ]);
    cloud.tag(server, { "teardown-protect": "true" });
    expect((await apply(made)).stuck).toMatchObject([{ code: "protected", address: MODEL }]);
    expect(juju.controller("maas").models.get(state.uid)?.dying).toBeUndefined();
  });

  test("includes such a volume, which goes only when it is asked for", async () => {
    const { plan, cloud, state } = onOpenStack();
    cloud.build.volume({ tags: { "juju-model-uuid": state.uid } });
    expect(blockersOf(await plan({ targets: [MODEL] }))).toEqual([`storage-would-be-destroyed ${MODEL}`]);
    expect((await plan(request)).blockers).toEqual([]);
  });

  test("includes such a volume that came after the plan", async () => {
    const { plan, apply, cloud, state } = onOpenStack();
    const made = await plan({ targets: [MODEL] });
    cloud.build.volume({ tags: { "juju-model-uuid": state.uid } });
    expect((await apply(made)).stuck).toMatchObject([{ code: "storage-would-be-destroyed", address: MODEL }]);
  });

  test.each(["server", "volume"] as const)("does not include a %s that got the tag after the plan", async (kind) => {
    const { plan, apply, cloud, state } = onOpenStack();
    const made = await plan(request);
    const tags = { "juju-model-uuid": state.uid };
    const { id } = kind === "server" ? cloud.build.server({ metadata: tags }) : cloud.build.volume({ tags });
    expect((await apply(made)).stuck).toMatchObject([{ code: "newcomer", heldBy: `openstack@sandbox:${kind}/${id}` }]);
    expect(state.dying).toBeUndefined();
  });

  test.each(["forced machine", "stray"])(
    "frees no volume from a %s on a dead host, unless it is fenced",
    async (what) => {
      const { run, cloud, state } = onOpenStack();
      cloud.settings.deadHosts = ["dead"];
      const volume = cloud.build.volume();
      const server = cloud.build.server({
        host: "dead",
        volumes: [volume],
        metadata: { "juju-model-uuid": state.uid },
      });
      if (what !== "stray")
        state.machines.set("0", { uid: "machine", id: "0", instanceId: server.id, cloudRefuses: true });
      const forced = { targets: [what === "stray" ? MODEL : "juju@maas:machine/admin/shop/0"], forceAfter: "30s" };
      expect((await run(forced)).result.stuck).toMatchObject([{ code: "host-unreachable" }]);
      expect([volume.status, state.dying, state.machines.size]).toEqual([
        "in-use",
        undefined,
        what === "stray" ? 0 : 1,
      ]);
      const { stuck } = (await run({ ...forced, assumeFenced: true })).result;
      expect(stuck.map(({ code }) => code)).not.toContain("host-unreachable");
    },
  );

  test("is named by a saved plan once someone has made Juju abandon the model", async () => {
    const { plan, apply, run, cloud, state, juju } = onOpenStack();
    const server = cloud.build.server({ metadata: { "juju-model-uuid": state.uid } });
    const made = await plan(request);
    juju.controller("maas").models.delete(state.uid);
    const stuck = [{ code: "model-abandoned", reason: expect.stringContaining(server.id) }];
    expect((await apply(made)).stuck).toMatchObject(stuck);
    await run({ targets: [`openstack:server/${server.id}`] });
    expect((await apply(made)).outcome).toBe("done");
  });

  test("is not forgotten by a resumed run once someone has made Juju abandon the model", async () => {
    const { run, cloud, state, juju, add, world } = onOpenStack();
    const stray = cloud.build.server({ metadata: { "juju-model-uuid": state.uid } });
    add("nothing");
    world.stalled = () => true;
    expect((await run(request, { timeoutMs: 20_000 })).result.outcome).toBe("left");
    juju.controller("maas").models.delete(state.uid);
    const { stuck } = (await run(request)).result;
    expect(stuck).toMatchObject([{ code: "model-abandoned", reason: expect.stringContaining(stray.id) }]);
    expect((await run({ ...request, assumeFenced: true })).result.outcome).toBe("done");
  });

  test("is not taken to be gone with an abandoned model while its cloud cannot be read", async () => {
    const { plan, apply, cloud, state, juju } = onOpenStack();
    cloud.build.server({ metadata: { "juju-model-uuid": state.uid } });
    const made = await plan(request);
    juju.controller("maas").models.delete(state.uid);
    cloud.settings.forbidden = ["compute"];
    expect((await apply(made)).stuck).toMatchObject([{ code: "cloud-not-checked", address: MODEL }]);
  });

  test("is named if someone makes Juju abandon the model while this run waits for it", async () => {
    const { run, cloud, state, juju, world } = onOpenStack();
    const server = cloud.build.server({ metadata: { "juju-model-uuid": state.uid } });
    world.stalled = () => true;
    juju.onExchange = () => void (state.dying !== undefined && juju.controller("maas").models.delete(state.uid));
    const { stuck } = (await run(request, { timeoutMs: 30_000 })).result;
    expect(stuck).toMatchObject([{ reason: expect.stringContaining(server.id) }]);
  });

  test.each([true, false])("stops a stuck step from forcing the model if it is new (%s)", async (isNew) => {
    const { plan, apply, cloud, juju } = onOpenStack();
    const model = juju.addModel("maas", "web");
    model.deploy("web");
    model.state.units.get("web/0")!.unremovable = true;
    const stray = () => cloud.build.server({ metadata: { "juju-model-uuid": model.state.uid } });
    let server = isNew ? undefined : stray();
    const made = await plan({ targets: ["juju@maas:model/admin/web"], forceAfter: "30s" });
    const onEvent = ({ type }: { type: string }) => {
      if (type === "step-acting") server ??= stray();
    };
    const { stuck } = await apply(made, { timeoutMs: 150_000, onEvent });
    const newcomers = stuck.filter(({ code }) => code === "newcomer").map(({ heldBy }) => heldBy);
    expect([[...new Set(newcomers)], model.state.dying === undefined]).toEqual([
      isNew ? [`openstack@sandbox:server/${server?.id}`] : [],
      isNew,
    ]);
  });

  test("is a blocker for an empty model too while its cloud cannot be asked", async () => {
    const { world, juju } = onOpenStack();
    const { plan } = engineOn(world, [juju], [provider()]);
    expect(blockersOf(await plan({ targets: [MODEL] }))).toEqual([`cloud-not-checked ${MODEL}`]);
  });

  const MACHINE = "cloud-not-checked juju@maas:machine/admin/shop/0";

  test.each([
    [[], [MACHINE]],
    [["machines"], [MACHINE]],
    [["volumes"], [MACHINE, "cloud-not-checked juju@maas:storage/admin/shop/data/0"]],
  ] as const)("is a blocker while that cloud cannot be asked, with --include %j", async (include, blockers) => {
    const { add, world, juju } = onOpenStack();
    add("machine");
    const { plan } = engineOn(world, [juju], [provider()]);
    expect(blockersOf(await plan({ targets: [MODEL], include }))).toEqual(blockers);
  });

  test("is a blocker if the credentials open an account that lacks a running machine", async () => {
    const { add, plan, state } = onOpenStack();
    add("machine");
    Object.assign(state.machines.get("0")!, { instanceId: "11111111-2222-4333-8444-555555555555" });
    expect(blockersOf(await plan({ targets: [MODEL] }))).toEqual([MACHINE]);
  });

  test("is only a warning for a user who has turned the check off", async () => {
    const { add, world, juju } = onOpenStack();
    add("nothing");
    const env = { ...connectInProcess(world, [juju]).env, TEARDOWN_JUJU_CHECK_CLOUD: "false" };
    const { warnings, blockers } = await engineOn(world, [juju], [provider()], { env }).plan({ targets: [MODEL] });
    expect([blockers, warnings.map(({ code }) => code).sort()]).toEqual([
      [],
      ["cloud-not-checked", "storage-released"],
    ]);
  });
});

test("a unit that comes just before its application's removal is seen, however recent the last status", async () => {
  const { juju, engine, model, writes } = shop();
  model.offer("db");
  const { plan, apply } = engine();
  const made = await plan({ targets: ["juju:application/admin/shop/db"] });
  // The status that shows the offer gone is the one that lets the application's step begin.
  juju.onExchange = ({ request }) => {
    if (request === "FullStatus" && model.state.offers.size === 0 && model.state.units.size === 1) model.addUnit("db");
  };
  await apply(made);
  expect(writes().map(({ action }) => action)).not.toContain("Application.DestroyApplication");
});

test("a saved plan spares a Kubernetes application that was deployed again, with the same units", async () => {
  const { model, plan, apply } = kubernetesModel();
  const first = model.deploy("db");
  const made = await plan({ targets: ["juju:application/admin/shop/db"] });
  model.state.applications.set("db", { ...first, uid: "again" });
  await apply(made).catch((error) => expect(error.name).toBe("RefusedError"));
  expect(model.state.applications.get("db")).toEqual({ ...first, uid: "again" });
});

test("a model that the controller fails to describe is not already gone", async () => {
  const { engine, model } = shop();
  model.state.summaryError = "cannot read its status";
  const { plan } = engine();
  await expect(plan({ targets: [MODEL] })).rejects.toThrow("cannot read its status");
  expect((await plan({ targets: ["juju:model"], tags: { env: "ci" } })).incomplete).toHaveLength(1);
});

test.each([
  "model/maas:admin/shop",
  "model/maas:shop",
  "application/maas:admin/shop/db",
  "model/Shop",
  "model/admin/shop/db",
  "model/admin/shop.db",
  "application/admin/shop/db-0",
  "application/admin/Shop/db",
  "application/admin/shop/DB",
  "machine/admin/shop/00",
  "unit/admin/shop/db/01",
  "offer/admin/shop.db:api",
])("%s, which nothing can be called, is an error and not already gone", async (id) => {
  const { plan } = shop().engine();
  await expect(plan({ targets: [`juju:${id}`] })).rejects.toMatchObject({ name: "InputError" });
});

test("a plan lists only the forceful steps that could be taken", async () => {
  const { plan } = orphanedCluster().engine();
  const { steps } = await plan({ targets: ["juju"], stale: true, staleAfter: "0s", force: true });
  expect(steps[0]?.escalations).toEqual(["force the relation by its id, skipping its hooks"]);
});
