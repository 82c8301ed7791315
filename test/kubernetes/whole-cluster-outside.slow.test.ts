// What a whole cluster has outside its cloud's cluster, and whose cluster that is. Nothing may be lost or left unnamed.
import { describe, expect, it } from "vitest";
import { deletedBy } from "../support/engine.ts";
import { codes, k8s, waitsFor } from "./support.ts";
import { clusterOnAws, killed, OWNED, small, WHOLE } from "./whole-cluster.ts";

type Small = ReturnType<typeof small>;

const andAlso = (...targets: string[]) => ({ targets: [...WHOLE.targets, ...targets] });
const gone = (path: string) => `deleted:${k8s(path)}`;

function custom(t: Small, apiVersion: string, kind: string, key: string, more: object = {}) {
  const [name = "", namespace] = key.split("/").reverse();
  const type = t.add.definition(apiVersion, kind, namespace ? "Namespaced" : "Cluster");
  const { uid } = t.add.object(type, { metadata: { namespace, name, ...more } });
  const ownerReferences = [{ apiVersion, kind, name, uid, controller: true }];
  return { type, address: k8s(`object/${type}/${key}`), ownerReferences };
}

const FINALIZED = { finalizers: ["example.com/cleanup"] };

describe("an unknown operator's object with a finalizer", () => {
  it.each(["services", "persistentvolumeclaims"])("that owns one of the %s must be named", async (type) => {
    const t = small();
    const { address, ownerReferences } = custom(t, "example.com/v1", "Database", "shop/db", FINALIZED);
    if (type === "services") t.add.loadBalancer("shop/db");
    else t.add.claim("shop/db");
    t.cluster.edit(type, "shop/db", ({ metadata }) => Object.assign(metadata, { ownerReferences }));
    const plan = await t.plan(WHOLE);
    expect(plan.blockers).toContainEqual(expect.objectContaining({ code: "controller-cleans-up", heldBy: address }));
    expect(deletedBy(plan)).not.toContain(address);
    const named = await t.plan(andAlso(address));
    expect([named.blockers, named.left]).toEqual([[], undefined]);
  });

  it("that owns nothing is left, unless --keep accepts that", async () => {
    const t = small();
    const { type } = custom(t, "example.com/v1", "Database", "shop/db", FINALIZED);
    const address = k8s(`object/customresourcedefinitions.apiextensions.k8s.io/${type}`);
    const reason = expect.stringContaining("shop/db");
    expect((await t.plan(WHOLE)).left).toMatchObject([{ address, code: "not-finalized", reason }]);
    const request = { ...WHOLE, keep: [address] };
    expect((await killed(t, request, t.atTermination)).plan.kept).toMatchObject([{ address, reason }]);
    expect([(await t.elsewhere().run(request)).result.outcome, t.has(t.group)]).toEqual(["done", false]);
  });
});

describe("a provisioner's object in a namespace", () => {
  const SHOP = k8s("namespace/shop");

  it.each([
    ["rds.services.k8s.aws/v1", "finalizers.rds.services.k8s.aws/DBInstance"],
    ["platform.example.com/v1", "finalizer.apiextensions.crossplane.io"],
  ])("of %s is deleted only if it is asked for", async (apiVersion, finalizer) => {
    const t = small();
    const { address } = custom(t, apiVersion, "Database", "shop/db", { finalizers: [finalizer] });
    expect((await t.plan({ targets: [SHOP] })).blockers).toMatchObject([{ address, code: "controller-cleans-up" }]);
    expect((await t.plan({ targets: [SHOP, address] })).blockers).toEqual([]);
    expect((await t.plan({ targets: [SHOP], include: ["data"] })).blockers).toEqual([]);
  });

  it("is deleted with its owner, if that is named", async () => {
    const t = small();
    const { address, ownerReferences } = custom(t, "kro.run/v1", "App", "shop/web");
    const db = custom(t, "rds.services.k8s.aws/v1", "Database", "shop/db", { ...FINALIZED, ownerReferences });
    expect((await t.plan({ targets: [SHOP] })).blockers).toMatchObject([{ address }]);
    expect((await t.plan({ targets: [db.address] })).blockers).toEqual([]);
    t.world.after(5000, () =>
      t.cluster.edit(db.type, "shop/db", ({ metadata }) => Object.assign(metadata, { finalizers: [] })),
    );
    expect((await t.run({ targets: [SHOP, address] })).result.outcome).toBe("done");
  });
});

describe("external-dns", () => {
  const ITSELF = k8s("object/deployments.apps/dns/external-dns");

  function publishing(...args: string[]) {
    const t = small();
    const containers = [{ name: "it", args: [...args, "--txt-owner-id", "blue", "--pdns-api-key=hunter2"] }];
    t.add.object("deployments", {
      metadata: { namespace: "dns", name: "external-dns" },
      spec: { template: { spec: { containers } } },
    });
    const { balancerId } = t.add.loadBalancer("shop/web");
    const annotations = { "external-dns.alpha.kubernetes.io/hostname": "web.example.com" };
    t.cluster.edit("services", "shop/web", ({ metadata }) => Object.assign(metadata, { annotations }));
    const spec = { rules: [{ host: "shop.example.com" }, { host: "shop.internal" }] };
    t.add.object("ingresses", { metadata: { namespace: "shop", name: "site" }, spec });
    return { ...t, host: t.cloud.state.balancers.need(balancerId).dnsName };
  }

  it.each([
    ["another provider", ["--provider=cloudflare"]],
    ["a role of another account", ["--provider=aws", "--aws-assume-role=arn:aws:iam::999999999999:role/dns"]],
    ["zones that this account lacks", ["--provider=aws"]],
  ])("with %s has its records named as left", async (how, args) => {
    const t = publishing(...args, "--domain-filter=example.com");
    t.build.plain("hosted-zone", { name: how.startsWith("zones") ? "example.org" : "example.com" });
    const { plan, result } = await t.run(WHOLE);
    const reason = expect.stringContaining("for shop.example.com, web.example.com with");
    expect([result.outcome, t.has(t.group)]).toEqual(["left", false]);
    expect(result.stuck).toMatchObject([{ address: ITSELF, code: "records-stay", reason }]);
    expect([deletedBy(plan).includes(ITSELF), JSON.stringify(plan).includes("hunter2")]).toEqual([false, false]);
  });

  it.each([
    ["its journal", "records-stay"],
    ["a tag", "stranded-earlier"],
  ])("is not forgotten with the API server, thanks to %s", async (how, code) => {
    const t = publishing("--provider=cloudflare");
    await killed(t, WHOLE, t.atTermination);
    const { result } = await (how === "a tag" ? t.elsewhere() : t).run(WHOLE);
    expect([result.outcome, codes(result.stuck), t.has(t.group)]).toEqual(["left", [code], false]);
  });

  it("is not forgotten by reconcile either, once nothing of the cluster is left to read", async () => {
    const t = publishing("--provider=cloudflare");
    await killed(t, WHOLE, t.atTermination);
    let result = await t.clock.run(t.elsewhere().teardown.reconcile(WHOLE));
    for (let pass = 0; pass < 10; pass++) {
      await t.clock.advance(20_000);
      result = await t.clock.run(t.elsewhere().teardown.reconcile(WHOLE, result.state));
    }
    expect([result.done, codes(result.status.stuck), t.has(t.group)]).toEqual([false, ["stranded-earlier"], false]);
  });

  it("may be accepted with --keep", async () => {
    const t = publishing("--provider=cloudflare");
    expect((await t.run({ ...WHOLE, keep: [ITSELF] })).result.outcome).toBe("done");
  });

  it.each([false, true])(
    "in this account is stopped, and only its records that point elsewhere are left (killed: %s)",
    async (isKilled) => {
      const t = publishing("--provider=aws");
      const HostedZoneId = t.build.plain("hosted-zone", { name: "example.com" });
      const record = (Name: string, Type: string, Value: string) => ({
        Action: "CREATE",
        ResourceRecordSet: { Name: `${Name}.example.com`, Type, TTL: 60, ResourceRecords: [{ Value }] },
      });
      const owned = (name: string, type: string, value: string, owner = "blue") => [
        record(name, type, value),
        record(`${type.toLowerCase()}-${name}`, "TXT", `"heritage=external-dns,external-dns/owner=${owner}"`),
      ];
      const Changes = [
        ...owned("web", "CNAME", t.host),
        ...owned("db", "A", "192.0.2.1"),
        ...owned("x", "A", "192.0.2.2", "green"),
      ];
      t.cloud.state.ask("route-53", "ChangeResourceRecordSets", { HostedZoneId, ChangeBatch: { Changes } });
      const plan = await t.plan(WHOLE);
      const left = plan.left!.map(({ address }) => address);
      expect(left.map((each) => each.split("/").at(-2))).toEqual(["a-db.example.com.", "db.example.com."]);
      expect(deletedBy(plan)).toContain(ITSELF);
      if (isKilled) await killed(t, WHOLE, ({ type, step }) => type === "step-done" && step === `deleted:${ITSELF}`);
      const { result } = await t.run(isKilled ? WHOLE : { ...andAlso(left[0]!), keep: [left[1]!] });
      expect(plan.left![0]!.remedy).toContain("a separate command, together with");
      for (const { remedy } of result.stuck) expect(remedy).toMatch(/^Check the owner ID.*--keep/);
      expect([result.outcome, result.stuck.map(({ address }) => address)]).toEqual(
        isKilled ? ["left", left] : ["done", []],
      );
    },
  );
});

it("an Argo CD that an operator owns is stopped by its topmost owner, before any Service is deleted", async () => {
  const t = small();
  const top = custom(t, "pipelines.openshift.io/v1alpha1", "GitopsService", "cluster");
  const finalizers = ["argoproj.io/finalizer"];
  const key = "openshift-gitops/gitops";
  const argo = custom(t, "argoproj.io/v1beta1", "ArgoCD", key, { finalizers, ownerReferences: top.ownerReferences });
  const labels = { "app.kubernetes.io/part-of": "argocd", "app.kubernetes.io/component": "application-controller" };
  const metadata = { namespace: "openshift-gitops", name: "controller", labels, ownerReferences: argo.ownerReferences };
  t.add.object("statefulsets", { metadata });
  t.add.loadBalancer("shop/web");
  t.world.after(5000, () => t.cluster.edit(argo.type, key, (each) => Object.assign(each.metadata, { finalizers: [] })));
  const { plan, result } = await t.run(WHOLE);
  for (const first of [`deleted:${top.address}`, gone("object/statefulsets.apps/openshift-gitops/controller")])
    expect(waitsFor(plan, gone("service/shop/web"), first)).toBe(true);
  expect([result.stuck, result.outcome]).toEqual([[], "done"]);
});

describe("a control plane", () => {
  const pem = (body: string) => `-----BEGIN CERTIFICATE-----\n${body}\n-----END CERTIFICATE-----\n`;

  function workersOnly() {
    const t = clusterOnAws();
    const { subnetId: subnet } = t.cloud.state.instances.need(t.add.node("worker", { tags: OWNED }).machineId!);
    const data = { "ca.crt": pem("b3du") };
    t.add.object("configmaps", { metadata: { namespace: "kube-system", name: "kube-root-ca.crt" }, data } as never);
    const eks = (fields: object) => t.build.plain("eks-cluster", { name: "blue", subnets: [subnet], ...fields });
    return { ...t, subnet, eks };
  }

  it("of EKS with the same name and VPC is another cluster's, unless it has the same authority", async () => {
    const [other, proxied] = [workersOnly(), workersOnly()];
    other.eks({ authority: pem("ZWtz") });
    await expect(other.plan(WHOLE)).rejects.toThrow(/another URL and another certificate authority/);
    proxied.eks({ authority: pem("b3du") });
    expect((await proxied.plan(WHOLE)).blockers).toEqual([]);
  });

  it("of EKS does not take along the machines of a self-built cluster with its name and VPC", async () => {
    const t = workersOnly();
    t.eks({ host: "kubernetes.invalid:8443" });
    t.build.instance({ subnet: t.subnet, tags: { ...OWNED, "eks:cluster-name": "blue" } });
    const stranger = t.build.instance({ subnet: t.subnet, tags: OWNED });
    expect((await t.plan(WHOLE)).blockers).toMatchObject([{ address: t.cloud.addressOf(stranger) }]);
  });

  it("that is hosted elsewhere is left, and so is a machine outside the cloud", async () => {
    const t = workersOnly();
    t.add.node("metal");
    t.cluster.edit("nodes", "metal", ({ spec }) => Object.assign(spec!, { providerID: undefined }));
    const { result } = await t.run(WHOLE);
    expect([result.outcome, codes(result.stuck).sort()]).toEqual(["left", ["control-plane-stays", "machine-stays"]]);
  });

  it("that Gardener hosts would build the machines again, so it is a lock", async () => {
    const t = workersOnly();
    t.add.node("shoot", { tags: OWNED, labels: { "node.gardener.cloud/machine-name": "shoot" } });
    expect(codes((await t.plan(WHOLE)).blockers)).toEqual(["locked"]);
  });

  it("of another cluster, which runs in this one, is a blocker until it is named", async () => {
    const t = small();
    const { address } = custom(t, "kamaji.clastix.io/v1alpha1", "TenantControlPlane", "tenants/green");
    expect((await t.plan(WHOLE)).blockers).toMatchObject([{ code: "hosts-control-plane", heldBy: address }]);
    expect((await t.plan(andAlso(address))).blockers).toEqual([]);
  });
});
