// What changes between the plan for a whole cluster and its run.
import { describe, expect, it } from "vitest";
import { codes } from "./support.ts";
import { liveBlue, OWNED, small, WHOLE } from "./whole-cluster.ts";

type Small = ReturnType<typeof small>;

const FINALIZED = { namespace: "shop", name: "late", finalizers: ["example.com/cleanup"] };

/** Returns once the plan is old enough to be checked whole, or at once. */
async function planned(t: Pick<Small, "plan" | "clock" | "world">, isSaved: boolean, change: () => unknown) {
  const plan = await t.plan({ ...WHOLE, include: ["data"], unlock: true });
  expect(plan.blockers).toEqual([]);
  change();
  if (isSaved) await t.clock.run(new Promise<void>((resolve) => t.world.after(10_000, resolve)));
  return plan;
}

describe.each([true, false])("with a plan that was saved: %s", (isSaved) => {
  it("a cluster is not emptied once a node's machine is protected", async () => {
    const t = liveBlue({ extras: [] });
    const { tags } = t.cloud.state.instances.need(t.built.instances[0]!);
    const plan = await planned(t, isSaved, () => Object.assign(tags, { "teardown-protect": "true" }));
    expect([codes((await t.apply(plan)).stuck), t.writes()]).toEqual([["now-protected"], []]);
  });

  it("a disk stays once its volume is set to Retain, though no claim leads to it", async () => {
    const t = small();
    const { volume, diskId } = t.add.claim("openshift-monitoring/metrics", { tags: OWNED });
    const retain = () =>
      t.cluster.edit("persistentvolumes", volume.key, ({ spec }) =>
        Object.assign(spec!, { persistentVolumeReclaimPolicy: "Retain" }),
      );
    const { stuck } = await t.apply(await planned(t, isSaved, retain));
    expect([codes(stuck), t.has(diskId), t.isUp()]).toEqual([["now-retained"], true, true]);
  });

  it.each([
    ["hypershift.openshift.io/v1", "HostedCluster"],
    ["rds.services.k8s.aws/v1", "Database"],
  ])("a cluster stays once it has a %s %s", async (apiVersion, kind) => {
    const t = small();
    const { diskId } = t.add.claim("shop/data");
    const make = () => t.add.object(t.add.definition(apiVersion, kind), { metadata: FINALIZED });
    const { outcome } = await t.apply(await planned(t, isSaved, make));
    expect([outcome, t.isUp(), t.has(diskId)]).toEqual(["left", true, isSaved]);
  });
});

it("a cluster is not emptied by a saved plan once a node's machine is locked", async () => {
  const t = small();
  t.add.claim("shop/data");
  const plan = await t.plan({ ...WHOLE, unlock: true });
  t.cloud.state.instances.need(t.machine).terminationProtection = true;
  await t.clock.run(new Promise<void>((resolve) => t.world.after(10_000, resolve)));
  expect([codes((await t.apply(plan)).stuck), t.writes()]).toEqual([["locked"], []]);
});
