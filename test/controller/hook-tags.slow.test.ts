// Two management clusters, each with its own operator, have a Cluster `fleet/blue` in the same account.
import { describe, expect, it } from "vitest";
import { addClusterApi } from "../../sandbox/openstack/clusters.ts";
import { annotated, CLUSTER_API, conditionOn, FOR_MOVE, GROUP, noteOn, vouchedFor } from "./machines.ts";
import {
  backedBy,
  cloudSecret,
  clusterManifest,
  infrastructure,
  inSet,
  openStackCluster,
  tagsOfAwsMachine,
} from "./objects.ts";
import { FOR_CLUSTERS, loginOf, operatorSandbox } from "./sandbox.ts";

type Box = ReturnType<typeof operatorSandbox>;

const WORKER = "blue-md-0-k5v7d";
const BY_CLUSTER_API = { "sigs.k8s.io/cluster-api-provider-aws/cluster/blue": "owned" };
const ANYONES = infrastructure("AWSClusterControllerIdentity", undefined, "default", { allowedNamespaces: {} });
const OPERATOR = { ...FOR_CLUSTERS, allow: ["aws@*"], machineNamespaces: ["fleet"] };

/** What a backup of a management cluster holds, and what its provider then reports. */
interface Backup {
  kind: "AWS" | "OpenStack";
  objects: object[];
  status: object;
  /** By the Machine's name. */
  providerIDs: Record<string, string>;
}

function onAws({ account: { build } }: Box, { isVpcOwn = true, isGroupOwn = true } = {}) {
  const vpc = build.vpc({ tags: isVpcOwn ? BY_CLUSTER_API : {} });
  const subnet = build.subnet({ vpc });
  const group = build.securityGroup({ vpc, tags: isGroupOwn ? BY_CLUSTER_API : {} });
  const instance = build.instance({ subnet, tags: tagsOfAwsMachine(`fleet/${WORKER}`) });
  const backup: Backup = {
    kind: "AWS",
    objects: [
      ANYONES,
      infrastructure("AWSCluster", "fleet", "blue", { region: "eu-west-1", network: { vpc: { id: vpc } } }),
    ],
    status: { networkStatus: { securityGroups: { node: { id: group } } } },
    providerIDs: { [WORKER]: `aws:///eu-west-1a/${instance}` },
  };
  return { backup, vpc, group, instance };
}

function onOpenStack({ cloud }: Box, { isNetworkOwn = true } = {}) {
  const network = isNetworkOwn ? undefined : cloud.build.network({ name: "shared", cidr: "10.9.0.0/16" });
  const built = addClusterApi(cloud, "blue", { namespace: "fleet", network });
  const backup: Backup = {
    kind: "OpenStack",
    objects: [cloudSecret("fleet", loginOf("sandbox")), openStackCluster("fleet")],
    status: { network: { id: built.network.id } },
    providerIDs: Object.fromEntries(built.servers.map(({ name, id }) => [name, `openstack:///${id}`])),
  };
  return { backup, built };
}

const adding = (more: object) => (draft: any) =>
  Object.assign(draft.metadata, { annotations: { ...draft.metadata.annotations, ...more } });

const CLUSTERS = "clusters.cluster.x-k8s.io";
const MACHINES = "machines.cluster.x-k8s.io";

/** Makes the objects and starts the operator. With `isStaged`, the test makes the Cluster and the provider's report. */
function manage(
  box: Box,
  backup: Backup,
  { hooksCluster = false, hooksMachines = true, spec = {}, isStaged = false, operator = {} } = {},
) {
  const { type: statusType, key } = backup.objects.map((object) => box.put(object)).at(-1)!;
  const report = () => box.cluster.edit(statusType, key, (draft) => Object.assign(draft, { status: backup.status }));
  const manifest = clusterManifest("fleet", `${backup.kind}Cluster`, hooksCluster ? {} : undefined);
  const makeCluster = (ageMs?: number) => box.put({ ...manifest, spec: { ...manifest.spec, ...spec } }, ageMs);
  if (!isStaged) {
    report();
    makeCluster();
  }
  const machines = Object.entries(backup.providerIDs).map(([name, providerID]) => {
    const metadata = { ...inSet("blue-md-0"), ...(!hooksMachines && { labels: {} }) };
    return box.machine(`fleet/${name}`, providerID, null, { ...backedBy(`${backup.kind}Machine`, name), metadata });
  });
  const cluster = {
    get object(): any {
      return box.cluster.get(CLUSTERS, key);
    },
    edit: (change: (draft: any) => void) => box.cluster.edit(CLUSTERS, key, change),
    delete: () => box.cluster.delete(CLUSTERS, key),
  };
  const machineKeys = Object.keys(backup.providerIDs).map((name) => [MACHINES, `fleet/${name}`] as const);
  const start = () => box.start({ ...OPERATOR, ...operator });
  return {
    cluster,
    machines,
    worker: machines.at(-1)!,
    replica: start(),
    uid: (isStaged ? undefined : cluster.object.metadata.uid) as string,
    start,
    report,
    makeCluster,
    /** Runs the command in a refusal. */
    follow(message: string) {
      const [, note, uids] = /"kubectl -n fleet annotate clusters.cluster.x-k8s.io blue (\S+)=(\S+)"/.exec(message)!;
      cluster.edit(adding({ [note!]: uids }));
    },
    /** What `clusterctl move` does to its source, which loses its Secrets too. */
    async moveAway(whilePaused = () => box.wait(2)) {
      cluster.edit((draft) => Object.assign(draft.spec, { paused: true }));
      const status = { conditions: [{ type: "Paused", status: "True", reason: "Paused" }] };
      for (const [type, name] of machineKeys) box.cluster.edit(type, name, (draft) => Object.assign(draft, { status }));
      await whilePaused();
      if (box.cluster.get("secrets", "fleet/cloud")) box.cluster.delete("secrets", "fleet/cloud");
      for (const [type, name] of [...machineKeys, [CLUSTERS, key] as const]) {
        // Its patch replaces all other annotations.
        box.cluster.edit(type, name, (draft: any) => Object.assign(draft.metadata, { annotations: FOR_MOVE }));
        box.cluster.delete(type, name);
        box.cluster.edit(type, name, (draft: any) => Object.assign(draft.metadata, { finalizers: [] }));
      }
    },
  };
}

/** With only Machines hooked, the operator does not watch Clusters. */
const MACHINES_ALONE = { operator: { clusterNamespaces: [] } };
const OWN_LOGIN = { operator: { ...MACHINES_ALONE.operator, credentials: undefined } };
const phasesOf = (objects: { object: any }[]) => [...new Set(objects.map(({ object }) => noteOn(object, "phase")))];

function twoSites() {
  const first = operatorSandbox(CLUSTER_API);
  const reaches = async ({ object: { metadata, kind } }: { object: any }, box: Box, phase: string, limitS = 120) => {
    const read = () => box.cluster.get(`${kind.toLowerCase()}s.cluster.x-k8s.io`, `fleet/${metadata.name}`);
    await box.until(() => noteOn(read(), "phase") === phase, limitS);
    return noteOn(read(), "message");
  };
  return { first, second: operatorSandbox(CLUSTER_API, undefined, first.clouds), reaches };
}

/** The ids of all that was given a hook tag. */
const taggedIn = (box: Box) => {
  const others = new Set(box.changes());
  const calls = box.world.wire.log.filter((call) => call.write && call.cloud !== "kubernetes" && !others.has(call));
  return calls.flatMap(({ targets = [] }) => targets).sort();
};

describe.each([
  ["AWS", onAws],
  ["OpenStack", onOpenStack],
])("on %s", (_, arrange) => {
  it("a restored Machine and its original both stop, until a person says which Cluster is no more", async () => {
    const { first, second, reaches } = twoSites();
    const { backup } = arrange(first);
    const original = manage(first, backup);
    await reaches(original.worker, first, "Hooked");
    const copy = manage(second, backup);
    expect(await reaches(copy.worker, second, "Refused")).toContain(`has the uid ${original.uid}`);
    for (const { worker } of [original, copy]) worker.reach("pre-terminate");
    expect(await reaches(original.worker, first, "Refused")).toContain(`has the uid ${copy.uid}`);
    await first.wait(120);
    const hooks = () => [original, copy].map(({ worker }) => CLUSTER_API.hooksOf(worker.object));
    expect([hooks(), first.changes()]).toEqual([[["teardown"], ["teardown"]], []]);
    copy.follow(noteOn(copy.worker.object, "message"));
    await reaches(copy.worker, second, "Done", 600);
    expect(first.changes()).not.toEqual([]);
  });

  it("a restored Cluster stops, and goes on once a person has said that its original is no more", async () => {
    const { first, second, reaches } = twoSites();
    const { backup } = arrange(first);
    const options = { hooksCluster: true, hooksMachines: false };
    const original = manage(first, backup, options);
    await reaches(original.cluster, first, "Hooked");
    await original.replica.stop();
    const copy = manage(second, backup, options);
    expect(await reaches(copy.cluster, second, "Refused")).toContain(original.uid);
    copy.cluster.delete();
    await first.wait(120);
    expect([noteOn(copy.cluster.object, "phase"), first.changes()]).toEqual(["Refused", []]);
    copy.follow(noteOn(copy.cluster.object, "message"));
    await reaches(copy.cluster, second, "AwaitingMachines");
  });

  it("a Cluster stops for a twin that shares its network and has no instance", async () => {
    const { first, second, reaches } = twoSites();
    const { backup } = arrange(first);
    const ours = manage(first, backup, { hooksCluster: true });
    await reaches(ours.cluster, first, "Hooked");
    const twin = manage(second, { ...backup, providerIDs: {} }, { hooksCluster: true });
    await reaches(twin.cluster, second, "Refused");
    ours.cluster.delete();
    expect(await reaches(ours.cluster, first, "Refused")).toContain(twin.uid);
    expect(first.changes()).toEqual([]);
  });

  it("a move needs no person, and a later copy of the moved cluster still stops", async () => {
    const { first, second, reaches } = twoSites();
    const { backup } = arrange(first);
    const source = manage(first, backup, { hooksCluster: true });
    for (const each of [source.cluster, source.worker]) await reaches(each, first, "Hooked");
    const target = manage(second, backup, { hooksCluster: true, spec: { paused: true } });
    await first.wait(10);
    await source.moveAway();
    await first.wait(5);
    target.cluster.edit((draft) => Object.assign(draft.spec, { paused: false }));
    await reaches(target.cluster, second, "Hooked");
    target.worker.reach("pre-terminate");
    await reaches(target.worker, second, "Done", 600);
    expect(second.events().filter((event) => event.endsWith("Refused"))).toEqual([]);

    const third = operatorSandbox(CLUSTER_API, undefined, first.clouds);
    const message = await reaches(manage(third, backup, { hooksCluster: true }).cluster, third, "Refused");
    expect([message.includes(target.uid), message.includes(source.uid)]).toEqual([true, false]);
  });

  it.each([
    ["its Machines", MACHINES_ALONE, "worker"],
    ["its Cluster", { hooksCluster: true, hooksMachines: false }, "cluster"],
  ] as const)("a move of %s needs no person if the operator restarts during it", async (_, options, watched) => {
    const { first, second, reaches } = twoSites();
    const { backup } = arrange(first);
    const source = manage(first, backup, options);
    await reaches(source[watched], first, "Hooked");
    await source.replica.stop();
    await source.moveAway(async () => {
      source.start();
      await first.wait(10);
    });
    await first.wait(5);
    await reaches(manage(second, backup, options)[watched], second, "Hooked");
  });

  it("a move needs no person if the cloud is down for some minutes", async () => {
    const { first, second, reaches } = twoSites();
    const { backup } = arrange(first);
    const source = manage(first, backup, { hooksCluster: true });
    for (const each of [source.cluster, source.worker]) await reaches(each, first, "Hooked");
    source.replica.cutOff = ({ url }) => /openstack|aws/.test(url);
    await source.moveAway();
    await first.wait(180);
    source.replica.cutOff = () => false;
    const target = manage(second, backup, { hooksCluster: true });
    for (const each of [target.cluster, target.worker]) await reaches(each, second, "Hooked", 200);
  });

  it("a restored Cluster stops within minutes, although its provider reports the network only later", async () => {
    const { first, second, reaches } = twoSites();
    const { backup } = arrange(first, { isVpcOwn: false, isNetworkOwn: true });
    const options = { hooksCluster: true, hooksMachines: false };
    await reaches(manage(first, backup, options).cluster, first, "Hooked");
    const copy = manage(second, backup, { ...options, isStaged: true });
    await first.wait(5);
    copy.makeCluster(0);
    await reaches(copy.cluster, second, "Hooked");
    copy.report();
    await reaches(copy.cluster, second, "Refused", 180);
  });

  it("a move cancels the tags that a Cluster gave its instances before its network was reported", async () => {
    const { first, second, reaches } = twoSites();
    const { backup } = arrange(first, { isVpcOwn: false, isNetworkOwn: true });
    const source = manage(first, backup, { hooksCluster: true, hooksMachines: false, isStaged: true });
    source.makeCluster();
    await first.wait(120);
    source.report();
    source.cluster.edit(adding({ [`${GROUP}/snapshotFirst`]: "false" }));
    await first.wait(10);
    await source.moveAway();
    await first.wait(5);
    await reaches(manage(second, backup).worker, second, "Hooked");
  });

  it("a paused copy does not hold up its original", async () => {
    const { first, second, reaches } = twoSites();
    const { backup } = arrange(first);
    const original = manage(first, backup, { hooksCluster: true });
    await reaches(original.worker, first, "Hooked");
    manage(second, backup, { hooksCluster: true, spec: { paused: true } });
    await first.wait(60);
    original.worker.reach("pre-terminate");
    await reaches(original.worker, first, "Done", 600);
  });

  it("a Machine without a providerID leaves an instance that another Cluster has hooked", async () => {
    const { first, second, reaches } = twoSites();
    const { backup } = arrange(first);
    const owner = manage(first, backup);
    await reaches(owner.worker, first, "Hooked");
    const twin = manage(second, { ...backup, providerIDs: { ...backup.providerIDs, [WORKER]: undefined! } });
    await reaches(twin.worker, second, "Hooked");
    twin.worker.reach("pre-terminate");
    expect(await reaches(twin.worker, second, "Refused")).toContain(owner.uid);
    expect(first.changes()).toEqual([]);
  });
});

describe("a Cluster tags, and only once,", () => {
  async function tagged(box: Box, backup: Backup) {
    const strangers = { odd: "aws:///eu-west-1a/vol-0 *?", other: "azure:///vm/Other", empty: "aws:///" };
    const all = { ...backup, providerIDs: { ...strangers, ...backup.providerIDs } };
    const { cluster } = manage(box, all, { hooksCluster: true, hooksMachines: false });
    await box.wait(200);
    expect(noteOn(cluster.object, "phase")).toBe("Hooked");
    return taggedIn(box);
  }

  it.each([
    ["its own VPC and groups", {}, ["vpc", "group"]],
    ["its groups in a VPC that the user brought", { isVpcOwn: false }, ["group"]],
    ["its instances if the user brought the groups too", { isVpcOwn: false, isGroupOwn: false }, ["instance"]],
  ] as const)("%s", async (_, options, names) => {
    const box = operatorSandbox(CLUSTER_API);
    const made = onAws(box, options);
    made.backup.providerIDs.thief = `aws:///eu-west-1a/${box.account.build.instance()}`;
    expect(await tagged(box, made.backup)).toEqual(names.map((name) => made[name]).sort());
  });

  it.each([true, false])("its network if that is its own (%s), or else its servers", async (isNetworkOwn) => {
    const box = operatorSandbox(CLUSTER_API);
    const { backup, built } = onOpenStack(box, { isNetworkOwn });
    const expected = isNetworkOwn ? [built.network] : built.servers;
    expect(await tagged(box, backup)).toEqual(expected.map(({ id }) => id).sort());
  });
});

it("a Cluster goes on beside another that has hooked the network that it borrows", async () => {
  const { first, reaches } = twoSites();
  const { backup, built } = onOpenStack(first, { isNetworkOwn: false });
  const tags = ["teardown-hooked-0b0e7a0c-1111-4222-8333-944455556666"];
  first.cloud.state.networks.update(built.network, { name: "k8s-clusterapi-cluster-fleet-green", tags });
  const { cluster } = manage(first, backup, { hooksCluster: true });
  await reaches(cluster, first, "Hooked");
  cluster.delete();
  await reaches(cluster, first, "AwaitingMachines");
});

it("a Machine that cannot tag its instance is hooked, says so, and is deleted all the same", async () => {
  const { first, reaches } = twoSites();
  const { worker, replica } = manage(first, onOpenStack(first).backup);
  replica.forbid = ({ url }) => url.includes("teardown-hooked-");
  expect(await reaches(worker, first, "PartlyHooked")).toMatch(/could not give openstack@fleet:server\/.* the tag/);
  await first.wait(2);
  expect([conditionOn(worker.object).status, CLUSTER_API.hooksOf(worker.object)]).toEqual(["False", ["teardown"]]);
  worker.reach("pre-terminate");
  await reaches(worker, first, "Done", 600);
});

it("a Machine names a slip in formerClusters, and yields to a tag with its own uid", async () => {
  const { first, reaches } = twoSites();
  const { backup, instance } = onAws(first);
  first.account.build.tag(instance, { "teardown-hooked-0b0e7a0c-1111-4222-8333-944455556666": "" });
  const { worker } = manage(first, backup);
  await reaches(worker, first, "Refused");
  await worker.patch(annotated({ formerClusters: "blue" }));
  expect(await reaches(worker, first, "Invalid")).toContain('must list uids, as its refusal gave them, not "blue"');
  await worker.patch(annotated({ formerClusters: null }));
  await reaches(worker, first, "Refused");
  first.account.build.tag(instance, vouchedFor(worker.object.metadata.uid));
  await reaches(worker, first, "Hooked");
});

it("a restore that makes the Machines before their paused Cluster, as Velero does, tags nothing until it is resumed", async () => {
  const { first, second, reaches } = twoSites();
  const { backup } = onAws(first);
  const original = manage(first, backup, OWN_LOGIN);
  await reaches(original.worker, first, "Hooked");
  const before = taggedIn(first);
  const copy = manage(second, backup, { ...OWN_LOGIN, isStaged: true, spec: { paused: true } });
  await first.wait(20);
  copy.makeCluster();
  await first.wait(90);
  expect(taggedIn(first)).toEqual(before);
  copy.cluster.edit((draft) => Object.assign(draft.spec, { paused: false }));
  expect(await reaches(copy.worker, second, "Refused")).toContain(original.uid);
});

describe("a Machine whose Cluster the operator may not read", () => {
  const readsCluster = ({ url }: { url: string }) => url.endsWith("/clusters/blue");
  const GRANT = "Grant it get on clusters";

  it("asks for the permission, and leaves no tag that a later move would not cancel", async () => {
    const { first, second, reaches } = twoSites();
    const { backup } = onAws(first);
    const source = manage(first, backup, OWN_LOGIN);
    source.replica.forbid = readsCluster;
    expect(await reaches(source.worker, first, "PartlyHooked")).toContain(GRANT);
    expect([CLUSTER_API.hooksOf(source.worker.object), taggedIn(first)]).toEqual([["teardown"], []]);
    source.replica.forbid = () => false;
    await reaches(source.worker, first, "Hooked");
    await source.moveAway();
    await first.wait(5);
    await reaches(manage(second, backup, OWN_LOGIN).worker, second, "Hooked");
  });

  it("stops at a hook tag, and does not call its own Cluster another", async () => {
    const { first, reaches } = twoSites();
    const { worker, replica } = manage(first, onAws(first).backup, OWN_LOGIN);
    await reaches(worker, first, "Hooked");
    replica.forbid = readsCluster;
    worker.reach("pre-terminate");
    first.cluster.edit(MACHINES, `fleet/${WORKER}`, ({ status }: any) =>
      status.conditions.push({ type: "Paused", status: "False", reason: "NotPaused" }),
    );
    const message = await reaches(worker, first, "Refused");
    expect([message.includes(GRANT), message.includes("formerClusters"), first.changes()]).toEqual([true, false, []]);
  });
});

it("a slip in a Cluster's formerClusters holds up no Machine that has no rival", async () => {
  const { first, reaches } = twoSites();
  const { cluster, worker } = manage(first, onAws(first).backup);
  cluster.edit(adding({ [`${GROUP}/formerClusters`]: "blue" }));
  await reaches(worker, first, "Hooked");
  worker.reach("pre-terminate");
  await reaches(worker, first, "Done", 600);
});

it("a Cluster stops at another's tag on an instance that it keeps", async () => {
  const { first, second, reaches } = twoSites();
  const { backup, instance } = onAws(first, { isVpcOwn: false });
  const original = manage(first, backup);
  await reaches(original.worker, first, "Hooked");
  const { cluster } = manage(second, backup, { hooksCluster: true, hooksMachines: false });
  cluster.edit(adding({ [`${GROUP}/keep`]: `aws:instance/${instance}` }));
  await reaches(cluster, second, "Hooked");
  cluster.delete();
  expect(await reaches(cluster, second, "Refused")).toContain(original.uid);
});

it.runIf(process.env.TEARDOWN_LAB_LARGE)(
  "600 Machines in several shards are moved there and back without a person",
  async () => {
    const { first, second } = twoSites();
    const { backup, vpc } = onAws(first);
    const subnet = first.account.build.subnet({ vpc });
    for (let at = 0; at < 600; at++) {
      const name = `blue-md-0-${at}`;
      const instance = first.account.build.instance({ subnet, tags: tagsOfAwsMachine(`fleet/${name}`) });
      backup.providerIDs[name] = `aws:///eu-west-1a/${instance}`;
    }
    for (const box of [first, second, operatorSandbox(CLUSTER_API, undefined, first.clouds)]) {
      const site = manage(box, backup, { hooksCluster: true, operator: { shards: 4 } });
      site.start();
      const all = [site.cluster, ...site.machines];
      for (let waited = 0; waited < 30 && phasesOf(all).join() !== "Hooked"; waited++) await box.wait(20);
      expect(phasesOf(all)).toEqual(["Hooked"]);
      await site.moveAway();
    }
  },
  300_000,
);

it("a restored EKS Cluster in a VPC that the user brought stops at the tag on its cluster's security group", async () => {
  const { first, second, reaches } = twoSites();
  const { build } = first.account;
  const vpc = build.vpc();
  const group = build.securityGroup({ vpc, tags: { "kubernetes.io/cluster/fleet_blue": "owned" } });
  const spec = { region: "eu-west-1", eksClusterName: "fleet_blue", network: { vpc: { id: vpc } } };
  const plane = infrastructure("AWSManagedControlPlane", "fleet", "blue", spec);
  const backup: Backup = {
    kind: "AWS",
    objects: [ANYONES, { ...plane, apiVersion: "controlplane.cluster.x-k8s.io/v1beta2" }],
    status: { networkStatus: { securityGroups: { node: { id: group }, cluster: { id: group } } } },
    providerIDs: {},
  };
  const options = { hooksCluster: true, spec: { controlPlaneRef: { kind: plane.kind, name: "blue" } } };
  const original = manage(first, backup, options);
  // The sandbox runs no admission policy.
  await reaches(original.cluster, first, "PartlyHooked");
  expect(taggedIn(first)).toEqual([group]);
  const { cluster } = manage(second, backup, options);
  expect(await reaches(cluster, second, "Refused")).toContain(original.uid);
  cluster.delete();
  await first.wait(120);
  expect([noteOn(cluster.object, "message").includes(original.uid), first.changes()]).toEqual([true, []]);
});
