import { CloudError, printable } from "../../../src/model/index.ts";
import { jsonIn } from "../../../src/model/json.ts";
import { excerpt } from "../../common/http.ts";
import type { Extras, OpenStackContext } from "../api/client.ts";
import type { Answer } from "../api/http.ts";
import type { Service } from "../api/service.ts";

export const swift: Service = {
  name: "object-store",
  title: "Swift",
  types: ["object-store"],
  version: "v1",
  isOptional: true,
  mayBeSkipped: true,
  holdsOnlyData: true,
  // Its errors are pages, or empty, as a proxy's are. Only this header shows that they are its own.
  faultOf: (text, headers) =>
    headers["x-trans-id"] ? { type: "SwiftError", message: excerpt(text) || "the reply has no message" } : undefined,
};

/** A request to a project's account, or with a path to a container or an object in it. */
export function askSwift(
  { client }: OpenStackContext,
  method: string,
  [project, ...path]: readonly [project: string, ...path: string[]],
  extras?: Extras,
): Promise<Answer> {
  // A URL resolves these however they are encoded, and would then name the account or the container instead.
  const dots = path.find((name) => /^\.{0,2}$/.test(name));
  if (dots !== undefined) {
    const message = `Swift has something called "${dots}" in ${path[0]}, which no URL can name. Delete that with the swift command.`;
    return Promise.reject(new CloudError("fatal", printable(message)));
  }
  const below = path.map((name) => `/${encodeURIComponent(name)}`).join("");
  return client.exchange(swift, method, below, { ...extras, project });
}

export interface Entry {
  readonly name: string;
  readonly version_id?: string;
}

/** One page of an account's containers, or of a container's objects. Only an empty page ends a list. */
export async function listPage(
  context: OpenStackContext,
  path: Parameters<typeof askSwift>[2],
  query: Extras["query"],
): Promise<Entry[]> {
  const { text } = await askSwift(context, "GET", path, { query: { format: "json", ...query } });
  const entries = jsonIn(text || "[]");
  if (Array.isArray(entries)) return entries;
  throw new CloudError("transient", printable(`object-store: the answer is not a list: ${excerpt(text)}`));
}
