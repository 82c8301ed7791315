import { join } from "node:path";
import { setTimeout as pause } from "node:timers/promises";
import { EC2 } from "@aws-sdk/client-ec2";
import { afterAll, beforeAll, describe, expect, it, onTestFinished } from "vitest";
import { AwsSandbox, serveOnLoopback, World } from "../../sandbox/index.ts";
import { systemClock } from "../../src/model/clock.ts";
import { motoRegion } from "../aws/moto.ts";
import { Probe } from "../conformance/openstack/probe.ts";
import { onMoto } from "../kubernetes/lab.ts";
import { labEnv, samplesDir } from "../support/lab.ts";
import { type OperatorLab, operatorLab } from "./lab.ts";
import { CLUSTERS, defineClusters } from "./lab-objects.ts";
import {
  annotated,
  CLUSTER_API,
  conditionOn,
  type MachineKind,
  noteOn,
  OPENSHIFT,
  typeOf,
  vouchedFor,
} from "./machines.ts";
import { clusterManifest, tagsOfAwsMachine } from "./objects.ts";

const samples = samplesDir("Machine hooks");

describe.skipIf(!samples)("with the published Machine CRDs, under the shipped role", () => {
  let site: OperatorLab;
  beforeAll(async () => {
    const files = ["cluster-api", "openshift"].map((name) => join(samples!, "kubernetes", `${name}-machines.crd.yaml`));
    site = await operatorLab(files, { machines: ["unused"] });
    await defineClusters(site);
    await site.lab.object(CLUSTERS, clusterManifest(site.namespace));
  });
  afterAll(() => site.close());

  const flags = (cloud: string) => ["--allow", cloud, "--machines", site.namespace];

  async function hookedMachine(kind: MachineKind, providerID: string, name?: string) {
    const machine = await site.machine(kind, providerID, { name });
    await site.until("it is hooked", async () => /Hooked$/.test(noteOn(await machine.read(), "phase")));
    return { ...machine, isReleased: async () => !(await machine.hooks()).includes("teardown") };
  }

  async function tag({ AWS_ENDPOINT_URL: endpoint }: Record<string, string>, region: string, id: string, tags: object) {
    const ec2 = new EC2({ region, endpoint, credentials: { accessKeyId: "testing", secretAccessKey: "testing" } });
    await ec2.createTags({ Resources: [id], Tags: Object.entries(tags).map(([Key, Value]) => ({ Key, Value })) });
  }

  /** A server on two ports made beforehand, which Nova leaves behind. Only Cluster API's has its maker's markers. */
  async function withServer(kind: MachineKind, test: (made: Awaited<ReturnType<typeof build>>) => Promise<void>) {
    const env = labEnv("openstack");
    const probe = new Probe({
      authUrl: env.OS_AUTH_URL!,
      password: env.OS_PASSWORD!,
      users: { member: env.OS_USERNAME!, other: "lab-other", admin: "lab-admin" },
      stock: "lab",
      async http({ url, ...request }) {
        const response = await fetch(url, request);
        return { status: response.status, headers: Object.fromEntries(response.headers), body: await response.text() };
      },
      pause: () => pause(1000),
      breakDriver: () => Promise.reject(new Error("not needed")),
    });
    async function build() {
      const { network } = await probe.network();
      const name = site.lab.unique("worker");
      const group = await probe.create("neutron/security-groups", {
        name: `k8s-cluster-${site.namespace}-blue-secgroup-worker`,
      });
      const description = "Created by cluster-api-provider-openstack cluster blue";
      const port = (at: number) =>
        probe.create("neutron/ports", {
          name: `${name}-${at}`,
          description,
          network_id: network.id,
          security_groups: [group.id],
        });
      const ports = await Promise.all([0, 1].map(port));
      const metadata = kind === CLUSTER_API ? {} : vouchedFor(`${site.namespace}/${name}`);
      const server = await probe.server({ name, metadata, networks: ports.map(({ id }) => ({ port: id })) });
      const exists = async ({ path }: { path: string }) => (await probe.call(`GET ${path}`)).status !== 404;
      return {
        env,
        name,
        providerID: `openstack:///${server.id}`,
        hasServer: () => exists(server),
        portsLeft: async () => (await Promise.all(ports.map(exists))).filter(Boolean).length,
      };
    }
    await probe.run(async () => test(await build()));
  }

  // The next test covers a Cluster API Machine on OpenStack too.
  const kinds = process.env.TEARDOWN_LAB_LARGE ? [CLUSTER_API, OPENSHIFT] : [OPENSHIFT];

  it.each(kinds)("$name: an OpenStack server goes, then its ports, then the hook", (kind) =>
    withServer(kind, async ({ env, name, providerID, hasServer, portsLeft }) => {
      const operator = await site.start(flags("openstack"), env);
      const machine = await hookedMachine(kind, providerID, name);
      await machine.patch(kind.otherHook(await machine.read(), "backup", true));
      await machine.reach("pre-terminate");
      await site.until("it waits", async () => noteOn(await machine.read(), "phase") === "AwaitingHooks");
      expect([await hasServer(), await machine.hooks()]).toEqual([true, ["backup", "teardown"]]);
      await machine.patch(kind.otherHook(await machine.read(), "backup", false));
      await site.until("the hook is released", async () => {
        // Read in the reverse order, so that each later fact implies the earlier ones.
        const [released, ports, server] = [await machine.isReleased(), await portsLeft(), await hasServer()];
        expect({ ports, server }).toMatchObject(released ? { ports: 0, server: false } : server ? { ports: 2 } : {});
        return released || (await pause(1000));
      });
      expect((await machine.read()).metadata.finalizers).toEqual([kind.finalizer]);
      await operator.stop();
      expect(await site.reasons(machine.name)).toContain("Done");
    }),
  );

  it("a namesake in another namespace is refused, and a replica that is killed midway leaks nothing", () =>
    withServer(CLUSTER_API, async ({ env, name, providerID, hasServer, portsLeft }) => {
      const within = await site.lab.namespace();
      const both = [...flags("openstack"), "--machines", within];
      const active = await site.start(both, env);
      const standby = await site.start(both, env, active.name);
      const thief = await site.machine(CLUSTER_API, providerID, { within, name });
      const isRefused = async () => conditionOn(await thief.read())?.reason === "Refused";
      await site.until("the namesake is refused", isRefused);
      expect(await thief.hooks()).toEqual([]);
      await thief.patch(CLUSTER_API.otherHook({}, "teardown", true));
      await thief.reach("pre-terminate");
      await site.until("it is refused again", isRefused);
      const machine = await hookedMachine(CLUSTER_API, providerID, name);
      expect([noteOn(await thief.read(), "message"), active.said("Acting.")]).toEqual([
        expect.stringContaining(`and not of ${within}-blue`),
        false,
      ]);
      await thief.patch({ metadata: { finalizers: null } });
      // Both are frozen while Nova works, so that the kill falls between the server and its ports.
      const frozen = new Promise<void>((resolve) => {
        active.child.stderr!.on("data", () => {
          if (!/"message":"DELETE [^"]*\/servers\//.test(active.output.stderr)) return;
          for (const { child } of [active, standby]) child.kill("SIGSTOP");
          resolve();
        });
      });
      await machine.reach("pre-terminate");
      await frozen;
      await site.until("the server is gone", async () => !(await hasServer()) || (await pause(1000)));
      active.child.kill("SIGKILL");
      await active.finished;
      expect([await portsLeft(), standby.said("Acting.")]).toEqual([2, false]);
      standby.child.kill("SIGCONT");
      await site.until("the hook is released", machine.isReleased);
      expect(await portsLeft()).toBe(0);
      await standby.stop();
    }));

  it("both kinds: an instance on moto goes with its interfaces, and its data volume stays", async () => {
    const moto = await motoRegion("ap-south-1");
    const { VpcId, subnets } = await moto.network();
    const made = [await moto.machine(subnets[0]), await moto.machine(subnets[0])];
    onTestFinished(
      () => moto.apply(VpcId, ...made.flatMap(({ data, ip }) => [data, ip]), "--cascade").finally(moto.close),
      300_000,
    );
    const operator = await site.start(flags("aws@ap-south-1"), moto.env);
    for (const [index, kind] of [CLUSTER_API, OPENSHIFT].entries()) {
      const { instance, primary, nic, root, data } = made[index]!;
      const key = `${site.namespace}/${instance}`;
      await tag(moto.env, "ap-south-1", instance, kind === CLUSTER_API ? tagsOfAwsMachine(key) : vouchedFor(key));
      const thief = await site.machine(kind, `aws:///ap-south-1a/${instance}`);
      await site.until("another is refused", async () => noteOn(await thief.read(), "phase") === "Refused");
      const machine = await hookedMachine(kind, `aws:///ap-south-1a/${instance}`, instance);
      await machine.reach("pre-terminate");
      await site.until("the hook is released", machine.isReleased);
      const left = await moto.inventory();
      expect([instance, primary, nic, root, data].filter((id) => left.includes(id))).toEqual([data]);
    }
    await operator.stop();
  });

  it("a restored Machine stops at its original's tag on moto, and goes on after the command in its message", async () => {
    const cloud = await onMoto();
    onTestFinished(() => void cloud.close());
    const operator = await site.start(flags("aws@us-west-2"), cloud.env);
    const { id, providerID } = await cloud.machine();
    await tag(cloud.env, "us-west-2", id, tagsOfAwsMachine(`${site.namespace}/${id}`));
    const machine = await hookedMachine(CLUSTER_API, providerID, id);
    const cluster = `${site.namespace}/blue`;
    const { uid } = (await site.api.get(CLUSTERS, cluster)).metadata;
    await site.replace(CLUSTERS, cluster);
    // The operator shares a read of the Cluster for a second.
    await pause(1100);
    await site.replace(typeOf(CLUSTER_API), machine.key);
    await machine.reach("pre-terminate");
    await site.until("it is refused", async () => noteOn(await machine.read(), "phase") === "Refused");
    const message = noteOn(await machine.read(), "message");
    expect([message, await cloud.stateOf(id)]).toEqual([expect.stringContaining(`the uid ${uid}`), "running"]);
    await site.follow(message);
    // This saves the minute until the operator would look again.
    await pause(1100);
    await machine.patch(annotated({ snapshotFirst: "false" }));
    await site.until("the hook is released", machine.isReleased);
    expect(await cloud.stateOf(id)).toBe("gone");
    await operator.stop();
  });

  it("leaves the instances of paused and control-plane Machines running, and hooks none that it cannot find", async () => {
    const cloud = await onMoto();
    onTestFinished(() => void cloud.close());
    const operator = await site.start([...flags("aws@us-west-2"), "--allow", "aws@eu-north-1"], cloud.env);
    const instances = await Promise.all([cloud.machine(), cloud.machine()]);
    for (const { id } of instances) await tag(cloud.env, "us-west-2", id, vouchedFor(site.namespace));
    const [paused, master] = await Promise.all(
      instances.map(({ providerID }) => hookedMachine(CLUSTER_API, providerID)),
    );
    await paused!.patch({ metadata: { annotations: { "cluster.x-k8s.io/paused": "" } } });
    await master!.patch(CLUSTER_API.otherHook({}, "kcp-cleanup", true));
    for (const machine of [paused!, master!]) await machine.reach("pre-terminate");
    const elsewhere = await site.machine(CLUSTER_API, `aws:///eu-north-1a/${instances[0].id}`);
    const phases = () =>
      Promise.all([paused!, master!, elsewhere].map(async ({ read }) => noteOn(await read(), "phase")));
    await site.until("each has its answer", async () => (await phases()).join() === "Paused,Refused,Refused");
    await operator.stop();
    expect([await paused!.hooks(), await master!.hooks(), await elsewhere.hooks()]).toEqual([
      ["teardown"],
      ["kcp-cleanup"],
      [],
    ]);
    for (const { id } of instances) expect(await cloud.stateOf(id)).toBe("running");
  });

  it.runIf(process.env.TEARDOWN_LAB_LARGE)(
    "200 Machines finish, with at most 5 times the reads of 10",
    async () => {
      async function readsFor(count: number) {
        const world = new World(systemClock);
        const account = new AwsSandbox(world);
        const served = await serveOnLoopback([account]);
        onTestFinished(() => served.close().finally(() => world.stop()));
        const operator = await site.start(flags("aws"), served.env);
        const instances = Array.from({ length: count }, () =>
          account.build.instance({ tags: vouchedFor(site.namespace) }),
        );
        for (const instance of instances) account.build.networkInterface({ instance });
        const machines = await site.inBulk(instances, (id) => site.machine(CLUSTER_API, `aws:///eu-west-1a/${id}`));
        const names = new Set(machines.map(({ name }) => name));
        const counted = async (counts: (machine: any) => boolean) => {
          await pause(2000);
          const all = await site.api.list(typeOf(CLUSTER_API));
          return all.filter((each) => names.has(each.metadata.name) && counts(each)).length;
        };
        await site.until(
          "all are checked",
          async () => (await counted((each) => /Hooked$/.test(noteOn(each, "phase")))) === count,
        );
        const began = Date.now();
        await site.inBulk(machines, (machine) => machine.reach("pre-terminate"));
        await site.until(
          "all are released",
          async () => (await counted((each) => CLUSTER_API.hooksOf(each).length > 0)) === 0,
        );
        await operator.stop();
        expect(account.items().filter(({ address }) => /:(instance|network-interface|volume)\//.test(address))).toEqual(
          [],
        );
        const reads = world.wire.log.filter(({ write }) => !write).length;
        console.log(`${count} Machines: ${reads} reads in ${Math.round((Date.now() - began) / 1000)} s`);
        return reads;
      }
      const few = await readsFor(10);
      expect(await readsFor(200)).toBeLessThanOrEqual(5 * few);
    },
    1_200_000,
  );
});
