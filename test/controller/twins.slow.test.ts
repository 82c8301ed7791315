// Another management cluster has a Cluster `fleet/blue` too, in the same account. Only its resources can be seen here.
import { describe, expect, it } from "vitest";
import { addClusterApi } from "../../sandbox/openstack/clusters.ts";
import { annotated, CLUSTER_API, noteOn, vouchedFor } from "./machines.ts";
import {
  backedBy,
  cloudSecret,
  clusterManifest,
  infrastructure,
  inSet,
  openStackCluster,
  openStackMachine,
  tagsOfAwsMachine,
} from "./objects.ts";
import { FOR_CLUSTERS, loginOf, operatorSandbox } from "./sandbox.ts";

type Box = ReturnType<typeof operatorSandbox>;
type Machine = ReturnType<Box["machine"]>;

/** The age of an object that is made ten minutes after the cloud's resources. */
const MADE_LATER = -600_000;
const WORKER = "blue-md-0-k5v7d";
const BY_CLUSTER_API = { "sigs.k8s.io/cluster-api-provider-aws/cluster/blue": "owned" };
const SET = "blue-md-0-k5v7d";
const GENERATED = `${SET}-x2b4q`;
const DONE = /^Done/;
const STRAY = /^Refused.*no Machine here accounts for it.*Another management cluster/;

/** Its phase and message once it has ended or stopped. Nothing may have been changed for one that is refused. */
async function verdictOn(box: Box, read: () => any): Promise<string> {
  await box.wait(5);
  await box.until(() => ["Done", "Refused", "AwaitingMachines"].includes(noteOn(read(), "phase")));
  if (noteOn(read(), "phase") === "Refused") expect(box.changes()).toEqual([]);
  return `${noteOn(read(), "phase")}: ${noteOn(read(), "message")}`;
}

async function deleted(box: Box, machine: Machine): Promise<string> {
  await box.until(() => CLUSTER_API.hooksOf(machine.object).length > 0, 10);
  machine.reach("pre-terminate");
  return verdictOn(box, () => machine.object);
}

function onAws() {
  const box = operatorSandbox(CLUSTER_API);
  const { build } = box.account;
  const [vpc, otherVpc] = [build.vpc(), build.vpc()];
  const [subnet, otherSubnet] = [build.subnet({ vpc }), build.subnet({ vpc: otherVpc })];
  const spec = { region: "eu-west-1", network: { vpc: { id: vpc } } };
  box.put(infrastructure("AWSClusterControllerIdentity", undefined, "default", { allowedNamespaces: {} }));
  box.put(infrastructure("AWSCluster", "fleet", "blue", spec));
  const instance = (name: string, within = subnet, tags = {}) =>
    `aws:///eu-west-1a/${build.instance({ subnet: within, tags: { ...tagsOfAwsMachine(`fleet/${name}`), ...tags } })}`;
  const record = (fields: object) => box.put(infrastructure("AWSMachine", "fleet", "worker", fields));
  const machine = (providerID?: string, ageMs?: number, more = {}) => {
    const extra = { spec: { ...backedBy("AWSMachine", "worker").spec, ...more } };
    return box.machine("fleet/worker", providerID, undefined, extra, ageMs);
  };
  const ofSet = (name: string, providerID?: string, ageMs?: number) =>
    box.machine(
      `fleet/${name}`,
      providerID,
      undefined,
      { ...backedBy("AWSMachine", name), metadata: inSet(SET) },
      ageMs,
    );
  return { box, build, spec, subnet, otherVpc, otherSubnet, instance, record, machine, ofSet };
}

function onOpenStack(status?: (networkId: string) => object) {
  const box = operatorSandbox(CLUSTER_API);
  const built = addClusterApi(box.cloud, "blue", { namespace: "fleet" });
  const [master, worker] = built.servers.map(({ id }) => `openstack:///${id}`) as [string, string];
  box.put(cloudSecret("fleet", loginOf("sandbox")));
  const { type, key } = box.put(openStackCluster("fleet"));
  box.cluster.edit(type, key, (draft) => Object.assign(draft, { status: status?.(built.network.id) }));
  const machine = (providerID?: string, ageMs?: number) =>
    box.machine(`fleet/${WORKER}`, providerID, undefined, backedBy("OpenStackMachine", WORKER), ageMs);
  return { box, built, master, worker, machine };
}

const OTHER_NETWORK = () => ({ network: { id: "3f1c9a52-7b0e-4d7c-9a44-0c2f6e1d8b35" } });

describe("a Machine on AWS", () => {
  type Case = [string, RegExp, (t: ReturnType<typeof onAws>) => Machine];
  it.each<Case>([
    [
      "names an instance in another VPC",
      /^Refused.*this cluster's network is/,
      (t) => t.machine(t.instance("worker", t.otherSubnet)),
    ],
    [
      "chose a subnet in another VPC",
      DONE,
      (t) => {
        t.record({ subnet: { id: t.otherSubnet } });
        return t.machine(t.instance("worker", t.otherSubnet));
      },
    ],
    [
      "names another instance than its AWSMachine",
      /^Refused.*records i-\w+ instead/,
      (t) => {
        t.record({ providerID: t.instance("worker") });
        return t.machine(t.instance("worker"));
      },
    ],
    [
      "is younger than an instance that nothing records",
      /^Refused.*no AWSMachine/,
      (t) => t.machine(t.instance("worker"), MADE_LATER),
    ],
    [
      "was moved here with its AWSMachine",
      DONE,
      (t) => {
        const providerID = t.instance("worker");
        t.record({ providerID });
        return t.machine(providerID, MADE_LATER);
      },
    ],
    [
      "came with an older instance, beside an unknown control plane",
      STRAY,
      (t) => {
        const providerID = t.instance("worker");
        t.instance("master");
        t.record({ providerID });
        return t.machine(providerID, MADE_LATER);
      },
    ],
    [
      "names an instance in another VPC that has a tag with its name",
      /^Refused.*this cluster's network is/,
      (t) => t.machine(t.instance("worker", t.otherSubnet, vouchedFor("fleet/worker"))),
    ],
    [
      "is younger than an instance that has only a tag with its name",
      DONE,
      ({ build, subnet, machine }) =>
        machine(`aws:///eu-west-1a/${build.instance({ subnet, tags: vouchedFor("fleet/worker") })}`, MADE_LATER),
    ],
    [
      "names an instance that has the uid of another Machine",
      /^Refused.*not the uid that this Machine has now.*Another management cluster/,
      (t) => t.machine(t.instance("worker", t.subnet, vouchedFor("0b0e7a0c-1111-4222-8333-944455556666"))),
    ],
    [
      "has a random name, and is younger than an instance that nothing records",
      DONE,
      (t) => t.ofSet(GENERATED, t.instance(GENERATED), MADE_LATER),
    ],
    [
      "has a random name and no providerID, where the cloud's clock is behind and there is an orphan",
      DONE,
      (t) => {
        for (const name of [GENERATED, "orphan"]) t.instance(name);
        return t.ofSet(GENERATED, undefined, MADE_LATER);
      },
    ],
    [
      "was named by a person and adopted by a MachineSet",
      /^Refused.*older than the Machine/,
      (t) => t.ofSet("worker-1", t.instance("worker-1"), MADE_LATER),
    ],
    [
      "has no providerID, and is younger than the instance",
      /^Refused.*older than the Machine, which/,
      (t) => {
        t.instance("worker");
        return t.machine(undefined, MADE_LATER);
      },
    ],
    [
      "never got its bootstrap data",
      /^Refused.*bootstrap data/,
      (t) => {
        t.instance("worker");
        return t.machine(undefined, undefined, { bootstrap: {} });
      },
    ],
    [
      "has no providerID, beside an unknown control plane",
      STRAY,
      (t) => {
        for (const name of ["worker", "master"]) t.instance(name);
        return t.machine();
      },
    ],
    [
      "has no providerID, beside its own control plane",
      DONE,
      (t) => {
        t.instance("worker");
        t.box.machine("fleet/master", t.instance("master"), null);
        return t.machine();
      },
    ],
  ])("that %s gets the verdict %s", async (_, verdict, arrange) => {
    const t = onAws();
    t.box.put(clusterManifest("fleet", "AWSCluster"));
    const machine = arrange(t);
    t.box.start();
    expect(await deleted(t.box, machine)).toMatch(verdict);
    expect(t.box.changes().length > 0).toBe(verdict === DONE);
  });

  it("is held if its provider adopted an older instance by name, until a tag with its uid says that it is its own", async () => {
    const { box, build, instance, record, ...t } = onAws();
    box.put(clusterManifest("fleet", "AWSCluster"));
    const [providerID, machine] = [instance("worker"), t.machine(undefined, MADE_LATER)];
    box.start();
    await box.until(() => noteOn(machine.object, "phase") === "Hooked", 10);
    record({ providerID });
    await machine.patch({ spec: { providerID } });
    await box.until(() => noteOn(machine.object, "phase") === "Refused", 10);
    const { uid } = machine.object.metadata;
    expect(await deleted(box, machine)).toMatch(new RegExp(`older than the Machine.*teardown-machine=${uid}`));
    build.tag(providerID.split("/").at(-1)!, { "teardown-machine": uid });
    await box.until(() => noteOn(machine.object, "phase") === "Done");
  });
});

it("a moved Machine names the permission that the operator lacks, and goes on once it has that", async () => {
  const { box, instance, record, ...t } = onAws();
  box.put(clusterManifest("fleet", "AWSCluster"));
  const providerID = instance("worker");
  record({ providerID });
  const machine = t.machine(providerID, MADE_LATER);
  const replica = box.start();
  replica.forbid = ({ url }) => url.includes("/awsmachines/");
  expect(await deleted(box, machine)).toMatch(/^Refused.*Grant it get on awsmachines/);
  replica.forbid = () => false;
  await box.until(() => noteOn(machine.object, "phase") === "Done");
});

describe("a Machine on OpenStack", () => {
  type Case = [string, RegExp, (t: ReturnType<typeof onOpenStack>) => Machine, typeof OTHER_NETWORK?];
  const withoutServer = ({ box, built }: ReturnType<typeof onOpenStack>) => {
    box.cloud.state.ports.update(built.ports[1]!, { device_id: "", device_owner: "" });
    box.cloud.state.servers.update(built.servers[1]!, { name: "other" });
  };
  it.each<Case>([
    [
      "names a server on another network",
      /^Refused.*this cluster's network is/,
      (t) => t.machine(t.worker),
      OTHER_NETWORK,
    ],
    [
      "was moved here, and so has no status",
      DONE,
      (t) => {
        t.box.machine("fleet/master", t.master, null);
        t.box.put({ ...openStackMachine(`fleet/${WORKER}`, WORKER), spec: { providerID: t.worker } });
        return t.machine(t.worker, MADE_LATER);
      },
    ],
    ["has no providerID, beside an unknown control plane", STRAY, (t) => t.machine()],
    [
      "has no providerID, beside a neighbour on the cluster's network",
      DONE,
      ({ box, built, master, machine }) => {
        box.machine("fleet/master", master, null);
        box.cloud.build.server({ name: "jump", ports: [box.cloud.build.port({ network: built.network })] });
        return machine();
      },
    ],
    [
      "has only an OpenStackServer that records the server",
      DONE,
      (t) => {
        const status = { instanceID: t.built.servers[1]!.id };
        const { type, key } = t.box.put(infrastructure("OpenStackServer", "fleet", WORKER, {}));
        t.box.cluster.edit(type, key, (draft) => Object.assign(draft, { status }));
        return t.machine();
      },
    ],
    [
      "has no providerID, and is younger than a port with its name",
      /^Refused.*:port\/.*older than the Machine/,
      (t) => {
        withoutServer(t);
        return t.machine(undefined, MADE_LATER);
      },
    ],
    [
      "has a port with its name, beside an unknown control plane",
      STRAY,
      (t) => {
        withoutServer(t);
        return t.machine();
      },
    ],
  ])("that %s gets the verdict %s", async (_, verdict, arrange, status = undefined) => {
    const t = onOpenStack(status ?? ((id) => ({ network: { id } })));
    t.box.put(clusterManifest("fleet"));
    const machine = arrange(t);
    t.box.start();
    expect(await deleted(t.box, machine)).toMatch(verdict);
    expect(t.box.changes().length > 0).toBe(verdict === DONE);
  });
});

describe("a Cluster", () => {
  const RELEASED = /^AwaitingMachines/;

  async function deletedCluster(box: Box, manifest: object, ageMs?: number): Promise<string> {
    const { type, key } = box.put(manifest, ageMs);
    box.start({ ...FOR_CLUSTERS, allow: ["aws@*"] });
    await box.until(() => noteOn(box.cluster.get(type, key), "phase")?.endsWith("Hooked"), 10);
    box.cluster.delete(type, key);
    return verdictOn(box, () => box.cluster.get(type, key));
  }

  /** Follows the advice in a refusal. */
  async function afterTagging(box: Box, verdict: string, tag: (tags: Record<string, string>) => void): Promise<void> {
    tag(vouchedFor(/teardown-machine=([\w-]+)/.exec(verdict)![1]!));
    const cluster = () => box.cluster.get("clusters.cluster.x-k8s.io", "fleet/blue");
    await box.until(() => noteOn(cluster(), "phase") === "AwaitingMachines", 120);
  }

  function withSpec(kind: string, spec: object) {
    const manifest = clusterManifest("fleet", kind, {});
    return { ...manifest, spec: { ...manifest.spec, ...spec } };
  }

  it.each([false, true])("on OpenStack stops at a twin's server, also one that is kept (%s)", async (isKept) => {
    const { box, built, worker, machine } = onOpenStack();
    machine(worker);
    const notes = annotated(isKept ? { keep: `openstack:server/${built.servers[0]!.id}` } : {}).metadata;
    expect(await deletedCluster(box, clusterManifest("fleet", undefined, notes))).toMatch(STRAY);
  });

  it("on OpenStack goes on past its bastion, and past a leftover once that has its uid", async () => {
    const { box, built, worker, machine } = onOpenStack((id) => ({ network: { id } }));
    const { build, state } = box.cloud;
    machine(worker);
    // A twin may have this tag too.
    state.servers.update(built.servers[0]!, { metadata: vouchedFor("fleet") });
    const port = build.port({
      name: "blue-bastion-0",
      description: built.ports[0]!.description,
      network: built.network,
    });
    build.server({ name: "blue-bastion", ports: [port] });
    const verdict = await deletedCluster(box, clusterManifest("fleet", undefined, {}));
    expect(verdict).toMatch(STRAY);
    await afterTagging(box, verdict, (metadata) => state.servers.update(built.servers[0]!, { metadata }));
  });

  it("on OpenStack goes on past a kept neighbour on its network", async () => {
    const { box, built, master, worker, machine } = onOpenStack();
    const { build } = box.cloud;
    machine(worker);
    box.machine("fleet/master", master, null);
    const { id } = build.server({ name: "jump", ports: [build.port({ network: built.network })] });
    const notes = annotated({ keep: `openstack:server/${id},openstack:network/${built.network.id}` }).metadata;
    expect(await deletedCluster(box, clusterManifest("fleet", undefined, notes))).toMatch(RELEASED);
  });

  it("on OpenStack stops at a network with its name that is not the one it records", async () => {
    const { box, master, worker, machine } = onOpenStack(OTHER_NETWORK);
    machine(worker);
    box.machine("fleet/master", master, null);
    expect(await deletedCluster(box, clusterManifest("fleet", undefined, {}))).toMatch(/^Refused: The network/);
  });

  type Case = [string, RegExp, (t: ReturnType<typeof onAws>) => unknown];
  const inGroup = (name: string) => ({ ...BY_CLUSTER_API, "aws:autoscaling:groupName": name });
  it.each<Case>([
    ["an instance of an unknown Machine", STRAY, (t) => t.instance("master")],
    ["a second instance with its Machine's name", STRAY, (t) => t.instance("worker")],
    [
      "an orphan of its own MachineSet, and a second instance of a Machine with a random name",
      RELEASED,
      (t) => {
        t.ofSet(GENERATED, t.instance(GENERATED));
        for (const name of [GENERATED, `${SET}-bbbbb`]) t.instance(name);
      },
    ],
    [
      "an instance of another MachineSet of its MachineDeployment",
      STRAY,
      (t) => {
        t.ofSet(GENERATED, t.instance(GENERATED));
        t.instance("blue-md-0-zzzzz-bbbbb");
      },
    ],
    [
      "a group in another VPC",
      /^Refused: The security-group/,
      (t) => t.build.securityGroup({ vpc: t.otherVpc, tags: BY_CLUSTER_API }),
    ],
    [
      "an instance of an unknown MachinePool",
      /^Refused: The instance/,
      (t) => t.build.instance({ tags: inGroup("theirs") }),
    ],
    [
      "its own MachinePool, bastion and group",
      RELEASED,
      ({ build, subnet, spec }) => {
        for (const tags of [inGroup("spot"), BY_CLUSTER_API]) build.instance({ subnet, tags });
        build.securityGroup({ vpc: spec.network.vpc.id, tags: BY_CLUSTER_API });
      },
    ],
  ])("on AWS, with its name on %s, gets the verdict %s", async (_, verdict, arrange) => {
    const t = onAws();
    t.machine(t.instance("worker"));
    const spec = { clusterName: "blue", template: backedBy("AWSMachinePool", "spot") };
    const metadata = { namespace: "fleet", name: "pool" };
    t.box.put({ apiVersion: "cluster.x-k8s.io/v1beta2", kind: "MachinePool", metadata, spec });
    arrange(t);
    expect(await deletedCluster(t.box, clusterManifest("fleet", "AWSCluster", {}))).toMatch(verdict);
  });

  it("on AWS names all that it doubts, and goes on once those have its uid", async () => {
    const { box, build, subnet, otherVpc } = onAws();
    const leftovers = [
      build.instance({ subnet, tags: tagsOfAwsMachine("fleet/lost") }),
      build.instance({ subnet, tags: inGroup("retired") }),
      build.instance({ subnet, tags: { "kubernetes.io/cluster/blue": "owned" } }),
      build.securityGroup({ vpc: otherVpc, tags: BY_CLUSTER_API }),
      build.vpc({ tags: BY_CLUSTER_API }),
    ];
    const verdict = await deletedCluster(box, clusterManifest("fleet", "AWSCluster", {}));
    expect(verdict).toContain("first pause this Cluster's AWSCluster");
    expect(leftovers.filter((id) => !verdict.includes(id))).toEqual([]);
    await afterTagging(box, verdict, (tags) => leftovers.map((id) => build.tag(id, tags)));
  });

  it.each([
    [{}, RELEASED],
    [{ include: "volumes" }, /^Refused: The volume.*older than the Cluster.*remove the annotation/],
  ])(
    "with the annotations %o, beside an older disk that has its markers, gets the verdict %s",
    async (notes, verdict) => {
      const { box, build } = onAws();
      build.volume({ tags: { "kubernetes.io/cluster/blue": "owned", "kubernetes.io/created-for/pv/name": "pvc-1" } });
      const manifest = clusterManifest("fleet", "AWSCluster", annotated({ ...notes, fromOutside: "true" }).metadata);
      expect(await deletedCluster(box, manifest, MADE_LATER)).toMatch(verdict);
    },
  );

  it("on OpenStack stops at the older network and load balancers of a twin that has no server left", async () => {
    const { box, built } = onOpenStack((id) => ({ network: { id } }));
    for (const server of built.servers) box.cloud.state.servers.remove(server);
    const verdict = await deletedCluster(box, clusterManifest("fleet", undefined, {}), MADE_LATER);
    expect(verdict).toMatch(/^Refused.*older than the Cluster.*load-balancer/);
  });

  it("goes on where the cloud's clock is behind, if its instances have random names", async () => {
    const { box, instance, ofSet } = onAws();
    ofSet(GENERATED, instance(GENERATED), MADE_LATER);
    expect(await deletedCluster(box, clusterManifest("fleet", "AWSCluster", {}), MADE_LATER)).toMatch(RELEASED);
  });

  it.each([
    [
      "adopted it",
      {},
      /^Refused: The eks-cluster.*older than the Cluster.*pause this Cluster's AWSManagedControlPlane.*remove the annotation/,
    ],
    ["was moved here", { controlPlaneEndpoint: { host: "blue.example" } }, RELEASED],
  ])("that is younger than its EKS cluster because it %s", async (_, more, verdict) => {
    const { box, build, spec, subnet } = onAws();
    const role = build.plain("iam-role", { name: "eks-controlplane" });
    build.plain("eks-cluster", { name: "fleet_blue", role, subnets: [subnet] });
    const plane = infrastructure("AWSManagedControlPlane", "fleet", "blue", { ...spec, eksClusterName: "fleet_blue" });
    box.put({ ...plane, apiVersion: "controlplane.cluster.x-k8s.io/v1beta2" });
    const manifest = withSpec("AWSManagedCluster", { controlPlaneRef: { kind: plane.kind, name: "blue" }, ...more });
    expect(await deletedCluster(box, manifest, MADE_LATER)).toMatch(verdict);
  });
});
