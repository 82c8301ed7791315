import { describe, expect, it } from "vitest";
import { openstack } from "../../providers/openstack/index.ts";
import { addClusterApi, addOpenShift } from "../../sandbox/openstack/clusters.ts";
import { engineOn } from "../support/engine.ts";
import { annotated, CLUSTER_API, conditionOn, LABEL, type MachineKind, noteOn, OPENSHIFT, packed } from "./machines.ts";
import { backedBy, OPENSHIFT_BLUE, openStackMachine, tagsOfAwsMachine } from "./objects.ts";
import { operatorSandbox } from "./sandbox.ts";

type Box = ReturnType<typeof operatorSandbox>;
type Claim = [key: string, providerID: string | undefined, verdict: RegExp, extra?: object];

const HOOKED = /^When this Machine is deleted/;
const CREATED_BY = "Created by cluster-api-provider-openstack cluster";

/** Each gets its verdict when it is hooked. Those that are refused then add the hook themselves, and are deleted. */
async function judge(box: Box, kind: MachineKind, claims: Claim[]) {
  const machines = claims.map(([key, providerID, , extra]) => box.machine(key, providerID, undefined, extra));
  box.start({ machineNamespaces: ["*"] });
  await box.until(() => machines.every(({ object }) => conditionOn(object)), 20);
  const verdicts = () => machines.map(({ object }) => conditionOn(object).message);
  const expected = claims.map(([, , verdict]) => expect.stringMatching(verdict));
  expect(machines.map(({ object }) => kind.hooksOf(object).length)).toEqual(
    claims.map(([, providerID, verdict]) => Number(verdict === HOOKED || !providerID)),
  );
  expect(verdicts().filter((_, at) => claims[at]![1])).toEqual(expected.filter((_, at) => claims[at]![1]));
  for (const machine of machines.filter((_, at) => claims[at]![2] !== HOOKED)) {
    await machine.patch(kind.otherHook(machine.object, "teardown", true));
    machine.reach("pre-terminate");
  }
  await box.wait(20);
  expect([verdicts(), box.changes()]).toEqual([expected, []]);
  return machines;
}

describe("on AWS", () => {
  it("a Cluster API Machine has only the instance that is tagged with its namespace, name and cluster", async () => {
    const box = operatorSandbox(CLUSTER_API);
    const made = (tags = {}) => `aws:///eu-west-1a/${box.account.build.instance({ tags })}`;
    const victim = made(tagsOfAwsMachine("fleet/worker"));
    const [own] = await judge(box, CLUSTER_API, [
      ["fleet/worker", victim, HOOKED],
      ["other/worker", victim, /not have the tag MachineName=other\/worker/],
      ["fleet/thief", victim, /teardown-machine=fleet\/thief.*remove the label/, backedBy("AWSMachine", "worker")],
      ["fleet/green", made(tagsOfAwsMachine("fleet/green", "green")), /cluster\/blue=owned/],
      ["fleet/database", made(), /not have the tag/],
      ["fleet/vouched", made({ "teardown-machine": "fleet/vouched" }), HOOKED],
      ["other/vouched", made({ "teardown-machine": "fleet" }), /has the tag teardown-machine=fleet/],
    ]);
    expect(box.events()).toContain("thief Refused");
    own!.reach("pre-terminate");
    await box.until(() => conditionOn(own!.object)?.reason === "Done");
  });

  it("an OpenShift Machine cannot borrow another cluster's infra id, or act from another namespace", async () => {
    const box = operatorSandbox(OPENSHIFT);
    box.put(OPENSHIFT_BLUE);
    const made = (Name: string, cluster: string) =>
      `aws:///eu-west-1a/${box.account.build.instance({ tags: { Name, [`kubernetes.io/cluster/${cluster}`]: "owned" } })}`;
    const labelled = (cluster: string) => ({
      metadata: {
        labels: {
          "teardown-orchestrator.internal/hook": "pre-terminate",
          "machine.openshift.io/cluster-api-cluster": cluster,
        },
      },
      spec: { providerSpec: { value: { kind: "AWSMachineProviderConfig", placement: { region: "eu-west-1" } } } },
    });
    made("unbuilt", "green");
    await judge(box, OPENSHIFT, [
      ["openshift-machine-api/worker", made("worker", "blue"), HOOKED, labelled("blue")],
      ["openshift-machine-api/green", made("green", "green"), /cluster\/blue=owned/, labelled("green")],
      ["other/master", made("master", "blue"), /not in the namespace openshift-machine-api/, labelled("blue")],
      ["other/master-2", undefined, /not in the namespace openshift-machine-api/, labelled("blue")],
      ["openshift-machine-api/unbuilt", undefined, /found nothing to delete/, labelled("green")],
    ]);
  });
});

describe("on OpenStack", () => {
  const idOf = ({ id }: { id: string }) => `openstack:///${id}`;
  const inCluster = (clusterName: string) => ({ spec: { clusterName } });

  it("a Cluster API Machine has only the server of its own name, in its own namespace's cluster", async () => {
    const box = operatorSandbox(CLUSTER_API);
    const [master, worker] = addClusterApi(box.cloud, "blue", { namespace: "team-dark" }).servers;
    box.put(openStackMachine(`team-dark/${master!.name}`, "master"));
    const [own] = await judge(box, CLUSTER_API, [
      [`team-dark/${worker!.name}`, idOf(worker!), HOOKED],
      [`other/${worker!.name}`, idOf(worker!), /is that of team-dark-blue, and not of other-blue/],
      [`team/${worker!.name}`, idOf(worker!), /made for the cluster blue/, inCluster("dark-blue")],
      ["team-dark/thief", idOf(master!), /its name is not thief/, backedBy("OpenStackMachine", master!.name)],
      ["team-dark/unbuilt", undefined, /found nothing to delete/, backedBy("OpenStackMachine", master!.name)],
      [`team-dark/${master!.name}`, idOf(master!), /belongs to the Machine master/],
      ["team-dark/database", idOf(box.cloud.build.machine("database").server), /none of its ports/],
    ]);
    own!.reach("pre-terminate");
    await box.until(() => conditionOn(own!.object)?.reason === "Done");
    expect(box.left(worker!.name)).toEqual([]);
  });

  it("where no marker has the namespace, the OpenStackMachine must report the server, and no other may", async () => {
    const box = operatorSandbox(CLUSTER_API);
    const { build } = box.cloud;
    const made = (name: string, cluster = "blue", tags = {}) =>
      build.server({ name, tags, ports: [build.port({ name: `${name}-0`, description: `${CREATED_BY} ${cluster}` })] });
    const [reported, contested] = [made("reported", "blue", { "teardown-protect": "" }), made("contested")];
    box.put(openStackMachine("fleet/reported", "renamed", reported.id));
    for (const namespace of ["fleet", "other"])
      box.put(openStackMachine(`${namespace}/contested`, "contested", contested.id));
    const backed = (name: string) => backedBy("OpenStackMachine", name);
    await judge(box, CLUSTER_API, [
      ["fleet/renamed", idOf(reported), HOOKED, backed("reported")],
      ["other/reported", idOf(reported), /status.instanceID/, backed("reported")],
      ["fleet/contested", idOf(contested), /other\/contested names it too/, backed("contested")],
      ["other/contested", idOf(contested), /fleet\/contested names it too/, backed("contested")],
      ["fleet/blue-old", idOf(made("blue-old", "fleet-blue")), HOOKED],
      ["prod/prod-blue-0", idOf(made("prod-blue-0", "prod-blue")), /status.instanceID/],
    ]);
  });

  it("an OpenShift Machine has only a server with this cluster's infra id", async () => {
    const box = operatorSandbox(OPENSHIFT);
    box.put(OPENSHIFT_BLUE);
    const [own, other] = ["blue", "green"].map((infraId) => addOpenShift(box.cloud, infraId).servers[1]!);
    await judge(box, OPENSHIFT, [
      [`openshift-machine-api/${own!.name}`, idOf(own!), HOOKED],
      [`openshift-machine-api/${other!.name}`, idOf(other!), /openshiftClusterID=blue/],
    ]);
  });

  it("a plan that was sealed where the server is not proves nothing where it is", async () => {
    const box = operatorSandbox(CLUSTER_API);
    const { server } = box.cloud.build.machine("victim");
    const elsewhere = `openstack@sandbox-other:server/${server.id}`;
    const { teardown, clock } = engineOn(box.world, [box.cloud], [openstack()]);
    const { id } = await clock.run(teardown.identify("openstack@sandbox-other"));
    const notes = annotated({ scope: "sandbox-other", "seen-in": `sandbox-other/${id} ${elsewhere}` });
    const machine = box.machine("fleet/thief", idOf(server), undefined, notes);
    await machine.patch(CLUSTER_API.otherHook({}, "teardown", true));
    machine.reach("pre-terminate");
    box.start({ allow: ["openstack@*"] });
    await box.until(() => noteOn(machine.object, "state"), 20);
    await machine.patch(annotated({ scope: "sandbox" }));
    await box.wait(20);
    expect([noteOn(machine.object, "message"), box.changes()]).toEqual([expect.stringContaining("cannot show"), []]);
  });

  it.each<Record<string, string>>([{ keep: "openstack:volume/missing" }, { scope: "*" }, { include: "data,machines" }])(
    "the annotation %j does not get round the proof",
    async (notes) => {
      const box = operatorSandbox(CLUSTER_API);
      const { server } = box.cloud.build.machine("victim");
      const machine = box.machine("fleet/thief", idOf(server), undefined, annotated(notes));
      await machine.patch(CLUSTER_API.otherHook({}, "teardown", true));
      machine.reach("pre-terminate");
      box.start({ allow: ["openstack@*"] });
      await box.wait(20);
      expect([conditionOn(machine.object).status, box.changes()]).toEqual(["False", []]);
    },
  );

  /** A Machine that waits at the hook with an unsealed plan, for a server without ownership markers. */
  async function midRun(box: Box, isMarked: boolean) {
    const { server } = box.cloud.build.machine("worker");
    const { teardown, clock } = engineOn(box.world, [box.cloud], [openstack()]);
    const request = { targets: [`openstack:server/${server.id}`] };
    let { state } = await clock.run(teardown.reconcile(request));
    const withhold = ({ goal }: { goal: string }) => goal !== "marked";
    if (isMarked) ({ state } = await clock.run(teardown.reconcile(request, state, { withhold })));
    const notes = annotated({ state: packed(JSON.stringify(state)) });
    const machine = box.machine("fleet/w", idOf(server), undefined, notes);
    await machine.patch(CLUSTER_API.otherHook({}, "teardown", true));
    machine.reach("pre-terminate");
    return machine;
  }

  it("an unsealed plan whose marks are in the cloud is finished", async () => {
    const box = operatorSandbox(CLUSTER_API);
    const machine = await midRun(box, true);
    box.start();
    await box.until(() => conditionOn(machine.object)?.reason === "Done", 120);
    expect(box.left("worker")).toEqual([]);
  });

  it("the marks of an abandoned run prove nothing for a Machine that was deleted after the key was made", async () => {
    const box = operatorSandbox(CLUSTER_API);
    const replica = box.start();
    await box.wait(5);
    await replica.stop();
    const machine = await midRun(box, true);
    box.start();
    await box.wait(20);
    expect([conditionOn(machine.object).reason, box.left("worker").length]).toEqual(["Refused", 4]);
  });

  it("an unsealed plan without marks is refused, and removing the label then releases the hook", async () => {
    const box = operatorSandbox(CLUSTER_API);
    const machine = await midRun(box, false);
    box.start();
    await box.until(() => conditionOn(machine.object)?.reason === "Refused", 20);
    expect(conditionOn(machine.object).message).toContain(`remove the label ${LABEL}.`);
    await machine.patch({ metadata: { labels: { [LABEL]: null } } });
    await box.wait(5);
    expect([CLUSTER_API.hooksOf(machine.object), box.changes()]).toEqual([[], []]);
  });
});
