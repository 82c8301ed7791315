import { hostname, userInfo } from "node:os";

/** Who runs this, and on which host. */
export function localUser(): string {
  try {
    return `${userInfo().username}@${hostname()}`;
  } catch {
    // A container's user often has no name.
    return `uid ${process.getuid?.()}@${hostname()}`;
  }
}
