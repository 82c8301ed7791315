// What is the same for every store of data that is not a disk: a bucket, a file system, a database or a log group.
import type { Address, Context, Fact, Resource } from "../../src/model/index.ts";

/** Not rounded, so that a small image reads as neither a whole GiB nor nothing. */
export function inGiB(bytes: number | undefined): number | undefined {
  return bytes !== undefined && Number.isFinite(bytes) ? bytes / 2 ** 30 : undefined;
}

/** For the declaration of a store that `--snapshot-first` cannot copy. */
export const UNCOPIED_STORE = { category: "data", storesData: true, ignores: ["--snapshot-first"] } as const;

/** It goes only when it is named, or with `--include data`. The reason is worded as "it is ...". */
export function asData(reason: string, bytes?: number): Pick<Resource, "precious" | "sizeGiB"> {
  return { precious: { include: "data", reason }, sizeGiB: inGiB(bytes) };
}

/** Whoever asks for copies must learn that this goes without one. */
export function withoutCopy(address: Address, { options }: Pick<Context, "options">): Fact[] {
  const message = `--snapshot-first makes no copy of ${address}, so its data will be lost.`;
  return options.snapshotFirst ? [{ type: "warns", address, code: "not-copied", message }] : [];
}
