import { scenarios as aws } from "./aws/scenarios.ts";
import type { Scenario } from "./core/scenario.ts";
import { scenarios as juju } from "./juju/scenarios.ts";
import { scenarios as kubernetes } from "./kubernetes/scenarios.ts";
import { scenarios as openstack } from "./openstack/scenarios.ts";

/** The ready-made worlds that `teardown demo` offers. */
export const scenarios: readonly Scenario[] = [...openstack, ...aws, ...kubernetes, ...juju];
