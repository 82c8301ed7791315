import { describe, expect, it } from "vitest";
import { buildNetwork } from "../../sandbox/aws/clusters/network.ts";
import { clusterNamed } from "../../sandbox/aws/eks/records.ts";
import { KubernetesSandbox } from "../../sandbox/index.ts";
import { annotated, CLUSTER_API, conditionOn, GROUP, noteOn } from "./machines.ts";
import { backedBy, clusterManifest, infrastructure, tagsOfAwsMachine } from "./objects.ts";
import { asWorkload, FOR_CLUSTERS, operatorSandbox } from "./sandbox.ts";

const BY_CLUSTER_API = { "sigs.k8s.io/cluster-api-provider-aws/cluster/blue": "owned" };
const BY_EKS_NAME = { "kubernetes.io/cluster/fleet_blue": "owned" };
const ANYONES = infrastructure("AWSClusterControllerIdentity", undefined, "default", { allowedNamespaces: {} });
const SETTINGS = { ...FOR_CLUSTERS, allow: ["aws@*"] };

it.each(["its controllers", "force"])(
  "an EKS cluster is emptied by %s while its node group runs, and leaves only the disk that is retained",
  async (means) => {
    const box = operatorSandbox(CLUSTER_API);
    const { build, state } = box.account;
    const workload = new KubernetesSandbox(box.world, { infrastructure: box.account.infrastructure });
    const uids = () => box.account.items().map(({ uid }) => uid);
    const service = workload.add.loadBalancer("shop/web", BY_EKS_NAME);
    const role = build.plain("iam-role", { name: "eks-controlplane" });
    const before = new Set(uids());
    // Cluster API marks the network with the Cluster's name, and only a part of it with the EKS cluster's too.
    const { vpc, publicSubnets, privateSubnets: subnets } = buildNetwork(build, "blue", 1, BY_CLUSTER_API);
    for (const subnet of [...publicSubnets, ...subnets]) build.tag(subnet, BY_EKS_NAME);
    build.plain("eks-cluster", { name: "fleet_blue", role, subnets, tags: BY_EKS_NAME });
    const provider = build.plain("oidc-provider", {
      name: clusterNamed(state, "fleet_blue")!.issuer,
      tags: BY_EKS_NAME,
    });
    build.plain("eks-node-group", { name: "pool", cluster: "fleet_blue", role, subnets, size: 1, tags: BY_EKS_NAME });
    const [instance] = state.instances.all();
    workload.add.node("node", { machine: instance!.id });
    const scratch = workload.add.claim("shop/scratch");
    const tags = { "kubernetes.io/cluster/blue": "owned", "kubernetes.io/created-for/pvc/name": "orders" };
    const retained = workload.add.claim("shop/orders", { reclaimPolicy: "Retain", tags });

    workload.add.pod("shop/db-0", { node: "node", claims: ["scratch", "orders"], controller: "StatefulSet" });

    const { others } = asWorkload(box, workload);
    box.put(ANYONES);
    const spec = { region: "eu-west-1", eksClusterName: "fleet_blue", network: { vpc: { id: vpc } } };
    const plane = box.put({
      ...infrastructure("AWSManagedControlPlane", "fleet", "blue", spec),
      apiVersion: "controlplane.cluster.x-k8s.io/v1beta2",
    });
    box.cluster.edit(plane.type, plane.key, ({ metadata }) => Object.assign(metadata, { finalizers: ["its/own"] }));
    const manifest = clusterManifest("fleet", "AWSManagedCluster", annotated({ include: "data" }).metadata);
    const controlPlaneRef = { kind: "AWSManagedControlPlane", name: "blue" };
    const { type, key } = box.put({ ...manifest, spec: { ...manifest.spec, controlPlaneRef } });
    const cluster = () => box.cluster.get(type, key);
    const reaches = (phase: string, limitS?: number) => box.until(() => noteOn(cluster(), "phase") === phase, limitS);
    box.start({ ...SETTINGS, permit: ["force"], others });
    // The sandbox runs no admission policy.
    await reaches("PartlyHooked", 10);
    await box.until(() => conditionOn(cluster()), 1);
    expect(conditionOn(cluster()).message).toContain("the control plane fleet_blue");

    box.cluster.delete(type, key);
    if (means === "force") {
      for (const addOn of ["provisioner", "attacher"] as const) workload.switch(addOn, "off");
      await reaches("Stuck", 900);
      box.cluster.edit(type, key, ({ metadata }) =>
        Object.assign(metadata.annotations!, { [`${GROUP}/force`]: "true" }),
      );
      await reaches("Deleting", 30);
    }
    await box.until(() => noteOn(cluster(), "phase") === "AwaitingMachines" || noteOn(cluster(), "phase") === "Stuck");
    expect(noteOn(cluster(), "phase")).toBe("AwaitingMachines");
    expect([instance!.id, scratch.diskId, service.balancerId].filter((id) => uids().includes(id!))).toEqual([
      instance!.id,
    ]);
    workload.servesWhile(() => false);
    box.cluster.delete(plane.type, plane.key);
    await box.until(() => !uids().includes(instance!.id), 900);
    await box.wait(300);
    // Cluster API's provider deletes this itself, and fails for ever if it does not find it.
    const OpenIDConnectProviderArn = build.arnOf("oidc-provider", provider);
    expect(state.ask("iam", "DeleteOpenIDConnectProvider", { OpenIDConnectProviderArn })).toBeUndefined();
    await box.until(() => !uids().includes(vpc), 1800);
    box.cluster.edit(plane.type, plane.key, ({ metadata }) => Object.assign(metadata, { finalizers: [] }));
    await reaches("Done", 900);
    expect(uids().filter((uid) => !before.has(uid))).toEqual([retained.diskId]);
  },
);

it.each([
  ["a Machine of its own", tagsOfAwsMachine("fleet/worker"), "Done"],
  ["its MachinePool", BY_CLUSTER_API, "Done"],
  ["a Machine of another namespace", tagsOfAwsMachine("other/worker"), "Refused"],
  ["another tool", { "kubernetes.io/cluster/blue": "owned" }, "Refused"],
])("from the outside, a Cluster whose name is on an instance of %s ends as it should", async (_, tags, phase) => {
  const box = operatorSandbox(CLUSTER_API);
  const instance = box.account.build.instance({ tags });
  box.put(ANYONES);
  const own = box.put(infrastructure("AWSCluster", "fleet", "blue", { region: "eu-west-1" }));
  const { type, key } = box.put(clusterManifest("fleet", "AWSCluster", {}));
  const machine = box.machine("fleet/worker", `aws:///eu-west-1a/${instance}`, null);
  box.start(SETTINGS);
  await box.until(() => noteOn(box.cluster.get(type, key), "phase") === "Hooked", 10);
  for (const object of [{ type, key }, own]) box.cluster.delete(object.type, object.key);
  await box.wait(20);
  machine.reach("pre-terminate");
  await machine.patch({ metadata: { finalizers: null } });
  await box.until(() => noteOn(box.cluster.get(type, key), "phase") === phase);
  expect([box.changes().length > 0, noteOn(box.cluster.get(type, key), "released")]).toEqual(
    phase === "Done" ? [true, "unemptied"] : [false, undefined],
  );
});

it("a Cluster that doubts an instance in another VPC goes on once its markers are removed, as the message says", async () => {
  const box = operatorSandbox(CLUSTER_API);
  const { build, state } = box.account;
  const [instance, copy] = [tagsOfAwsMachine("fleet/worker"), BY_CLUSTER_API].map((tags) =>
    build.instance({ tags, subnet: build.subnet({ vpc: build.vpc() }) }),
  );
  box.put(ANYONES);
  box.put(infrastructure("AWSCluster", "fleet", "blue", { region: "eu-west-1" }));
  const { type, key } = box.put(clusterManifest("fleet", "AWSCluster", annotated({ fromOutside: "true" }).metadata));
  box.machine("fleet/worker", `aws:///eu-west-1a/${instance}`, null);
  const note = (name: string) => noteOn(box.cluster.get(type, key), name);
  box.start(SETTINGS);
  await box.wait(10);
  box.cluster.delete(type, key);
  await box.until(() => note("phase") === "Blocked", 60);
  expect(note("message")).toMatch(/remove the cluster's ownership markers.*remove the label/);
  expect(note("message")).not.toContain(`${GROUP}/keep`);
  const Tags = Object.keys(BY_CLUSTER_API).map((Key) => ({ Key }));
  state.ask("ec2", "DeleteTags", { Resources: [copy], Tags });
  await box.until(() => note("phase") === "AwaitingMachines", 120);
});

it("a Cluster names the DNS records that it leaves, although it planned again after deleting its external-dns", async () => {
  const box = operatorSandbox(CLUSTER_API);
  const { build, state, infrastructure: account } = box.account;
  const workload = new KubernetesSandbox(box.world, { infrastructure: account });
  const owned = { "kubernetes.io/cluster/blue": "owned" };
  const instance = build.instance({ tags: { ...tagsOfAwsMachine("fleet/worker"), ...owned } });
  workload.add.node("worker", { machine: instance, labels: { "node-role.kubernetes.io/control-plane": "" } });
  const containers = [{ name: "it", args: ["--provider=aws", "--txt-owner-id=blue"] }];
  const metadata = { namespace: "dns", name: "external-dns" };
  workload.add.object("deployments", { metadata, spec: { template: { spec: { containers } } } });
  workload.add.claim("shop/scratch");
  workload.add.loadBalancer("shop/web", owned);
  const Changes = [
    ["db", "A", "192.0.2.1"],
    ["a-db", "TXT", '"heritage=external-dns,external-dns/owner=blue"'],
  ].map(([name, Type, Value]) => ({
    Action: "CREATE",
    ResourceRecordSet: { Name: `${name}.example.com`, Type, TTL: 60, ResourceRecords: [{ Value }] },
  }));
  const HostedZoneId = build.plain("hosted-zone", { name: "example.com" });
  state.ask("route-53", "ChangeResourceRecordSets", { HostedZoneId, ChangeBatch: { Changes } });
  box.put(ANYONES);
  const own = box.put(infrastructure("AWSCluster", "fleet", "blue", { region: "eu-west-1" }));
  const { type, key } = box.put(clusterManifest("fleet", "AWSCluster", {}));
  const machine = box.machine("fleet/worker", `aws:///eu-west-1a/${instance}`, null, backedBy("AWSMachine", "worker"));
  const note = (name: string) => noteOn(box.cluster.get(type, key), name);
  box.start({ ...SETTINGS, others: asWorkload(box, workload).others });
  await box.wait(15);
  workload.switch("provisioner", "off");
  box.cluster.delete(type, key);
  await box.until(() => !workload.get("deployments", "dns/external-dns"), 120);
  box.cluster.edit(type, key, (draft) => delete draft.metadata.annotations![`${GROUP}/state`]);
  workload.switch("provisioner", "on");
  await box.until(() => note("phase") === "AwaitingMachines", 1200);
  account.deleteMachine(instance);
  await box.wait(90);
  machine.reach("pre-terminate");
  await machine.patch({ metadata: { finalizers: null } });
  box.cluster.delete(own.type, own.key);
  await box.until(() => ["Stuck", "Done"].includes(note("phase")), 600);
  expect(note("message")).toContain("db.example.com./A");
});

it("a Cluster is hooked at once, although its cloud is silent", async () => {
  const box = operatorSandbox(CLUSTER_API);
  box.put(ANYONES);
  box.put(infrastructure("AWSCluster", "fleet", "blue", { region: "eu-west-1" }));
  const { type, key } = box.put(clusterManifest("fleet", "AWSCluster", {}));
  box.start(SETTINGS).drop = ({ url }) => !url.includes("kubernetes");
  await box.wait(5);
  expect(box.cluster.get(type, key)!.metadata.finalizers).toContain(`${GROUP}/cluster`);
  const pause = (paused: boolean) => box.cluster.edit(type, key, ({ spec }: any) => Object.assign(spec, { paused }));
  pause(true);
  await box.wait(120);
  expect(box.events()).not.toContain("blue NotHooked");
  pause(false);
  await box.until(() => noteOn(box.cluster.get(type, key), "phase") === "CloudError", 120);
});

describe("a volume that has the cluster's markers, and that a Machine keeps,", () => {
  /** Unless `policy` says otherwise, the Cluster asks for its volumes to be deleted, so that only a list can save one. */
  async function withVolumes(settings: object = {}, policy: object = { include: "volumes", fromOutside: "true" }) {
    const box = operatorSandbox(CLUSTER_API);
    const { build } = box.account;
    const vpc = build.vpc({ tags: BY_CLUSTER_API });
    const tags = tagsOfAwsMachine("fleet/worker");
    const instance = build.instance({ subnet: build.subnet({ vpc, tags: BY_CLUSTER_API }), tags });
    const [logs, data] = [true, false].map((deleteOnTermination) =>
      build.volume({ instance, tags, deleteOnTermination }),
    );
    box.put(ANYONES);
    const spec = { region: "eu-west-1", network: { vpc: { id: vpc } } };
    const own = box.put(infrastructure("AWSCluster", "fleet", "blue", spec));
    const { type, key } = box.put(clusterManifest("fleet", "AWSCluster", annotated(policy).metadata));
    const machine = box.machine(
      "fleet/worker",
      `aws:///eu-west-1a/${instance}`,
      undefined,
      backedBy("AWSMachine", "worker"),
    );
    const start = (more: object) => box.start({ ...SETTINGS, machineNamespaces: ["fleet"], ...more });
    const replica = start(settings);
    await box.wait(10);
    const cluster = () => box.cluster.get(type, key);
    return {
      box,
      instance,
      logs: logs!,
      data: data!,
      cluster,
      machine,
      replica,
      start,
      unlabel: () => machine.patch({ metadata: { labels: { [`${GROUP}/hook`]: null } } }),
      /** Leaves its instance to the Cluster's hook. */
      async deleteUnhookedMachine() {
        machine.reach("pre-terminate");
        await box.until(() => CLUSTER_API.hooksOf(machine.object).length === 0, 120);
        await machine.patch({ metadata: { finalizers: null } });
        build.tag(instance, { "teardown-machine": cluster()!.metadata.uid });
      },
      async hookCluster() {
        await replica.stop();
        start({});
        await box.until(() => noteOn(cluster(), "phase") === "Hooked", 60);
      },
      keep: (address = `aws:volume/${logs}`) => machine.patch(annotated({ keep: address })),
      editCluster: (notes: Record<string, string>) =>
        box.cluster.edit(type, key, ({ metadata }) =>
          Object.assign(metadata.annotations!, annotated(notes).metadata.annotations),
        ),
      async deleteCluster(phase = "AwaitingMachines") {
        box.cluster.delete(type, key);
        await box.until(() => noteOn(cluster(), "phase") === phase, 120);
      },
      async deleteMachine() {
        machine.reach("pre-terminate");
        await box.until(() => noteOn(machine.object, "phase") === "Done");
        await machine.patch({ metadata: { finalizers: null } });
      },
      deleteLogs: () => expect(box.account.state.ask("ec2", "DeleteVolume", { VolumeId: logs })).toBeUndefined(),
      /** Resolves with the volumes that are left. */
      async finish() {
        box.cluster.delete(own.type, own.key);
        await box.until(() => noteOn(cluster(), "phase") === "Done");
        return box.account.items().flatMap(({ address, uid }) => (address.includes(":volume/") ? uid : []));
      },
    };
  }

  it.each([
    ["with its Cluster", ["keep", "deleteCluster", "deleteMachine"]],
    ["in an earlier rollout", ["keep", "deleteMachine", "deleteCluster"]],
    ["after the Cluster's plan was made", ["deleteCluster", "keep", "deleteMachine"]],
  ] as const)("outlives the Cluster if the Machine is annotated and deleted %s", async (_, steps) => {
    const t = await withVolumes();
    for (const step of steps) await t[step]();
    expect([await t.finish(), noteOn(t.cluster(), "message")]).toEqual([[t.logs], expect.stringContaining(t.logs)]);
  });

  it.each([
    ["before", ["keep", "deleteMachine", "deleteLogs", "deleteCluster"]],
    ["after", ["keep", "deleteCluster", "deleteMachine", "deleteLogs"]],
  ] as const)("does not hold up the Cluster if someone deletes it %s the first plan", async (_, steps) => {
    const t = await withVolumes();
    for (const step of steps) await t[step]();
    t.editCluster({ include: "volumes,addresses" });
    expect(await t.finish()).toEqual([]);
  });

  const UNHOOKED = { clusterNamespaces: [] };

  it("outlives a Cluster that is hooked only after the Machine has gone", async () => {
    const t = await withVolumes(UNHOOKED);
    const { build } = t.box.account;
    const [detached, anothers] = [build.volume({ tags: BY_CLUSTER_API }), build.volume({})];
    await t.keep([t.logs, detached, anothers].map((id) => `aws:volume/${id}`).join());
    await t.deleteMachine();
    expect(t.box.changes().filter(({ targets }) => targets?.includes(anothers))).toEqual([]);
    await t.hookCluster();
    await t.deleteCluster();
    expect((await t.finish()).sort()).toEqual([t.logs, detached, anothers].sort());
    expect(noteOn(t.cluster(), "message")).toContain(t.logs);
  });

  it.each([
    ["has no label", { [`${GROUP}/hook`]: null }],
    ["is of the control plane", { "cluster.x-k8s.io/control-plane": "" }],
  ])("outlives a Cluster that is hooked only after a Machine has gone, which %s", async (_, labels) => {
    const t = await withVolumes(UNHOOKED, {});
    const { build } = t.box.account;
    const detached = build.volume({ tags: BY_CLUSTER_API });
    const copy = build.snapshot({ volume: t.data, tags: BY_CLUSTER_API });
    await t.machine.patch({ metadata: { labels } });
    await t.keep(`aws:volume/${t.data},aws:volume/${detached},aws:snapshot/${copy}`);
    await t.box.wait(5);
    await t.deleteUnhookedMachine();
    await t.hookCluster();
    await t.deleteCluster();
    expect((await t.finish()).sort()).toEqual([t.data, detached].sort());
    expect(t.box.account.items().map(({ uid }) => uid)).toContain(copy);
    for (const id of [t.data, detached, copy]) expect(noteOn(t.cluster(), "message")).toContain(id);
    expect(t.box.events()).not.toContain("blue Stuck");
  });

  it("outlives the Cluster if it is set to survive its instance only after the Cluster's plan was made", async () => {
    const t = await withVolumes({}, {});
    await t.unlabel();
    await t.deleteCluster();
    const { state } = t.box.account;
    const DeviceName = state.volumes.get(t.logs)!.attachments[0]!.device;
    const BlockDeviceMappings = [{ DeviceName, Ebs: { DeleteOnTermination: false } }];
    expect(
      state.ask("ec2", "ModifyInstanceAttribute", { InstanceId: t.instance, BlockDeviceMappings }),
    ).toBeUndefined();
    await t.deleteUnhookedMachine();
    expect((await t.finish()).sort()).toEqual([t.data, t.logs].sort());
    expect(noteOn(t.cluster(), "message")).toContain(t.logs);
  });

  it("is not listed as kept once it has gone, while the copies of snapshotFirst are", async () => {
    const t = await withVolumes({}, { snapshotFirst: "true" });
    await t.machine.patch(annotated({ include: "volumes" }));
    await t.deleteCluster();
    await t.deleteMachine();
    expect(await t.finish()).toEqual([]);
    expect(noteOn(t.cluster(), "message")).not.toContain(t.data);
    expect(noteOn(t.cluster(), "message")).toContain("snapshotFirst");
  });

  it("holds up the Machine while neither its Cluster nor a tag can record that", async () => {
    const t = await withVolumes(UNHOOKED);
    t.box.world.wire.faults = ({ action, targets }) =>
      action === "CreateTags" && targets?.includes(t.logs) ? "forbidden" : undefined;
    await t.keep();
    t.machine.reach("pre-terminate");
    await t.box.until(() => noteOn(t.machine.object, "phase") === "Refused", 60);
    expect([noteOn(t.machine.object, "message"), t.box.changes().filter(({ fault }) => !fault)]).toEqual([
      expect.stringContaining(t.logs),
      [],
    ]);
    t.box.account.build.tag(t.logs, { "teardown-kept": "" });
    await t.box.until(() => noteOn(t.machine.object, "phase") === "Done");
  });

  it.each([
    ["has no label", {}, { [`${GROUP}/hook`]: null }],
    ["is labelled, but is of the control plane", {}, { "cluster.x-k8s.io/control-plane": "" }],
    ["is labelled, but in a namespace without Machine hooks", { machineNamespaces: [] }, {}],
  ])("outlives the Cluster if a rollout deletes the Machine, which %s", async (_, settings, labels) => {
    const t = await withVolumes(settings);
    await t.machine.patch({ metadata: { labels } });
    await t.keep();
    await t.box.wait(5);
    await t.deleteUnhookedMachine();
    await t.deleteCluster();
    expect(await t.finish()).toEqual([t.logs]);
  });

  it("outlives the Cluster if a new operator sees the rollout before it sees the Cluster", async () => {
    const t = await withVolumes();
    await t.unlabel();
    await t.keep();
    await t.box.wait(5);
    await t.replica.stop();
    const replica = t.start({});
    replica.cutOff = ({ url }) => url.includes("/clusters?");
    t.box.clock.setTimeout(() => Object.assign(replica, { cutOff: () => false }), 30_000);
    await t.deleteUnhookedMachine();
    await t.deleteCluster();
    expect(await t.finish()).toEqual([t.logs]);
  });

  it.each([
    ["address", { keep: "aws:volume/vol-0123456789abcdef0" }],
    ["annotation", { kep: "aws:volume/logs" }],
  ])("stops the Cluster while a Machine has a misspelt %s, even one without a hook", async (_, slip) => {
    const t = await withVolumes();
    await t.unlabel();
    await t.machine.patch(annotated(slip));
    await t.deleteCluster("Invalid");
    expect([noteOn(t.cluster(), "message"), t.box.changes()]).toEqual([expect.stringContaining("Machine worker"), []]);
    await t.machine.patch(annotated({ kep: null, keep: `aws:volume/${t.logs}` }));
    await t.deleteUnhookedMachine();
    expect(await t.finish()).toEqual([t.logs]);
  });

  it.each(["keep", "kep"])(
    "stops the Cluster if a rollout took a Machine whose %s nothing had checked",
    async (name) => {
      const t = await withVolumes();
      await t.unlabel();
      await t.machine.patch(annotated({ [name]: "aws:volume/vol-0123456789abcdef0" }));
      await t.deleteUnhookedMachine();
      await t.deleteCluster("Invalid");
      const advice = expect.stringContaining(`${GROUP}/keptUnchecked`);
      expect([noteOn(t.cluster(), "message"), t.box.changes()]).toEqual([advice, []]);
      t.editCluster({ keptUnchecked: `aws:volume/${t.logs}` });
      await t.box.until(() => noteOn(t.cluster(), "phase") === "AwaitingMachines", 120);
      expect(await t.finish()).toEqual([t.logs]);
    },
  );

  it("outlives the Cluster once a malformed address is corrected on a held Machine that has no hook", async () => {
    const t = await withVolumes();
    await t.unlabel();
    await t.keep("logs");
    await t.deleteCluster("Invalid");
    t.machine.reach("pre-terminate");
    await t.box.wait(5);
    await t.keep();
    await t.deleteUnhookedMachine();
    expect(await t.finish()).toEqual([t.logs]);
  });

  it("outlives the Cluster if its address has no region, and the operator's default is another", async () => {
    const t = await withVolumes({ env: { AWS_REGION: "us-east-1" } });
    const role = t.box.account.build.plain("iam-role", { name: "nodes" });
    await t.unlabel();
    await t.keep(`aws:volume/${t.logs},aws:iam-role/${role}`);
    await t.deleteUnhookedMachine();
    await t.deleteCluster();
    expect([await t.finish(), noteOn(t.cluster(), "kept")]).toEqual([[t.logs], expect.stringContaining(role)]);
  });

  it("is spared by a Machine that includes volumes, if it is the Cluster that keeps it", async () => {
    const t = await withVolumes();
    t.editCluster({ keep: `aws:volume/${t.logs}` });
    await t.machine.patch(annotated({ include: "volumes" }));
    await t.deleteCluster();
    await t.deleteMachine();
    expect(await t.finish()).toEqual([t.logs]);
  });

  it.each([
    ["goes with the instance, before the Machine has a plan", "logs", undefined],
    ["the Machine includes, once the Machine's plan is running", "data", "Deleting"],
  ] as const)("is spared if the Cluster comes to keep one that %s", async (_, which, phase) => {
    const t = await withVolumes();
    await t.machine.patch(annotated({ include: "volumes" }));
    await t.deleteCluster();
    if (phase) {
      t.machine.reach("pre-terminate");
      await t.box.until(() => noteOn(t.machine.object, "phase") === phase);
    }
    t.editCluster({ keep: `aws:volume/${t[which]}` });
    await t.box.wait(2);
    await t.deleteMachine();
    expect(await t.finish()).toEqual([t[which]]);
  });

  it("outlives the Cluster as a copy, if a rollout deleted it with snapshotFirst", async () => {
    const t = await withVolumes();
    await t.machine.patch(annotated({ snapshotFirst: "true" }));
    await t.deleteMachine();
    const copies = () => t.box.account.items().filter(({ address }) => address.includes(":snapshot/"));
    const made = copies().length;
    await t.deleteCluster();
    await t.finish();
    expect([made, copies().length]).toEqual([2, 2]);
  });

  it("stops the Cluster if its address is malformed, until that is corrected", async () => {
    const t = await withVolumes();
    await t.keep("logs");
    await t.deleteCluster("Invalid");
    expect(noteOn(t.cluster(), "message")).toContain(`${GROUP}/keep of a Machine`);
    await t.keep();
    await t.deleteMachine();
    expect(await t.finish()).toEqual([t.logs]);
  });
});
