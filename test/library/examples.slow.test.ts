import { once } from "node:events";
import { readFileSync } from "node:fs";
import { createServer } from "node:http";
import type { AddressInfo } from "node:net";
import { join } from "node:path";
import { expect, it, onTestFinished, vi } from "vitest";
import { KubernetesSandbox, OpenStackSandbox } from "../../sandbox/index.ts";
import { ROOT } from "../support/cli.ts";
import { compiled, quickWorld, serve, startProgram } from "./program.ts";

const manual = ["embedding", "extending"].map((page) => readFileSync(join(ROOT, `docs/${page}.md`), "utf8")).join("\n");
const example = (name: string) => manual.split(new RegExp(`\`\`\`[jt]s ${name}\n`))[1]!.split("```")[0]!;

it("the controller in the manual deletes a server and its ports, and then lets its object go", async () => {
  const world = quickWorld();
  const [cluster, cloud] = [new KubernetesSandbox(world), new OpenStackSandbox(world)];
  const { server, ports } = cloud.build.machine("worker");
  const metadata = { name: "worker", namespace: "machines", labels: { "example.com/teardown": "" } };
  const { key } = cluster.add.object("configmaps", { metadata, data: { target: "openstack:server/worker" } } as any);
  const { output } = startProgram(example("controller.mjs"), await serve(world, [cluster, cloud]));
  const until = (holds: () => unknown) => vi.waitFor(() => expect(holds(), output.stderr).toBeTruthy(), 200_000);
  await until(() => cluster.get("configmaps", key)!.metadata.finalizers);
  cluster.delete("configmaps", key);
  await until(() => !cluster.get("configmaps", key));
  const left = cloud.items().map(({ address }) => address.split("/")[1]);
  expect([[server, ...ports].filter(({ id }) => left.includes(id)), output.stderr]).toEqual([[], ""]);
  expect(example("controller.mjs").split("\n").length).toBeLessThanOrEqual(42);
});

it("the kind in the manual is ordered among the built-in ones", async () => {
  const world = quickWorld();
  const cloud = new OpenStackSandbox(world);
  const { server } = cloud.build.machine("web");
  let records = ["www", "mail"].map((name) => ({ name, server: name === "www" ? server.id : "other" }));
  const serverAskedFirst: boolean[] = [];
  const dns = createServer(({ method, url }, response) => {
    if (method !== "DELETE") return void response.end(JSON.stringify(records));
    // Slow, so that a server which did not wait for it would be seen going first.
    setTimeout(() => {
      serverAskedFirst.push(world.wire.log.some(({ action }) => action === "DELETE servers"));
      records = records.filter(({ name }) => url !== `/records/${name}`);
      response.end();
    }, 1000);
  });
  await once(dns.listen(0, "127.0.0.1"), "listening");
  onTestFinished(() => dns.close().closeAllConnections());
  const env = { ...(await serve(world, [cloud])), DNS_URL: `http://127.0.0.1:${(dns.address() as AddressInfo).port}` };
  expect(await startProgram(example("dns.mjs"), env).finished).toEqual({ code: 0, stdout: "done\n", stderr: "" });
  expect([records.map(({ name }) => name), serverAskedFirst]).toEqual([["mail"], [false]]);
  expect(cloud.items().filter(({ address }) => address.includes(":server/"))).toEqual([]);
});

it("the manual's provider compiles strictly, and its zone takes its own records along", async () => {
  const { finished } = startProgram(compiled(example("zones.mts")));
  expect(await finished).toEqual({ code: 0, stdout: "shop www.shop\n", stderr: "" });
});

it("the manual's test finishes with a new engine for each call, from JSON alone", async () => {
  expect(await startProgram(example("sandbox.mjs")).finished).toEqual({ code: 0, stdout: "0\n", stderr: "" });
});
