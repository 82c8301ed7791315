// What the controllers of a real cluster do while it is emptied.
import { describe, expect, it } from "vitest";
import { sleep } from "../../src/model/index.ts";
import { deletedBy } from "../support/engine.ts";
import { codes, k8s, waitsFor } from "./support.ts";
import { GATE, OWNED, small, WHOLE } from "./whole-cluster.ts";

const CONTROLLERS = { "elbv2.k8s.aws/cluster": "blue" };
const gone = (path: string) => `deleted:${k8s(path)}`;
const andAlso = (...targets: string[]) => ({ targets: [...WHOLE.targets, ...targets] });

describe("a Gateway", () => {
  it("goes after its routes, and its controller deletes its balancer", async () => {
    const t = small();
    const { balancerId } = t.add.gateway("edge/main", CONTROLLERS);
    const routes = t.add.definition("gateway.networking.k8s.io/v1", "HTTPRoute");
    t.add.object(routes, { metadata: { namespace: "shop", name: "site" } });
    const { plan, result } = await t.run(WHOLE);
    const gateway = gone("object/gateways.gateway.networking.k8s.io/edge/main");
    expect(waitsFor(plan, gateway, gone(`object/${routes}/shop/site`))).toBe(true);
    expect([result.outcome, t.has(balancerId), t.refusedCalls()]).toEqual(["done", false, []]);
    expect(t.writes().map(({ action }) => action)).not.toContain("DeleteLoadBalancer");
  });

  it("without a finalizer goes before the Service that its controller keeps for it elsewhere", async () => {
    const t = small();
    const type = t.add.definition("gateway.networking.k8s.io/v1", "Gateway");
    t.add.object(type, { metadata: { namespace: "edge", name: "main" } });
    t.add.loadBalancer("envoy/proxy");
    const labels = { "gateway.envoyproxy.io/owning-gateway-name": "main" };
    t.cluster.edit("services", "envoy/proxy", ({ metadata }) => Object.assign(metadata, { labels }));
    expect(waitsFor(await t.plan(WHOLE), gone("service/envoy/proxy"), gone(`object/${type}/edge/main`))).toBe(true);
  });
});

it.each([1, 2])("the record of a balancer with %d Ingresses goes while that still leads to it", async (count) => {
  const t = small();
  const keys = ["shop/a", "shop/b"].slice(0, count);
  const { balancerId } = t.add.ingresses(keys, { tags: CONTROLLERS });
  const HostedZoneId = t.build.plain("hosted-zone", { name: "example.com" });
  const ResourceRecords = [{ Value: t.cloud.state.balancers.need(balancerId).dnsName }];
  const ResourceRecordSet = { Name: "web.example.com", Type: "CNAME", TTL: 60, ResourceRecords };
  const ChangeBatch = { Changes: [{ Action: "CREATE", ResourceRecordSet }] };
  t.cloud.state.ask("route-53", "ChangeResourceRecordSets", { HostedZoneId, ChangeBatch });
  const { plan, result } = await t.run(WHOLE);
  const record = plan.steps.find(({ address }) => address.includes(":dns-record/"))!;
  for (const key of keys)
    expect(waitsFor(plan, gone(`object/ingresses.networking.k8s.io/${key}`), record.id)).toBe(true);
  expect([result.stuck, result.outcome, t.refusedCalls()]).toEqual([[], "done", []]);
});

it("an Ingress whose annotation protects its balancer is a blocker that --unlock does not lift", async () => {
  const t = small();
  t.add.ingresses(["shop/a"]);
  const attributes = "idle_timeout.timeout_seconds=60, deletion_protection.enabled=true";
  const annotations = { "alb.ingress.kubernetes.io/load-balancer-attributes": attributes };
  t.cluster.edit("ingresses", "shop/a", ({ metadata }) => Object.assign(metadata, { annotations }));
  expect(codes((await t.plan({ ...WHOLE, unlock: true })).blockers)).toEqual(["locked"]);
  expect((await t.plan({ ...WHOLE, force: true })).blockers).toEqual([]);
});

it("a metrics API that is down leaves nothing incomplete", async () => {
  const t = small();
  t.add.ingresses(["shop/a"]);
  t.add.unavailableApi();
  expect((await t.plan(WHOLE)).incomplete).toEqual([]);
});

it("an owner that would take a cloud's database along must be named", async () => {
  const t = small();
  const type = t.add.definition("kro.run/v1", "App");
  const { uid } = t.add.object(type, { metadata: { namespace: "shop", name: "web" } });
  const ownerReferences = [{ apiVersion: "kro.run/v1", kind: "App", name: "web", uid }];
  t.add.object(t.add.definition("rds.services.k8s.aws/v1", "DBInstance"), {
    metadata: {
      namespace: "shop",
      name: "orders",
      ownerReferences,
      finalizers: ["finalizers.rds.services.k8s.aws/db"],
    },
  });
  t.add.loadBalancer("shop/web");
  t.cluster.edit("services", "shop/web", ({ metadata }) => Object.assign(metadata, { ownerReferences }));
  const owner = k8s(`object/${type}/shop/web`);
  expect((await t.plan(WHOLE)).blockers).toMatchObject([{ code: "controller-cleans-up", heldBy: owner }]);
  expect((await t.plan(andAlso(owner))).blockers).toEqual([]);
});

it("an Application that is named goes while Argo CD runs", async () => {
  const t = small();
  const name = "argocd-application-controller";
  t.add.object("statefulsets", { metadata: { namespace: "ops", name, labels: { "app.kubernetes.io/name": name } } });
  const type = t.add.definition("argoproj.io/v1alpha1", "Application");
  t.add.object(type, { metadata: { namespace: "ops", name: "shop", finalizers: ["argocd.argoproj.io/prune"] } });
  t.add.loadBalancer("shop/web");
  const plan = await t.plan(andAlso(k8s(`object/${type}/ops/shop`)));
  const controller = gone("object/statefulsets.apps/ops/argocd-application-controller");
  expect(waitsFor(plan, controller, gone(`object/${type}/ops/shop`))).toBe(true);
});

describe("data", () => {
  it("with the cluster's mark goes if it is named", async () => {
    const t = small();
    const disk = t.build.volume({ tags: { ...OWNED, CSIVolumeName: "pvc-old" } });
    expect([(await t.run(andAlso(disk))).result.outcome, t.has(disk)]).toEqual(["done", false]);
  });

  it("in a VolumeSnapshot without the mark is listed, and goes with --include data", async () => {
    const t = small();
    const { snapshotId } = t.add.snapshot("db/nightly", t.build.volume());
    expect((await t.plan(WHOLE)).kept.map(({ address }) => address)).toContain(t.cloud.addressOf(snapshotId));
    const { plan, result } = await t.run({ ...WHOLE, include: ["data"] });
    expect([plan.kept, result.outcome, t.has(snapshotId)]).toEqual([[], "done", false]);
  });

  it("of OpenShift's own claims is listed, with or without the mark", async () => {
    const t = small();
    const { diskId } = t.add.claim("openshift-monitoring/prometheus");
    expect((await t.plan(WHOLE)).kept.map(({ address }) => address)).toContain(t.cloud.addressOf(diskId));
  });
});

describe("machines", () => {
  it("that join after the plan stop the run while the API server can still vouch for them", async () => {
    const t = small();
    const plan = await t.plan(WHOLE);
    await t.clock.run(sleep(t.clock, 5000));
    const late = t.add.node("late", { tags: OWNED }).machineId!;
    expect([(await t.apply(plan)).stuck, t.writes()]).toMatchObject([[{ step: GATE, code: "newcomer" }], []]);
    expect([(await t.run(WHOLE)).result.outcome, t.has(late)]).toEqual(["done", false]);
  });

  it("with the mark that are no nodes must be named, but for a bastion", async () => {
    const t = small();
    const subnet = t.cloud.state.instances.need(t.machine).subnetId;
    t.build.instance({ subnet, tags: { ...OWNED, "k8s.io/role/bastion": "1" } });
    const stranger = t.build.instance({ subnet, tags: OWNED });
    expect((await t.plan(WHOLE)).blockers).toMatchObject([{ address: t.cloud.addressOf(stranger) }]);
    expect((await t.plan(andAlso(stranger))).blockers).toEqual([]);
  });

  it("that Cluster API would build again from elsewhere need --unlock", async () => {
    const t = small();
    t.add.node("managed", { tags: OWNED, annotations: { "cluster.x-k8s.io/machine": "managed" } });
    expect(codes((await t.plan(WHOLE)).blockers)).toEqual(["locked"]);
    expect((await t.run({ ...WHOLE, unlock: true })).result.outcome).toBe("done");
  });

  it("of EKS Auto Mode's own pools are left to EKS", async () => {
    const t = small();
    t.add.nodePool();
    const labels = { "app.kubernetes.io/managed-by": "eks" };
    t.add.object("nodepools.karpenter.sh", { metadata: { name: "system", labels } });
    expect(deletedBy(await t.plan(WHOLE)).filter((each) => each.includes(":nodepool/"))).toEqual([
      k8s("nodepool/workers"),
    ]);
  });
});

it("force finishes with a volume that --cascade reached from a node's disk, though its provisioner is gone", async () => {
  const t = small();
  const { machineId } = t.add.node("worker");
  const { diskId } = t.add.claim("shop/data");
  t.add.pod("shop/db", { node: "worker", claims: ["data"] });
  for (const addOn of ["provisioner", "attacher"] as const) t.cluster.switch(addOn, "off");
  const targets = [k8s("node/worker"), k8s("pod/shop/db"), `aws:instance/${machineId}`];
  const { result } = await t.run({ targets, force: true, cascade: true, include: ["volumes"] });
  expect([result.stuck, t.has(diskId!), t.cluster.list("persistentvolumes")]).toEqual([[], false, []]);
});
