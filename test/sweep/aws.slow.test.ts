// What an unattended run must take, and above all what it must not.
import { describe, expect, test } from "vitest";
import { aws } from "../../providers/aws/index.ts";
import { AwsSandbox } from "../../sandbox/aws/index.ts";
import { connectInProcess } from "../../sandbox/core/in-process.ts";
import type { RunEvent, TeardownRequest } from "../../src/index.ts";
import { account } from "../aws/support.ts";
import { deletedBy, engineOn, virtualWorld } from "../support/engine.ts";
import { DAY_MS, environment, FUTURE, PAST, tenant, whyDeleted, whyKept } from "./support.ts";

const EXPIRED = { targets: ["aws"], selectors: ["env"], expired: "expires" } satisfies TeardownRequest;
const OLD = { targets: ["aws"], selectors: ["env"], olderThan: "7d" } satisfies TeardownRequest;

function site(...options: Parameters<typeof account>) {
  const made = account(...options);
  const tagsOf = (id: string) => made.cloud.state.tableOf(id)!.need(id).tags as Record<string, string>;
  const staying = (ids: object) => Object.entries(ids).flatMap(([name, id]) => (made.exists(id) ? name : []));
  /** Runs as far as it can without these calls, and loses its journal. */
  async function stoppedBefore(actions: string[], request: TeardownRequest) {
    const onEvent = ({ type }: RunEvent) => {
      if (type === "started") for (const action of actions) made.cloud.denied.add(action);
    };
    await made.run(request, { onEvent });
    made.cloud.denied.clear();
    made.journals.texts.clear();
  }
  return { ...made, tagsOf, staying, stoppedBefore };
}

describe("by expiry", () => {
  test("an expired environment goes whole, and the plan says why each of the others stays", async () => {
    const { build, tearDown, staying } = site();
    const gone = environment(build, { env: "a", expires: PAST });
    const shared = build.vpc();
    const [today, vague, none] = [{ expires: "2030-01-01" }, { expires: "03/04/2027" }, {}].map((tags, at) =>
      tenant(build, shared, { env: `b${at}`, ...tags }),
    );
    const { plan } = await tearDown(EXPIRED);
    expect(staying(gone)).toEqual([]);
    for (const each of [today, vague, none]) expect(staying(each!)).toEqual(["subnet", "group", "instance"]);
    expect(whyDeleted(plan, gone.instance)).toBe(
      "it matches --selector env, and it expired at 2029-12-02T00:00:00Z (expires=2029-12-01)",
    );
    expect(whyKept(plan, today!.instance)).toContain("it expires at 2030-01-02T00:00:00Z");
    expect(whyKept(plan, none!.instance)).toBe("it has no expires tag");
    expect(plan.warnings.filter(({ code }) => code === "unreadable-expiry")).toHaveLength(3);
  });

  test("a machine whose expiry was extended keeps its whole network, even without the selector's tag", async () => {
    const { build, tearDown, staying } = site();
    const env = environment(build, { env: "a", expires: PAST });
    const spare = build.subnet({ vpc: env.vpc });
    const extended = build.instance({ subnet: env.subnet, groups: [env.group], tags: { expires: FUTURE } });
    await tearDown({ ...EXPIRED, cascade: true });
    expect(staying({ ...env, spare, extended })).toEqual([
      "vpc",
      "gateway",
      "outer",
      "subnet",
      "address",
      "nat",
      "table",
      "group",
      "spare",
      "extended",
    ]);
  });

  test.each([{}, { env: "shared", expires: FUTURE }, { env: "shared", expires: PAST }])(
    "a shared VPC with the tags %j stays, and loses only its expired tenant",
    async (tags) => {
      const { build, tearDown, staying } = site();
      const vpc = build.vpc({ tags });
      const bastion = build.securityGroup({ vpc });
      const [old, live] = [PAST, FUTURE].map((expires) => tenant(build, vpc, { env: expires, expires }));
      build.instance({ subnet: live!.subnet, groups: [bastion], tags: { expires: FUTURE } });
      build.rule({ group: bastion, peer: old!.group });
      await tearDown(EXPIRED);
      expect(staying({ vpc, bastion, ...old })).toEqual(["vpc", "bastion"]);
      expect(staying(live!)).toHaveLength(3);
    },
  );

  test("an expired NAT gateway stays while a machine that nothing selects is behind it", async () => {
    const { build, tearDown, exists, tagsOf } = site();
    const { nat, address } = environment(build, {});
    for (const id of [nat, address]) Object.assign(tagsOf(id), { env: "a", expires: PAST });
    const { plan } = await tearDown(EXPIRED);
    expect([exists(nat), exists(address)]).toEqual([true, true]);
    expect(whyKept(plan, nat)).toMatch(/is not being deleted, and depends on it/);
  });

  test("an expired address stays while a machine that nothing selects has it", async () => {
    const { build, plan } = site();
    const { instance } = environment(build, {});
    const address = build.address({ on: instance, tags: { env: "a", expires: PAST } });
    const made = await plan(EXPIRED);
    expect(deletedBy(made)).toEqual([]);
    expect(JSON.stringify([made.kept, made.left])).toContain(address);
  });

  test("an expired database stays until its replica has expired too", async () => {
    const { build, plan } = site();
    for (const [name, expires] of Object.entries({ kept: FUTURE, gone: PAST })) {
      const replicaOf = build.plain("db-instance", { name, tags: { env: name, expires: PAST } });
      build.plain("db-instance", { name: `${name}-reader`, replicaOf, tags: { env: name, expires } });
    }
    const doomed = deletedBy(await plan({ ...EXPIRED, include: ["data"] }));
    expect(doomed.flatMap((each) => /:db-instance\/(.+)/.exec(each)?.[1] ?? []).sort()).toEqual([
      "gone",
      "gone-reader",
    ]);
  });

  test("an expired snapshot goes although its volume has not expired", async () => {
    const { build, tearDown, staying } = site();
    const volume = build.volume({ tags: { env: "a", expires: FUTURE } });
    const snapshot = build.snapshot({ volume, tags: { env: "a", expires: PAST } });
    await tearDown(EXPIRED);
    expect(staying({ volume, snapshot })).toEqual(["volume"]);
  });

  test("the cloud's clock decides, when ours is a month ahead", async () => {
    const world = virtualWorld();
    const cloud = new AwsSandbox(world);
    cloud.build.volume({ tags: { env: "a", expires: "2030-01-10" } });
    const clock = Object.assign(Object.create(null), {
      now: () => world.clock.now() + 30 * DAY_MS,
      ...Object.fromEntries(
        (["setTimeout", "clearTimeout", "hold"] as const).map((name) => [name, world.clock[name]!.bind(world.clock)]),
      ),
    });
    const { plan } = engineOn(world, [cloud], [aws()], { clock });
    expect((await plan(EXPIRED)).steps).toEqual([]);
    expect((await plan(OLD)).steps).toEqual([]);
  });
});

describe("by age", () => {
  test("a VPC is as old as the youngest resource in it, and an unknown age is never old", async () => {
    const { build, clock, tearDown, staying } = site();
    const [old, mixed] = ["a", "b"].map((env) => environment(build, { env }));
    const empty = build.vpc({ tags: { env: "c" } });
    await clock.advance(8 * DAY_MS);
    const young = build.instance({ subnet: mixed!.subnet, groups: [mixed!.group], tags: { env: "b" } });
    const { plan } = await tearDown(OLD);
    expect(staying(old!)).toEqual([]);
    expect(staying({ ...mixed, young, empty })).toEqual([
      "vpc",
      "gateway",
      "outer",
      "subnet",
      "address",
      "nat",
      "table",
      "group",
      "young",
      "empty",
    ]);
    expect(whyDeleted(plan, old!.vpc)).toMatch(/it has no creation time, so it is as old as a-\w+ .*more than 7d ago/);
    expect(whyKept(plan, mixed!.vpc)).toContain(young);
    expect(whyKept(plan, empty)).toMatch(/^its age is unknown/);
  });

  test("what is young stays even where no tag selects it, and --cascade or --include would take it", async () => {
    const { build, clock, tearDown, staying } = site();
    const env = tenant(build, build.vpc(), { env: "a" });
    await clock.advance(8 * DAY_MS);
    const newcomer = build.instance({ subnet: env.subnet });
    const [disk, doomedDisk] = [false, true].map((deleteOnTermination) =>
      build.volume({ instance: env.instance, deleteOnTermination }),
    );
    await tearDown({ ...OLD, cascade: true, include: ["volumes"] });
    expect(staying({ ...env, newcomer, disk, doomedDisk })).toEqual(["subnet", "newcomer", "disk", "doomedDisk"]);
  });

  test.each([OLD, { ...EXPIRED, expired: "ttl" }])(
    "a run that is killed once the machines are gone is finished on another host: %j",
    async (request) => {
      const { build, clock, stoppedBefore, tearDown, staying, exists } = site();
      const env = environment(build, { env: "a", ttl: "7d" });
      const lodger = tenant(build, build.vpc(), { env: "b", ttl: "7d" });
      await clock.advance(8 * DAY_MS);
      const last = "DeleteSubnet DeleteVpc DeleteSecurityGroup DeleteRouteTable DeleteInternetGateway ReleaseAddress";
      await stoppedBefore(last.split(" "), request);
      expect([exists(env.instance), exists(env.nat), exists(env.vpc), exists(lodger.subnet)]).toEqual([
        false,
        false,
        true,
        true,
      ]);
      await tearDown(request);
      expect([...staying(env), ...staying(lodger)]).toEqual([]);
    },
  );
});

describe("exceptions and blockers", () => {
  test("--except protects parts and needs in any letter case, and may match nothing", async () => {
    const { build, tearDown, staying, tagsOf } = site();
    const [saved, gone] = ["a", "b"].map((env) => environment(build, { env }));
    const { rootVolume } = build.partsOf(saved!.instance);
    tagsOf(saved!.instance).Keep = "True";
    tagsOf(rootVolume).env = "a";
    const { plan } = await tearDown({ targets: ["aws"], selectors: ["env"], except: ["keep=true", "nothing=here"] });
    expect(staying({ ...saved, rootVolume })).toHaveLength(10);
    expect(staying(gone!)).toEqual([]);
    expect(whyKept(plan, saved!.instance)).toBe("it matches --except keep=true");
  });

  test("--except also holds beside a named target", async () => {
    const { build, plan, tagsOf } = site();
    const { vpc, instance } = environment(build, { env: "a" });
    tagsOf(instance).keep = "";
    const { blockers } = await plan({ targets: [vpc], cascade: true, except: ["keep"] });
    expect(blockers.map(({ code }) => code)).toEqual(["needed-by-kept"]);
  });

  test("an environment that is blocked is left working, and does not stop the others", async () => {
    const { build, run, staying, refusedCalls } = site();
    const [locked, occupied, free] = ["a", "b", "c"].map((env) => environment(build, { env, expires: PAST }));
    const guarded = build.instance({
      subnet: locked!.subnet,
      terminationProtection: true,
      tags: { env: "a", expires: PAST },
    });
    const stranger = build.instance({ subnet: occupied!.subnet });
    const { plan, result } = await run(EXPIRED);
    expect(plan.blockers).toEqual([]);
    expect(result.outcome).toBe("left");
    expect(result.stuck.find(({ code }) => code === "locked")?.address).toContain(guarded);
    expect(result.stuck.find(({ address }) => address.endsWith(occupied!.subnet))).toMatchObject({
      heldBy: expect.stringContaining(stranger),
      remedy: expect.stringContaining("in a separate command"),
    });
    expect(staying(free!)).toEqual([]);
    for (const each of [locked, occupied])
      expect(staying(each!)).toEqual(["vpc", "gateway", "outer", "subnet", "address", "nat", "table"]);
    expect([result.pending, refusedCalls()]).toEqual([[], []]);
  });

  test.each([
    { names: ["*"] },
    { names: ["ci-*", "?*"] },
    { selectors: ["env!=prod"] },
    { selectors: ["env=ci", "!keep"] },
    { selectors: ["Name"] },
    { selectors: ["kubernetes.io/metadata.name,kubernetes.io/metadata.name notin (prod)"] },
    { selectors: ["kubernetes.io/os=linux"] },
    { except: ["keep"] },
    { olderThan: "7d" },
  ])("%j is everything, and needs an allow list for that provider", async (filter) => {
    const request = { targets: ["aws"], ...filter };
    for (const guards of [{}, { allow: { openstack: ["1234a"] } }])
      await expect(site({ guards }).plan(request)).rejects.toMatchObject({ code: "selects-everything" });
    expect((await site({ guards: { allow: { aws: ["123456789012"] } } }).plan(request)).blockers).toEqual([]);
  });

  test.each([
    [{ targets: ["aws:vpc/shop"], olderThan: "7d" }, "bad-filter"],
    [{ targets: ["aws", "aws:vpc/shop"], selectors: ["env"] }, "bad-filter"],
    [{ targets: ["aws", "aws:vpc/shop"], except: ["keep"] }, "no-filter"],
    [{ targets: ["aws@*"] }, "no-filter"],
    [{ targets: ["aws@*:vpc/shop"] }, "bad-filter"],
    [{ targets: ["aws"], selectors: [] }, "bad-request"],
    [{ targets: ["aws"], selectors: ["env"], expiringWithin: "1d" }, "idle-flag"],
    [{ targets: ["aws"], expired: "expires=2020" }, "bad-filter"],
  ])("%j is refused before anything is read", async (request, code) => {
    const { plan, world } = site();
    await expect(plan(request)).rejects.toMatchObject({ code });
    expect(world.wire.log).toEqual([]);
  });
});

describe("a change of mind", () => {
  const SAVES = [{ expires: FUTURE }, { expires: "never" }, { keep: "true" }, { env: undefined }];

  test.each(SAVES)("%j, set on a machine once the run has begun, saves it and its network", async (change) => {
    const { build, plan, apply, staying, tagsOf } = site();
    const [saved, gone] = ["a", "b"].map((env) => environment(build, { env, expires: PAST }));
    const onEvent = ({ type }: RunEvent) => {
      if (type !== "started") return;
      const tags = Object.assign(tagsOf(saved!.instance), change);
      if (!tags.env) delete tags.env;
    };
    const made = await plan({ ...EXPIRED, except: ["keep=true"] });
    const result = await apply(made, { onEvent });
    expect(staying(saved!)).toHaveLength(9);
    expect(staying(gone!)).toEqual([]);
    expect(result.deleted).toBe(deletedBy(made).length / 2);
  });

  test("a disk that was marked is not deleted on a later night, once its machine has been saved", async () => {
    const { build, plan, apply, journals, tearDown, exists, tagsOf, cloud } = site();
    const { instance } = tenant(build, build.vpc(), { env: "a", expires: PAST });
    const disk = build.volume({ instance });
    const request = { ...EXPIRED, include: ["volumes"] } satisfies TeardownRequest;
    const made = await plan(request);
    await apply({ ...made, steps: made.steps.filter(({ goal }) => goal === "marked") });
    expect(tagsOf(disk)).toHaveProperty("teardown-selection");
    tagsOf(instance).expires = FUTURE;
    cloud.state.volumes.need(disk).attachments.length = 0;
    journals.texts.clear();
    await tearDown(request);
    expect(exists(disk)).toBe(true);
  });

  test("marks lead back only the same filter", async () => {
    const { build, plan, stoppedBefore } = site();
    const instance = build.instance({ tags: { env: "a", expires: PAST } });
    const disk = build.volume({ instance });
    const request = { ...EXPIRED, include: ["volumes"] } satisfies TeardownRequest;
    await stoppedBefore(["DeleteVolume"], request);
    expect(whyDeleted(await plan(request), disk)).toMatch(/an earlier run marked it/);
    for (const other of [{ selectors: ["env=b"] }, { expired: "ttl" }, { olderThan: "1ms" }, { names: ["x*"] }])
      expect((await plan({ ...request, ...other })).steps).toEqual([]);
  });

  test("an unfinished run does not take up what has been extended since", async () => {
    const { build, plan, apply, cloud, tearDown, staying, tagsOf } = site({}, {});
    const env = tenant(build, build.vpc(), { env: "a", expires: PAST });
    const stop = new AbortController();
    build.keyPair({ tags: { env: "a", expires: PAST } });
    const made = await plan(EXPIRED);
    const onEvent = ({ type }: RunEvent) =>
      void (type === "started" ? cloud.denied.add("TerminateInstances") : type === "step-done" && stop.abort());
    await apply(made, { onEvent, signal: stop.signal });
    tagsOf(env.instance).expires = FUTURE;
    await tearDown(EXPIRED);
    expect(staying(env)).toHaveLength(3);
  });
});

describe("every region, and several profiles", () => {
  const REGIONS = Array.from({ length: 15 }, (_, at) => `eu-north-${at + 1}`);
  const EVERYWHERE = { ...EXPIRED, targets: ["aws@*"] };

  test("an empty sweep of 17 regions lists each kind once in each, side by side", async () => {
    const measure = async (targets: string[]) => {
      const log: string[] = [];
      const { cloud, run, clock } = site({ logger: { debug: (call, fields) => log.push(`${fields?.cloud} ${call}`) } });
      for (const region of REGIONS) cloud.stateIn(region);
      const startedAt = clock.now();
      const { plan, result } = await run({ ...EXPIRED, targets });
      expect([result.outcome, plan.absent.length]).toEqual(["done", 1]);
      return { ms: clock.now() - startedAt, log };
    };
    const [one, all] = [await measure(["aws"]), await measure(["aws@*"])];
    expect(all.ms).toBeLessThanOrEqual(3 * one.ms);
    // One DescribeTags stands in for the list of each of several rare kinds.
    const lists = all.log.filter((call) => !/:(DescribeTags|GetCallerIdentity)$/.test(call));
    expect(lists.filter((call, at) => lists.indexOf(call) !== at)).toEqual([]);
    expect(lists.filter((call) => call.endsWith("DescribeVpcs"))).toHaveLength(17);
  });

  /** The account, with one region's calls answered by `refuse` where it gives a code. */
  function withRefusals(region: string, refuse: (body: string) => string | undefined) {
    const world = virtualWorld();
    const cloud = new AwsSandbox(world);
    const { transport } = connectInProcess(world, [cloud]);
    const http: typeof transport.http = async (request) => {
      const code = request.headers.authorization?.includes(`/${region}/`) && refuse(String(request.body));
      if (!code) return transport.http(request);
      const error = `<Error><Code>${code}</Code><Message>Denied by a service control policy</Message></Error>`;
      const isEc2 = request.headers.authorization?.includes("/ec2/");
      const isJson =
        request.headers["x-amz-target"] || /\/(lambda|eks|elasticfilesystem)\//.test(request.headers.authorization!);
      const xml = isEc2 ? `<Response><Errors>${error}</Errors></Response>` : `<ErrorResponse>${error}</ErrorResponse>`;
      return { status: 403, headers: { "x-amzn-errortype": code }, body: isJson ? `{"__type":"${code}"}` : xml };
    };
    const volumes = [cloud.build, cloud.buildIn(region)].map((build) =>
      build.volume({ tags: { env: "a", expires: PAST } }),
    );
    return { volumes, ...engineOn(world, [cloud], [aws()], { transport: { ...transport, http } }) };
  }

  test.each([
    ["refuses the login", () => "InvalidClientTokenId"],
    ["refuses every list", (body: string) => (body.includes("GetCallerIdentity") ? undefined : "AccessDenied")],
  ])("a region that %s is named once, and does not stop the rest", async (_, refuse) => {
    const { run, volumes } = withRefusals("ap-east-1", refuse);
    const { result, vanished } = await run(EVERYWHERE);
    expect(vanished).toEqual([`aws@eu-west-1:volume/${volumes[0]}`]);
    expect([result.outcome, result.incomplete.map(({ what }) => what)]).toEqual(["left", ["aws@ap-east-1"]]);
  });

  test("--keep goes with every region, even if one refuses every read", async () => {
    const { plan, volumes } = withRefusals("ap-east-1", (body) =>
      body.includes("GetCallerIdentity") ? undefined : "UnauthorizedOperation",
    );
    const made = await plan({ ...EVERYWHERE, keep: [`aws@eu-west-1:volume/${volumes[0]}`] });
    expect([made.steps, whyKept(made, volumes[0]!)]).toEqual([[], "it is named by --keep"]);
  });

  test("nor does a region that may only be read", async () => {
    const { run, volumes } = withRefusals("ap-east-1", (body) =>
      body.includes("Action=Delete") ? "UnauthorizedOperation" : undefined,
    );
    const { result, vanished } = await run(EVERYWHERE);
    expect(vanished).toEqual([`aws@eu-west-1:volume/${volumes[0]}`]);
    expect(result.stuck.map(({ code }) => code)).toEqual(["missing-permission"]);
  });

  function twoAccounts(guards = {}) {
    const world = virtualWorld();
    const clouds = ["111111111111", "222222222222"].map((id) => new AwsSandbox(world, { account: id }));
    const [dev, test] = clouds.map((cloud) => connectInProcess(world, [cloud]).transport);
    const http: NonNullable<typeof dev>["http"] = (request) => {
      expect(request.headers.authorization).toMatch(/Credential=(dev|test)\//);
      return (request.headers.authorization?.includes("=dev/") ? dev : test)!.http(request);
    };
    const profiles = ["dev", "test"].map((name) => `[${name}]\naws_access_key_id=${name}\naws_secret_access_key=x\n`);
    const readFile = (path: string) => (path.endsWith("credentials") ? profiles.join("") : "");
    for (const cloud of clouds) {
      const tags = { env: "a", expires: PAST };
      const role = cloud.build.plain("iam-role", { name: "web", tags });
      const profile = cloud.build.plain("instance-profile", { name: "web", role, tags });
      cloud.buildIn("ap-east-1").instance({ profile, tags: { ...tags, expires: cloud === clouds[0] ? PAST : FUTURE } });
    }
    return { clouds, ...engineOn(world, clouds, [aws()], { transport: { ...dev!, http }, readFile, guards }) };
  }
  const BOTH = { ...EXPIRED, targets: ["aws@dev+*", "aws@test+*"] };

  test("each profile's resources, global ones too, are reached with its own credentials", async () => {
    const { run, clouds } = twoAccounts();
    const { plan, result } = await run(BOTH);
    expect(result.outcome).toBe("done");
    expect(deletedBy(plan)).toContain("aws@dev+global:iam-role/web");
    const left = clouds.map((cloud) =>
      cloud
        .items()
        .flatMap(({ address }) => /:(iam-role|instance)\//.exec(address)?.[1] ?? [])
        .sort(),
    );
    expect(left).toEqual([[], ["iam-role", "instance"]]);
  });

  test("an advised command names the profile", async () => {
    const { run, clouds } = twoAccounts();
    const { build, state } = clouds[0]!;
    const tags = { env: "b", expires: PAST };
    const [subnet, held] = [{}, tags].map((each) => build.subnet({ vpc: build.vpc(), tags: each }));
    const id = build.autoScalingGroup({ subnets: [subnet!], tags });
    state.autoScalingGroups.update(state.autoScalingGroups.need(id), { suspended: ["Terminate"] });
    build.serviceInterface({ subnet: held!, service: "elasticache" });
    const { result } = await run({ ...EXPIRED, targets: ["aws@dev+eu-west-1"], selectors: ["env=b"] });
    const commands = result.stuck.flatMap(({ remedy }) => /: aws (\S+ \S+) .*--profile dev$/.exec(remedy)?.[1] ?? []);
    expect(commands.sort(), JSON.stringify(result.stuck)).toEqual([
      "autoscaling resume-processes",
      "ec2 describe-network-interfaces",
    ]);
  });

  test("each profile is held to the config's guards", async () => {
    const { plan } = twoAccounts({ allow: { aws: ["111111111111"] } });
    await expect(plan(BOTH)).rejects.toMatchObject({ code: "cloud-not-allowed" });
  });
});
