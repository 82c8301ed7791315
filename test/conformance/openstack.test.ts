import { describe, it } from "vitest";
import { cases } from "./openstack/cases.ts";
import { inSandbox } from "./openstack/sandbox.ts";

describe("the simulated OpenStack", () => {
  for (const [name, steps] of cases) it(name, () => inSandbox(steps));
});
