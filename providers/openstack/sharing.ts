// What one project has, and others depend on.

/** Whether both projects are known, and differ. */
export function areApart(one: string | undefined, other: string | undefined): boolean {
  return Boolean(one && other && one !== other);
}
