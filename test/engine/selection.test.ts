import { describe, expect, it } from "vitest";
import { CloudError } from "../../src/index.ts";
import { ids, part, Toy, uses } from "./toy.ts";

const BLUE = { tags: { team: "blue" } };

describe("a filter beside named targets alone", () => {
  it("is an error for --stale, which would not narrow them", async () => {
    await expect(new Toy("vm").plan("vm", { stale: true })).rejects.toMatchObject({ code: "bad-filter" });
  });

  it("is an error for a --tag that the target lacks, and that brings in nothing else", async () => {
    await expect(new Toy("vm").plan("vm", BLUE)).rejects.toMatchObject({ code: "idle-flag" });
  });

  it("is a warning for a --tag that widens them", async () => {
    const plan = await new Toy({ net: {}, vm: BLUE }, [uses("vm", "net")]).plan("net", BLUE);
    expect([ids(plan), plan.warnings]).toMatchObject(["vm net", [{ code: "filter-does-not-narrow" }]]);
  });
});

it("does not resume into something that the filter has stopped selecting", async () => {
  const toy = new Toy({ net: BLUE, subnet: {}, port: {}, other: BLUE }, [
    part("subnet", "net", "before"),
    part("port", "subnet", "before"),
  ]);
  toy.beforeWrite = () => Promise.reject(new CloudError("forbidden", "no"));
  expect((await toy.run(["toy"], BLUE)).outcome).toBe("left");
  toy.things.get("net")!.tags = {};
  expect(ids(await toy.plan(["toy"], BLUE))).toBe("other");
});
