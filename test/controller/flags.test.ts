import { readFileSync } from "node:fs";
import { join } from "node:path";
import { expect, it } from "vitest";
import { parse } from "yaml";
import { CONTROLLER_FLAGS } from "../../src/cli/controller-flags.ts";
import { DURATION_PATTERN } from "../../src/model/duration.ts";
import { requestSchema } from "../../src/model/request.ts";
import { cliOn } from "../cli/harness.ts";
import { ROOT } from "../support/cli.ts";
import { virtualWorld } from "../support/engine.ts";

it.each([
  ["", /Add --allow/],
  ["--allow asw", /Did you mean "aws"/],
  ["--allow aws:vpc/vpc-1", /a provider and a scope alone/],
  ["--allow aws --shards 0", /between 1 and 64/],
  ["--allow aws --listen 8080", /a host and a port/],
  ["--allow aws --lease-duration 5ms", /between 1s and 1d/],
  ["--allow aws --sweep-limit 5", /Add --sweep/],
  ["--allow aws --machines Fleet", /a Kubernetes name/],
  ["--allow aws --permit everything", /force, unlock, assumeFenced/],
  ["--clusters fleet", /Add --credentials-from fleet/],
  ["--machines a --machines b --credentials-from a", /Add --allow/],
  ["--allow aws --allow-endpoint https://keystone.example", /Add --credentials-from/],
  ["--allow aws --api-share 2", /up to 1/],
])("controller %s is bad input", async (flags, message) => {
  const { code, stderr } = await cliOn(virtualWorld(), []).run(`controller ${flags}`.trim());
  expect([code, stderr]).toEqual([2, expect.stringMatching(message)]);
});

it("documents every flag", () => {
  const manual = readFileSync(join(ROOT, "docs/operator.md"), "utf8");
  expect(CONTROLLER_FLAGS.filter(({ flags }) => !manual.includes(`\`${flags.replace(/[<>]/g, "")}\``))).toEqual([]);
});

it("has a CRD whose spec is a spec file's, without the command", () => {
  const { spec } = parse(readFileSync(join(ROOT, "deploy/crd.yaml"), "utf8"));
  const { properties } = spec.versions[0].schema.openAPIV3Schema.properties.spec;
  const selection = Object.keys(requestSchema.shape).filter((key) => key !== "fenceCommand");
  expect(Object.keys(properties)).toEqual([...selection, "requireApproval", "approvedPlan", "notBefore"]);
  expect([properties.staleAfter.pattern, properties.forceAfter.pattern]).toEqual(
    Array(2).fill(DURATION_PATTERN.source),
  );
});
