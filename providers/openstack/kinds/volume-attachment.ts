import { defineKind, type Fact, type Observation, type Resource } from "../../../src/model/index.ts";
import type { Client } from "../api/client.ts";
import { inProject, type Look, pathOf, present } from "../api/readers.ts";
import { CINDER_ATTACHMENTS, SERVERS, VOLUMES, type Volume } from "../api/records.ts";
import { abandonedSince, failedAction, halfDeletion, taskOf } from "../compute/servers.ts";
import {
  checkingIds,
  forceCommand,
  holderOf,
  linkOf,
  linkSightings,
  nameOf,
  openstackWords,
  resourceOf,
  timeOf,
} from "../resource.ts";
import { cinderAction } from "../storage/cinder.ts";
import { isSettling, LET_IT_SETTLE, readVolumes, type Use, type VolumeState, withUses } from "../storage/volumes.ts";

interface Attachment {
  readonly volume: Volume;
  readonly use: Use;
  readonly observation: Observation;
}

const NO_LONGER_ORPHANED = {
  code: "no-longer-orphaned",
  reason: "the plan took it for a leftover record, but its server now has the volume attached",
  remedy: "Plan again to see what has changed.",
};

const idOf = (volume: Volume, use: Use): string => `${volume.id}/${use.serverId}`;

function orphanEvidence({ status }: Volume, { server, serverId }: Use): string {
  return server
    ? `Cinder has the volume ${status} for ${nameOf(server)}, which does not list it`
    : `Cinder has the volume ${status} for server ${serverId}, which no longer exists`;
}

function observe(volume: Volume, use: Use, look: Look): Observation {
  const force = forceCommand(look.address("volume-attachment", idOf(volume, use)));
  const halfDeleted = use.server && halfDeletion(use.server, look);
  if (halfDeleted) return { state: "stuck", hold: halfDeleted };
  const task = use.server && taskOf(use.server);
  if (task) return { state: "moving", detail: `the server is ${task}` };
  if (use.isOrphan) {
    const remedy = `Make sure that no guest still writes to the volume, then remove Cinder's record: ${force}`;
    return { state: "stuck", hold: { code: "attachment-orphaned", reason: orphanEvidence(volume, use), remedy } };
  }
  if (volume.status === "in-use" || use.server?.status?.startsWith("SHELVED")) return { state: "ready" };
  const isOurs = look.client.accepted(`detach ${volume.id}`) !== undefined;
  if (volume.status !== "detaching" || isOurs) return { state: "moving", detail: `the volume is ${volume.status}` };
  const code = "volume-detaching";
  if (isSettling(volume, look))
    return { state: "held", hold: { code, reason: "the volume is detaching", remedy: LET_IT_SETTLE } };
  const reason = "the volume is still detaching: the guest has not let go of it, or Nova lost the request";
  return {
    state: "held",
    hold: { code, reason, remedy: `Unmount it in the guest. To start the detach afresh: ${force}` },
  };
}

function factsOf(volume: Volume, use: Use, look: Look): Fact[] {
  const link = look.address("volume-attachment", idOf(volume, use));
  const server = look.address("server", use.serverId);
  const facts: Fact[] = [
    { type: "link", link, end: server, when: "after", reason: "Nova detaches a server's volumes as it deletes it" },
    {
      type: "link",
      link,
      end: look.address("volume", volume.id),
      when: "before",
      inUseBy: use.isOrphan ? undefined : server,
      reason: "an attached volume cannot be deleted",
    },
  ];
  if (use.isBoot) facts.push({ type: "uses", user: server, used: link, reason: "a boot volume cannot be detached" });
  if (use.server?.locked && !use.isOrphan) {
    const reason = `${nameOf(use.server)} is locked`;
    const hold = { code: "locked", reason, remedy: "Add --unlock to lift the lock.", heldBy: server };
    // As a blocker, it does not repeat the server's own when the server is to go too.
    facts.push(
      look.options.unlock
        ? { type: "lock", address: link, on: server, reason }
        : { type: "blocks", address: link, ...hold, unlessHolderGoes: true },
    );
  }
  if (use.isOrphan) {
    const message = `${orphanEvidence(volume, use)}. Only --force removes that record.`;
    facts.push({ type: "warns", address: link, code: "attachment-orphaned", message });
  }
  return facts;
}

export function attachmentsOf({ volume, uses }: VolumeState, look: Look): Resource<Attachment>[] {
  const owner = resourceOf("volume", VOLUMES, volume, look);
  return uses.map((use) => {
    const raw = { volume, use, observation: observe(volume, use, look) };
    return {
      ...linkOf("volume-attachment", idOf(volume, use), owner, raw, factsOf(volume, use, look)),
      name: `${nameOf(volume)} on ${nameOf(use.server ?? { id: use.serverId })}`,
      aliases: [volume.id, ...(volume.name ? [volume.name] : [])],
      status: volume.status,
      data: use.isOrphan ? { ...owner.data, orphan: true } : owner.data,
      createdAt: timeOf(use.attachedAt ?? volume.updated_at),
    };
  });
}

/** A detach that fails only puts the volume back to `in-use`. */
export async function withFailure(attachment: Resource<Attachment>, look: Look): Promise<Resource<Attachment>> {
  const { use, observation } = attachment.raw;
  if (observation.state !== "ready") return attachment;
  const request = await failedAction(look, use.serverId, "detach_volume");
  if (!request) return attachment;
  const hold = {
    code: "detach-failed",
    reason: `the server's last detach failed (request ${request}), and the volume is still in use`,
    remedy: "Unmount it in the guest, and then run the same command again.",
  };
  return { ...attachment, raw: { ...attachment.raw, observation: { state: "stuck", hold } } };
}

export const volumeAttachment = defineKind<Client, Attachment>({
  name: "volume-attachment",
  summary: "A volume's attachment to a server, as <volume>/<server>",
  testedOn: "real",
  async read(refs, look) {
    const volumes = await readVolumes(look, refs.map(holderOf));
    const links = present(volumes).flatMap((state) => attachmentsOf(state, look));
    const wasTried = ({ id }: Resource): boolean => look.client.accepted(`detach ${id}`) !== undefined;
    const checked = await Promise.all(links.map((link) => (wasTried(link) ? withFailure(link, look) : link)));
    return linkSightings(refs, volumes, checked);
  },
  named: checkingIds("volume id", "server id"),
  async stale(look) {
    const states = await withUses(look, await inProject(look, VOLUMES));
    const orphans = states
      .flatMap((state) => attachmentsOf(state, look))
      .filter(({ raw }) => raw.use.isOrphan && raw.observation.state === "stuck");
    return Promise.all(
      orphans.map(async (link) => {
        const { volume, use } = link.raw;
        const since = await abandonedSince(look, use.serverId, use.attachedAt, volume.updated_at);
        return { ...link, evidence: orphanEvidence(volume, use), since };
      }),
    );
  },
  goals: {
    deleted: {
      observe: ({ raw, planned }) =>
        planned?.orphan && !raw.use.isOrphan ? { state: "stuck", hold: NO_LONGER_ORPHANED } : raw.observation,
      async act({ id, raw: { volume, use } }, { client }) {
        const path = `${pathOf(SERVERS, use.serverId)}/os-volume_attachments/${encodeURIComponent(volume.id)}`;
        await client.request("compute", "DELETE", path);
        client.noteAccepted(`detach ${id}`);
        client.noteAccepted(`detach ${volume.id}`);
      },
      escalations: [
        {
          describe: "if it stays detaching, roll that back and detach again",
          applies: ({ raw, planned }) => !raw.use.isOrphan && !planned?.orphan && raw.volume.status === "detaching",
          act: ({ raw }, look) => cinderAction(look, VOLUMES, raw.volume.id, { "os-roll_detaching": {} }),
        },
        {
          describe: "if Nova no longer knows of it, remove Cinder's record of it",
          applies: ({ raw }) => raw.use.isOrphan,
          async act({ raw }, { client }) {
            for (const id of raw.use.attachmentIds) {
              await client.request("volume", "DELETE", pathOf(CINDER_ATTACHMENTS, id));
            }
          },
        },
      ],
      native: ({ raw: { volume, use } }, scope) =>
        openstackWords(scope, "server", "remove", "volume", use.serverId, volume.id),
      typicalMs: 3000,
    },
  },
});
