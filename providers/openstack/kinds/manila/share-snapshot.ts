import { manilaKind } from "../../declaring/manila-kind.ts";
import { SHARE_SNAPSHOTS } from "../../services/manila.ts";
import { holdsItsSource } from "../../storage/snapshots.ts";

export const shareSnapshot = manilaKind(SHARE_SNAPSHOTS, {
  name: "share-snapshot",
  summary: "A snapshot of a Manila share, which cannot outlive that share",
  testedOn: "real",
  category: "snapshots",
  // It is data in its own right, so that it stays with its share even if a list has left that share out.
  describe: (_raw, _self, { options }) =>
    options.include.includes("snapshots")
      ? {}
      : { precious: { include: "data", reason: "it is a snapshot of a share" } },
  refs: {
    share: {
      ids: ({ share_id }) => share_id,
      facts: holdsItsSource("Manila", "share"),
      search: (shares, context) => SHARE_SNAPSHOTS.naming(context, "share_id", shares),
    },
  },
});
