// The tags by which other systems mark data as theirs to keep, where those are the same in every cloud.
import type { Resource, Tags } from "../../src/model/index.ts";

export type Makers = readonly (readonly [key: RegExp, reason: string])[];

export const JUJU_STORAGE: Makers = [
  [
    /^juju-storage-instance$/,
    "it is the disk of a Juju storage instance, which someone may have released in order to keep its data",
  ],
];

export const BACKUP_TOOLS: Makers = [
  [/^kanister\.io\/|^k10\.kasten\.io\/|^kasten/i, "it is part of a Kasten backup"],
  [/^cpm[_ ]/i, "it is part of an N2WS backup"],
  [
    /^(veeam|rubrik|rk_|commvault|_GX_BACKUP_$|cohesity|clumio|druva|cloudranger)/i,
    "its tags show that a backup tool made it",
  ],
];

export function markedBy(makers: Makers, tags: Tags, include: "volumes" | "snapshots"): Resource["precious"] {
  const reason = makers.find(([mark]) => Object.keys(tags).some((key) => mark.test(key)))?.[1];
  return reason ? { include, reason } : undefined;
}
