// What an object's metadata says of it.

import { hasProtectTag, PROTECT_TAG, type Resource, type Tags } from "../../../src/model/index.ts";
import { idOf, isDeleting, type KubeObject, LAST_APPLIED } from "./shapes.ts";

const ANNOTATION = "annotation:";

export function timeOf(timestamp: string | undefined): number | undefined {
  return timestamp ? Date.parse(timestamp) : undefined;
}

/** An annotation may hold an expiry, an exception or an owner. It is a tag too, under a key that no label can have. */
function tagsOf({ metadata: { labels, annotations } }: KubeObject): Tags | undefined {
  if (!annotations) return labels;
  const notes = Object.entries(annotations).filter(([key]) => key !== LAST_APPLIED);
  return {
    ...Object.fromEntries(notes.map(([key, value]) => [`${ANNOTATION}${key}`, value])),
    ...labels,
    ...(hasProtectTag(annotations) && { [PROTECT_TAG]: annotations[PROTECT_TAG] ?? "" }),
  };
}

function nounOfTag(key: string, tags: Tags): string {
  const protectsByAnnotation = Object.keys(tags).some((each) => each.toLowerCase() === `${ANNOTATION}${PROTECT_TAG}`);
  return key.startsWith(ANNOTATION) || (key === PROTECT_TAG && protectsByAnnotation) ? "annotation" : "label";
}

/** The fields that come from an object's metadata. */
export function identityOf(kind: string, object: KubeObject): Omit<Resource, "raw"> {
  const { name, uid, creationTimestamp, finalizers } = object.metadata;
  return {
    kind,
    id: idOf(object),
    uid,
    name,
    tags: tagsOf(object),
    nounOfTag,
    createdAt: timeOf(creationTimestamp),
    leaving: isDeleting(object),
    finalizers,
  };
}
