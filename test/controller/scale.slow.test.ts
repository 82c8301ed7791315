import { expect, it } from "vitest";
import { CLUSTER_API, noteOn } from "./machines.ts";
import { backedBy, clusterManifest, tagsOfAwsMachine } from "./objects.ts";
import { operatorSandbox } from "./sandbox.ts";

/** Each has a part that the cloud would leave behind. The sandbox has realistic times and EC2's rate limits. */
async function readsFor(cloud: "aws" | "openstack", count: number) {
  const box = operatorSandbox(CLUSTER_API);
  box.put(clusterManifest("fleet"));
  const network = box.cloud.build.network({ name: "k8s-clusterapi-cluster-fleet-blue", cidr: "10.0.0.0/16" });
  const providerIdOf = (name: string) => {
    if (cloud === "openstack") {
      const ports = [box.cloud.build.port({ name, network })];
      return `openstack:///${box.cloud.build.server({ name, ports }).id}`;
    }
    const instance = box.account.build.instance({ tags: tagsOfAwsMachine(`fleet/${name}`) });
    box.account.build.networkInterface({ instance });
    return `aws:///eu-west-1a/${instance}`;
  };
  const machines = Array.from({ length: count }, (_, at) =>
    box.machine(`fleet/worker-${at}`, providerIdOf(`worker-${at}`)),
  );
  const hooked = () => machines.filter(({ object }) => CLUSTER_API.hooksOf(object).length > 0).length;
  const replica = box.start();
  await box.until(() => machines.every(({ object }) => noteOn(object, "phase") === "Hooked"));
  const began = box.clock.now();
  for (const machine of machines) machine.reach("pre-terminate");
  await box.until(() => hooked() === 0, 1200);
  const left = box.account.items().filter(({ address }) => /:(instance|network-interface|volume)\//.test(address));
  expect([left, box.left("worker")]).toEqual([[], []]);
  const calls = box.world.wire.log.filter((call) => call.cloud === cloud);
  expect(calls.filter(({ outcome }) => outcome === "refused" || outcome === "throttled")).toEqual([]);
  const reads = calls.filter(({ write }) => !write);
  console.log(`${cloud}, ${count} Machines: ${reads.length} reads in ${(box.clock.now() - began) / 1000} s`);
  await replica.stop();
  return reads.length;
}

it.each(["aws", "openstack"] as const)("200 Machines on %s cost at most 5 times the reads of 10", async (cloud) => {
  const few = await readsFor(cloud, 10);
  expect(await readsFor(cloud, 200)).toBeLessThanOrEqual(5 * few);
});

it("Machines that are labelled at once raise no alarm while their checks wait for the rate limit", async () => {
  const box = operatorSandbox(CLUSTER_API);
  const machines = Array.from({ length: 400 }, (_, at) => {
    const instance = box.account.build.instance({ tags: tagsOfAwsMachine(`fleet/worker-${at}`) });
    return box.machine(`fleet/worker-${at}`, `aws:///eu-west-1a/${instance}`);
  });
  box.start();
  await box.wait(40);
  expect(machines.filter(({ object }) => CLUSTER_API.hooksOf(object).length === 0)).toEqual([]);
  await box.wait(60);
  const phases = new Set(machines.map(({ object }) => noteOn(object, "phase")));
  const reasons = new Set(box.events().map((event) => event.split(" ")[1]));
  expect([[...phases], [...reasons]]).toEqual([["Hooked"], ["Checking", "Hooked"]]);
});

it("Machines in a silent cloud are hooked and say so after 30 s, although another region answers", async () => {
  const box = operatorSandbox(CLUSTER_API);
  const machines = [
    box.machine("fleet/far", "aws:///us-east-1a/i-0123456789abcdef0"),
    box.machine("fleet/new", undefined, undefined, backedBy("OpenStackMachine", "new")),
  ];
  box.start({ allow: ["aws@*", "openstack"] }).drop = ({ url, headers }) =>
    /us-east-1|openstack\.invalid/.test(`${url} ${JSON.stringify(headers)}`);
  await box.wait(27);
  box.machine("fleet/near", `aws:///eu-west-1a/${box.account.build.instance()}`);
  await box.wait(13);
  expect(machines.map(({ object }) => [noteOn(object, "phase"), CLUSTER_API.hooksOf(object)])).toEqual(
    machines.map(() => ["CloudError", ["teardown"]]),
  );
  expect(box.events()).not.toContain("far Checking");
});
