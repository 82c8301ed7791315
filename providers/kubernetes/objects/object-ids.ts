// How the id of an `object` is written, and why one may be wrong.
import { InputError, printable } from "../../../src/model/index.ts";
import { type Discovery, resourceNamed } from "../api/discovery.ts";
import { isValidName } from "../api/paths.ts";
import { OWN_KINDS } from "./resource-names.ts";

/** An id is `resource/namespace/name`, or `resource/name` outside any namespace. */
export function partsOf(id: string): { resource: string; namespace: string | undefined } {
  const [resource = "", ...names] = id.split("/");
  return { resource, namespace: names.length > 1 ? names[0] : undefined };
}

export function whyNoSuchId(id: string): string | undefined {
  const parts = id.split("/");
  const kind = OWN_KINDS.get(partsOf(id).resource);
  if (kind) return `it has a kind of its own, so write ${kind}/${parts.slice(1).join("/")}`;
  if (parts.length >= 2 && parts.length <= 3 && parts.every(isValidName)) return undefined;
  return "an object is written RESOURCE/NAMESPACE/NAME, as in deployments.apps/shop/web, or RESOURCE/NAME outside any namespace";
}

/** A resource that is not served may be one whose definition has gone. One that is misspelt must not pass for that. */
export function refuseMisspelling(discovery: Discovery, id: string): void {
  const { resource, namespace } = partsOf(id);
  const refuse = (why: string): InputError =>
    new InputError("no-such-resource", printable(`object/${id} cannot exist: ${why}.`));
  if (resourceNamed(discovery, resource)) {
    const isNamespaced = discovery.namespaced.has(resource);
    if (isNamespaced === (namespace !== undefined)) return;
    throw refuse(`write it as object/${resource}/${isNamespaced ? "NAMESPACE/" : ""}NAME`);
  }
  const [word = "", ...group] = resource.toLowerCase().split(".");
  // kubectl also takes a version before the group, and the mere start of a group.
  const groupStart = group.join(".").replace(/^v\d+((alpha|beta)\d+)?(\.|$)/, "");
  const all = [...discovery.namespaced, ...discovery.clusterScoped];
  const meant = all.find(
    ([, served]) => [word, `${word}s`, `${word}es`].includes(served.plural) && served.group.startsWith(groupStart),
  );
  if (meant) throw refuse(`the cluster calls that resource ${meant[0]}`);
  // A definition's group has a dot in it, so any other is built in.
  if (!groupStart.includes("."))
    throw refuse("the cluster has no such resource. kubectl api-resources -o name lists them");
}
