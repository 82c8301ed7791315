import { describe, expect, it } from "vitest";
import { CloudError } from "../../src/index.ts";
import { ids, part, Toy } from "./toy.ts";

const BLUE = { tags: { team: "blue" } };

describe("a filter beside named targets alone", () => {
  it("is an error for --stale, which would not narrow them", async () => {
    await expect(new Toy("vm").plan("vm", { stale: true })).rejects.toMatchObject({ code: "bad-filter" });
  });

  it("is a warning for --tag, which can only widen them", async () => {
    expect((await new Toy("vm").plan("vm", BLUE)).warnings).toMatchObject([{ code: "filter-does-not-narrow" }]);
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
