import { expect, it } from "vitest";
import {
  allPages,
  assembleKinds,
  declareKind,
  type Listing,
  partOf,
  type Reference,
} from "../../providers/kit/index.ts";
import { CloudError, defineProvider, type Kind } from "../../src/index.ts";
import { engineOn, virtualWorld } from "../support/engine.ts";

type Row = { id: string; zone?: string };
const RECORDS = [
  { id: "www", zone: "ci" },
  { id: "mail", zone: "shop" },
];

const declared = (name: string, listing: Listing<null, Row>, refs = {}) =>
  declareKind(listing, { name, summary: name, testedOn: "sandbox", refs, delete: { act: async () => {} } });
const listed = (all: () => Promise<Row[]>) => ({ id: ({ id }: Row) => id, all });

function pieces(records: Listing<null, Row>, more: Partial<Reference<null, Row>> = {}) {
  const zone: Reference<null, Row> = {
    ids: (row) => row.zone,
    facts: (self, owner) => partOf(self, owner, { when: "before", reason: "it is in the zone" }),
    ...more,
  };
  const zones = listed(async () => [{ id: "ci" }]);
  return [declared("zone", zones), declared("record", records, { zone })];
}

const provider = (kinds: Kind<null>[]) =>
  defineProvider({
    name: "dns",
    kinds,
    defaultScope: () => "default",
    connect: async () => ({ client: null, identity: { id: "dns", label: "dns" }, release() {} }),
  });

const planOf = (...args: Parameters<typeof pieces>) =>
  engineOn(virtualWorld(), [], [provider(assembleKinds(pieces(...args)))]).plan({ targets: ["dns:zone/ci"] });

class Records {
  readonly asked: (readonly string[])[] = [];
  id = ({ id }: Row) => id;
  all = async () => RECORDS;

  async where(_filter: string, values: readonly string[]) {
    this.asked.push(values);
    return RECORDS;
  }
}

it("kinds that were never assembled are refused, since nothing would lead back from a zone to its records", () => {
  expect(() => provider(pieces(new Records()))).toThrow(/assembleKinds/);
});

it("a listing may be a class, and what its filter returns is checked again", async () => {
  const records = new Records();
  const { steps } = await planOf(records, { filter: "zone" });
  expect(steps.map(({ address }) => address.split(":")[1])).toEqual(["record/www", "zone/ci"]);
  expect(records.asked).toEqual([["ci"]]);
});

it("a filter is never sent without a value", async () => {
  const records = new Records();
  await planOf(records, { filter: "zone", values: () => undefined });
  expect(records.asked).toEqual([]);
});

it("a list that is refused is a gap, and one that fails otherwise fails the plan", async () => {
  const failing = (errorClass: "forbidden" | "fatal") =>
    listed(() => Promise.reject(new CloudError(errorClass, "No.")));
  expect((await planOf(failing("forbidden"))).incomplete).toEqual([{ what: "records", reason: "No." }]);
  await expect(planOf(failing("fatal"))).rejects.toThrow("No.");
});

it("pages that lead back to an earlier one are an error, and not a list without end", async () => {
  const next = ["a", "b", "a", undefined];
  await expect(allPages(async () => [[1], next.shift()])).rejects.toThrow(/same page token twice/);
});
