import {
  type Address,
  command,
  type Fact,
  type Finding,
  type JsonObject,
  type Observation,
  type Resource,
} from "../../../../src/model/index.ts";
import { indexBy } from "../../../common/collections.ts";
import { type Describe, extraOf, partOf, REACHED, READY, uses } from "../../../kit/index.ts";
import { forceCommand, openstackCommand, openstackWords } from "../../api/cli.ts";
import type { OpenStackContext } from "../../api/client.ts";
import { idsOf, lastChange, nameOf } from "../../api/records.ts";
import { volumesOfServers, waitUntilSeen } from "../../compute/server-parts.ts";
import { volumesOf } from "../../compute/servers.ts";
import { cinderKind, observeStatus } from "../../declaring/cinder-kind.ts";
import { AT_ONCE_MS, orGaps } from "../../declaring/kind.ts";
import { type Observed, observed } from "../../declaring/stored.ts";
import { areApart } from "../../projects/sharing.ts";
import { VOLUMES, type Volume } from "../../services/cinder.ts";
import { SERVERS, type Server } from "../../services/nova.ts";
import { preciousVolume } from "../../storage/precious.ts";
import { backUp, backupBlockers, backupName, observeSafetyBackups } from "../../storage/safety-backup.ts";
import { isSettling, LET_IT_SETTLE, type Use, type VolumeState, withUses } from "../../storage/volumes.ts";

interface ObservedVolume extends VolumeState, Observed {
  observeBackups(planned: JsonObject | undefined): Observation;
}

const CLAIMED = new Set(["reserved", "attaching", "detaching", "in-use"]);

/** Its status says that it is attached, or about to be, but nothing has a record of to what. */
function isStranded({ status = "", uses, attachments }: VolumeState): boolean {
  return CLAIMED.has(status) && uses.length === 0 && !attachments?.length;
}

function observe(volume: VolumeState, context: OpenStackContext): Observation {
  const [use] = volume.uses;
  if (use) {
    const heldBy = context.address("volume-attachment", `${volume.id}/${use.serverId}`);
    const reason = `the volume is ${volume.status} for ${nameOf(use.server ?? { id: use.serverId })}`;
    return {
      state: "held",
      hold: {
        code: "volume-attached",
        reason,
        remedy: "Plan again. The new plan will detach the volume first.",
        heldBy,
      },
    };
  }
  if (!isStranded(volume)) return observeStatus("volume", volume, context);
  const reset = openstackCommand(context.scope, "volume set --state available --detached", volume.id);
  const hold = {
    code: "volume-stranded",
    reason: `the volume is ${volume.status}, but has no attachment`,
    remedy: `Clear the status: ${forceCommand(context.address("volume", volume.id))}. An administrator can also run: ${reset}`,
  };
  return isSettling(volume, context)
    ? { state: "held", hold: { ...hold, remedy: LET_IT_SETTLE } }
    : { state: "stuck", hold };
}

function dyingWith(server: Address, self: Address, preservable: boolean): Fact[] {
  const reason = "Nova deletes a delete-on-termination volume with its server";
  return partOf(self, server, { when: "after", implicit: true, preservable, reason });
}

function useFacts(volume: VolumeState, use: Use, context: OpenStackContext): Fact[] {
  if (use.isOrphan) return [];
  const [self, server] = [context.address("volume", volume.id), context.address("server", use.serverId)];
  const boot = use.isBoot ? uses(server, self, "the server boots from this volume") : [];
  if (use.diesWithServer) return [...dyingWith(server, self, volume.canPreserve), ...boot];
  // An administrator can attach one project's volume to another's server, which does not make it that server's.
  if (areApart(VOLUMES.projectOf(volume), use.server?.tenant_id)) return boot;
  return [...extraOf(self, server, { include: "volumes", reason: "a volume outlives its server" }), ...boot];
}

function blockers({ id, status, attachments, group_id }: Volume, context: OpenStackContext): Fact[] {
  const address = context.address("volume", id);
  const block = (code: string, reason: string, remedy: string): Fact[] => [
    { type: "blocks", address, code, reason, remedy },
  ];
  const outside = attachments?.find((attachment) => !attachment.server_id);
  if (outside) {
    const reason = `the volume is attached outside Nova, to ${nameOf({ id: "a host", name: outside.host_name })}`;
    const remove = openstackCommand(context.scope, "volume attachment delete", outside.attachment_id ?? "");
    return block(
      "volume-attached-outside",
      reason,
      `Disconnect the volume on that host, then remove the record: ${remove}`,
    );
  }
  if (status === "awaiting-transfer") {
    const remedy = `Find the transfer and delete it: ${openstackCommand(context.scope, "volume transfer request list")}`;
    return block("volume-in-transfer", "the volume is waiting to be transferred to another project", remedy);
  }
  if (!group_id) return [];
  const takeOut = command("cinder", "--os-volume-api-version=3.13", "group-update", "--remove-volumes", id, group_id);
  const reason = `the volume is in volume group ${group_id}`;
  return block("volume-in-group", reason, `Remove the volume from the group first: ${takeOut}`);
}

async function complete(volumes: readonly Volume[], context: OpenStackContext): Promise<ObservedVolume[]> {
  return (await withUses(context, volumes)).map((state) => ({
    ...observed(state, observe(state, context), context),
    observeBackups: (planned) => observeSafetyBackups(state, state.safetyBackups, planned, context),
  }));
}

/** Without Cinder we cannot see whether a volume that would vanish with the server is protected. */
function blockUnseenLosses(finding: Finding, server: Server | undefined, context: OpenStackContext): Finding {
  const doomed = server && volumesOf(server).find((mapped) => mapped.delete_on_termination);
  const gap = finding.facts?.find((fact) => fact.type === "gap");
  if (!doomed || !gap) return finding;
  const reason = `volume ${doomed.id} would be deleted with ${nameOf(server)}, and cannot be read: ${gap.reason}`;
  const remedy = `Try again once this works: ${openstackCommand(context.scope, "volume show", doomed.id)}`;
  return { ...finding, facts: [gap, { type: "blocks", address: gap.address, code: "volume-unseen", reason, remedy }] };
}

async function onServers(
  all: readonly Resource<Server>[],
  context: OpenStackContext,
  describe: Describe<Volume, ObservedVolume>,
): Promise<Finding[]> {
  const servers = all.filter(({ raw }) => volumesOf(raw).length > 0);
  const search = async (): Promise<Finding[]> => {
    const withId = indexBy(await describe(await volumesOfServers(servers, context)), ({ id }) => [id]);
    return servers.flatMap(({ id, raw: server }) =>
      volumesOf(server).map((mapped) => {
        const resources = withId(mapped.id);
        // After a deletion that failed, only Nova still ties it to the server, and the next DELETE takes it.
        const isUntied = resources.some(({ raw }) => raw.uses.every((use) => use.serverId !== id));
        const facts = dyingWith(context.address("server", id), context.address("volume", mapped.id), false);
        return { about: id, resources, facts: mapped.delete_on_termination && isUntied ? facts : [] };
      }),
    );
  };
  const records = new Map(servers.map(({ id, raw }) => [id, raw]));
  const found = await orGaps(search(), servers, "volumes", context);
  return found.map((each) => waitUntilSeen(blockUnseenLosses(each, records.get(each.about), context), context));
}

export const volume = cinderKind<Volume, ObservedVolume>(VOLUMES, {
  name: "volume",
  summary: "A Cinder volume",
  testedOn: "real",
  needsSecondLook: true,
  category: "volumes",
  foundByIdOnly: true,
  terraform: ["blockstorage_volume"],
  listing: { complete },
  freeing: {},
  describe(raw, _, context) {
    const olderCopies = idsOf(raw.safetyBackups).sort();
    return {
      data: olderCopies.length > 0 ? { olderCopies } : {},
      leaving: raw.status === "deleting",
      precious: preciousVolume(raw),
      facts: [...raw.uses.flatMap((use) => useFacts(raw, use, context)), ...blockers(raw, context)],
    };
  },
  foundFrom: { server: onServers },
  inspect: async (volumes, context) => (context.options.snapshotFirst ? backupBlockers(idsOf(volumes), context) : []),
  trouble({ status, raw }) {
    const since = lastChange(raw);
    if (status === "available") return { trouble: "idle", evidence: "it is not attached to anything", since };
    if (isStranded(raw)) return { trouble: "broken", evidence: `it is ${status}, but has no attachment`, since };
    return status === "detaching" && { trouble: "broken", evidence: "it is still detaching", since };
  },
  delete: {
    escalations: [
      {
        describe: "unreserve the volume, if it is reserved without an attachment",
        applies: ({ status, raw }) => isStranded(raw) && (status === "reserved" || status === "attaching"),
        act: ({ id }, context) => VOLUMES.action(context, id, { "os-unreserve": {} }),
      },
      {
        describe: "mark the volume detached, if it is in-use without an attachment",
        applies: ({ raw }) => isStranded(raw),
        act: ({ id }, context) => VOLUMES.action(context, id, { "os-detach": {} }),
      },
      {
        describe: "as an administrator, reset a status that no attachment explains",
        applies: ({ raw }) => raw.isAdmin && isStranded(raw),
        act: ({ id }, context) =>
          VOLUMES.action(context, id, { "os-reset_status": { status: "available", attach_status: "detached" } }),
      },
    ],
  },
  goals: {
    preserved: {
      observe: ({ raw }) => (raw.uses.some((use) => use.diesWithServer) ? READY : REACHED),
      async act({ id, raw }, context) {
        const body = { volumeAttachment: { volumeId: id, delete_on_termination: false } };
        for (const { serverId } of raw.uses.filter((use) => use.diesWithServer)) {
          await SERVERS.change(context, "PUT", [serverId, "os-volume_attachments", id], { body });
        }
      },
      native({ id, raw }, scope) {
        const words = "--os-compute-api-version=2.85 server volume set --preserve-on-termination";
        return openstackWords(scope, words, raw.uses[0]?.serverId ?? "", id);
      },
      typicalMs: AT_ONCE_MS,
    },
    snapshotted: {
      observe: ({ raw, planned }) => raw.observeBackups(planned),
      act: ({ raw }, context) => backUp(raw, context),
      native: ({ id }, scope) => openstackWords(scope, "volume backup create --force --name", backupName(id), id),
      typicalMs: 20_000,
      patienceMs: 6 * 3_600_000,
    },
  },
});
