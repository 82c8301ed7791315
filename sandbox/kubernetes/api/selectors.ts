import type { ResourceType } from "../catalog.ts";
import type { KubeObject, LabelSelector } from "../objects.ts";
import { badRequest } from "./errors.ts";

export type Matcher = (object: KubeObject) => boolean;

const SELECTABLE_FIELDS: Readonly<Record<string, readonly string[]>> = {
  pods: ["spec.nodeName", "status.phase"],
  nodes: ["spec.unschedulable"],
  namespaces: ["status.phase"],
  services: ["spec.type"],
  secrets: ["type"],
  events: ["reason", "type", ...["kind", "name", "namespace", "uid"].map((field) => `involvedObject.${field}`)],
};
const LABEL_TERM = /^(!?)\s*([\w./-]+)\s*(?:(==?|!=)\s*([\w.-]*)|\s(in|notin)\s*\(([\w.,\s-]*)\))?$/;

export function matchesLabels(selector: LabelSelector | undefined, { metadata: { labels = {} } }: KubeObject): boolean {
  if (!selector) return false;
  return (
    Object.entries(selector.matchLabels ?? {}).every(([key, value]) => labels[key] === value) &&
    (selector.matchExpressions ?? []).every(({ key, operator, values }) => {
      const holds = Object.hasOwn(labels, key) && (values?.includes(labels[key] ?? "") ?? true);
      return holds === (operator === "In" || operator === "Exists");
    })
  );
}

function labelMatcher(text: string): Matcher {
  const matchExpressions = (text ? text.split(/,(?![^(]*\))/) : []).map((term) => {
    const [, absent, key, comparison, value, membership, set] = LABEL_TERM.exec(term.trim()) ?? [];
    if (!key) throw badRequest(`unable to parse requirement: ${term}`);
    if (!comparison && !membership) return { key, operator: absent ? "DoesNotExist" : "Exists" };
    const values = (set ?? value ?? "").split(",").map((each) => each.trim());
    return { key, operator: comparison === "!=" || membership === "notin" ? "NotIn" : "In", values };
  });
  return (object) => matchesLabels({ matchExpressions }, object);
}

function fieldMatcher(type: ResourceType, term: string): Matcher {
  const [, field, comparison, wanted] = /^([^!=]+)(==?|!=)(.*)$/.exec(term) ?? [];
  if (!field) throw badRequest(`invalid selector: '${term}'; can't understand '${term}'`);
  if (!["metadata.name", "metadata.namespace", ...(SELECTABLE_FIELDS[type.id] ?? [])].includes(field)) {
    throw badRequest(`field label not supported: ${field}`);
  }
  const path = field.split(".");
  const unset = field === "spec.unschedulable" ? "false" : "";
  return (object) => {
    const value = path.reduce<unknown>((parent, name) => (parent as Record<string, unknown>)?.[name], object);
    return (String(value ?? unset) === wanted) === (comparison !== "!=");
  };
}

/** What a list or a watch asks for. */
export function matcherOf(type: ResourceType, namespace: string | undefined, query: URLSearchParams): Matcher {
  const fields = (query.get("fieldSelector") ?? "").split(",").filter(Boolean);
  const matchers = [labelMatcher(query.get("labelSelector") ?? ""), ...fields.map((term) => fieldMatcher(type, term))];
  return (object) =>
    (!namespace || object.metadata.namespace === namespace) && matchers.every((matches) => matches(object));
}
