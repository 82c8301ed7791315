import { describe, expect, test } from "vitest";
import { juju as provider } from "../../providers/juju/index.ts";
import { kubernetes } from "../../providers/kubernetes/index.ts";
import type { JujuVersion, ModelOptions } from "../../sandbox/juju/index.ts";
import { KubernetesSandbox } from "../../sandbox/kubernetes/index.ts";
import { deletedBy, engineOn } from "../support/engine.ts";
import { at, blockersOf, emptyJuju, MODEL } from "./support.ts";

const DATA = at("storage", "data/0");
const briefly = { timeoutMs: 240_000 };

function shop(options: ModelOptions = {}, version?: JujuVersion) {
  const lab = emptyJuju({ version });
  const cluster = options.type === "caas" ? new KubernetesSandbox(lab.world) : undefined;
  const model = lab.juju.addModel("maas", "shop", { ...options, cluster });
  model.deploy("db", { storageGiB: 5 });
  const { state } = model;
  const add = (id: string, fields: object) => state.storage.set(id, { uid: id, id, sizeGiB: 1, ...fields });
  return {
    ...lab,
    ...(cluster ? engineOn(lab.world, [lab.juju, cluster], [provider(), kubernetes()]) : lab.engine()),
    model,
    state,
    add,
    data: state.storage.get("data/0")!,
    destroyed: lab.juju.removal.destroyedVolumes,
  };
}

describe.each([{ type: "caas" }, { cloud: "azure" }, { cloud: "oci" }] as const)("in a model of %o", (options) => {
  test.each(["2.9.47", "4.0.12"] as const)(
    "storage is never said to be kept on %s, and goes only when included",
    async (version) => {
      const { plan, run, destroyed, data } = shop(options, version);
      for (const target of [MODEL, DATA]) {
        const { blockers, warnings } = await plan({
          targets: [target, at("application", "db")],
          force: true,
          include: ["hidden"],
        });
        expect(blockers).toMatchObject([{ code: "storage-would-be-destroyed", address: DATA }]);
        expect(warnings.map(({ code }) => code)).not.toContain("storage-released");
      }
      expect((await run({ targets: [MODEL], include: ["data", "hidden"] })).result.outcome).toBe("done");
      expect(destroyed).toEqual([data.volumeId]);
    },
  );

  test("an application goes, and its storage stays in the model", async () => {
    const { run, state, destroyed } = shop(options);
    expect((await run({ targets: [at("application", "db")] })).result.outcome).toBe("done");
    expect([[...state.storage.keys()], destroyed]).toEqual([["data/0"], []]);
  });
});

test("on Juju 4, storage that is released first outlives its model", async () => {
  const { plan, run, destroyed, left } = shop({}, "4.0.12");
  expect(blockersOf(await plan({ targets: [MODEL] }))).toEqual([`storage-would-be-destroyed ${MODEL}`]);
  for (const target of [at("application", "db"), DATA, MODEL]) await run({ targets: [target] });
  expect([left(), destroyed]).toEqual([[], []]);
});

describe("force does not take the model while a volume is to be kept", () => {
  test.each([
    ["a unit", ({ state }: ReturnType<typeof shop>) => (state.units.get("db/0")!.unremovable = true)],
    ["the volume's release", ({ data }: ReturnType<typeof shop>) => (data.cloudRefuses = true)],
  ])("when %s is stuck", async (_, jam) => {
    const lab = shop();
    jam(lab);
    const { result } = await lab.run({ targets: [MODEL], forceAfter: "15s" }, briefly);
    expect(result.stuck.map(({ code }) => code)).toContain("storage-would-be-destroyed");
    expect([lab.state.dying, lab.destroyed]).toEqual([undefined, []]);
  });

  test("when only the volume's record is left, from an earlier run", async () => {
    const { run, data, state, destroyed } = shop();
    data.cloudRefuses = true;
    await run({ targets: [at("application", "db"), DATA] }, briefly);
    const { result } = await run({ targets: [MODEL], forceAfter: "15s" }, briefly);
    expect([result.outcome, state.forced, destroyed]).toEqual(["left", undefined, []]);
  });
});

test("a volume that the cloud will not delete is reported, though Juju has dropped its storage", async () => {
  const { run, data } = shop();
  data.cloudRefuses = true;
  const { result } = await run({ targets: [at("application", "db")], include: ["volumes"] }, briefly);
  expect(result.stuck).toMatchObject([{ address: DATA, code: "volume-failed" }]);
});

test("a filesystem's pool says whether it outlives its unit", async () => {
  const { add, run, destroyed } = shop({ cloud: "lxd" });
  add("share/1", { unit: "db/0", pool: "fast" });
  add("scratch/2", { unit: "db/0" });
  const { plan, vanished } = await run({ targets: [at("application", "db")] });
  expect(vanished).toEqual(deletedBy(plan));
  expect(vanished.filter((address) => address.includes(":storage/"))).toEqual([at("storage", "scratch/2")]);
  expect((await run({ targets: [MODEL] })).plan.warnings.map(({ code }) => code).sort()).toEqual([
    "deleted-by-tag",
    "storage-released",
    "storage-released",
  ]);
  expect(destroyed).toEqual([]);
});

test("detached storage on a machine's own disk is planned with that machine", async () => {
  const { add, model, run } = shop();
  const { id } = model.addMachine();
  add("scratch/1", { machine: id });
  const { plan, vanished } = await run({ targets: [at("machine", id)] });
  expect(deletedBy(plan)).toEqual([at("machine", id), at("storage", "scratch/1")]);
  expect(vanished).toEqual(deletedBy(plan));
});

describe("storage with no volume or filesystem, which fails Juju's whole list,", () => {
  test("is a gap, and goes with its model, whose other storage is still released", async () => {
    const { add, run, left, destroyed, refusedCalls } = shop();
    add("broken/1", { unit: "db/0", unbacked: true });
    const { plan } = await run({ targets: [MODEL] });
    expect(plan.incomplete).toMatchObject([{ reason: expect.stringContaining("broken/1") }]);
    expect(deletedBy(plan)).toEqual(expect.arrayContaining([DATA, at("storage", "broken/1")]));
    expect([left(), destroyed, refusedCalls()]).toEqual([[], [], []]);
  });

  test("is found by name even behind another", async () => {
    const { add, run } = shop();
    for (const id of ["broken/1", "broken/2"]) add(id, { unbacked: true });
    const targets = [at("storage", "broken/2"), at("storage", "absent/3")];
    expect((await run({ targets })).vanished).toEqual([targets[0]]);
  });
});
