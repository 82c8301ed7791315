import {
  command,
  defineKind,
  type Fact,
  type Finding,
  type JsonObject,
  type Observation,
  type Resource,
} from "../../../src/model/index.ts";
import type { Client } from "../api/client.ts";
import { byEach, inProject, type Look, pathOf, perProject } from "../api/readers.ts";
import { SERVERS, SNAPSHOTS, VOLUMES, type Volume } from "../api/records.ts";
import {
  byNames,
  deletion,
  forceCommand,
  lastChange,
  nameOf,
  openstackCommand,
  openstackWords,
  resourceOf,
  sightings,
  withEvidence,
} from "../resource.ts";
import { areApart } from "../sharing.ts";
import { cinderAction, errorEvidence, type Observed, observeStatus, resetAndDelete } from "../storage/cinder.ts";
import { preciousVolume } from "../storage/precious.ts";
import { backUp, backupBlockers, backupName, observeSafetyBackups } from "../storage/safety-backup.ts";
import { isSettling, LET_IT_SETTLE, readVolumes, type Use, type VolumeState, withUses } from "../storage/volumes.ts";
import { addMetadata, byMetadata } from "../tags.ts";
import { snapshotResource } from "./snapshot.ts";
import { attachmentsOf, withFailure } from "./volume-attachment.ts";

interface ObservedVolume extends Observed<Volume> {
  readonly state: VolumeState;
  observeBackups(planned: JsonObject | undefined): Observation;
}

const CLAIMED = new Set(["reserved", "attaching", "detaching", "in-use"]);

/** Its status says that it is attached, or about to be, but nothing has a record of to what. */
function isStranded({ volume, uses }: VolumeState): boolean {
  return CLAIMED.has(volume.status ?? "") && uses.length === 0 && !volume.attachments?.length;
}

function observe(state: VolumeState, look: Look): Observation {
  const { volume, uses } = state;
  const [use] = uses;
  if (use) {
    const heldBy = look.address("volume-attachment", `${volume.id}/${use.serverId}`);
    const reason = `the volume is ${volume.status} for ${nameOf(use.server ?? { id: use.serverId })}`;
    return { state: "held", hold: { code: "volume-attached", reason, remedy: "Plan again, to detach it.", heldBy } };
  }
  if (!isStranded(state)) return observeStatus("volume", volume, look);
  const reset = openstackCommand(look.scope, "volume", "set", "--state", "available", "--detached", volume.id);
  const hold = {
    code: "volume-stranded",
    reason: `the volume is ${volume.status}, but has no attachment`,
    remedy: `Clear the status: ${forceCommand(look.address("volume", volume.id))}. An administrator can too: ${reset}`,
  };
  return isSettling(volume, look)
    ? { state: "held", hold: { ...hold, remedy: LET_IT_SETTLE } }
    : { state: "stuck", hold };
}

export function dyingWith(serverId: string, volumeId: string, preservable: boolean, look: Look): Fact {
  const [owner, part] = [look.address("server", serverId), look.address("volume", volumeId)];
  const reason = "Nova deletes a delete-on-termination volume with its server";
  return { type: "part", part, owner, when: "after", implicit: true, preservable, reason };
}

function useFacts({ volume, canPreserve }: VolumeState, use: Use, look: Look): Fact[] {
  if (use.isOrphan) return [];
  const address = look.address("volume", volume.id);
  const owner = look.address("server", use.serverId);
  const facts: Fact[] = [];
  if (use.diesWithServer) facts.push(dyingWith(use.serverId, volume.id, canPreserve, look));
  // An administrator can attach one project's volume to another's server, which does not make it that server's.
  else if (!areApart(VOLUMES.projectOf?.(volume), use.server?.tenant_id)) {
    facts.push({ type: "extra", extra: address, owner, include: "volumes", reason: "a volume outlives its server" });
  }
  if (use.isBoot) facts.push({ type: "uses", user: owner, used: address, reason: "the server boots from this volume" });
  return facts;
}

function blockers(volume: Volume, look: Look): Fact[] {
  const address = look.address("volume", volume.id);
  const block = (code: string, reason: string, advice: string, ...words: string[]): Fact[] => [
    { type: "blocks", address, code, reason, remedy: `${advice}: ${openstackCommand(look.scope, "volume", ...words)}` },
  ];
  const outside = volume.attachments?.find((attachment) => !attachment.server_id);
  if (outside) {
    const reason = `the volume is attached outside Nova, to ${nameOf({ id: "a host", name: outside.host_name })}`;
    const advice = "Disconnect it there, then remove the record";
    return block("volume-attached-outside", reason, advice, "attachment", "delete", outside.attachment_id ?? "");
  }
  if (volume.status === "awaiting-transfer") {
    const reason = "the volume is on offer to another project";
    return block("volume-in-transfer", reason, "Find the transfer and delete it", "transfer", "request", "list");
  }
  if (!volume.group_id) return [];
  const reason = `the volume is in volume group ${volume.group_id}`;
  const takeOut = command(
    "cinder",
    "--os-volume-api-version=3.13",
    "group-update",
    "--remove-volumes",
    volume.id,
    volume.group_id,
  );
  return [
    { type: "blocks", address, code: "volume-in-group", reason, remedy: `Take it out of the group first: ${takeOut}` },
  ];
}

export function volumeResource(state: VolumeState, look: Look): Resource<ObservedVolume> {
  const { volume, uses, safetyBackups } = state;
  const own = resourceOf("volume", VOLUMES, volume, look);
  const olderCopies = safetyBackups.map(({ id }) => id).sort();
  const observeBackups = (planned: JsonObject | undefined): Observation =>
    observeSafetyBackups(volume, safetyBackups, planned, look.cloudTime(), look.scope);
  return {
    ...own,
    data: olderCopies.length > 0 ? { ...own.data, olderCopies } : own.data,
    sizeGiB: volume.size,
    precious: preciousVolume(volume),
    facts: [...uses.flatMap((use) => useFacts(state, use, look)), ...blockers(volume, look)],
    raw: { record: volume, state, observeBackups, observation: observe(state, look), isAdmin: look.client.isAdmin },
  };
}

export async function volumeResources(volumes: readonly Volume[], look: Look): Promise<Resource<ObservedVolume>[]> {
  return (await withUses(look, volumes)).map((state) => volumeResource(state, look));
}

function leakOf({ raw: { record, state } }: Resource<ObservedVolume>): string | undefined {
  if (record.status === "available") return "attached to nothing";
  if (isStranded(state)) return `it is ${record.status}, but has no attachment`;
  return record.status === "detaching" ? "it is still detaching" : errorEvidence(record);
}

export const volume = defineKind<Client, ObservedVolume>({
  name: "volume",
  summary: "A Cinder volume",
  testedOn: "real",
  needsSecondLook: true,
  category: "volumes",
  storesData: true,
  foundByIdOnly: true,
  read: async (refs, look) => sightings(await readVolumes(look, refs), (state) => volumeResource(state, look)),
  async inspect(volumes, look) {
    const ids = new Set(volumes.map(({ id }) => id));
    const snapshots = await perProject(look, volumes, (project, some) => {
      const filters = some.map(({ id }) => ({ volume_id: id }));
      return byEach(look, SNAPSHOTS, filters, project);
    });
    const attachments = volumes.map(async ({ id, raw }): Promise<Finding> => {
      const links = attachmentsOf(raw.state, look);
      // A request for each server is affordable only when one volume is asked about, as by `explain`.
      const isDiagnosis = volumes.length === 1 && look.phase === "plan";
      return {
        about: id,
        resources: isDiagnosis ? await Promise.all(links.map((link) => withFailure(link, look))) : links,
      };
    });
    return [
      ...(await Promise.all(attachments)),
      ...snapshots
        .filter(({ volume_id }) => ids.has(volume_id))
        .map((record) => ({ about: record.volume_id, resources: [snapshotResource(record, look)] })),
      ...(look.options.snapshotFirst ? await backupBlockers([...ids], look) : []),
    ];
  },
  named: async (names, look) => volumeResources(await byNames(look, VOLUMES, names), look),
  async tagged(filter, look) {
    const [key = ""] = Object.keys(filter);
    const candidates = (await byMetadata(look, VOLUMES, filter)).filter(({ metadata }) => metadata && key in metadata);
    return volumeResources(candidates, look);
  },
  leaked: async (look) =>
    (await volumeResources(await inProject(look, VOLUMES), look)).flatMap((found) =>
      withEvidence({ ...found, idle: found.status === "available" }, leakOf(found), lastChange(found.raw.record)),
    ),
  mark: ({ id }, tags, look) => addMetadata(look, VOLUMES, id, tags),
  goals: {
    deleted: {
      ...deletion(VOLUMES, "volume"),
      observe: ({ raw }) => raw.observation,
      escalations: [
        {
          describe: "if it is reserved for nothing, give up the reservation",
          applies: ({ status, raw }) => isStranded(raw.state) && (status === "reserved" || status === "attaching"),
          act: ({ id }, look) => cinderAction(look, VOLUMES, id, { "os-unreserve": {} }),
        },
        {
          describe: "if it is in use by nothing, mark it detached",
          applies: ({ raw }) => isStranded(raw.state),
          act: ({ id }, look) => cinderAction(look, VOLUMES, id, { "os-detach": {} }),
        },
        {
          describe: "as an administrator, reset a status that no attachment explains",
          applies: ({ raw }) => raw.isAdmin && isStranded(raw.state),
          act: ({ id }, look) =>
            cinderAction(look, VOLUMES, id, { "os-reset_status": { status: "available", attach_status: "detached" } }),
        },
        resetAndDelete(VOLUMES),
      ],
    },
    preserved: {
      observe: ({ raw }) => ({ state: raw.state.uses.some((use) => use.diesWithServer) ? "ready" : "reached" }),
      async act({ id, raw }, { client }) {
        const body = { volumeAttachment: { volumeId: id, delete_on_termination: false } };
        for (const { serverId } of raw.state.uses.filter((use) => use.diesWithServer)) {
          await client.request("compute", "PUT", `${pathOf(SERVERS, serverId)}/os-volume_attachments/${id}`, { body });
        }
      },
      native: ({ id, raw }, scope) => [
        ...openstackWords(scope, "--os-compute-api-version=2.85", "server", "volume", "set"),
        ...["--preserve-on-termination", raw.state.uses[0]?.serverId ?? "", id],
      ],
      typicalMs: 100,
    },
    snapshotted: {
      observe: ({ raw, planned }) => raw.observeBackups(planned),
      act: ({ raw }, look) => backUp(raw.record, look),
      native: ({ id }, scope) =>
        openstackWords(scope, "volume", "backup", "create", "--force", "--name", backupName(id), id),
      typicalMs: 20_000,
      patienceMs: 6 * 3_600_000,
    },
  },
});
