// Every read that the provider makes, so that `doctor --check` can make the very same.
import type { z } from "zod";
import type { Request } from "./controller.ts";
import * as replies from "./replies.ts";

export interface Read<T = unknown> extends Request {
  readonly schema: z.ZodType<T>;
}

type Of<Schema extends z.ZodType> = Read<z.output<Schema>>;

const unfiltered = { filters: [{}] };
const entities = (tags: readonly string[]): Request["params"] => ({ entities: tags.map((tag) => ({ tag })) });

/** One broken model must not hide the others. */
export function modelsRead(userTag: string, all: boolean): Of<typeof replies.modelSummaries> {
  const params = { "user-tag": userTag, all };
  return { action: "ModelManager.ListModelSummaries", params, partial: true, schema: replies.modelSummaries };
}

export function offersRead(owner: string, model: string): Of<typeof replies.offers> {
  return {
    action: "ApplicationOffers.ListApplicationOffers",
    about: `${owner}/${model}`,
    params: (version) => ({
      Filters: [{ [version >= 6 ? "model-qualifier" : "owner-name"]: owner, "model-name": model }],
    }),
    schema: replies.offers,
  };
}

export function annotationsRead(tags: readonly string[]): Of<typeof replies.annotations> {
  return { action: "Annotations.Get", params: entities(tags), partial: true, schema: replies.annotations };
}

export function oneStorageRead(tag: string): Of<typeof replies.outcomes> {
  return { action: "Storage.StorageDetails", params: entities([tag]), partial: true, schema: replies.outcomes };
}

/** Those that go to a model's socket and take no argument. */
export const READS = {
  status: { action: "Client.FullStatus", params: { patterns: [] }, schema: replies.fullStatus },
  blocks: { action: "Block.List", schema: replies.blocks },
  config: { action: "ModelConfig.ModelGet", schema: replies.modelConfig },
  storage: { action: "Storage.ListStorageDetails", params: unfiltered, partial: true, schema: replies.storageList },
  volumes: { action: "Storage.ListVolumes", params: unfiltered, schema: replies.volumes },
  filesystems: { action: "Storage.ListFilesystems", params: unfiltered, schema: replies.filesystems },
  pools: { action: "Storage.ListPools", params: unfiltered, schema: replies.pools },
} as const satisfies Record<string, Read>;
