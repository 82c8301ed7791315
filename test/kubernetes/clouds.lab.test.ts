import { afterAll, beforeAll, describe, expect, it } from "vitest";
import { deletedBy } from "../support/engine.ts";
import { type LabCloud, labOn, onMoto, onOpenStack } from "./lab.ts";

describe.each([
  ["moto", onMoto],
  ["OpenStack", onOpenStack],
])("a real control plane on %s", (_, open) => {
  let cloud: LabCloud;
  beforeAll(async () => {
    cloud = await open();
  });
  afterAll(() => cloud.close());

  async function mysql() {
    const t = labOn(cloud);
    const { lab } = t;
    const [ns, machine, disk] = await Promise.all([lab.namespace(), cloud.machine(), cloud.disk()]);
    const { key: node } = await lab.node(lab.unique("worker"), { providerID: machine.providerID });
    const claim = await lab.claim(`${ns}/data`, { disk, reclaimPolicy: "Retain" });
    const pod = await lab.pod(`${ns}/mysql-0`, { node, claims: ["data"], labels: { app: "mysql" } });
    return { ...t, ns, machine, disk, node, claim, pod, target: `kubernetes:node/${node}` };
  }

  it("removes both kinds of stale attachment, and forces one only through the cloud", async () => {
    const { lab, at, read, apply, ns, machine, disk, node, pod } = await mysql();
    const claimOnDisk = async (name: string) => lab.claim(`${ns}/${name}`, { disk: await cloud.disk() });
    const [unused, orphaned] = await Promise.all([claimOnDisk("unused"), claimOnDisk("orphaned")]);
    const stale = [
      await lab.attachment(unused.volume.key, node),
      await lab.attachment(orphaned.volume.key, lab.unique("deleted")),
    ];
    const select = ["kubernetes:volumeattachment", "--stale", "--stale-after", "0"];
    expect(deletedBy(await read(["plan", ...select]))).toEqual(
      stale.map(({ key }) => at(`volumeattachment/${key}`)).sort(),
    );
    await read(["plan", `kubernetes:volumeattachment/${pod.attachments[0]!.key}`], 4);
    await apply(select);
    for (const { key } of stale) expect(await lab.api.get("volumeattachments", key)).toBeUndefined();

    const stuck = await lab.attachment(unused.volume.key, node);
    lab.switch("attacher", "off");
    const { summary } = await apply([...select, "--volume", "unused", "--timeout", "25s"], 3);
    expect(summary.stuck[0]).toMatchObject({
      reason: expect.stringContaining("external-attacher/"),
      remedy: expect.stringContaining("--force"),
    });
    expect(await cloud.attachedTo(unused.diskId)).toEqual([machine.id]);
    const { requests } = await apply([...select, "--force-after", "1s"]);
    expect(requests.map((each) => each.cloud.split("@")[0])).toEqual([cloud.name, "kubernetes"]);
    expect(await lab.api.get("volumeattachments", stuck.key)).toBeUndefined();

    expect(
      (await lab.api.get("volumeattachments", pod.attachments[0]!.key)).metadata.deletionTimestamp,
    ).toBeUndefined();
    expect(await cloud.attachedTo(disk)).toEqual([machine.id]);
    for (const { key, volume, diskId } of [unused, orphaned]) {
      expect((await lab.api.get("persistentvolumeclaims", key)).status.phase).toBe("Bound");
      expect((await lab.api.get("persistentvolumes", volume.key)).status.phase).toBe("Bound");
      expect(await cloud.attachedTo(diskId)).toEqual([]);
    }
  });

  it("sees a dead node's instance stopped before it changes anything, and without a fence changes nothing", async () => {
    const { lab, apply, machine, disk, node, pod, target } = await mysql();
    await lab.makeUnreachable(node);
    await lab.api.delete("pods", pod.key);
    const withoutCloud = { AWS_ACCESS_KEY_ID: "", AWS_SECRET_ACCESS_KEY: "", OS_CLOUD: "no-such-cloud" };
    const refused = await apply([target], 4, withoutCloud);
    expect([refused.summary.blockers[0].code, refused.requests]).toEqual(["not-fenced", []]);
    expect(JSON.stringify(await lab.api.get("nodes", node))).not.toMatch(/out-of-service|teardown/);
    expect(await cloud.stateOf(machine.id)).toBe("running");

    const { events, requests } = await apply([target]);
    const seenStopped = events.findIndex(({ type, goal }) => type === "step-done" && goal === "stopped");
    const inCluster = requests.filter((each) => each.cloud.startsWith("kubernetes"));
    expect(seenStopped).toBeGreaterThan(0);
    expect(events.indexOf(inCluster[0])).toBeGreaterThan(seenStopped);
    expect([inCluster[0].request, inCluster.at(-1).request]).toEqual(
      ["PATCH", "DELETE"].map((verb) => `${verb} /api/v1/nodes/${node}`),
    );
    expect([await cloud.stateOf(machine.id), await cloud.attachedTo(disk)]).toEqual(["stopped", []]);
    expect([await lab.api.get("nodes", node), await lab.api.get("pods", pod.key)]).toEqual([undefined, undefined]);
  });

  it("names the budget that guards a node, and without it takes the node and its instance", async () => {
    const { lab, apply, ns, machine, disk, node, pod, target } = await mysql();
    const budget = await lab.budget(`${ns}/quorum`, { app: "mysql" }, { minAvailable: 1 });
    const { summary } = await apply([target, "--include", "machines,pods", "--timeout", "25s"], 3);
    expect(summary.stuck).toMatchObject([{ code: "disruption-budget", reason: expect.stringContaining(budget.key) }]);
    expect(await cloud.stateOf(machine.id)).toBe("running");
    expect((await lab.api.get("pods", pod.key)).metadata.deletionTimestamp).toBeUndefined();

    await lab.api.delete("poddisruptionbudgets", budget.key);
    await apply([target, "--include", "machines,pods"]);
    expect([await cloud.stateOf(machine.id), await cloud.attachedTo(disk)]).toEqual(["gone", []]);
    expect(await lab.api.get("nodes", node)).toBeUndefined();
  });
});
