import { hasClass } from "../../src/model/index.ts";

/** For `catch`, on a read that the work can do without. */
export function unlessForbidden(error: unknown): undefined {
  if (!hasClass(error, "forbidden")) throw error;
}
