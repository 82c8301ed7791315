// How the AWS Load Balancer Controller names the target group that it makes for each backend, in the tag `.../resource`.
import type { Front, Guest } from "../../../src/model/index.ts";
import { isRecord } from "../../../src/model/json.ts";

interface Backend {
  readonly service?: { readonly name: string; readonly port?: { readonly name?: string; readonly number?: number } };
}

interface IngressSpec {
  readonly defaultBackend?: Backend;
  readonly rules?: readonly { readonly http?: { readonly paths?: readonly { readonly backend: Backend }[] } }[];
}

const ACTION = "alb.ingress.kubernetes.io/actions.";

/** The controller makes nothing for an action that it cannot read. It reads the keys in any letter case. */
function forwardedTo(action = "{}"): string[] {
  const lowerKeys = (_: string, value: unknown): unknown =>
    isRecord(value) ? Object.fromEntries(Object.entries(value).map(([key, each]) => [key.toLowerCase(), each])) : value;
  try {
    const groups: { servicename?: string; serviceport?: string | number }[] =
      JSON.parse(action, lowerKeys).forwardconfig?.targetgroups ?? [];
    return groups.flatMap(({ servicename, serviceport }) => (servicename ? [`${servicename}:${serviceport}`] : []));
  } catch {
    return [];
  }
}

/** Those of an Ingress: `NAMESPACE/INGRESS-SERVICE:PORT`, with the port as it is written. */
function targetGroupIdsOf(ingress: Front): string[] {
  const { defaultBackend, rules = [] } = (ingress.spec ?? {}) as IngressSpec;
  const backends = [defaultBackend, ...rules.flatMap(({ http }) => http?.paths ?? []).map(({ backend }) => backend)];
  return backends
    .flatMap((backend) => backend?.service ?? [])
    .flatMap(({ name, port }) =>
      port?.name === "use-annotation"
        ? forwardedTo(ingress.metadata.annotations?.[ACTION + name])
        : [`${name}:${port?.name || port?.number}`],
    )
    .map((backend) => `${ingress.id}-${backend}`);
}

/** Tells whether a group is for this front alone, or for a sharer alone. */
export function ownersOfGroups(
  front: Front,
  sharers: readonly Front[],
): (id: string) => "own" | "sharer's" | undefined {
  const [own, theirs] = [new Set(targetGroupIdsOf(front)), new Set(sharers.flatMap(targetGroupIdsOf))];
  return (id) => {
    if (own.has(id) !== theirs.has(id)) return own.has(id) ? "own" : "sharer's";
    // The ids of a Service's or a Gateway's groups begin with `NAMESPACE/NAME:`.
    const isOf = (each: Front): boolean => id.startsWith(`${each.id}:`);
    if (isOf(front)) return "own";
    return sharers.some(isOf) ? "sharer's" : undefined;
  };
}

/** The ids of the groups that an Ingress has for a Service of its own namespace. */
export function groupIdsForBackend(ingress: Front, { id }: Guest): string[] {
  return targetGroupIdsOf(ingress).filter((each) => each.startsWith(`${ingress.id}-${id.split("/")[1]}:`));
}

/** A Gateway's group has the id `GATEWAY:ROUTE_NAMESPACE-ROUTE:KIND-SERVICE_NAMESPACE-SERVICE:PORT`. */
export function isGroupOfGuest(id: string, front: Front, guest: Guest): boolean {
  if (front.kind === "Ingress") return groupIdsForBackend(front, guest).includes(id);
  const [, route = "", backend = ""] = id.split(":");
  const dashed = guest.id.replace("/", "-");
  if (guest.kind === "Service") return backend.slice(backend.indexOf("-") + 1) === dashed;
  return route === dashed && backend.startsWith(`${guest.kind}-`);
}
