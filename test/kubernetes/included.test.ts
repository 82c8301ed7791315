// No controller deletes what `--include` adds, and only the object in the cluster leads to it.
import { expect, it } from "vitest";
import type { TeardownRequest } from "../../src/index.ts";
import { clusterOn, codes, k8s } from "./support.ts";

type Cluster = ReturnType<typeof clusterOn>;

function retainedDisk({ add }: Cluster, disk?: string): TeardownRequest {
  const { volume } = add.claim("shop/data", { reclaimPolicy: "Retain", disk });
  return { targets: [k8s("pvc/shop/data"), k8s(`pv/${volume.key}`)], include: ["volumes"] };
}

const REQUESTS: Record<string, (cluster: Cluster) => TeardownRequest> = {
  "a retained disk": retainedDisk,
  "a retained snapshot": ({ add }) => {
    const { content } = add.snapshot("shop/copy", add.claim("shop/data").diskId, { policy: "Retain" });
    return { targets: [k8s(`volumesnapshotcontent/${content.key}`)], cascade: true, include: ["snapshots"] };
  },
  "a disk's snapshots": ({ add }) => {
    add.claim("shop/data");
    return { targets: [k8s("pvc/shop/data")], include: ["snapshots"] };
  },
  "a Service's own floating IP": ({ add }) => {
    add.publicLoadBalancer("shop/web", "user");
    return { targets: [k8s("service/shop/web")], include: ["addresses"] };
  },
};

it.each(Object.entries(REQUESTS))("without the cloud, the object that leads to %s stays", async (_, requestIn) => {
  const t = clusterOn("openstack", { cloudAccess: false });
  t.add.node("worker");
  const request = requestIn(t);
  const remedy = expect.stringContaining(`leave out --include ${request.include}`);
  expect((await t.plan(request)).blockers).toMatchObject([{ code: "parts-unseen", remedy }]);
  expect((await t.plan({ ...request, include: [] })).blockers).toEqual([]);
});

it("a retained disk that is missing counts as gone only in an account that has the cluster's machines", async () => {
  const t = clusterOn("openstack");
  const id = "11111111-2222-4333-8444-555555555555";
  t.add.node("worker");
  const request = retainedDisk(t, id);
  expect((await t.plan(request)).blockers).toEqual([]);
  t.cluster.get("nodes", "worker")!.spec!.providerID = `openstack:///${id}`;
  expect(codes((await t.plan(request)).blockers)).toEqual(["parts-unseen"]);
});

it("a retained disk in a cloud that teardown does not know is not reported as deleted", async () => {
  const t = clusterOn("aws", { cloudAccess: "no provider" });
  expect(codes((await t.plan(retainedDisk(t))).blockers)).toEqual(["parts-unseen"]);
});

it("without the cloud, --include data says that a disk's snapshots will stay", async () => {
  const t = clusterOn("openstack", { cloudAccess: false });
  t.add.claim("shop/data");
  const { blockers, warnings } = await t.plan({ targets: [k8s("pvc/shop/data")], include: ["data"] });
  expect([blockers, codes(warnings)]).toEqual([[], expect.arrayContaining(["not-searched"])]);
});
