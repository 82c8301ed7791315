// What IAM's kinds have in common.
import type { IAM } from "@aws-sdk/client-iam";
import type { Refusal } from "../errors.ts";
import { tagList } from "../listing.ts";
import type { PlainKind, PlainRecord } from "../plain/kind.ts";

type Pathed = PlainRecord<{ path: string }>;

export const conflict = (remedy: string): Refusal => [
  "DeleteConflict",
  `Cannot delete entity, must ${remedy} first.`,
  409,
];
export const uniqueId = (prefix: string, { serial }: PlainRecord): string =>
  `${prefix}${String(serial).padStart(17, "0")}`;
export const byPathPrefix = ({ path }: Pathed, prefix: string): boolean => path.startsWith(prefix);

/** The part of a row that names an entity whose ARN has a path. */
export function entity(
  type: string,
  noun: string,
): Pick<PlainKind<IAM, { path: string }>, "arn" | "idPattern" | "notFound" | "taken"> {
  return {
    arn: ({ ownerId, path, id }) => `arn:aws:iam::${ownerId}:${type}${path}${id}`,
    idPattern: new RegExp(`^arn:aws:iam::\\d+:${type}.*/([^/]+)$`),
    notFound: ["NoSuchEntity", `The ${noun.toLowerCase()} with name {id} cannot be found.`, 404],
    taken: ["EntityAlreadyExists", `${noun} with name {id} already exists.`, 409],
  };
}

export function iamTags(
  noun: "Role" | "User" | "InstanceProfile" | "Policy" | "OpenIDConnectProvider",
): PlainKind<IAM, object>["tags"] {
  return {
    read: `List${noun}Tags`,
    reply: (record) => ({ Tags: tagList(record), IsTruncated: false }),
    write: [`Tag${noun}`, `Untag${noun}`],
    added: "Tags",
    removed: "TagKeys",
  };
}
