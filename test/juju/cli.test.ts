import { expect, test } from "vitest";
import { cliOn } from "../cli/harness.ts";
import { OFFERER, orphanedCluster } from "./support.ts";

test("orphans are refused with exit 4, and one that no force removes ends in exit 3 with a diagnosis", async () => {
  const { world, juju, offerer } = orphanedCluster();
  offerer.state.relations.get(24)!.unremovable = true;
  const { run, writes } = cliOn(world, [juju]);
  expect((await run(`apply ${OFFERER} --yes`)).code).toBe(4);
  expect(writes()).toEqual([]);
  const { code, stdout } = await run(`apply ${OFFERER} --yes --force-after 20s --timeout 5m`);
  expect(code).toBe(3);
  const diagnosis = stdout.slice(stdout.indexOf("Stuck")).replace(/\s+/g, " ");
  for (const text of ["on none of your controllers", "force the offer", "force the model", "no API call repairs"])
    expect(diagnosis).toContain(text);
});
