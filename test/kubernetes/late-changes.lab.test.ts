import { mkdtempSync } from "node:fs";
import { join } from "node:path";
import { afterAll, beforeAll, expect, it } from "vitest";
import { type LabCloud, labOn, onMoto } from "./lab.ts";

let cloud: LabCloud;
beforeAll(async () => {
  cloud = await onMoto();
});
afterAll(() => cloud.close());

it("a dead node keeps running for a pod that is protected after the plan, and for one that comes after it", async () => {
  const { lab, at, read, apply } = labOn(cloud);
  const [ns, machine] = await Promise.all([lab.namespace(), cloud.machine()]);
  const { key: node } = await lab.node(lab.unique("worker"), { providerID: machine.providerID });
  const pod = await lab.pod(`${ns}/mysql-0`, { node });
  await lab.makeUnreachable(node);
  const plan = join(mkdtempSync(join(process.env.HOME!, "plan-")), "plan.json");
  await read(["plan", `kubernetes:node/${node}`, "--out", plan]);
  const label = (value: string | null) =>
    lab.api.patch("pods", pod.key, { metadata: { labels: { "teardown-protect": value } } });

  await label("true");
  expect((await apply([plan], 3)).summary.stuck).toMatchObject([
    { address: at(`pod/${pod.key}`), code: "now-protected" },
  ]);
  await label(null);
  const late = await lab.pod(`${ns}/late`, { node, phase: "Pending" });
  expect((await apply([plan], 3)).summary.stuck).toMatchObject([{ code: "newcomer", heldBy: at(`pod/${late.key}`) }]);
  await apply([plan, "--strict"], 4);

  expect(await cloud.stateOf(machine.id)).toBe("running");
  expect(JSON.stringify((await lab.api.get("nodes", node)).spec)).not.toContain("out-of-service");
  for (const { key } of [pod, late])
    expect((await lab.api.get("pods", key)).metadata.deletionTimestamp).toBeUndefined();
});
