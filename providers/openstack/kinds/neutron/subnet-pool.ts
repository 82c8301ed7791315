import { indexBy } from "../../../common/collections.ts";
import { Collection } from "../../api/collection.ts";
import { type CloudRecord, idsOf } from "../../api/records.ts";
import { neutronKind } from "../../declaring/neutron-kind.ts";
import { onlyIfNamed, usedBy } from "../../projects/sharing.ts";
import { neutron, SUBNETS } from "../../services/neutron.ts";

interface SubnetPool extends CloudRecord {
  readonly shared?: boolean;
}

const POOLS = new Collection<SubnetPool>(neutron, "subnetpool", { isExtension: true });

export const subnetPool = neutronKind(POOLS, {
  name: "subnet-pool",
  summary: "A Neutron subnet pool, which is deleted after the subnets that were allocated from it",
  testedOn: "real",
  terraform: ["networking_subnetpool"],
  // Only a stack has one as a part, which is not worth a search for marks in every plan.
  mark: undefined,
  describe: ({ shared }, self) => ({
    facts: shared ? [onlyIfNamed(self, "shared", "it is a shared pool, which every project can use")] : [],
  }),
  async inspect(pools, context) {
    const subnets = await SUBNETS.where(context, "subnetpool_id", idsOf(pools));
    const takenFrom = indexBy(subnets, ({ subnetpool_id }) => [subnetpool_id]);
    return pools.map((pool) => {
      const projects = takenFrom(pool.id).map(({ project_id }) => project_id);
      return usedBy(pool, projects, "has a subnet from it", context);
    });
  },
});
