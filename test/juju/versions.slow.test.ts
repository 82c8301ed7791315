import { describe, expect, test } from "vitest";
import { JUJU_LOGINS, JUJU_VERSIONS } from "../../sandbox/juju/index.ts";
import { CONSUMER, OFFERER, splitCluster } from "./support.ts";
import { QUICK_VERSION, socketCase, versionCases } from "./version-cases.ts";

describe.each(JUJU_VERSIONS.filter((version) => version !== QUICK_VERSION))("on %s", (version) =>
  versionCases(version),
);

describe("a model whose socket outlives it", () => {
  socketCase("4.0.12");
  socketCase("4.0.12", { superuser: true, hangsUpOnMissingModel: true });
});

test.each(JUJU_LOGINS)("a login by %s destroys both models", async (login) => {
  const { engine, left } = splitCluster({ login: { maas: login } });
  expect([(await engine().run({ targets: [CONSUMER, OFFERER] })).result.outcome, left()]).toEqual(["done", []]);
});
