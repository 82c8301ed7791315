import { test } from "vitest";
import { VirtualClock } from "../../sandbox/core/virtual-clock.ts";
import { World } from "../../sandbox/core/world.ts";
import { KubernetesSandbox } from "../../sandbox/kubernetes/index.ts";
import { sleep } from "../../src/model/clock.ts";
import { KubernetesApi } from "../support/kubernetes-api.ts";
import { apiCases } from "./kubernetes-api-cases.ts";
import { controllerCases } from "./kubernetes-controller-cases.ts";
import type { Subject } from "./kubernetes-subject.ts";

// As long as a case may wait in the lab, so that the six-minute timer cannot pass for a prompt detach.
const PATIENCE_SECONDS = 60;

function simulated(clock: VirtualClock): Subject {
  const cluster = new KubernetesSandbox(new World(clock));
  const { add } = cluster;
  let count = 0;
  const unique = (name: string) => `${name}-${++count}`;
  return {
    api: KubernetesApi.ofSandbox(cluster),
    unique,
    until: async (what, check) => {
      for (let second = 0; second < PATIENCE_SECONDS; second++) {
        const found = await check();
        if (found) return found;
        await sleep(clock, 1000);
      }
      throw new Error(`timed out waiting until ${what}`);
    },
    pause: () => sleep(clock, 30_000),
    namespace: () => add.namespace(unique("ns")).key,
    object: add.object.bind(add),
    node: add.node.bind(add),
    claim: add.claim.bind(add),
    pod: add.pod.bind(add),
    attachment: add.attachment.bind(add),
    budget: add.budget.bind(add),
    killKubelet: cluster.killKubelet.bind(cluster),
    makeUnreachable: cluster.makeUnreachable.bind(cluster),
    switch: cluster.switch.bind(cluster),
  };
}

test.for(Object.entries({ ...apiCases, ...controllerCases }))("%s", async ([, run]) => {
  const clock = new VirtualClock();
  await clock.run(run(simulated(clock)));
});
