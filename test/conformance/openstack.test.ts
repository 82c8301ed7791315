import { describe, it } from "vitest";
import { cases } from "./openstack/cases.ts";
import { inSandbox } from "./openstack/sandbox.ts";

const LIKE_THE_LAB = { backupService: false };

describe("the simulated OpenStack", () => {
  for (const [name, steps] of cases) it(name, () => inSandbox(steps, LIKE_THE_LAB));
});
