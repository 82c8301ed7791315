import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { afterAll, beforeAll, describe, expect, it } from "vitest";
import { claimManifest, localVolumeManifest, named } from "../../sandbox/kubernetes/manifests.ts";
import { deletedBy } from "../support/engine.ts";
import { type LabCloud, labOn, onMoto, onOpenStack } from "./lab.ts";
import { codes } from "./support.ts";

const PROTECTED = { metadata: { labels: { "teardown-protect": "" } } };

function onCloud(open: () => Promise<LabCloud>) {
  let cloud: LabCloud;
  beforeAll(async () => {
    cloud = await open();
  });
  afterAll(() => cloud.close());
  return async function worker(extra = {}) {
    const t = labOn(cloud);
    const [ns, machine] = await Promise.all([t.lab.namespace(), cloud.machine()]);
    const { key: node } = await t.lab.node(t.lab.unique("worker"), { providerID: machine.providerID, ...extra });
    const state = () => cloud.stateOf(machine.id);
    return { ...t, cloud, ns, machine, node, state, target: `kubernetes:node/${node}` };
  };
}

describe.each([
  ["moto", onMoto],
  ["OpenStack", onOpenStack],
])("an attachment whose Node has been deleted, on %s", (_, open) => {
  const worker = onCloud(open);

  it("is left while its machine runs, and goes once that is off", async () => {
    const { lab, apply, cloud, machine, node, at } = await worker();
    const [held, unused] = [await cloud.disk(), await cloud.disk()];
    const orphan = await lab.attachment((await lab.volume({ disk: held })).key, node);
    const other = await lab.attachment((await lab.volume({ disk: unused })).key, lab.unique("deleted"));
    // The region of a disk is that of the cluster's nodes.
    await lab.node(lab.unique("spare"), { providerID: machine.providerID.replace(/.{4}$/, "0000") });
    await lab.api.delete("nodes", node);
    const stale = ["kubernetes:volumeattachment", "--stale", "--stale-after", "0"];
    const { summary } = await apply([...stale, "--force"], 3);
    expect(JSON.stringify(summary)).toContain(at(`volumeattachment/${orphan.key}`));
    expect(await lab.api.get("volumeattachments", other.key)).toBeUndefined();
    expect((await lab.api.get("volumeattachments", orphan.key)).metadata.deletionTimestamp).toBeUndefined();
    expect(await cloud.attachedTo(held)).toEqual([machine.id]);

    await cloud.stop(machine.id);
    await apply(stale);
    expect([await lab.api.get("volumeattachments", orphan.key), await cloud.attachedTo(held)]).toEqual([undefined, []]);
  });
});

describe("a node on moto", () => {
  const worker = onCloud(onMoto);

  it("whose kubelet posts Ready=False is drained within its budget, and fenced only with force", async () => {
    const { lab, read, apply, ns, node, state, target } = await worker();
    const [guarded, other] = await Promise.all([
      lab.pod(`${ns}/db`, { node, labels: { app: "db" } }),
      lab.pod(`${ns}/web`, { node, spec: { terminationGracePeriodSeconds: 1 } }),
    ]);
    const budget = await lab.budget(`${ns}/quorum`, { app: "db" }, { minAvailable: 1 });
    await lab.breakRuntime(node);
    const { summary } = await apply([target, "--include", "pods", "--timeout", "40s"], 3);
    expect(codes(summary.stuck).sort()).toEqual(["disruption-budget", "kubelet-unhealthy"]);
    expect(JSON.stringify(summary.stuck)).toContain("container runtime is down");
    expect([await state(), (await lab.api.get("pods", guarded.key)).metadata.deletionTimestamp]).toEqual([
      "running",
      undefined,
    ]);

    expect(JSON.stringify((await read(["plan", target, "--force"])).warnings)).toContain(budget.key);
    await apply([target, "--force"]);
    expect([await state(), await lab.api.get("pods", other.key), await lab.api.get("nodes", node)]).toEqual([
      "stopped",
      undefined,
      undefined,
    ]);
  });

  it("that is dead keeps running once a pod on it is protected, or a new one is bound to it", async () => {
    const { lab, read, apply, ns, node, state, target } = await worker();
    const pod = await lab.pod(`${ns}/db`, { node });
    await lab.makeUnreachable(node);
    const file = join(process.env.HOME!, "dead-node.json");
    writeFileSync(file, JSON.stringify(await read(["plan", target])));
    await lab.api.patch("pods", pod.key, PROTECTED);
    expect(codes((await apply([file], 3)).summary.stuck)).toContain("now-protected");
    await lab.api.patch("pods", pod.key, { metadata: { labels: null } });
    await lab.pod(`${ns}/late`, { node, phase: "Pending" });
    expect(codes((await apply([file], 3)).summary.stuck)).toContain("newcomer");
    expect([await state(), JSON.stringify(await lab.api.get("nodes", node))]).toEqual([
      "running",
      expect.not.stringContaining("out-of-service"),
    ]);
  });

  it("is not fenced by a filter while the cluster looks partitioned, nor by name if it is control plane", async () => {
    const { lab, apply, cloud, machine, node, ns, target } = await worker();
    const labels = { pool: ns };
    await lab.api.patch("nodes", node, { metadata: { labels: { ...labels, "node-role.kubernetes.io/etcd": "true" } } });
    const machines = await Promise.all([0, 1, 2].map(() => cloud.machine()));
    const others = await Promise.all(
      machines.map(({ providerID }) => lab.node(lab.unique("w"), { providerID, labels })),
    );
    for (const name of [node, ...others.map(({ key }) => key)]) await lab.makeUnreachable(name);
    const filtered = await apply(["kubernetes:node", "--tag", `pool=${ns}`, "--unlock"], 4);
    expect(codes(filtered.summary.blockers).filter((code) => code === "cluster-partitioned")).toHaveLength(4);
    expect(codes((await apply([target], 4)).summary.blockers).sort()).toEqual(["locked", "quorum"]);
    for (const { id } of [machine, ...machines]) expect(await cloud.stateOf(id)).toBe("running");
  });

  it("keeps its machine for a local volume, until that is named too", async () => {
    const { lab, apply, ns, node, state, target } = await worker();
    const manifest = localVolumeManifest(lab.unique("local"), node, "Retain");
    const claim = `${ns}/fast`;
    const volume = await lab.object("persistentvolumes", {
      ...manifest,
      spec: { ...manifest.spec, claimRef: named(claim) },
    });
    await lab.object("persistentvolumeclaims", claimManifest(claim, volume.key));
    await lab.until(
      "it is bound",
      async () => (await lab.api.get("persistentvolumes", volume.key)).status.phase === "Bound",
    );
    const { summary } = await apply([target, "--include", "machines"], 4);
    expect([summary.blockers[0].reason, await state()]).toEqual([expect.stringContaining(volume.key), "running"]);
    await apply([target, `kubernetes:pvc/${claim}`, `kubernetes:pv/${volume.key}`, "--include", "machines"]);
    expect([await state(), await lab.api.get("persistentvolumes", volume.key)]).toEqual(["gone", undefined]);
  });

  it("with Karpenter's finalizer has its instance in the plan, and is refused while that is kept", async () => {
    const { lab, read, apply, machine, node, state, target } = await worker({
      finalizers: ["karpenter.sh/termination"],
    });
    const instance = `aws@us-west-2:instance/${machine.id}`;
    expect(deletedBy(await read(["plan", target]))).toContain(instance);
    await apply([target, "--keep", instance], 4);
    expect([await state(), (await lab.api.get("nodes", node)).metadata.deletionTimestamp]).toEqual([
      "running",
      undefined,
    ]);
  });
});
