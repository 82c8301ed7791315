import { expect, test } from "vitest";
import type { ModelBuilder } from "../../sandbox/juju/index.ts";
import type { RunEvent } from "../../src/index.ts";
import { emptyJuju, splitCluster } from "../juju/support.ts";
import { FUTURE, PAST } from "./support.ts";

const EXPIRED = { targets: ["juju@maas", "juju@edge"], expired: "expires" };

const annotate = ({ state }: ModelBuilder, tags: Record<string, string>, entity = `model-${state.uid}`) =>
  state.annotations.set(entity, tags);

const modelsIn = (left: string[]) => left.flatMap((address) => /:model\/admin\/(.+)/.exec(address)?.[1] ?? []);

test("an expired model goes, unless it is blocked or something in it is excepted or extended", async () => {
  const { juju, engine, left } = emptyJuju();
  const model = (name: string, expires = PAST) => {
    const made = juju.addModel("maas", name);
    made.deploy("db");
    annotate(made, { expires });
    return made;
  };
  model("gone");
  model("ageless", "1h");
  annotate(model("excepted"), { keep: "true" }, "application-db");
  annotate(model("extended"), { expires: FUTURE }, "machine-0");
  model("blocked").state.blocks.set("BlockDestroy", "no");
  const staying = left().filter((address) => !address.includes("/gone"));
  const { result } = await engine().run({ ...EXPIRED, except: ["keep=true"] });
  expect([left(), result.stuck.map(({ code }) => code)]).toEqual([staying, ["locked"]]);
});

test.each([[{ expires: FUTURE }], [{}]])("an expired model stays whole while its consumer has %j", async (tags) => {
  const { offerer, consumer, engine, writes } = splitCluster();
  annotate(offerer, { expires: PAST });
  annotate(consumer, tags);
  for (const targets of [EXPIRED.targets, ["juju@maas"]]) {
    const { plan, result } = await engine().run({ ...EXPIRED, targets });
    expect([result.outcome, writes()]).toEqual(["done", []]);
    expect(plan.kept.map(({ reason }) => reason).join()).toContain("saas/admin/k8s-worker/etcd is not being deleted");
  }
});

test.each([
  [PAST, []],
  [FUTURE, ["default"]],
])("an expired consumer goes, and its offerer only if %s has passed too", async (expires, staying) => {
  const { offerer, consumer, engine, left } = splitCluster();
  annotate(offerer, { expires });
  annotate(consumer, { expires: PAST });
  expect((await engine().run(EXPIRED)).result.outcome).toBe("done");
  expect(modelsIn(left())).toEqual(staying);
});

test("a consumer that is extended once the run has begun keeps its relations and its offerer", async () => {
  const { offerer, consumer, engine, left } = splitCluster();
  for (const each of [offerer, consumer]) annotate(each, { expires: PAST });
  const before = left();
  const onEvent = ({ type }: RunEvent) => void (type === "started" && annotate(consumer, { expires: FUTURE }));
  await engine().run(EXPIRED, { onEvent });
  expect(left()).toEqual(before);
});
