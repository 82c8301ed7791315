// Each engine has journals of its own, so every second run here has lost the first one's.
import { describe, expect, test } from "vitest";
import { connection, splitCluster } from "./support.ts";

export const consumed = (id: number) => `juju@edge:relation/admin/k8s-worker/${id}`;
const briefly = { timeoutMs: 60_000 };

/** For targets in the offering model, and in the consuming one. */
export function trailCases(offering: string[], consuming: string[]) {
  describe("with the journal lost", () => {
    const version = { maas: "4.0.12", edge: "2.9.47" } as const;

    test.each(offering)("%s still leads to the consumer's half, once its own has gone", async (target) => {
      const { engine, consumer, offerer, juju } = splitCluster({ version });
      const slow = consumer.state.relations.get(1)!;
      slow.unremovable = true;
      await engine().run({ targets: [target] }, briefly);
      expect(offerer.state.relations.has(24)).toBe(false);
      const again = await engine().run({ targets: [target] }, briefly);
      expect(again.result.stuck.map(({ address }) => address)).toContain(consumed(1));
      slow.unremovable = false;
      const last = engine();
      const plan = await last.plan({ targets: [target] });
      juju.removal.settle(consumer.state);
      expect([(await last.apply(plan)).outcome, consumer.state.relations.has(1)]).toEqual(["done", false]);
    });

    test.each(consuming)("%s still leads to the offerer's connection, which never heard", async (target) => {
      const { engine, consumer, juju } = splitCluster({ version });
      juju.removal.losesMessage = ({ id }) => id === 1;
      await engine().run({ targets: [target] }, briefly);
      expect(consumer.state.relations.has(1)).toBe(false);
      const { result, vanished } = await engine().run({ targets: [target], force: true });
      expect(result.outcome).toBe("done");
      expect(vanished).toContain(connection(24));
      expect((await engine().plan({ targets: [target] })).steps).toEqual([]);
    });
  });
}
