// The worlds whose clouds keep their ranges to themselves: their times are read from the log of operations.
import assert from "node:assert/strict";
import { juju } from "../../providers/juju/index.ts";
import { kubernetes } from "../../providers/kubernetes/index.ts";
import type { World } from "../../sandbox/core/world.ts";
import { JujuSandbox } from "../../sandbox/juju/index.ts";
import { addSplitCluster } from "../../sandbox/juju/scenarios.ts";
import type { Model } from "../../sandbox/juju/state.ts";
import { KubernetesSandbox } from "../../sandbox/kubernetes/index.ts";
import type { Job } from "./jobs.ts";
import type { Stage } from "./trial.ts";

const PODS_PER_NODE = 5;

/** Makes the job of an operation. Its time is looked up when asked for, which must be after the run. */
function operations(world: World, cloud: string): (name: string, id: string, after: Job[], call?: string) => Job {
  let drawn: Map<string, number> | undefined;
  return (name, id, after, call) => ({
    call,
    after,
    get ms() {
      drawn ??= new Map(world.operations.map((each) => [`${each.name} ${each.id}`, each.durationMs]));
      return drawn.get(`${cloud}:${name} ${id}`) ?? assert.fail(`the sandbox never ran ${name} on ${id}`);
    },
  });
}

/** Each node has five pods, one of them with a volume. The machines stay. No node does, so there is no limit. */
export function drain(world: World, size = 100): Stage {
  const cluster = new KubernetesSandbox(world);
  const job = operations(world, "kubernetes");
  const nodes = Array.from({ length: size }, (_, index) => `worker${index}`);
  // An evicted pod could land on any node that is still open.
  const cordoned: Job = { ms: 0, after: nodes.map((): Job => ({ call: "cordon", ms: 0, after: [] })) };
  const last = nodes.map((node): Job => {
    cluster.add.node(node);
    const { volume } = cluster.add.claim(`shop/${node}`);
    const emptied = Array.from({ length: PODS_PER_NODE }, (_, index) => {
      const pod = cluster.add.pod(`shop/${node}-${index}`, { node, claims: index === 0 ? [node] : [] });
      const stopped = job("stop-pod", pod.uid, [cordoned], "evict");
      const [attachment] = pod.attachments;
      return attachment ? job("detach", attachment.uid, [job("unmount", `${node}/${volume.key}`, [stopped])]) : stopped;
    });
    return { call: "delete node", ms: 0, after: emptied };
  });
  const request = { targets: nodes.map((node) => `kubernetes:node/${node}`), include: ["pods" as const] };
  const survivors = cluster.items().filter(({ address }) => /:(namespace|pv|pvc)\//.test(address)).length;
  return { clouds: [cluster], providers: [kubernetes()], request, jobs: last, survivors };
}

/**
 * An application goes only once its relations have left both controllers, and a model after its applications. Juju
 * also accepts an application's removal earlier, while its relations are still leaving.
 */
export function jujuModels(world: World): Stage {
  const sandbox = new JujuSandbox(world);
  const { offerer, consumer } = addSplitCluster(sandbox);
  const job = operations(world, "juju");
  const relations = [...consumer.state.relations.values()].map(({ uid, twin, saas }) => {
    const asked: Job = { call: "remove relation", ms: 0, after: [] };
    const left = [job("leave-relation", uid, [asked]), job("leave-relation", twin!.uid, [job("notify", uid, [asked])])];
    return { offered: twin!.offer!.application, left, saasGone: job("remove-saas", saas!.uid, left, "remove saas") };
  });
  const destroy = (model: Model, after: (application: string) => Job[], alsoAfter: Job[]): Job => {
    const contents = [...model.applications.values()].flatMap(({ uid, name }) => {
      const asked: Job = { call: "remove application", ms: 0, after: after(name) };
      const units = [...model.units.values()].filter(({ application }) => application === name);
      const gone = units.map((unit) => job("remove-unit", unit.uid, [asked]));
      const machines = units.map(({ machine }, at) =>
        job("remove-machine", model.machines.get(machine!)!.uid, [gone[at]!]),
      );
      return [job("remove-application", uid, gone), ...machines];
    });
    return job("remove-model", model.uid, [...contents, ...alsoAfter], "destroy model");
  };
  const allLeft = relations.flatMap(({ left }) => left);
  const saasGone = relations.map((relation) => relation.saasGone);
  const jobs = [
    destroy(offerer.state, (name) => relations.flatMap(({ offered, left }) => (offered === name ? left : [])), []),
    destroy(consumer.state, () => allLeft, saasGone),
  ];
  const riskyJobs = [destroy(offerer.state, () => [], allLeft), destroy(consumer.state, () => [], saasGone)];
  const targets = ["juju@edge:model/admin/k8s-worker", "juju@maas:model/admin/default"];
  // Each controller keeps its own model and machine.
  return { clouds: [sandbox], providers: [juju()], request: { targets }, jobs, riskyJobs, survivors: 4 };
}
