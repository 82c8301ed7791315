import { isRecord, recordIn } from "../../../src/model/json.ts";
import { inChunks } from "../../common/collections.ts";
import { listedProject, type OpenStackContext, type Query } from "../api/client.ts";
import { listPages, nextAmong } from "../api/paging.ts";
import { isUuid } from "../api/records.ts";
import type { Service } from "../api/service.ts";

export const heat: Service = {
  name: "orchestration",
  title: "Heat",
  types: ["orchestration"],
  version: "v1",
  isOptional: true,
  mayBeSkipped: true,
  nextLink: ({ links }) => nextAmong(links),
  faultOf(text) {
    const { error, explanation } = recordIn(text) ?? {};
    if (!isRecord(error) || typeof error.type !== "string") return undefined;
    return { type: error.type, message: String(error.message ?? explanation) };
  },
};

export interface Stack {
  readonly id: string;
  readonly stack_name: string;
  readonly stack_status: string;
  readonly stack_status_reason?: string;
  readonly creation_time?: string;
  readonly updated_time?: string | null;
  readonly tags?: readonly string[];
  /** Set on a nested stack. */
  readonly parent?: string | null;
  /** Only an administrator is told, and is shown other projects' stacks. */
  readonly project?: string;
}

const STACKS = { service: heat, path: "/stacks", key: "stacks" };
const IDS_PER_URL = 100;

export const isDeleted = ({ stack_status }: Stack): boolean => stack_status === "DELETE_COMPLETE";

/** Heat answers any path that lacks the name or the id with a redirect. */
export function pathOf({ stack_name, id }: Pick<Stack, "stack_name" | "id">): string {
  return `/stacks/${encodeURIComponent(stack_name)}/${encodeURIComponent(id)}`;
}

function listStacks(context: OpenStackContext, query: Query): Promise<Stack[]> {
  return context.once(
    `stacks ${JSON.stringify(query)}`,
    async () => (await listPages<Stack>(context.client, STACKS, { show_hidden: "true", ...query })).items,
  );
}

/** Those that are not nested. */
export async function projectStacks(context: OpenStackContext, project = listedProject(context)): Promise<Stack[]> {
  if (!context.client.has(heat)) return [];
  if (context.isEverywhere) return listStacks(context, {});
  const stacks = await listStacks(context, { tenant: project });
  return stacks.filter((stack) => (stack.project ?? context.client.project.id) === project);
}

/** With those that have been deleted, which is the proof of it. It may return more. */
export function stacksByIds(ids: readonly string[], context: OpenStackContext): Promise<Stack[]> {
  return inChunks(ids.filter(isUuid).sort(), IDS_PER_URL, (id) =>
    listStacks(context, { id, show_nested: "true", show_deleted: "true" }),
  );
}
