// `kubernetes:cluster/CONTEXT` on clusters as their makers build them, in the strict sandbox.
import { expect, it } from "vitest";
import { waitsFor } from "./support.ts";
import { GATE, killed, liveBlue, OWNED, WHOLE } from "./whole-cluster.ts";

const WITH_DATA = { ...WHOLE, include: ["data" as const] };

it("an EKS cluster goes from the inside out, beside its namesake, and no budget holds it", async () => {
  const t = liveBlue({ extras: ["karpenter", "ingress"], neighbours: ["namesake"] });
  const { plan, result } = await t.run(WHOLE);
  expect([result.stuck, result.outcome, t.refusedCalls(), t.cloud.harm, t.cluster.harm]).toEqual([
    [],
    "done",
    [],
    [],
    [],
  ]);
  expect(t.remaining()).toEqual(t.staying);
  expect(waitsFor(plan, GATE, "deleted:kubernetes@sandbox:nodepool/workers")).toBe(true);
  const actions = t.writes().map(({ cloud, action }) => `${cloud} ${action}`);
  const firstOutside = actions.findIndex((each) => /Terminate|DeleteStack|DeleteNodegroup|DeleteCluster/.test(each));
  expect(actions.findLastIndex((each) => each.startsWith("kubernetes"))).toBeLessThan(firstOutside);
  // The controllers did these, and Karpenter drained nothing.
  const asked = t.writes().flatMap(({ action, targets = [] }) => (action.startsWith("Delete") ? targets : []));
  for (const id of [t.scratch.diskId, t.service.balancerId, t.ingress.balancerId]) expect(asked).not.toContain(id);
  expect(t.cluster.list("nodeclaims.karpenter.sh").map(({ metadata }) => metadata.ownerReferences ?? [])).toEqual([[]]);
});

it("OpenShift's cluster ends cleanly, though its API server goes early", async () => {
  const t = liveBlue({ maker: "openshift", extras: ["ingress"] });
  t.add.loadBalancer("openshift-ingress/router-default", OWNED);
  const { plan, result } = await t.run(WITH_DATA);
  expect([result.stuck, result.outcome, t.refusedCalls(), t.cluster.harm]).toEqual([[], "done", [], []]);
  expect(t.remaining()).toEqual(t.staying);
  // Its operator would make that Service again, so the balancer goes by its mark.
  expect(plan.steps.filter(({ address }) => address.includes("router-default"))).toEqual([]);
});

it.each([
  ["eksctl", "while a disk is still mounted on Karpenter's node", /^deleted:.*:pod\//],
  ["eksctl", "as its control plane goes", /^deleted:.*:eks-cluster\//],
  ["kops", "as its network goes", /^deleted:.*:subnet\//],
] as const)("%s's cluster, killed %s, is finished from another host", async (maker, _, step) => {
  const t = liveBlue({ maker, extras: maker === "eksctl" ? ["karpenter"] : [] });
  const loose = t.build.volume({ tags: { ...OWNED, CSIVolumeName: "pvc-old" } });
  const first = await killed(t, WITH_DATA, (event) => event.type === "step-done" && step.test(event.step));
  expect(first.result.outcome).toBe("interrupted");
  const { result } = await t.elsewhere({ env: { AWS_REGION: "us-west-2" } }).run(WITH_DATA);
  expect([result.stuck, result.outcome, t.cloud.harm, t.cluster.harm]).toEqual([[], "done", [], []]);
  expect(t.remaining()).toEqual(t.staying);
  expect(t.remaining()).not.toContain(loose);
});

it("nobody is told to stop keeping a control plane that stays for a refused list", async () => {
  const t = liveBlue();
  t.cloud.denied.add("ListOpenIDConnectProviders");
  const remedy = expect.stringMatching(/^Remove the cause/);
  expect((await t.plan(WHOLE)).blockers).toMatchObject([{ code: "needed-by-kept", remedy }]);
});
