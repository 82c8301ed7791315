// Each engine has journals of its own, so every second run here has lost the first one's.
import { describe, expect, test } from "vitest";
import { deletedBy } from "../support/engine.ts";
import { connection, OFFERER, splitCluster } from "./support.ts";

const consumed = (id: number) => `juju@edge:relation/admin/k8s-worker/${id}`;
const briefly = { timeoutMs: 60_000 };

describe("with the journal lost", () => {
  const version = { maas: "4.0.12", edge: "2.9.47" } as const;

  test.each([
    OFFERER,
    "juju@maas:offer/admin/default.etcd",
    "juju@maas:application/admin/default/etcd",
    connection(24),
  ])("%s still leads to the consumer's half, once its own has gone", async (target) => {
    const { engine, consumer, offerer, juju } = splitCluster({ version });
    const slow = consumer.state.relations.get(1)!;
    slow.unremovable = true;
    await engine().run({ targets: [target] }, briefly);
    expect(offerer.state.relations.has(24)).toBe(false);
    const again = await engine().run({ targets: [target] }, briefly);
    expect(again.result.stuck.map(({ address }) => address)).toContain(consumed(1));
    slow.unremovable = false;
    const last = engine();
    const plan = await last.plan({ targets: [target] });
    juju.removal.settle(consumer.state);
    expect([(await last.apply(plan)).outcome, consumer.state.relations.has(1)]).toEqual(["done", false]);
  });

  test.each([consumed(1), "juju@edge:application/admin/k8s-worker/kubernetes-worker"])(
    "%s still leads to the offerer's connection, which never heard",
    async (target) => {
      const { engine, consumer, juju } = splitCluster({ version });
      juju.removal.losesMessage = ({ id }) => id === 1;
      await engine().run({ targets: [target] }, briefly);
      expect(consumer.state.relations.has(1)).toBe(false);
      const { result, vanished } = await engine().run({ targets: [target], force: true });
      expect(result.outcome).toBe("done");
      expect(vanished).toContain(connection(24));
      expect((await engine().plan({ targets: [target] })).steps).toEqual([]);
    },
  );
});

test("a note leads to nothing that is in use, or that was never tied to its model", async () => {
  const { engine, consumer, offerer, juju } = splitCluster();
  const stranger = juju.addModel("edge", "stranger");
  const note = JSON.stringify({ model: offerer.state.uid, controller: "maas", applications: [] });
  for (const { state } of [consumer, stranger])
    state.annotations.set(`model-${state.uid}`, { "teardown-relation:99:24": note, "teardown-relation:98:1": "{" });
  const { plan } = engine();
  expect((await plan({ targets: [consumed(99), consumed(98)] })).steps).toEqual([]);
  consumer.state.relations.delete(1);
  expect(deletedBy(await plan({ targets: ["juju@edge:model/stranger"] }))).toHaveLength(1);
});

test("each removal clears the notes of those that have ended", async () => {
  const { engine, consumer, offerer } = splitCluster();
  for (const id of [0, 1, 2]) await engine().run({ targets: [consumed(id)] });
  const keys = [consumer, offerer].map(({ state }) => Object.keys(state.annotations.get(`model-${state.uid}`)!));
  expect(keys).toEqual([["teardown-relation:2:25"], ["teardown-relation:25:2"]]);
});
