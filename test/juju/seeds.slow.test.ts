import { expect, test } from "vitest";
import { JUJU_VERSIONS } from "../../sandbox/juju/index.ts";
import { runWithLoss } from "./support.ts";

const BATCH = 20;
const firstSeeds = Array.from({ length: 200 / BATCH }, (_, index) => 1 + index * BATCH);

test.each(firstSeeds)(
  "under delay and loss, everything goes and only orphans are forced (from seed %i)",
  async (first) => {
    let withLoss = 0;
    for (let seed = first; seed < first + BATCH; seed++) {
      const versions = { maas: JUJU_VERSIONS[(seed >> 1) % 4]!, edge: JUJU_VERSIONS[(seed >> 3) % 4]! };
      const { seen, wanted, lost } = await runWithLoss(seed, versions);
      expect(seen, `seed ${seed}`).toEqual(wanted);
      if (lost.length > 0) withLoss++;
    }
    expect(withLoss).toBeGreaterThan(BATCH / 4);
  },
);
