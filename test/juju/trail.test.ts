import { expect, test } from "vitest";
import { deletedBy } from "../support/engine.ts";
import { connection, splitCluster } from "./support.ts";
import { consumed, trailCases } from "./trail-cases.ts";

trailCases([connection(24)], [consumed(1)]);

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

test("a half is not removed, even with force, while its other side has gone out of reach since the plan", async () => {
  const { engine, juju, writes } = splitCluster();
  const { plan, apply } = engine();
  const made = await plan({ targets: [consumed(1)], force: true });
  juju.controller("maas").down = true;
  const onlyHere = {
    ...made,
    clouds: made.clouds.filter(({ scope }) => scope === "edge"),
    steps: made.steps.slice(0, 1),
  };
  expect([(await apply(onlyHere, { timeoutMs: 120_000 })).outcome, writes()]).toEqual(["left", []]);
});
