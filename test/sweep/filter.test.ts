import fc from "fast-check";
import { describe, expect, test } from "vitest";
import type { Fact, TeardownRequest } from "../../src/index.ts";
import { parseExpiry } from "../../src/model/filter/expiry.ts";
import { filterOf } from "../../src/model/filter/filter.ts";
import { matchesGlob, parseGlob } from "../../src/model/filter/glob.ts";
import { hintOf } from "../../src/model/filter/hint.ts";
import { matchOf } from "../../src/model/filter/matching.ts";
import { selectionKey } from "../../src/model/request.ts";
import { at, extra, part, Toy, uses } from "../engine/toy.ts";
import { deletedBy } from "../support/engine.ts";
import { DAY_MS, FUTURE, PAST } from "./support.ts";

const matches = (selector: string, tags: Record<string, string>) =>
  matchOf(filterOf({ selectors: [selector] }), { kind: "thing", id: "a", tags, raw: {} }) !== undefined;

describe("a selector", () => {
  const TAGS = { env: "ci", pr: "12", "aws:cloudformation:stack-name": "web", team: "web shop", plain: "" };

  test.each([
    ...[
      "env",
      "env=ci",
      "env==ci",
      " env = ci , pr ",
      "env!=prod",
      "tier!=db",
      "env in (a, ci)",
      "env in(ci)",
      "!tier",
    ],
    ...["env notin (a,b)", "tier notin (db)", "pr>11", "pr<13", "aws:cloudformation:stack-name=web", 'team="web shop"'],
    ...["plain", 'plain=""', "!constructor", "!__proto__"],
  ])("%s matches", (selector) => expect(matches(selector, TAGS)).toBe(true));

  test.each([
    "tier",
    "Env=ci",
    "env=CI",
    "env=c",
    "env!=ci",
    "env=ci,pr=1",
    "env notin (ci)",
    "!env",
    "pr>12",
    "env>0",
    "toString",
  ])("%s does not", (selector) => expect(matches(selector, TAGS)).toBe(false));

  test.each([
    ...[" ", "env=", "env!=", "=ci", "env=ci,", ",env", "env in ()", "env in (a,)", '""'].map((text) => [
      text,
      /is empty/,
    ]),
    ...["env=$ENV", "env!={{env}}"].map((text) => [text, /variable/]),
    ["env!=prod*", /no wildcards/],
    ["pr>soon", /whole numbers/],
    ...[
      "env!=prod staging",
      "env=a|b",
      "env=ci && pr",
      "!env=ci",
      "env in a",
      "env=~ci",
      "env=ci\u200b",
      "env\npr",
    ].map((text) => [text, /Write terms/]),
  ] as [string, RegExp][])("%j is refused", (selector, why) => expect(() => matches(selector, {})).toThrow(why));

  test("the list that is asked for covers every alternative", () => {
    const hint = (...selectors: string[]) => hintOf(filterOf({ selectors }));
    expect(hint("env=a,pr", "env in (b,c)")).toEqual({ tags: { env: ["a", "b", "c"] } });
    expect(hint("env=a", "env")).toEqual({ tagKey: "env" });
    for (const other of ["team=web", "env!=a", "!env"]) expect(hint("env=a", other)).toEqual({});
  });
});

test.each([
  ["ci-*", "ci-", true],
  ["ci-*", "my-ci-1", false],
  ["ci-?", "ci-12", false],
  ["pr-[0-9]*-db", "pr-12-db-db", true],
  ["pr-[!0-9]*", "pr-1", false],
  ["a.c", "abc", false],
  ["a\\*", "ab", false],
  ["/aws/*", "/aws/lambda/x", true],
  [`${"*a".repeat(40)}b`, "a".repeat(200), false],
])("the pattern %s and the name %s", (pattern, name, expected) => {
  expect(matchesGlob(parseGlob(pattern), name)).toBe(expected);
});

test.each(["^ci-.*", "ci-{a,b}", "a,b", "ci-$PR", "ci-[0-9", " "])("the pattern %j is refused", (pattern) => {
  expect(() => parseGlob(pattern)).toThrow(/is not a name pattern/);
});

describe("an expiry", () => {
  test.each([
    ["2027-04-03", "2027-04-04T00:00:00Z"],
    ["20270403", "2027-04-04T00:00:00Z"],
    ["2027-04-03T18:30:15.5Z", "2027-04-03T18:30:15Z"],
    [" 2027-04-03 18:30 ", "2027-04-03T18:30:00Z"],
    ["2027-04-03T183000Z", "2027-04-03T18:30:00Z"],
    ["2027-04-03T18:30-08:00", "2027-04-04T02:30:00Z"],
    ["2027-04-03T18:30:00+0530", "2027-04-03T13:00:00Z"],
  ])("%j ends at %s", (text, end) => expect(parseExpiry(text)).toEqual({ at: Date.parse(end) }));

  test.each([
    ["36h", 1.5],
    ["7d", 7],
    ["2w", 14],
    ["P1DT12H", 1.5],
  ])("%s lasts %d days", (text, days) => {
    expect(parseExpiry(text)).toEqual({ afterMs: days * DAY_MS });
  });

  test.each([
    ...[
      "03/04/2027",
      "03-04-2027",
      "03042027",
      "2027-02-30",
      "2027-13-01",
      "2027-04",
      "2027",
      "2027-04-03T25:00",
      "Apr 3 2027",
    ],
    ...["", "never", "0", "0s", "24", "-1d", "3M", "P1M", "P", "1798761600", "0001-01-01T00:00:00Z", "1970-01-01"],
  ])("%j is not read", (text) => expect(parseExpiry(text)).toBeUndefined());
});

test("a request without the later keys has the digest that its journals and marks were stored under", () => {
  expect(selectionKey({ targets: ["aws"], tags: { env: "ci" }, except: ["keep"] })).toBe("db0c6264a21522cd3097");
});

describe("adding a flag never selects more", () => {
  const NOW = new Toy("a").clock.now();
  const IDS = [..."abcdefg"];
  /** Not a reason of its own, such as its age, its expiry or an exception. */
  const HELD_BY_ANOTHER = /is kept|cannot be deleted|is not being deleted/;
  const maybe = <T>(...values: T[]) => fc.constantFrom<T | undefined>(undefined, ...values);
  const thing = fc.record({
    name: maybe("ci-1", "ci-2", "web"),
    createdAt: maybe(...[1, 10, 30].map((days) => NOW - days * DAY_MS)),
    tags: fc.record(
      {
        env: fc.constantFrom("ci", "ci", "prod"),
        team: fc.constantFrom("a", "b"),
        expires: fc.constantFrom(PAST, PAST, FUTURE, "5d", "20d", "03/04/2027"),
      },
      { requiredKeys: [] },
    ),
  });
  const RELATIONS: ((one: string, other: string) => Fact)[] = [
    (one, other) => part(one, other, "before"),
    (one, other) => part(other, one, "after"),
    (one, other) => extra(other, one),
    (one, other) => ({ type: "wants", user: at(one), used: at(other), reason: "it wants it" }),
    uses,
  ];
  // Each runs from an earlier thing to a later one, so there is no cycle.
  const relation = fc
    .tuple(fc.nat(RELATIONS.length - 1), fc.nat(5), fc.nat(5))
    .map(([type, one, gap]) => RELATIONS[type]!(IDS[one]!, IDS[one + 1 + (gap % (6 - one))]!));
  const FLAGS = {
    tags: fc.constantFrom<Record<string, string>>({ env: "ci" }, { team: "a" }),
    selectors: fc.constantFrom(["env"], ["env!=prod"], ["team=a", "env=ci"]),
    names: fc.constantFrom(["ci-*"], ["*"], ["ci-1", "web"]),
    olderThan: fc.constantFrom("5d", "20d"),
    expired: fc.constant("expires"),
    except: fc.constantFrom(["team=b"], ["env=prod", "!team"]),
  };
  const keys = Object.keys(FLAGS) as (keyof typeof FLAGS)[];
  const reach = fc.record(
    { cascade: fc.constant(true), include: fc.constant(["volumes" as const]) },
    { requiredKeys: [] },
  );

  test("a selector does not lend a container the age of something that has no expiry", async () => {
    const [tags, createdAt] = [{ env: "ci" }, NOW - 30 * DAY_MS];
    const toy = new Toy({ a: { tags, createdAt }, b: { tags: { ...tags, expires: "5d" } } }, [
      part("a", "b", "before"),
    ]);
    for (const more of [{}, { selectors: ["env"] }]) {
      const plan = await toy.clock.run(toy.engine().plan({ targets: ["toy"], expired: "expires", ...more }));
      expect(deletedBy(plan)).toEqual([]);
    }
  });

  test("in random worlds, by what the whole plan deletes", async () => {
    let [narrowed, widened] = [0, 0];
    const property = fc.asyncProperty(
      fc.array(thing, { minLength: IDS.length, maxLength: IDS.length }),
      fc.array(relation, { maxLength: 6 }),
      fc.record(FLAGS),
      fc.shuffledSubarray(keys, { minLength: 2, maxLength: 4 }),
      reach,
      async (things, relations, flags, [added, ...given], more) => {
        const toy = new Toy(
          Object.fromEntries(things.map((each, index) => [IDS[index]!, each])),
          structuredClone(relations),
        );
        const engine = toy.engine({ guards: { allow: { toy: ["one"] } } });
        const planOf = async (chosen: typeof keys) => {
          const request: TeardownRequest = {
            targets: ["toy"],
            ...more,
            ...Object.fromEntries(chosen.map((key) => [key, flags[key]])),
          };
          return toy.clock.run(engine.plan(request));
        };
        const plans = [await planOf(given), await planOf([...given, added!])] as const;
        const [wide = [], narrow = []] = plans.map(deletedBy);
        // The one way to delete more: the wider filter selects it too, but also something blocked, which stays whole.
        const { left = [], kept } = plans[0];
        const heldUp = kept.filter(({ reason }) => left.length > 0 && HELD_BY_ANOTHER.test(reason));
        const excused = new Set([...left, ...heldUp].map(({ address }) => address));
        const vias = new Map(plans[1].steps.map(({ address, goal, via }) => [`${goal} ${address}`, via]));
        const isExcused = (address?: string): boolean =>
          address !== undefined && (excused.has(address) || isExcused(vias.get(`deleted ${address}`)));
        const extras = narrow.filter((address) => !wide.includes(address));
        expect(extras.filter((address) => !isExcused(address))).toEqual([]);
        if (extras.length > 0) widened++;
        if (narrow.length > 0 && narrow.length < wide.length) narrowed++;
      },
    );
    await fc.assert(property, { seed: 20, numRuns: Number(process.env.RUNS ?? 300) });
    expect(narrowed).toBeGreaterThan(20);
    expect(widened).toBeLessThan(narrowed / 10);
  }, 600_000);
});
