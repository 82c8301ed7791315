// Keystone's records of projects. It deletes a project without asking any other service, so what was in it stays.

import { hasClass } from "../../../src/model/index.ts";
import type { OpenStackContext } from "../api/client.ts";
import { hasStatus } from "../api/errors.ts";
import type { CloudRecord } from "../api/records.ts";
import { mayBeProjectId } from "../api/records.ts";
import { keystone } from "../services/keystone.ts";

export interface Project extends CloudRecord {
  /** Ours: Keystone has no project with this id. */
  readonly isDeleted?: boolean;
}

/** Keystone's record has the project's tags. Where policy hides it, the token says the rest. */
export async function readProject(id: string, context: OpenStackContext): Promise<Project[]> {
  const { client } = context;
  const isOwn = id === client.project.id;
  if (!isOwn && !(client.isAdmin && mayBeProjectId(id))) return [];
  try {
    const body = await context.once(`project ${id}`, () =>
      client.request(keystone, "GET", `/projects/${encodeURIComponent(id)}`, { expect: "project" }),
    );
    return [body.project as Project];
  } catch (error) {
    if (isOwn && hasStatus(error, 403)) return [client.project];
    if (!hasClass(error, "gone")) throw error;
    // Text of any other shape is a name, or a slip.
    return !isOwn && /^[0-9a-f]{32}$/.test(id) ? [{ id, isDeleted: true }] : [];
  }
}

export function unheardOf(id: string): string {
  return `Keystone has no project with the id ${id}, and no resource has that project id. Check the id: \`teardown scan\` lists the deleted projects that still hold something.`;
}

/** Only an administrator can tell. */
export async function isDeletedProject(id: string | undefined, context: OpenStackContext): Promise<boolean> {
  if (!id || id === context.client.project.id) return false;
  return (await readProject(id, context)).some(({ isDeleted }) => isDeleted);
}

/** For an administrator. Keystone may cut the list short. */
export async function listProjects({ client }: OpenStackContext, name?: string): Promise<Project[]> {
  const { projects } = await client.request(keystone, "GET", "/projects", { query: { name }, expect: "projects" });
  return projects as Project[];
}
