import { compareText, type Resource } from "../../../../src/model/index.ts";
import { groupBy } from "../../../common/collections.ts";
import { type ItemFinding, moving, uses } from "../../../kit/index.ts";
import type { OpenStackContext } from "../../api/client.ts";
import { idsOf } from "../../api/records.ts";
import { cinderKind } from "../../declaring/cinder-kind.ts";
import { BACKUPS, type Backup } from "../../services/cinder.ts";
import { preciousCopy } from "../../storage/precious.ts";
import { isSafetyBackup, unlessNoService } from "../../storage/safety-backup.ts";

const NO_SERVICE = {
  code: "no-backup-service",
  reason: "only cinder-backup can delete a backup, and it is not running",
  remedy: "Ask an administrator to start cinder-backup, or keep the backup with --keep.",
};

/** Cinder does not say what an incremental backup builds on. It is the volume's backup before it. */
function chain(backups: readonly Backup[], context: OpenStackContext): ItemFinding<Backup>[] {
  const oldestFirst = backups
    .filter(({ status }) => status !== "error")
    .sort(
      (a, b) =>
        compareText(a.created_at ?? "", b.created_at ?? "") || Number(a.is_incremental) - Number(b.is_incremental),
    );
  return oldestFirst.flatMap((next, index) => {
    const parent = oldestFirst[index - 1];
    if (!next.is_incremental || !parent?.has_dependent_backups) return [];
    const [user, used] = [context.address("backup", next.id), context.address("backup", parent.id)];
    return {
      about: parent.id,
      items: [next],
      facts: uses(user, used, "an incremental backup builds on the one before it"),
    };
  });
}

export const backup = cinderKind(BACKUPS, {
  name: "backup",
  summary: "A Cinder volume backup; incremental backups are deleted newest first",
  testedOn: "sandbox",
  // Cinder has a backup's metadata only from 3.43, so it is neither filtered nor marked by that.
  listing: { byTags: undefined },
  mark: undefined,
  describe(raw) {
    // Otherwise running the same command again would delete the only copy.
    const isOnlyCopy = isSafetyBackup(raw) && raw.status !== "error";
    const protectedBecause = isOnlyCopy
      ? "--snapshot-first made this backup; rename the backup to allow its deletion"
      : undefined;
    return { precious: preciousCopy(raw), protectedBecause };
  },
  foundFrom: {
    async backup(backups: readonly Resource<Backup>[], context) {
      const parents = backups.filter(({ raw }) => raw.has_dependent_backups);
      const volumes = parents.map(({ raw, data }) => ({ id: raw.volume_id, data }));
      const siblings = groupBy(await BACKUPS.naming(context, "volume_id", volumes), (each) => each.volume_id);
      const ids = new Set(idsOf(parents));
      return [...siblings.values()].flatMap((each) => chain(each, context)).filter(({ about }) => ids.has(about));
    },
  },
  delete: {
    // Cinder accepts the deletion of a backup that never reached a host, whether or not any host could do it.
    observe: ({ raw }) =>
      raw.status === "deleting" ? moving("deleting, which ends only if cinder-backup is running") : raw.observation,
    act: (resource, context) => BACKUPS.remove(context, resource).catch(unlessNoService(NO_SERVICE)),
    typicalMs: 5000,
  },
});
