import { mkdtempSync } from "node:fs";
import { join } from "node:path";
import { expect, it, onTestFinished } from "vitest";
import { isDeleting, isReady } from "../../sandbox/kubernetes/objects.ts";
import { runCli, startCli } from "../support/cli.ts";
import { pathOf } from "../support/kubernetes-api.ts";
import { labOn } from "./lab.ts";

const [SIZE, LIMIT, START_MS] = [20, 4, 1000];

it("a pool under a Deployment never has more than the limit draining, even across a kill -9", async () => {
  const { lab, apply } = labOn();
  const ns = await lab.namespace();
  const add = async (labels = {}) => (await lab.node(lab.unique("node"), { labels })).key;
  const [spare, ...pool] = await Promise.all([add(), ...Array.from({ length: SIZE }, () => add({ pool: ns }))]);

  // The lab has no scheduler. This one gives each node of the pool a pod, and then binds slowly to the spare node.
  const [vacant, pods, most] = [[...pool], new Map<string, any>(), { short: 0 }];
  const ready = () => [...pods.values()].filter((pod) => isReady(pod) && !isDeleting(pod)).length;
  const bind = (name: string, node: string) =>
    lab.api.send("POST", `${pathOf("pods", `${ns}/${name}`)}/binding`, { metadata: { name }, target: { name: node } });
  const ended = new AbortController();
  onTestFinished(() => ended.abort());
  const schedule = async () => {
    for await (const { type, object } of lab.api.watch(`${pathOf("pods", `${ns}/`)}?watch=true`, ended.signal)) {
      const { name } = object.metadata;
      if (type === "DELETED") pods.delete(name);
      else pods.set(name, object);
      most.short = Math.max(most.short, SIZE - ready());
      if (type !== "ADDED") continue;
      const home = vacant.pop();
      setTimeout(() => bind(name, home ?? spare).catch(() => {}), home ? 0 : START_MS);
    }
  };
  schedule().catch(() => {});
  const labels = { app: "web" };
  const template = { metadata: { labels }, spec: { containers: [{ name: "main", image: "app.invalid/main" }] } };
  const spec = { replicas: SIZE, selector: { matchLabels: labels }, template };
  await lab.object("deployments", { metadata: { namespace: ns, name: "web" }, spec });
  await lab.until("the Deployment is ready", () => ready() === SIZE);
  most.short = 0;

  const request = ["kubernetes:node", "--tag", `pool=${ns}`, "--max-unavailable", String(LIMIT)];
  const stateDir = mkdtempSync(join(process.env.HOME!, "state-"));
  const first = startCli(["apply", ...request, "--yes", "--json", "--state-dir", stateDir], lab.env);
  onTestFinished(() => void first.child.kill("SIGKILL"));
  const moved = () => [...pods.values()].filter((pod) => pod.spec.nodeName === spare).length;
  await lab.until("a later turn is under way", () => moved() >= LIMIT && ready() < SIZE - 1, 180_000);
  first.child.kill("SIGKILL");
  expect((await first.finished).code).toBeNull();
  const left = await lab.api.list("nodes", `labelSelector=pool=${ns}`);
  expect([left.length > LIMIT, left.every((node) => node.spec.unschedulable)]).toEqual([true, true]);

  await apply(request);
  expect(await lab.api.list("nodes", `labelSelector=pool=${ns}`)).toEqual([]);
  expect(most.short).toBeGreaterThan(1);
  expect(most.short).toBeLessThanOrEqual(LIMIT);
});

it("free lifts the cordon of an abandoned drain, but not one that someone has at once set in its place", async () => {
  const { lab, apply } = labOn();
  const [ns, labels] = [await lab.namespace(), { app: "db" }];
  const nodes = [lab.unique("ours"), lab.unique("theirs"), lab.unique("spare")];
  for (const node of nodes) await lab.node(node);
  const drained = nodes.slice(0, 2);
  for (const node of drained) await lab.pod(`${ns}/${node}`, { node, labels });
  await lab.budget(`${ns}/db`, labels, { minAvailable: 2 });
  const flags = ["--include", "pods", "--max-unavailable", "2", "--timeout", "5s"];
  await apply([...drained.map((node) => `kubernetes:node/${node}`), ...flags], 3);
  for (const unschedulable of [null, true])
    await lab.api.send("PATCH", pathOf("nodes", nodes[1]), { spec: { unschedulable } });

  const outcomes = [];
  for (const node of drained) {
    const stateDir = mkdtempSync(join(process.env.HOME!, "state-"));
    const { code } = await runCli(["free", `kubernetes:node/${node}`, "--yes", "--state-dir", stateDir], lab.env);
    outcomes.push([code, (await lab.api.get("nodes", node)).spec.unschedulable]);
  }
  expect(outcomes).toEqual([
    [0, undefined],
    [4, true],
  ]);
});
