import type { Address, Diagnosis, Fact, Observation, Resource } from "../../../../src/model/index.ts";
import { indexBy } from "../../../common/collections.ts";
import { type ItemFinding, idsIn, links, moving, READY, uses, warns } from "../../../kit/index.ts";
import { forceCommand, openstackWords } from "../../api/cli.ts";
import type { OpenStackContext } from "../../api/client.ts";
import { nameOf, recordsOf, timeOf } from "../../api/records.ts";
import { abandonedSince, failedAction } from "../../compute/actions.ts";
import { halfDeletion } from "../../compute/deletions.ts";
import { volumesOfServers } from "../../compute/server-parts.ts";
import { taskOf, volumesOf } from "../../compute/servers.ts";
import { orGaps } from "../../declaring/kind.ts";
import { type LinkItem, linkKind } from "../../declaring/link-kind.ts";
import { CINDER_ATTACHMENTS, VOLUMES, type Volume } from "../../services/cinder.ts";
import { SERVERS, type Server } from "../../services/nova.ts";
import { isSettling, LET_IT_SETTLE, type Use, type VolumeState, withUses } from "../../storage/volumes.ts";

interface Attachment extends LinkItem<Volume> {
  readonly use: Use;
  readonly observation: Observation;
}

const NO_LONGER_ORPHANED = {
  code: "no-longer-orphaned",
  reason: "the attachment was an orphaned record when the plan was made, but the server now has the volume attached",
  remedy: "Plan again to see what has changed.",
};

const idOf = (volume: Volume, use: Use): string => `${volume.id}/${use.serverId}`;

function orphanEvidence({ status }: Volume, { server, serverId }: Use): string {
  return server
    ? `Cinder has the volume ${status} for ${nameOf(server)}, which does not list it`
    : `Cinder has the volume ${status} for server ${serverId}, which no longer exists`;
}

function observe(volume: Volume, use: Use, context: OpenStackContext): Observation {
  const force = forceCommand(context.address("volume-attachment", idOf(volume, use)));
  const halfDeleted = use.server && halfDeletion(use.server, context);
  if (halfDeleted) return { state: "stuck", hold: halfDeleted };
  const task = use.server && taskOf(use.server);
  if (task) return moving(`the server is ${task}`);
  if (use.isOrphan) {
    const remedy = `Make sure that no guest still writes to the volume, then remove Cinder's record: ${force}`;
    return { state: "stuck", hold: { code: "attachment-orphaned", reason: orphanEvidence(volume, use), remedy } };
  }
  if (volume.status === "in-use" || use.server?.status?.startsWith("SHELVED")) return READY;
  const isOurs = context.client.accepted(`detach ${volume.id}`) !== undefined;
  if (volume.status !== "detaching" || isOurs) return moving(`the volume is ${volume.status}`);
  const code = "volume-detaching";
  if (isSettling(volume, context))
    return { state: "held", hold: { code, reason: "the volume is detaching", remedy: LET_IT_SETTLE } };
  const reason = "the volume is still detaching: the guest has not let go of it, or Nova lost the request";
  return {
    state: "held",
    hold: { code, reason, remedy: `Unmount the volume in the guest. To start the detach afresh: ${force}` },
  };
}

function factsOf(volume: Volume, use: Use, link: Address, context: OpenStackContext): Fact[] {
  const [server, end] = [context.address("server", use.serverId), context.address("volume", volume.id)];
  const inUseBy = use.isOrphan ? undefined : server;
  const facts: Fact[] = [
    ...links(link, server, "after", "Nova detaches a server's volumes as it deletes it"),
    { type: "link", link, end, when: "before", inUseBy, reason: "an attached volume cannot be deleted" },
    ...(use.isBoot ? uses(server, link, "a boot volume cannot be detached") : []),
  ];
  if (use.server?.locked && !use.isOrphan) {
    const reason = `${nameOf(use.server)} is locked`;
    const hold = { code: "locked", reason, remedy: "Add --unlock to lift the lock.", heldBy: server };
    // As a blocker, it does not repeat the server's own when the server is to go too.
    facts.push(
      context.options.unlock
        ? { type: "lock", address: link, on: server, reason }
        : { type: "blocks", address: link, ...hold, unlessHolderGoes: true },
    );
  }
  if (use.isOrphan) {
    const message = `${orphanEvidence(volume, use)}. Only --force removes that record.`;
    facts.push(...warns(link, "attachment-orphaned", message));
  }
  return facts;
}

function attachmentsOf(volumes: readonly VolumeState[], context: OpenStackContext): Attachment[] {
  return volumes.flatMap((volume) =>
    volume.uses.map((use) => ({
      id: idOf(volume, use),
      holder: volume,
      use,
      observation: observe(volume, use, context),
    })),
  );
}

async function attachmentsAmong(volumes: readonly Volume[], context: OpenStackContext): Promise<Attachment[]> {
  const shown = attachmentsOf(await withUses(context, volumes), context);
  return Promise.all(
    shown.map((each) => (context.client.accepted(`detach ${each.id}`) ? withFailure(each, context) : each)),
  );
}

/** A detach that fails only puts the volume back to `in-use`. */
async function withFailure(attachment: Attachment, context: OpenStackContext): Promise<Attachment> {
  if (attachment.observation.state !== "ready") return attachment;
  const request = await failedAction(context, attachment.use.serverId, "detach_volume");
  if (!request) return attachment;
  const hold = {
    code: "detach-failed",
    reason: `the server's last detach failed (request ${request}), and the volume is still in use`,
    remedy: "Unmount the volume in the guest, and then run the same command again.",
  };
  return { ...attachment, observation: { state: "stuck", hold } };
}

export const volumeAttachment = linkKind(VOLUMES, attachmentsAmong, {
  name: "volume-attachment",
  summary: "A volume's attachment to a server, as <volume>/<server>",
  testedOn: "real",
  selectedBy: ["stale"],
  idParts: ["volume id", "server id"],
  terraform: ["compute_volume_attach"],
  terraformId: (read) => ["volume_id", "instance_id"].map(read),
  createdAt: ({ holder, use }) => timeOf(use.attachedAt ?? holder.updated_at),
  describe: ({ holder: volume, use }, self, context) => ({
    name: `${nameOf(volume)} on ${nameOf(use.server ?? { id: use.serverId })}`,
    aliases: idsIn([volume.id, volume.name]),
    status: volume.status,
    data: use.isOrphan ? { orphan: true } : {},
    facts: factsOf(volume, use, self, context),
  }),
  foundFrom: {
    async volume(volumes, context) {
      const shown = attachmentsOf(recordsOf(volumes), context);
      // A request for each server is affordable only when one volume is asked about, as by `explain`.
      const isDiagnosis = volumes.length === 1 && context.phase === "plan";
      const checked = isDiagnosis ? await Promise.all(shown.map((each) => withFailure(each, context))) : shown;
      return checked.map((each) => ({ about: each.holder.id, items: [each] }));
    },
    server(servers: readonly Resource<Server>[], context) {
      const search = async (): Promise<ItemFinding<Attachment>[]> => {
        const shown = await attachmentsAmong(await volumesOfServers(servers, context), context);
        const withId = indexBy(shown, ({ id }) => [id]);
        return servers.map(({ id, raw }) => ({
          about: id,
          items: volumesOf(raw).flatMap((each) => withId(`${each.id}/${id}`)),
        }));
      };
      // The search for the volumes themselves fails alike, and reports the gap.
      return orGaps(search(), [], "volumes", context);
    },
  },
  diagnose(attachments, context) {
    const orphans = recordsOf(attachments).filter(
      ({ use, observation }) => use.isOrphan && observation.state === "stuck",
    );
    const diagnoses = orphans.map(async ({ id, holder: volume, use }): Promise<Diagnosis> => {
      const since = await abandonedSince(context, use.serverId, use.attachedAt, volume.updated_at);
      return { about: id, trouble: "stale", evidence: orphanEvidence(volume, use), since };
    });
    return Promise.all(diagnoses);
  },
  delete: {
    observe: ({ raw, planned }) =>
      planned?.orphan && !raw.use.isOrphan ? { state: "stuck", hold: NO_LONGER_ORPHANED } : raw.observation,
    async act({ id, raw: { holder: volume, use } }, context) {
      await SERVERS.change(context, "DELETE", [use.serverId, "os-volume_attachments", volume.id]);
      context.client.noteAccepted(`detach ${id}`);
      context.client.noteAccepted(`detach ${volume.id}`);
    },
    escalations: [
      {
        describe: "roll the detach back and try again, if the volume stays in detaching",
        applies: ({ raw, planned }) => !raw.use.isOrphan && !planned?.orphan && raw.holder.status === "detaching",
        act: ({ raw }, context) => VOLUMES.action(context, raw.holder.id, { "os-roll_detaching": {} }),
      },
      {
        describe: "remove Cinder's attachment record, if Nova no longer knows of the attachment",
        applies: ({ raw }) => raw.use.isOrphan,
        async act({ raw }, context) {
          for (const id of raw.use.attachmentIds) await CINDER_ATTACHMENTS.change(context, "DELETE", [id]);
        },
      },
    ],
    native: ({ raw: { holder, use } }, scope) => openstackWords(scope, "server remove volume", use.serverId, holder.id),
    typicalMs: 3000,
  },
});
