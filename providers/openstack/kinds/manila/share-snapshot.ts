import { manilaKind } from "../../declaring/manila-kind.ts";
import { SHARE_SNAPSHOTS } from "../../services/manila.ts";
import { preciousCopy } from "../../storage/precious.ts";
import { holdsItsSource } from "../../storage/snapshots.ts";

const OF_A_CLAIM = { include: "snapshots", reason: "it is a snapshot of a Kubernetes PVC's share" } as const;

export const shareSnapshot = manilaKind(SHARE_SNAPSHOTS, {
  name: "share-snapshot",
  summary: "A snapshot of a Manila share, which cannot outlive that share",
  testedOn: "real",
  category: "snapshots",
  describe: (raw) => ({
    precious: raw.description?.includes("manila.csi.openstack.org") ? OF_A_CLAIM : preciousCopy(raw),
  }),
  refs: {
    share: {
      ids: ({ share_id }) => share_id,
      facts: holdsItsSource("Manila", "share"),
      search: (shares, context) => SHARE_SNAPSHOTS.naming(context, "share_id", shares),
    },
  },
});
