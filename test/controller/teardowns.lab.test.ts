import { randomBytes } from "node:crypto";
import { afterAll, beforeAll, expect, it, onTestFinished } from "vitest";
import { AwsSandbox, serveOnLoopback, World } from "../../sandbox/index.ts";
import { runController } from "../../src/controller/index.ts";
import { systemClock } from "../../src/model/clock.ts";
import { Toy } from "../engine/toy.ts";
import { MERGE_PATCH, pathOf } from "../support/kubernetes-api.ts";
import { deployed, type OperatorLab, operatorLab } from "./lab.ts";
import { GROUP, TEARDOWNS, teardownManifest, unpacked } from "./machines.ts";

let site: OperatorLab;
beforeAll(async () => {
  site = await operatorLab();
});
afterAll(() => site.close());

it("the API server takes the kustomization, and the pod meets the restricted standard", async () => {
  await site.kubectl("apply", "-f", deployed("rbac.yaml"));
  onTestFinished(() => site.kubectl("delete", "--wait=false", "-f", deployed("rbac.yaml")).then(() => {}));
  const { stdout, stderr } = await site.kubectl("apply", "--dry-run=server", "-k", deployed(""));
  expect([stdout, stderr]).toEqual([
    expect.stringContaining("deployment.apps"),
    expect.not.stringContaining("violate"),
  ]);
});

it("the chart refuses to install a second operator", async () => {
  const labels = { "app.kubernetes.io/name": "teardown" };
  const template = { metadata: { labels }, spec: { containers: [{ name: "controller", image: "teardown" }] } };
  // Paused, so that it starts no pod.
  const spec = { paused: true, selector: { matchLabels: labels }, template };
  const metadata = { namespace: site.namespace, name: "first" };
  await site.tryInstall({ replicas: 1 });
  const { key } = await site.lab.object("apps/v1/deployments", {
    apiVersion: "apps/v1",
    kind: "Deployment",
    metadata,
    spec,
  });
  await expect(site.tryInstall({ replicas: 1 })).rejects.toThrow(`${key} is already a teardown operator`);
  await site.api.delete("apps/v1/deployments", key);
});

it.each([
  [{ targets: [] }, /spec.targets/],
  [{ fenceCommand: "true" }, /must not validate/],
  [{ include: ["everything"] }, /spec.include/],
  [{ forceAfter: "soon" }, /spec.forceAfter/],
  [{ notBefore: "tomorrow" }, /spec.notBefore/],
  [{ volume: "data" }, /only narrows/],
  [{ maxUnavailable: 0 }, /spec.maxUnavailable/],
  [{ maxUnavailable: "half" }, /spec.maxUnavailable/],
  [{ selectors: [] }, /spec.selectors/],
  [{ olderThan: "a week" }, /spec.olderThan/],
])("the API server refuses %j", async (fields, why) => {
  const manifest = teardownManifest("bad", { targets: ["aws:instance/i-0abc"], ...fields });
  const { status, body } = await site.api.send("POST", `${pathOf(TEARDOWNS)}?dryRun=All`, manifest);
  expect([status, body.message]).toEqual([422, expect.stringMatching(why)]);
});

it("runs a Teardown once it is approved, and serves its health and metrics", async () => {
  const world = new World(systemClock, { timeScale: 0.02 });
  const account = new AwsSandbox(world);
  const served = await serveOnLoopback([account]);
  onTestFinished(() => served.close().finally(() => world.stop()));
  const [instance, other] = [account.build.instance(), account.build.instance()];
  const nic = account.build.networkInterface({ instance });
  const operator = await site.start(["--allow", "aws"], served.env);
  const misspelt = await site.teardown({ targets: [other], kept: [other] });
  const teardown = await site.teardown({ targets: [instance], requireApproval: true });
  expect((await misspelt.reaches("Invalid")).message).toContain('Did you mean "keep"');
  const { planId, plan } = await teardown.reaches("AwaitingApproval");
  expect(plan.steps.map(({ address }: any) => address)).toContain(account.addressOf(nic));
  expect(world.wire.log.filter(({ write }) => write)).toEqual([]);

  await site.api.patch(TEARDOWNS, teardown.key, { spec: { approvedPlan: planId } });
  await site.kubectl("wait", "--for=condition=Complete", "--timeout=300s", `teardown/${teardown.key}`);
  const left = account.items().map(({ address }) => address.split("/")[1]);
  expect([instance, nic, other].filter((id) => left.includes(id))).toEqual([other]);
  await site.until("it has an Event", async () => (await site.reasons(teardown.key)).includes("Done"));
  const { stdout: table } = await site.kubectl("get", "teardown", teardown.key);
  expect(table).toMatch(new RegExp(`TARGETS +PHASE +DELETED +PLANNED.*\\n\\S+ +${instance} +Done +(\\d+) +\\1 `));
  const retarget = { spec: { targets: [other] } };
  const reply = await site.api.send("PATCH", pathOf(TEARDOWNS, teardown.key), retarget, {
    "content-type": MERGE_PATCH,
  });
  expect(reply.body.message).toContain("cannot change once it has started");

  expect((await operator.get("/healthz")).status).toBe(200);
  const metrics = await (await operator.get("/metrics")).text();
  expect(metrics).toContain('teardown_deleted_total{provider="aws",kind="instance"} 1');
  expect(metrics).toContain("teardown_leader 1");
  await site.until("its metrics say that it is ready", async () =>
    (await (await operator.get("/metrics")).text()).includes("teardown_ready 1"),
  );
  await operator.stop();
  const leases = (await site.api.list("leases")).filter(({ metadata }) => metadata.name.startsWith(operator.name));
  expect(leases.map(({ spec }) => spec.holderIdentity || "free")).toEqual(["free", "free"]);
});

it("runs a Teardown that has every key of a sweep, and holds its filter still once it has started", async () => {
  const world = new World(systemClock, { timeScale: 0.02 });
  const account = new AwsSandbox(world);
  const served = await serveOnLoopback([account]);
  onTestFinished(() => served.close().finally(() => world.stop()));
  const [, ...staying] = [{}, { keep: "true" }, { expires: "2999-01-01" }].map((more) =>
    account.build.volume({ name: "ci-1", tags: { env: "ci", expires: "2020-01-01", ...more } }),
  );
  const operator = await site.start(["--allow", "aws"], served.env);
  const filter = { selectors: ["env in (ci, qa)"], names: ["ci-*"], olderThan: "1ms", expired: "expires" };
  const report = { expiringWithin: "24h", ownerTag: "team", environmentTag: "env" };
  const { key, reaches } = await site.teardown({ targets: ["aws:volume"], except: ["keep"], ...filter, ...report });
  await reaches("Done");
  expect(account.state.volumes.all().map(({ id }) => id)).toEqual(staying);
  for (const name of Object.keys(filter)) {
    const patch = { spec: { [name]: null } };
    const { body } = await site.api.send("PATCH", pathOf(TEARDOWNS, key), patch, { "content-type": MERGE_PATCH });
    expect(body.message).toContain("cannot change once it has started");
  }
  await operator.stop();
});

// The cloud is a toy, since what counts here is what the API server will store.
it.each([process.env.TEARDOWN_LAB_LARGE ? 10_000 : 1000])(
  "finishes a plan of %i steps across a restart, and clears up after it",
  async (count) => {
    // Names that do not compress, so that the plan cannot fit in its object.
    const thing = () => ({ name: randomBytes(800_000 / count).toString("hex"), tags: { job: "large" } });
    const toy = new Toy(Object.fromEntries(Array.from({ length: count }, (_, at) => [`t${at}`, thing()])));
    toy.clock = systemClock as never;
    const problems: string[] = [];
    function start(identity: string) {
      const stopping = new AbortController();
      const running = runController({
        engine: { providers: [toy.provider()], env: { KUBECONFIG: site.kubeconfig } },
        allow: ["toy"],
        leases: { namespace: site.release, name: "large", identity, shards: 1, durationMs: 120_000 },
        log: (level, message) => void (level === "error" && problems.push(message)),
        signal: stopping.signal,
      });
      const stop = () => [stopping.abort(), running][1];
      onTestFinished(stop);
      return stop;
    }
    const pieces = async () =>
      (
        await site.kubectl(
          "-n",
          site.release,
          "get",
          "configmaps",
          "-l",
          `${GROUP}/state-of`,
          "-o",
          "jsonpath={.items[*].data.piece}",
        )
      ).stdout;
    const stopFirst = start("first");
    const teardown = await site.teardown({ targets: ["toy:thing"], tags: { job: "large" }, requireApproval: true });
    const { planId } = await teardown.reaches("AwaitingApproval");
    expect(JSON.parse(unpacked((await pieces()).replaceAll(" ", ""))).steps).toHaveLength(count);
    await site.api.patch(TEARDOWNS, teardown.key, { spec: { approvedPlan: planId } });
    await teardown.reaches("Deleting");
    await stopFirst();
    const stopSecond = start("second");
    expect(await teardown.reaches("Done")).toMatchObject({ planId, deleted: count });
    await stopSecond();
    expect([toy.left, await pieces(), problems]).toEqual(["", "", []]);
  },
);

// The sweep itself would delete the stale attachments of other tests too, so a Teardown makes the same calls.
it("the sweep's roles are enough to report a stale attachment, and then to delete it", async () => {
  const sweep = { interval: "2s", staleAfter: "0" };
  await site.upgrade({ sweep: { ...sweep, mode: "report" } });
  const { lab } = site;
  const nodes = await Promise.all([0, 1, 2, 3].map(() => lab.node(lab.unique("node"))));
  const { key } = await lab.attachment((await lab.volume()).key, nodes[0]!.key);
  const unproved = await lab.attachment((await lab.volume()).key, lab.unique("lost"));
  const operator = await site.start(["--allow", "kubernetes"]);
  await site.until("it is reported", async () => (await site.reasons(key)).includes("Stale"));
  await site.until("so is one without proof", async () => (await site.reasons(unproved.key)).includes("Stale"));
  expect((await site.api.get("volumeattachments", key)).metadata.deletionTimestamp).toBeUndefined();
  await site.upgrade({ sweep: { ...sweep, mode: "delete" } });
  await (await site.teardown({ targets: [`kubernetes:volumeattachment/${key}`] })).reaches("Done");
  expect(await site.api.get("volumeattachments", key)).toBeUndefined();
  await operator.stop();
});
