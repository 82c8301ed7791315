import { expect, test } from "vitest";
import { JUJU_VERSIONS } from "../../sandbox/juju/index.ts";
import { runWithLoss } from "./support.ts";

test("over 200 seeds of delay and loss, everything goes and only the orphans are forced", async () => {
  let withLoss = 0;
  for (let seed = 1; seed <= 200; seed++) {
    const versions = { maas: JUJU_VERSIONS[(seed >> 1) % 4]!, edge: JUJU_VERSIONS[(seed >> 3) % 4]! };
    const { seen, wanted, lost } = await runWithLoss(seed, versions);
    expect(seen, `seed ${seed}`).toEqual(wanted);
    if (lost.length > 0) withLoss++;
  }
  expect(withLoss).toBeGreaterThan(80);
});
