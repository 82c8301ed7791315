import { describe, expect, it } from "vitest";
import { aws as provider } from "../../providers/aws/index.ts";
import { engineOn } from "../support/engine.ts";
import { account, holdersIn } from "./support.ts";

function machine() {
  const aws = account();
  const { build } = aws;
  const instance = build.instance({ name: "worker-3" });
  const nic = build.networkInterface({ instance });
  const data = build.volume({ name: "data", instance, mounted: true });
  const snapshot = build.snapshot({ volume: data });
  const ip = build.address({ on: instance });
  const neighbour = build.instance({ name: "worker-4" });
  return { ...aws, instance, nic, data, snapshot, ip, neighbour, ...build.partsOf(instance) };
}

describe("an instance", () => {
  it("takes its interfaces and root volume, and releases its data and address", async () => {
    const aws = machine();
    await aws.plan({ targets: [aws.instance] });
    expect(aws.writes()).toEqual([]);
    await aws.tearDown({ targets: ["aws:instance/worker-3"] });
    expect([aws.instance, aws.nic, aws.rootVolume, aws.primaryInterface].filter(aws.exists)).toEqual([]);
    expect([aws.snapshot, aws.neighbour].every(aws.exists)).toBe(true);
    expect(aws.cloud.state.volumes.need(aws.data).attachments).toEqual([]);
    expect(aws.cloud.state.addresses.need(aws.ip).association).toBeUndefined();
    expect((await aws.tearDown({ targets: [aws.instance] })).vanished).toEqual([]);
  });

  it("takes volumes, addresses and snapshots when they are included", async () => {
    const aws = machine();
    await aws.tearDown({ targets: [aws.instance], include: ["volumes", "addresses", "snapshots"] });
    expect([aws.data, aws.ip, aws.snapshot, aws.neighbour].filter(aws.exists)).toEqual([aws.neighbour]);
  });

  it.each(["rootVolume", "primaryInterface"] as const)(
    "does not give up its %s, but can leave it behind",
    async (part) => {
      const aws = machine();
      expect(holdersIn(await aws.plan({ targets: [aws[part]] }))).toEqual([aws.at(aws.instance)]);
      await aws.tearDown({ targets: [aws.instance], keep: [aws[part]] });
      expect([aws.instance, aws[part]].filter(aws.exists)).toEqual([aws[part]]);
    },
  );

  it("is finished from its marks by a run that has no journal", async () => {
    const aws = machine();
    const stop = new AbortController();
    const plan = await aws.plan({ targets: [aws.instance] });
    aws.world.wire.faults = ({ action, write }) => void (write && action === "TerminateInstances" && stop.abort());
    await aws.apply(plan, { signal: stop.signal });
    aws.build.terminate(aws.instance);
    expect(aws.exists(aws.nic)).toBe(true);
    await engineOn(aws.world, [aws.cloud], [provider()]).run({ targets: [aws.instance] });
    expect([aws.nic, aws.data].filter(aws.exists)).toEqual([aws.data]);
  });

  it("is not terminated once a new disk would die with it", async () => {
    const aws = machine();
    const plan = await aws.plan({ targets: [aws.instance] });
    const late = aws.build.volume({ instance: aws.instance, deleteOnTermination: true });
    expect((await aws.apply(plan)).outcome).toBe("left");
    expect([aws.instance, late].every(aws.exists)).toBe(true);
  });

  it("needs --unlock when it is protected", async () => {
    const aws = account();
    const instance = aws.build.instance({ terminationProtection: true });
    expect((await aws.plan({ targets: [instance] })).blockers).toMatchObject([{ code: "locked" }]);
    expect(aws.calls("DescribeInstanceAttribute")).toHaveLength(2);
    await aws.tearDown({ targets: [instance], unlock: true });
  });

  it("is blocked by its stop protection too, which --unlock lifts", async () => {
    const aws = account();
    const targets = [aws.build.instance({ stopProtection: true })];
    expect((await aws.plan({ targets })).blockers).toMatchObject([
      { code: "locked", reason: "it has stop protection" },
    ]);
    expect((await aws.run({ targets, unlock: true })).result.outcome).toBe("done");
  });

  it("that was protected after the plan stays, and the rest of its batch goes", async () => {
    const aws = account();
    const ids = Array.from({ length: 6 }, () => aws.build.instance());
    const plan = await aws.plan({ targets: ids });
    const { instances } = aws.cloud.state;
    instances.update(instances.need(ids[2]), { terminationProtection: true });
    const { stuck } = await aws.apply(plan);
    expect(stuck).toMatchObject([{ address: aws.at(ids[2]!), remedy: expect.stringContaining("--unlock") }]);
    expect(ids.filter(aws.exists)).toEqual([ids[2]]);
    expect(aws.calls("TerminateInstances").length).toBeLessThan(15);
  });

  it("is not touched when a dry run shows that a later step is not permitted", async () => {
    const aws = machine();
    aws.cloud.denied.add("DeleteVolume");
    const plan = await aws.plan({ targets: [aws.instance], include: ["volumes"] });
    await expect(aws.apply(plan)).rejects.toThrow(/ec2:DeleteVolume/);
    expect(aws.writes()).toEqual([]);
  });

  it("costs the same reads among many others", async () => {
    const readsAmong = async (others: number) => {
      const aws = machine();
      for (let made = 0; made < others; made++) aws.build.volume({ instance: aws.build.instance() });
      await aws.plan({ targets: [aws.instance], include: ["volumes", "snapshots"] });
      return aws.world.wire.log.length;
    };
    expect(await readsAmong(1100)).toBe(await readsAmong(1));
  });
});

describe("a volume", () => {
  it("that is named is detached from each of its instances, then deleted", async () => {
    const aws = account();
    const [first, second] = [aws.build.instance(), aws.build.instance()];
    const volume = aws.build.volume({ instance: first, multiAttach: true });
    aws.build.attachVolume(volume, second);
    await aws.tearDown({ targets: [volume] });
    expect([first, second, volume].filter(aws.exists)).toEqual([first, second]);
  });

  it("that stays busy is reported, and forced off only with consent", async () => {
    const aws = account();
    const volume = aws.build.volume({ instance: aws.build.instance(), mounted: true, forcesIgnored: 1 });
    const { result } = await aws.run({ targets: [volume] }, { timeoutMs: 120_000 });
    expect(result.stuck).toMatchObject([{ code: "volume-busy" }]);
    expect(aws.cloud.harm).toEqual([]);
    const { holders } = await aws.explain(volume);
    expect(holders.map(({ cause }) => cause?.code)).toContain("volume-busy");
    await aws.run({ targets: [volume], force: true });
    expect(aws.exists(volume)).toBe(false);
  });

  it("is copied before it goes, even if an earlier run left a copy", async () => {
    const aws = account();
    const volume = aws.build.volume();
    const old = aws.build.snapshot({ volume, tags: { "teardown-snapshot-of": volume } });
    await aws.tearDown({ targets: [volume], snapshotFirst: true, include: ["snapshots"] });
    const copies = aws.cloud.state.snapshots.all();
    expect(copies).toMatchObject([{ id: old }, { volumeId: volume, state: "completed" }]);
    const [copy] = aws.world.operations.filter(({ name }) => name === "aws:snapshot");
    expect(aws.writes().at(-1)!.at).toBeGreaterThan(copy!.startedAt + copy!.durationMs);
  });

  it("is never deleted without its final snapshot for being written by name", async () => {
    const aws = account();
    aws.build.volume({ name: "data" });
    const targets = ["aws:volume/data"];
    await expect(aws.plan({ targets, finalSnapshots: targets })).rejects.toThrow(/with its scope and id/);
  });

  it("is found by a tag whose value looks like a wildcard, and only by that", async () => {
    const aws = account();
    const [star, other] = ["a*\\?", "ab\\c"].map((team) => aws.build.volume({ tags: { team } }));
    await aws.tearDown({ targets: ["aws:volume"], tags: { team: "a*\\?" } });
    expect([star!, other!].filter(aws.exists)).toEqual([other]);
  });

  it("is one of more than fit a filter or a page", async () => {
    const aws = account();
    for (let made = 0; made < 510; made++) aws.build.volume({ tags: { batch: "old" } });
    const plan = await aws.plan({ targets: ["aws:volume"], tags: { batch: "old" } });
    expect(plan.steps).toHaveLength(510);
  });
});

it("an image goes before its snapshot, which it otherwise holds", async () => {
  const aws = account();
  const snapshot = aws.build.snapshot();
  const image = aws.build.image({ snapshots: [snapshot] });
  expect(holdersIn(await aws.plan({ targets: [snapshot] }))).toEqual([aws.at(image)]);
  await aws.tearDown({ targets: [image], include: ["snapshots"] });
  expect(aws.addresses()).toEqual([]);
});

describe("an Auto Scaling group", () => {
  function group(options = {}) {
    const aws = account();
    const name = aws.build.autoScalingGroup({ name: "web", size: 2, ...options });
    const members = aws.cloud.state.instances.all().map(({ id }) => id);
    return { ...aws, target: aws.at(name), member: members[0]!, members };
  }

  it("is named in a warning when only its instance is to go", async () => {
    const aws = group();
    const { warnings } = await aws.plan({ targets: [aws.member] });
    expect(warnings).toMatchObject([{ code: "will-be-replaced", message: expect.stringContaining("web") }]);
  });

  it("spares an instance that was taken out of it after the plan, even with force", async () => {
    const aws = group({});
    const plan = await aws.plan({ targets: [aws.target], forceAfter: "1s" });
    const { instances, autoScalingGroups } = aws.cloud.state;
    instances.update(instances.need(aws.member), { tags: {}, autoScalingGroup: undefined });
    expect((await aws.apply(plan)).stuck).toMatchObject([{ address: aws.target, code: "no-longer-a-part" }]);
    autoScalingGroups.remove(autoScalingGroups.need("web"));
    expect((await aws.apply(plan)).stuck).toMatchObject([{ address: aws.at(aws.member), code: "left-its-group" }]);
    expect(instances.need(aws.member).state).toBe("running");
  });

  it("goes first so that nothing comes back, but after a kept disk is made safe", async () => {
    const aws = group({ deletionProtection: "prevent-all-deletion" });
    const { rootVolume } = aws.build.partsOf(aws.member);
    const request = { targets: [aws.target, aws.member], keep: [rootVolume] };
    expect((await aws.plan(request)).blockers).toMatchObject([{ code: "locked" }]);
    const { plan } = await aws.tearDown({ ...request, unlock: true });
    expect(plan.warnings).toEqual([]);
    expect(aws.cloud.state.instances.all().map(({ state }) => state)).toEqual(["terminated", "terminated"]);
    expect(aws.exists(rootVolume)).toBe(true);
  });

  it.each([
    [
      "a disk that would die with it",
      (aws: ReturnType<typeof group>) => aws.build.volume({ instance: aws.member, deleteOnTermination: true }),
    ],
    ["a protect tag", (aws: ReturnType<typeof group>) => aws.build.tag(aws.member, { "teardown-protect": "" })],
  ])("stays when an instance gains %s after the plan", async (_, change) => {
    const aws = group();
    const plan = await aws.plan({ targets: [aws.target] });
    change(aws);
    expect((await aws.apply(plan)).outcome).toBe("left");
    expect(aws.members.every(aws.exists)).toBe(true);
  });
});
