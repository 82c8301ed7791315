/** One resource of the API, such as `volumeattachments` in `storage.k8s.io/v1`. */
export interface ApiResource {
  /** Empty for the core group. */
  readonly group: string;
  readonly version: string;
  readonly plural: string;
  /** As an owner reference names it. Only discovery gives it. */
  readonly kind?: string | undefined;
}

export interface ObjectName {
  readonly name: string;
  readonly namespace?: string;
}

export interface Selection {
  /** Left out: every namespace. */
  readonly namespace?: string;
  readonly fields?: Readonly<Record<string, string>>;
  readonly labelSelector?: string;
}

export function groupPath({ group, version }: Omit<ApiResource, "plural">): string {
  return group ? `/apis/${encodeURIComponent(group)}/${encodeURIComponent(version)}` : `/api/${version}`;
}

export function collectionPath(resource: ApiResource, namespace?: string): string {
  const within = namespace === undefined ? "" : `/namespaces/${encodeURIComponent(namespace)}`;
  return `${groupPath(resource)}${within}/${encodeURIComponent(resource.plural)}`;
}

export function objectPath(resource: ApiResource, { name, namespace }: ObjectName): string {
  return `${collectionPath(resource, namespace)}/${encodeURIComponent(name)}`;
}

export function selectionPath(
  resource: ApiResource,
  { namespace, fields = {}, labelSelector }: Selection,
  more: Readonly<Record<string, string | undefined>> = {},
): string {
  const fieldSelector = Object.entries(fields)
    .map(([field, value]) => `${field}=${value.replace(/[\\,=]/g, "\\$&")}`)
    .join(",");
  const given = Object.entries({ fieldSelector, labelSelector, ...more }).filter(([, value]) => value);
  const query = new URLSearchParams(given as [string, string][]).toString();
  return `${collectionPath(resource, namespace)}${query && `?${query}`}`;
}

/** Whether the API could hold an object of this name. Others, such as `..`, would change the path. */
export function isValidName(name: string): boolean {
  return /^[^/%]+$/.test(name) && name !== "." && name !== "..";
}

/** As kubectl and RBAC errors write it: `deployments.apps`, `configmaps`. */
export function qualifiedName({ group, plural }: ApiResource): string {
  return group ? `${plural}.${group}` : plural;
}

export function splitQualifiedName(name: string): Pick<ApiResource, "group" | "plural"> {
  const [plural = "", ...group] = name.split(".");
  return { plural, group: group.join(".") };
}

/** Empty for the core group. */
export function groupIn(apiVersion: string): string {
  return apiVersion.split("/").at(-2) ?? "";
}
