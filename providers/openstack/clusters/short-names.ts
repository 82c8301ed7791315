// Cluster API joins a namespace and a name with a dash, and either may have dashes of its own.
import type { Resource } from "../../../src/model/index.ts";

/** The whole, and then each part that follows a dash. */
export function endsOf(name: string): string[] {
  return name.split("-").map((_, at, words) => words.slice(at).join("-"));
}

/** The short name if the namespace has no dash. No other reading can be longer. */
export function longestShort(qualified: string): string | undefined {
  return endsOf(qualified)[1];
}

/** The end of `name` that the port's own name begins with, since a machine is named after its cluster's short name. */
export function shortNameOn(port: Resource, name: string): string | undefined {
  return endsOf(name).find((end) => port.name?.startsWith(`${end}-`));
}

/** Whether the name in the port's marker has a namespace, as earlier releases of Cluster API wrote it. */
export function hasNamespace(port: Resource, name: string): boolean {
  return (shortNameOn(port, name) ?? name) !== name;
}

/** Takes a server or a port. */
export function isOfBastion({ name = "" }: Resource): boolean {
  return /-bastion(-\d+)?$/.test(name);
}
