// What other projects use is left and named, and the rest of the project goes.
import { describe, expect, it } from "vitest";
import { at, sandbox } from "./sandbox.ts";

type Built = ReturnType<typeof neighbours>;

function neighbours() {
  const t = sandbox();
  return { ...t, theirs: t.cloud.buildIn("sandbox-other") };
}

const emptying = (scope: string) => ({ targets: [`openstack@${scope}:project/sandbox`], cascade: true });

const USES: Record<string, (t: Built) => void> = {
  "a public image": ({ build }) => void build.image({ visibility: "public" }),
  "an image that is shared with them": ({ build, theirs }) =>
    void build.image({ visibility: "shared", members: [theirs.account] }),
  "a community image that they booted from": ({ build, theirs }) =>
    void theirs.server({ image: build.image({ visibility: "community" }) }),
  "a public image's snapshot": ({ build }) => {
    const block_device_mapping = JSON.stringify([{ snapshot_id: build.snapshot(build.volume()).id }]);
    build.image({ visibility: "public", properties: { block_device_mapping } });
  },
  "a shared network, with its router": ({ build, theirs }) => {
    const network = build.network({ shared: true });
    build.router({ networks: [network] });
    theirs.server({ network });
  },
  "a network that their router is on": ({ build, theirs }) =>
    void theirs.router({ networks: [build.network({ shared: true })] }),
  "a group that their server has": ({ build, theirs }) =>
    void theirs.server({ securityGroups: [build.securityGroup({ sharedWith: [theirs.account] })] }),
  "a group that their rule names": ({ build, theirs }) =>
    void theirs.rule(theirs.securityGroup(), build.securityGroup({ sharedWith: [theirs.account] })),
};

describe.each(["sandbox", "sandbox-admin"])("a project that %s empties", (scope) => {
  it.each(Object.keys(USES))("keeps %s", async (use) => {
    const t = neighbours();
    USES[use]!(t);
    const before = t.addresses();
    t.build.volume();
    const { result } = await t.run(emptying(scope));
    expect(t.addresses()).toEqual(before);
    expect(t.refusedCalls()).toEqual([]);
    expect(result.outcome).toBe("left");
    expect(JSON.stringify(result)).toContain('"code":"shared"');
  });

  it("loses a shared image that has no members, and a public one that is named too", async () => {
    const { build, state, run } = neighbours();
    const images = [build.image({ visibility: "shared" }), build.image({ visibility: "public" })];
    const { result } = await run({
      targets: [...emptying(scope).targets, `openstack@${scope}:image/${images[1]!.id}`],
    });
    expect([result.outcome, images.filter(({ id }) => state.images.has(id))]).toEqual(["done", []]);
  });
});

describe("an administrator", () => {
  it("deletes a project's community image that no other project's server was built from", async () => {
    const { build, state, run } = neighbours();
    const image = build.image({ visibility: "community" });
    const { plan, result } = await run(emptying("sandbox-admin"));
    expect([result.outcome, state.images.has(image.id)]).toEqual(["done", false]);
    expect(plan.warnings).toMatchObject([{ code: "image-shared" }]);
  });

  it("keeps an image that is no longer shared, while their server is built from it", async () => {
    const { build, theirs, run } = neighbours();
    theirs.server({ image: build.image() });
    expect((await run(emptying("sandbox-admin"))).vanished).toEqual([]);
  });

  it("empties two projects that share a network", async () => {
    const t = neighbours();
    USES["a shared network, with its router"]!(t);
    const targets = ["sandbox", "sandbox-other"].map((name) => `openstack@sandbox-admin:project/${name}`);
    expect((await t.run({ targets })).result.outcome).toBe("done");
    expect([t.state.servers.size, t.state.routers.size]).toEqual([0, 0]);
  });

  it("does not take another project's volume with the server that it is attached to", async () => {
    const { build, theirs, state, run } = neighbours();
    const volume = theirs.volume();
    const server = build.server({ volumes: [volume] });
    await run({ targets: [`openstack@sandbox-admin:server/${server.id}`], include: ["volumes"] });
    expect([state.servers.has(server.id), state.volumes.has(volume.id)]).toEqual([false, true]);
  });
});

it("an image that is made public after the plan stays", async () => {
  const { build, state, plan, apply } = neighbours();
  const image = build.image();
  const made = await plan(emptying("sandbox"));
  state.images.update(image, { visibility: "public" });
  expect([(await apply(made)).outcome, state.images.has(image.id)]).toEqual(["left", true]);
});

it("a port that another service holds goes only when it is named", async () => {
  const { build, run, clean } = neighbours();
  const port = build.port({ deviceOwner: "manila:share", deviceId: "share-server-1" });
  const { result, vanished } = await run(emptying("sandbox"));
  expect([result.outcome, vanished]).toEqual(["left", []]);
  await clean({ targets: [at("port", port)] });
});
