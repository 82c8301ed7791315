import { expect, it } from "vitest";
import { REQUEST_KEYS, reword } from "../../src/model/dialect.ts";
import { at, Toy, uses } from "../engine/toy.ts";

it.each([
  ["Add --include snapshots to delete them.", "Add include: [snapshots] to delete them."],
  ["--include covers it, with --force-after 5m", "include covers it, with forceAfter: 5m"],
  ["Name it, or --keep aws@eu-west-1:vpc/vpc-1.", "Name it, or keep: [aws@eu-west-1:vpc/vpc-1]."],
  ["Name it, or --keep it.", "Name it, or list it in keep."],
  ["Take it off the --keep list.", "Take it off the keep list."],
  ["Run the same command again, or add --force.", "Try again, or add force: true."],
  [
    "first run teardown free kubernetes:pod/a/b --force --include data.",
    "first make a request with {action: free, targets: [kubernetes:pod/a/b], force: true, include: [data]}.",
  ],
  ["see kubectl delete pod x --force; or add --unlock", "see kubectl delete pod x --force; or add unlock: true"],
])("%s", (advice, reworded) => {
  expect(reword(advice, REQUEST_KEYS)).toBe(reworded);
});

it("names a request's keys in a plan, a status and an error, by default", async () => {
  const toy = new Toy("vm user", [uses("user", "vm")]);
  const teardown = toy.engine({ advice: undefined });
  const request = { targets: [at("vm")] };
  const plan = await toy.clock.run(teardown.plan(request));
  const { status } = await toy.clock.run(teardown.reconcile(request));
  const error = await toy.clock.run(teardown.apply(plan)).catch(({ message }) => message);
  for (const text of [plan.blockers[0]!.remedy, status.message, error]) expect(text).toContain("cascade: true");
  await expect(teardown.plan({ ...request, volume: "a" })).rejects.toThrow("stale: true");
});
