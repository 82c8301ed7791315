import { describe, expect, it } from "vitest";
import { aws } from "../../providers/aws/index.ts";
import { CloudError } from "../../src/index.ts";
import { keepingFlags } from "../../src/model/advice.ts";
import { applyCommand } from "../../src/model/index.ts";
import { at, Toy } from "./toy.ts";

const byHand = { native: ({ id }: { id: string }) => ["toy", "delete", id] };

describe("a suggested command", () => {
  async function remedyFor(suggested: string, ...flags: string[]) {
    const remedy = `Power it off, and run ${applyCommand(at(suggested), ...flags)}.`;
    const toy = new Toy("node other precious", [
      { type: "blocks", address: at("node"), code: "x", reason: "x", remedy },
    ]);
    const engine = toy.engine({ sharedFlags: [["--state-dir", "my runs"]] });
    const request = { targets: [at("node")], keep: [at("precious")], include: ["machines" as const], unlock: true };
    return (await toy.clock.run(engine.plan(request))).blockers[0]?.remedy.replaceAll("toy@here:thing/", "");
  }

  it("for the same target keeps every flag, each once", async () => {
    expect(await remedyFor("node", "--assume-fenced", "--unlock")).toBe(
      "Power it off, and run teardown apply node --include machines --keep precious --state-dir 'my runs' --assume-fenced --unlock.",
    );
  });

  it("for another keeps the guards, and not the consent to delete more", async () => {
    expect(await remedyFor("other")).toBe(
      "Power it off, and run teardown apply other --keep precious --state-dir 'my runs'.",
    );
  });
});

describe("the cloud's own command", () => {
  it("is given when only our access is lacking", async () => {
    const toy = Object.assign(new Toy("vm"), { deleted: byHand });
    toy.beforeWrite = () => Promise.reject(new CloudError("forbidden", "no"));
    expect((await toy.run("vm")).stuck).toMatchObject([{ code: "forbidden", native: "toy delete vm" }]);
  });

  it.each(["held", "stuck"] as const)("is not given for what is %s", async (state) => {
    const hold = { code: "saved", reason: "someone has saved it", remedy: "plan again" };
    const toy = Object.assign(new Toy("vm"), { deleted: { ...byHand, observe: () => ({ state, hold }) } });
    const { stuck } = await toy.run("vm");
    expect([stuck[0]?.code, stuck[0]?.native]).toEqual(["saved", undefined]);
    expect((await toy.clock.run(toy.engine().explain(at("vm")))).holders[0]?.cause?.native).toBeUndefined();
  });
});

it("a refusal with no holder in sight gives the cloud's words, and does not send the user to explain", async () => {
  const toy = new Toy("subnet", [{ type: "gap", address: at("subnet"), what: "its databases", reason: "denied" }]);
  toy.beforeWrite = () => Promise.reject(new CloudError("blocked", "DependencyViolation"));
  const [stuck] = (await toy.run("subnet")).stuck;
  expect(stuck?.reason).toMatch(/sees nothing that holds the resource.*DependencyViolation/);
  expect(stuck?.remedy).toMatch(/^(?!.*explain).*could not list its databases/);
  const { holders } = await toy.clock.run(toy.engine().explain(at("subnet")));
  expect(holders[0]?.cause?.evidence).toContain("could not list its databases");
});

it("a suggested command leaves out --snapshot-first where it would be refused for copying nothing", () => {
  const invocation = { request: { snapshotFirst: true }, providers: [aws()], sharedFlags: [], isTarget: () => false };
  const advised = (remedy: string) => keepingFlags({ remedy }, invocation).remedy.includes("--snapshot-first");
  const suggestions = [
    applyCommand("aws@eu-west-1:snapshot/snap-1"),
    applyCommand("aws@eu-west-1:snapshot/snap-1", "--cascade"),
    applyCommand("aws@eu-west-1:volume/vol-1"),
  ];
  expect(suggestions.map(advised)).toEqual([false, true, true]);
});

describe("a suggested command is never less careful than the one that was run", () => {
  const volume = "aws@eu-west-1:volume/vol-1";
  const advised = (request: object, remedy = applyCommand(volume, "--force")) =>
    keepingFlags({ remedy }, { request, providers: [aws()], sharedFlags: [], isTarget: () => true }).remedy;

  it("copies what a Terraform state wanted a final snapshot of", () => {
    expect(advised({ finalSnapshots: [volume] })).toBe(`teardown apply ${volume} --snapshot-first --force`);
  });

  it("keeps a cluster's data if it is for a cluster", () => {
    const forCluster = applyCommand("aws@eu-west-1:cluster/blue");
    const remedies = [forCluster, applyCommand(volume)].map((each) => advised({ keepClusterData: true }, each));
    expect(remedies).toEqual([`${forCluster} --keep-cluster-data`, applyCommand(volume)]);
  });

  it("cannot be pasted without a list to keep that is too long to repeat", async () => {
    const request = { keep: Array.from({ length: 11 }, (_, at) => `vol-${at}`) };
    const remedy = advised(request);
    expect([remedy, advised(request, remedy)]).toEqual([
      expect.stringContaining("--keep YOUR_KEEP_LIST --force"),
      remedy,
    ]);
    const toy = new Toy("vm");
    const pasted = toy.engine().plan({ targets: [at("vm")], keep: ["YOUR_KEEP_LIST"] });
    await expect(toy.clock.run(pasted)).rejects.toMatchObject({ code: "bad-address" });
  });
});
