import { defineKind, type Resource } from "../../../src/model/index.ts";
import type { Client } from "../api/client.ts";
import { byIds, inProject, type Look } from "../api/readers.ts";
import { SNAPSHOTS, type Snapshot } from "../api/records.ts";
import { byNames, deletion, lastChange, orGaps, resourceOf, sightings, withEvidence } from "../resource.ts";
import { errorEvidence, type Observed, observed, resetAndDelete } from "../storage/cinder.ts";
import { preciousCopy } from "../storage/precious.ts";
import { addMetadata, byMetadata } from "../tags.ts";
import { imagesMadeOf } from "./image.ts";

export function snapshotResource(record: Snapshot, look: Look): Resource<Observed<Snapshot>> {
  const address = look.address("snapshot", record.id);
  const volume = look.address("volume", record.volume_id);
  const reason = "Cinder cannot delete a volume that has a snapshot";
  const remedy = "Add --include snapshots to delete its snapshots too, or keep the volume with --keep.";
  return {
    ...observed(resourceOf("snapshot", SNAPSHOTS, record, look), look),
    sizeGiB: record.size,
    precious: preciousCopy(record),
    facts: [
      { type: "extra", extra: address, owner: volume, include: "snapshots", when: "before", reason },
      { type: "uses", user: address, used: volume, reason, remedy },
    ],
  };
}

export const snapshot = defineKind<Client, Observed<Snapshot>>({
  name: "snapshot",
  summary: "A Cinder snapshot, which cannot outlive its volume",
  testedOn: "real",
  category: "snapshots",
  storesData: true,
  foundByIdOnly: true,
  read: async (refs, look) => sightings(await byIds(look, SNAPSHOTS, refs), (record) => snapshotResource(record, look)),
  inspect: (snapshots, look) => orGaps(imagesMadeOf(snapshots, look), snapshots, "images", look),
  named: async (names, look) => (await byNames(look, SNAPSHOTS, names)).map((record) => snapshotResource(record, look)),
  tagged: async (filter, look) =>
    (await byMetadata(look, SNAPSHOTS, filter)).map((record) => snapshotResource(record, look)),
  leaked: async (look) =>
    (await inProject(look, SNAPSHOTS)).flatMap((record) =>
      withEvidence(snapshotResource(record, look), errorEvidence(record), lastChange(record)),
    ),
  mark: ({ id }, tags, look) => addMetadata(look, SNAPSHOTS, id, tags),
  goals: {
    deleted: {
      ...deletion(SNAPSHOTS, "volume snapshot"),
      observe: ({ raw }) => raw.observation,
      escalations: [resetAndDelete(SNAPSHOTS)],
    },
  },
});
