import { compareText, defineKind, type Finding, type Resource } from "../../../src/model/index.ts";
import { groupBy } from "../../common/collections.ts";
import type { Client } from "../api/client.ts";
import { byEach, byIds, inProject, type Look, perProject } from "../api/readers.ts";
import { BACKUPS, type Backup } from "../api/records.ts";
import { byNames, deletion, lastChange, remove, resourceOf, sightings, withEvidence } from "../resource.ts";
import { errorEvidence, type Observed, observed, resetAndDelete } from "../storage/cinder.ts";
import { preciousCopy } from "../storage/precious.ts";
import { isSafetyBackup, unlessNoService } from "../storage/safety-backup.ts";

const NO_SERVICE = {
  code: "no-backup-service",
  reason: "only cinder-backup can delete a backup, and it is not running",
  remedy: "Ask an administrator to start it, or keep the backup with --keep.",
};

export function backupResource(record: Backup, look: Look): Resource<Observed<Backup>> {
  // Otherwise running the same command again would delete the only copy.
  const isOnlyCopy = isSafetyBackup(record) && record.status !== "error";
  return {
    ...observed(resourceOf("backup", BACKUPS, record, look), look),
    sizeGiB: record.size,
    precious: preciousCopy(record),
    protectedBecause: isOnlyCopy ? "--snapshot-first made it; rename it to let it go" : undefined,
  };
}

/** Cinder does not say what an incremental backup builds on. It is the volume's backup before it. */
function chain(backups: readonly Backup[], look: Look): Finding[] {
  const oldestFirst = backups
    .filter(({ status }) => status !== "error")
    .sort(
      (a, b) =>
        compareText(a.created_at ?? "", b.created_at ?? "") || Number(a.is_incremental) - Number(b.is_incremental),
    );
  return oldestFirst.flatMap((next, index): Finding[] => {
    const parent = oldestFirst[index - 1];
    if (!next.is_incremental || !parent?.has_dependent_backups) return [];
    const [user, used] = [look.address("backup", next.id), look.address("backup", parent.id)];
    const reason = "an incremental backup builds on the one before it";
    return [
      { about: parent.id, resources: [backupResource(next, look)], facts: [{ type: "uses", user, used, reason }] },
    ];
  });
}

export const backup = defineKind<Client, Observed<Backup>>({
  name: "backup",
  summary: "A Cinder volume backup; incremental ones go newest first",
  testedOn: "sandbox",
  storesData: true,
  read: async (refs, look) => sightings(await byIds(look, BACKUPS, refs), (record) => backupResource(record, look)),
  async inspect(backups, look) {
    const parents = backups.filter(({ raw }) => raw.record.has_dependent_backups);
    const siblings = await perProject(look, parents, (project, some) => {
      const filters = [...new Set(some.map(({ raw }) => raw.record.volume_id))].map((id) => ({ volume_id: id }));
      return byEach(look, BACKUPS, filters, project);
    });
    const ids = new Set(parents.map(({ id }) => id));
    return [...groupBy(siblings, (record) => record.volume_id).values()]
      .flatMap((ofVolume) => chain(ofVolume, look))
      .filter(({ about }) => ids.has(about));
  },
  named: async (names, look) => (await byNames(look, BACKUPS, names)).map((record) => backupResource(record, look)),
  tagged: async (_filter, look) => (await inProject(look, BACKUPS)).map((record) => backupResource(record, look)),
  leaked: async (look) =>
    (await inProject(look, BACKUPS)).flatMap((record) =>
      withEvidence(backupResource(record, look), errorEvidence(record), lastChange(record)),
    ),
  goals: {
    deleted: {
      ...deletion(BACKUPS, "volume backup"),
      observe: ({ raw }) => raw.observation,
      act: (resource, look) => remove(look, BACKUPS, resource).catch(unlessNoService(NO_SERVICE)),
      escalations: [resetAndDelete(BACKUPS)],
      typicalMs: 5000,
    },
  },
});
