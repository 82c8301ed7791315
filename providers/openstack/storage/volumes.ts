// A volume as Cinder and Nova see it together. They can disagree, and that is how volumes get stuck.

import { groupBy } from "../../common/collections.ts";
import type { OpenStackContext } from "../api/client.ts";
import { within } from "../api/collection.ts";
import { idsOf, isRecent } from "../api/records.ts";
import { readServers, volumesOf } from "../compute/servers.ts";
import { type Backup, CINDER_ATTACHMENTS, cinder, VOLUMES, type Volume } from "../services/cinder.ts";
import { nova, type Server } from "../services/nova.ts";
import { safetyBackupsOf } from "./safety-backup.ts";

/** One server's claim on a volume. */
export interface Use {
  readonly serverId: string;
  /** Null when Nova says that there is no such server. */
  readonly server: Server | null;
  /** Cinder's own records of it. */
  readonly attachmentIds: readonly string[];
  readonly attachedAt: string | undefined;
  readonly isBoot: boolean;
  /** Nova does not know of it, so Nova cannot detach it. */
  readonly isOrphan: boolean;
  readonly diesWithServer: boolean;
}

export interface VolumeState extends Volume {
  readonly uses: readonly Use[];
  /** Nova can clear delete-on-termination. */
  readonly canPreserve: boolean;
  /** Read only for `--snapshot-first`. */
  readonly safetyBackups: readonly Backup[];
}

type Claim = NonNullable<Volume["attachments"]>[number];

/** In these states a volume's own record leaves out the attachment that is being made or undone. */
const UNSETTLED = new Set(["reserved", "attaching", "detaching"]);
const ATTACHMENTS_API = 27;
const CHANGE_DELETE_ON_TERMINATION = 85;

/** An attach or detach that is under way moves the volume on well within this time. */
const SETTLE_MS = 60_000;

export const LET_IT_SETTLE = "The volume changed only moments ago. Wait for that operation to finish.";

/** Its status is too new to be called stuck, or for anyone to be told to force it. */
export function isSettling(volume: Volume, context: OpenStackContext): boolean {
  return isRecent(volume.updated_at, SETTLE_MS, context);
}

/** A shared volume can have such an attachment beside those that it shows. */
function mayHideClaims({ status = "", attachments, multiattach }: Volume): boolean {
  return attachments?.length ? multiattach === true : UNSETTLED.has(status);
}

async function hiddenClaims(context: OpenStackContext, volumes: readonly Volume[]): Promise<Map<string, Claim[]>> {
  const unsettled = volumes.filter(mayHideClaims);
  if (unsettled.length === 0 || (await context.client.microversion(cinder)) < ATTACHMENTS_API) return new Map();
  const placed = unsettled.map((volume) => ({ id: volume.id, data: { project: VOLUMES.projectOf(volume) } }));
  const records = await CINDER_ATTACHMENTS.naming(context, "volume_id", placed);
  const claims = records.map(({ id, instance, volume_id }) => ({ attachment_id: id, server_id: instance, volume_id }));
  return groupBy(claims, (claim) => claim.volume_id);
}

function useOf(volume: Volume, serverId: string, claims: readonly Claim[], server: Server | null): Use {
  const mapping = server ? volumesOf(server).find(({ id }) => id === volume.id) : undefined;
  const device = claims.find((claim) => claim.device)?.device;
  const looksLikeRoot = device
    ? /^(\/dev\/)?(xv|[svh])da1?$/.test(device)
    : !server?.image && volume.bootable === "true";
  return {
    serverId,
    server,
    attachmentIds: claims.flatMap((claim) => claim.attachment_id ?? []),
    attachedAt: claims[0]?.attached_at ?? undefined,
    isBoot: mapping !== undefined && looksLikeRoot,
    // A server whose cell is down lists no volumes, but may well be using them.
    isOrphan: mapping === undefined && server?.status !== "UNKNOWN",
    diesWithServer: mapping?.delete_on_termination === true,
  };
}

async function join(context: OpenStackContext, volumes: readonly Volume[]): Promise<VolumeState[]> {
  const [hidden, backups] = await Promise.all([hiddenClaims(context, volumes), safetyBackupsOf(volumes, context)]);
  const claimsOn = (volume: Volume): Map<string, Claim[]> => {
    const shown = volume.attachments ?? [];
    const isNew = ({ attachment_id }: Claim): boolean => shown.every((claim) => claim.attachment_id !== attachment_id);
    const others = mayHideClaims(volume) ? (hidden.get(volume.id) ?? []).filter(isNew) : [];
    const claims = [...shown, ...others].filter((claim) => claim.server_id);
    return groupBy(claims, (claim) => claim.server_id ?? "");
  };
  const refs = volumes.flatMap((volume) =>
    [...claimsOn(volume).keys()].map((id) => within(VOLUMES.projectOf(volume) ?? context.client.project.id, id)),
  );
  const servers = await readServers(context, refs);
  const canPreserve = refs.length > 0 && (await context.client.microversion(nova)) >= CHANGE_DELETE_ON_TERMINATION;
  return volumes.map((volume) => ({
    ...volume,
    uses: [...claimsOn(volume)].map(([id, claims]) => useOf(volume, id, claims, servers.get(id) ?? null)),
    canPreserve,
    safetyBackups: backups.get(volume.id) ?? [],
  }));
}

/** Adds what Nova says. A volume that turns out to have vanished meanwhile is left out. */
export function withUses(context: OpenStackContext, volumes: readonly Volume[]): Promise<VolumeState[]> {
  const isSuspect = ({ uses }: VolumeState): boolean => uses.some((use) => use.isOrphan);
  const readAgain = ({ id }: Volume): Promise<Volume | null> =>
    context.once(`volume again ${id}`, () => VOLUMES.fetchOne(context, id));
  return context.once(`uses of ${idsOf(volumes)}`, async () => {
    const states = await join(context, volumes);
    // The detach may have finished between our two reads, so Cinder is asked again before anything is called an orphan.
    const live = (await Promise.all(states.filter(isSuspect).map(readAgain))).filter((volume) => volume !== null);
    return [...states.filter((state) => !isSuspect(state)), ...(await join(context, live))];
  });
}
