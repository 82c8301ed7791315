// Two management clusters, each with its own operator, have a Cluster `fleet/blue` in the same account.
import { describe, expect, it } from "vitest";
import { addClusterApi } from "../../sandbox/openstack/clusters.ts";
import { annotated, CLUSTER_API, conditionOn, FOR_MOVE, noteOn, vouchedFor } from "./machines.ts";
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
      infrastructure("AWSClusterControllerIdentity", undefined, "default", { allowedNamespaces: {} }),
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

/** Makes the objects and starts the operator. */
function manage(box: Box, backup: Backup, { hooksCluster = false, hooksMachines = true, spec = {} } = {}) {
  const { type: statusType, key } = backup.objects.map((object) => box.put(object)).at(-1)!;
  box.cluster.edit(statusType, key, (draft) => Object.assign(draft, { status: backup.status }));
  const manifest = clusterManifest("fleet", `${backup.kind}Cluster`, hooksCluster ? {} : undefined);
  const { type } = box.put({ ...manifest, spec: { ...manifest.spec, ...spec } });
  const machines = Object.entries(backup.providerIDs).map(([name, providerID]) => {
    const metadata = { ...inSet("blue-md-0"), ...(!hooksMachines && { labels: {} }) };
    return box.machine(`fleet/${name}`, providerID, null, { ...backedBy(`${backup.kind}Machine`, name), metadata });
  });
  const cluster = {
    get object(): any {
      return box.cluster.get(type, key);
    },
    edit: (change: (draft: any) => void) => box.cluster.edit(type, key, change),
    delete: () => box.cluster.delete(type, key),
  };
  const worker = machines.at(-1)!;
  const replica = box.start(OPERATOR);
  return {
    cluster,
    worker,
    replica,
    uid: cluster.object.metadata.uid as string,
    /** Runs the command in a refusal. */
    follow(message: string) {
      const [, note, uids] = /"kubectl -n fleet annotate clusters.cluster.x-k8s.io blue (\S+)=(\S+)"/.exec(message)!;
      cluster.edit(adding({ [note!]: uids }));
    },
    /** What `clusterctl move` does to its source, which loses its Secrets too. */
    async moveAway() {
      cluster.edit((draft) => Object.assign(draft.spec, { paused: true }));
      await box.wait(2);
      if (box.cluster.get("secrets", "fleet/cloud")) box.cluster.delete("secrets", "fleet/cloud");
      const keys = Object.keys(backup.providerIDs).map((name) => ["machines.cluster.x-k8s.io", `fleet/${name}`]);
      for (const [each, name] of [...keys, [type, key]] as [string, string][]) {
        box.cluster.edit(each, name, adding(FOR_MOVE));
        box.cluster.delete(each, name);
        box.cluster.edit(each, name, (draft: any) => Object.assign(draft.metadata, { finalizers: [] }));
      }
    },
  };
}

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
