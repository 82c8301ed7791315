import { describe, expect, it } from "vitest";
import type { ReconcileState } from "../../src/index.ts";
import { deletedBy } from "../support/engine.ts";
import { codes, k8s, waitsFor } from "./support.ts";
import { clusterOnAws, GATE, killed, OWNED, small, WHOLE } from "./whole-cluster.ts";

const PROTECT = { "teardown-protect": "" };
const ARN = (account: string) => `arn:aws:eks:eu-west-1:${account}:cluster/blue`;

describe("what is protected", () => {
  it("anywhere inside blocks the whole cluster, and stops it if that comes after the plan", async () => {
    const t = small();
    t.add.loadBalancer("shop/web");
    t.add.object("configmaps", { metadata: { namespace: "shop", name: "keys" } });
    const plan = await t.plan(WHOLE);
    t.cluster.edit("configmaps", "shop/keys", ({ metadata }) => Object.assign(metadata, { annotations: PROTECT }));
    expect((await t.plan(WHOLE)).blockers).toMatchObject([{ reason: expect.stringContaining("configmaps/shop/keys") }]);
    expect(codes((await t.apply(plan)).stuck)).toContain("now-protected");
    expect(t.writes()).toEqual([]);
  });

  it("in the cloud keeps the inside too, and nothing inside can be kept by itself", async () => {
    const t = small();
    t.add.object("configmaps", { metadata: { namespace: "shop", name: "keys" } });
    const blockersWith = async (keep: string) => codes((await t.plan({ ...WHOLE, keep: [keep] })).blockers);
    expect(await blockersWith("aws:cluster/blue")).toEqual(["needed-by-kept"]);
    expect(await blockersWith(k8s("object/configmaps/shop/keys"))).toEqual(["inseparable"]);
    await expect(blockersWith("kubernetes:cluster/sandbox")).rejects.toThrow(
      /Put the cluster's AWS or OpenStack address/,
    );
  });
});

describe("data", () => {
  it("of a PVC whose policy is Delete is copied first and then deleted, though the cluster selects it too", async () => {
    const t = small();
    const { diskId } = t.add.claim("db/orders", { tags: { ...OWNED, "kubernetes.io/created-for/pvc/name": "orders" } });
    const older = t.build.snapshot({ volume: diskId, tags: OWNED });
    const { result } = await t.run({ ...WHOLE, snapshotFirst: true, include: ["snapshots"] });
    const copied = t.cloud.state.snapshots.all().map(({ volumeId }) => volumeId);
    expect([result.stuck, t.has(diskId!), t.has(older), copied.includes(diskId!)]).toEqual([[], false, false, true]);
  });

  it.each([
    ["has the cluster's markers", OWNED],
    ["has no marker", {}],
  ])("of a root volume that %s goes with its snapshot under --keep-cluster-data", async (_, tags) => {
    const t = small();
    const root = t.cloud.state.volumes.all()[0]!.id;
    t.build.tag(root, tags);
    const copy = t.build.snapshot({ volume: root, tags: OWNED });
    const { result } = await t.run({ ...WHOLE, keepClusterData: true, include: ["snapshots"] });
    expect([result.stuck, t.has(root), t.has(copy)]).toEqual([[], false, false]);
  });

  it("that is retained stays under --include data, with the API server and without it", async () => {
    const t = small();
    const retained = t.add.claim("db/orders", { reclaimPolicy: "Retain", tags: OWNED });
    const { snapshotId } = t.add.snapshot("db/nightly", retained.diskId, { policy: "Retain", tags: OWNED });
    const saved = t.add.claim("db/saved");
    const request = { ...WHOLE, include: ["data" as const], keep: [`aws:volume/${saved.diskId}`] };
    const { plan } = await killed(t, request, t.atTermination);
    expect(plan.kept).toContainEqual(expect.objectContaining({ reason: expect.stringContaining("PVC db/orders") }));
    expect(plan.kept.filter(({ address }) => address.startsWith("kubernetes"))).toEqual([]);
    const { result } = await t.elsewhere().run(request);
    expect([result.outcome, ...[retained.diskId, snapshotId, saved.diskId, t.group].map(t.has)]).toEqual([
      "done",
      ...[true, true, true, false],
    ]);
  });

  it("that is retained on a node's own machine is a blocker until it is named", async () => {
    const t = small();
    const { volume } = t.add.localClaim("db/cache", "only", { reclaimPolicy: "Retain" });
    expect(codes((await t.plan(WHOLE)).blockers)).toEqual(["local-volume"]);
    const request = { targets: [...WHOLE.targets, `kubernetes:pv/${volume.key}`] };
    await killed(t, request, t.atTermination);
    expect([(await t.elsewhere().run(request)).result.outcome, t.has(t.group), t.cluster.harm]).toEqual([
      "done",
      false,
      [],
    ]);
  });
});

describe("the inside", () => {
  it("loses first what would make a Service again, and no custom resource that it need not", async () => {
    const t = small();
    const labels = { "app.kubernetes.io/name": "argocd-application-controller" };
    t.add.object("statefulsets", { metadata: { namespace: "argocd", name: "controller", labels } });
    const type = t.add.definition("argoproj.io/v1alpha1", "Application");
    t.add.object(type, { metadata: { namespace: "argocd", name: "other", finalizers: ["argocd.argoproj.io/prune"] } });
    const { balancerId } = t.add.loadBalancer("shop/web");
    const HostedZoneId = t.build.plain("hosted-zone", { name: "example.com" });
    const ResourceRecords = [{ Value: t.cloud.state.balancers.need(balancerId).dnsName }];
    const Changes = [
      { Action: "CREATE", ResourceRecordSet: { Name: "web.example.com", Type: "CNAME", TTL: 60, ResourceRecords } },
    ];
    t.cloud.state.ask("route-53", "ChangeResourceRecordSets", { HostedZoneId, ChangeBatch: { Changes } });
    t.add.claim("shop/data");
    t.add.pod("shop/bare", { node: "only", claims: ["data"], labels: { app: "bare" } });
    t.add.budget("shop/bare", { app: "bare" }, { minAvailable: 1 });
    const { plan, result } = await t.run(WHOLE);
    const syncer = `deleted:${k8s("object/statefulsets.apps/argocd/controller")}`;
    const remade = plan.steps.filter(({ id }) => /^deleted:.*:(service|dns-record)\//.test(id));
    expect(remade.map(({ id }) => waitsFor(plan, id, syncer))).toEqual([true, true]);
    expect(deletedBy(plan).filter((address) => address.includes("applications"))).toEqual([]);
    expect([result.outcome, t.isUp()]).toEqual(["done", false]);
  });

  it("must be empty before the cloud is touched", async () => {
    const t = small();
    const plan = await t.plan(WHOLE);
    t.add.loadBalancer("shop/late");
    expect((await t.apply(plan)).stuck).toMatchObject([{ step: GATE, code: "newcomer" }]);
    expect(t.writes()).toEqual([]);
    expect([(await t.run(WHOLE)).result.outcome, t.isUp()]).toEqual(["done", false]);
  });
});

describe("the cloud's cluster is not taken on trust", () => {
  it("if the nodes disagree, or its name is also used in another network", async () => {
    const t = small();
    const other = t.build.instance({ subnet: t.build.subnet({ vpc: t.build.vpc() }), tags: OWNED });
    await expect(t.plan(WHOLE)).rejects.toThrow(`${other} has the same name`);
    t.add.node("stranger", { tags: { "kubernetes.io/cluster/green": "owned" } });
    await expect(t.plan(WHOLE)).rejects.toThrow(/cluster\/blue and .*cluster\/green/);
  });

  it("if the kubeconfig names another cluster or account, or no kubelet reports to it", async () => {
    const t = small();
    const named = (entry: string) => t.elsewhere({ entry }).plan(WHOLE);
    await expect(named("green.eu-west-1.eksctl.io")).rejects.toThrow(/does not belong to that cluster/);
    await expect(named(ARN("999999999999"))).rejects.toThrow(/is in the account 999999999999/);
    t.cluster.edit("nodes", "only", ({ metadata }) =>
      Object.assign(metadata.labels!, { "vcluster.loft.sh/fake-node": "true" }),
    );
    await expect(t.plan(WHOLE)).rejects.toThrow(/virtual cluster/);
  });

  it("if no machine has a mark, and a node's machine without one must be named or kept", async () => {
    const bare = clusterOnAws();
    bare.add.node("only");
    await expect(bare.plan(WHOLE)).rejects.toThrow(/none of its nodes' machines has a cluster's ownership marker/);
    const t = small();
    const stray = t.add.node("stray").machineId!;
    expect((await t.plan(WHOLE)).blockers).toMatchObject([{ address: t.cloud.addressOf(stray) }]);
    expect((await t.plan({ ...WHOLE, keep: [stray] })).blockers).toEqual([]);
  });

  it("if the API server is merely out of reach", async () => {
    const t = small();
    t.cluster.servesWhile(() => false);
    await expect(t.plan(WHOLE)).rejects.toMatchObject({ code: "cluster-unreadable" });
    const byArn = t.elsewhere({ entry: ARN(t.cloud.account) });
    await expect(byArn.plan(WHOLE)).rejects.toMatchObject({ code: "unknown-cluster" });
    t.build.plain("eks-cluster", { name: "blue", host: "kubernetes.invalid:8443" });
    await expect(byArn.plan(WHOLE)).rejects.toThrow(/still exist.*teardown apply aws@eu-west-1:cluster\/blue/);
  });

  it("if its machines or its control plane are newer than the tags that lead to it", async () => {
    const t = small();
    await killed(t, WHOLE, t.atTermination);
    t.build.instance({ tags: OWNED, ageMs: 0 });
    for (const engine of [t, t.elsewhere()]) await expect(engine.plan(WHOLE)).rejects.toThrow(/a later cluster/);
    t.build.plain("eks-cluster", { name: "blue" });
    await expect(t.elsewhere().plan(WHOLE)).rejects.toThrow(
      /eks-cluster\/blue has this cluster's name, but may belong to a later/,
    );
  });
});

describe("without the API server", () => {
  it("a cluster that its kubeconfig names by ARN is already gone", async () => {
    const t = clusterOnAws();
    t.cluster.servesWhile(() => false);
    const { plan, result } = await t.elsewhere({ entry: ARN(t.cloud.account) }).run(WHOLE);
    expect([plan.absent.map(({ target }) => target), result.outcome]).toEqual([WHOLE.targets, "done"]);
  });

  it("a cluster with no node is found by its URL", async () => {
    const t = clusterOnAws();
    t.build.plain("eks-cluster", { name: "blue", host: "kubernetes.invalid:8443" });
    expect((await t.plan(WHOLE)).hosted).toMatchObject([{ cluster: "aws@eu-west-1:cluster/blue" }]);
  });

  it("the journal finishes a run that could not tag", async () => {
    const t = small();
    t.cloud.denied.add("CreateTags");
    await killed(t, WHOLE, t.atTermination);
    await expect(t.elsewhere().plan(WHOLE)).rejects.toMatchObject({ code: "cluster-unreadable" });
    expect([(await t.run(WHOLE)).result.outcome, t.has(t.group)]).toEqual(["done", false]);
  });

  it("a saved plan goes on only if some run has emptied the cluster", async () => {
    const t = small();
    t.add.loadBalancer("shop/web");
    const saved = JSON.parse(JSON.stringify(await t.plan(WHOLE)));
    t.cluster.servesWhile(() => false);
    await expect(t.elsewhere().apply(saved)).rejects.toThrow(/ECONNREFUSED/);
    t.cluster.servesWhile(t.isUp);
    await killed(t, WHOLE, t.atTermination);
    expect([(await t.elsewhere().apply(saved)).outcome, t.has(t.group)]).toEqual(["done", false]);
  });

  it("reconcile ends, in a new process each time", async () => {
    const t = small();
    const { balancerId } = t.add.loadBalancer("shop/web");
    let state: ReconcileState | undefined;
    let isDone = false;
    for (let pass = 0; pass < 30 && !isDone; pass++) {
      ({ state, done: isDone } = await t.clock.run(t.elsewhere().teardown.reconcile(WHOLE, state)));
      await t.clock.run(new Promise<void>((resolve) => t.clock.setTimeout(resolve, 20_000)));
    }
    expect([isDone, t.has(t.group), t.addresses().some((each) => each.endsWith(balancerId!))]).toEqual([
      true,
      false,
      false,
    ]);
  });
});
