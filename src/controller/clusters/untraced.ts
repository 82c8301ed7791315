// What may be a Cluster's or a namesake's. Once the Machines have gone, a new plan may no longer find all of it.
import type { Plan, Reconciled } from "../../index.ts";
import { formatAddress, parseAddress } from "../../model/address.ts";
import { UNTRACED, untracedIn } from "../../model/plan.ts";
import { listSome, printable } from "../../model/text.ts";
import { keyOf, listOf } from "../annotations.ts";
import { INFRASTRUCTURES, type Infrastructure } from "../credentials/infrastructure.ts";
import type { Engine } from "../engines.ts";
import { noteOfKept } from "./kept.ts";
import { MOST_NAMED, MOST_NOTED } from "./report.ts";
import type { Cluster } from "./shape.ts";
import { deletionsIn } from "./stages.ts";

/** Any later plan finds these by their own markers. */
const MACHINE_KINDS = ["server", "port"];

export function noteOfUntraced(plan: Plan, provider: string): string | null {
  // A load balancer takes no mark, and may be known only by its members.
  const balancers = deletionsIn(plan, provider).filter(
    ({ address, origin }) => origin === "filter" && parseAddress(address).kind === "load-balancer",
  );
  const addresses = [...balancers, ...untracedIn(plan)].map(({ address }) => address);
  const rest = addresses.filter((address) => !MACHINE_KINDS.includes(parseAddress(address).kind ?? ""));
  return noteOfKept(rest.slice(0, MOST_NOTED));
}

/** A message, if such resources are all that keeps the Cluster from being done. */
export async function whyUntraced(
  { done, status: { stuck }, state }: Reconciled,
  cluster: Cluster,
  provider: Infrastructure["provider"],
  engine: Engine,
  signal: AbortSignal,
): Promise<string | undefined> {
  if (!done && (stuck.length === 0 || stuck.some(({ code }) => code !== UNTRACED))) return undefined;
  const planned = state ? [...state.plan.kept, ...deletionsIn(state.plan, provider)] : [];
  const settled = new Set(planned.map(({ address }) => address));
  const noted = listOf(cluster, "untraced").filter((address) => !settled.has(address));
  const living = await engine.read(noted, { signal });
  const addresses = [...new Set([...stuck, ...living].map(({ address }) => address))];
  if (addresses.length === 0) return undefined;
  const { name } = cluster.metadata;
  const [id] = INFRASTRUCTURES[provider].clusterIds("NAMESPACE", name);
  const namesake = formatAddress({ provider, kind: "cluster", id });
  const example = stuck[0] ? ` As for ${stuck[0].address}, ${stuck[0].reason}.` : "";
  return printable(
    `The operator has left what it cannot trace to this cluster: ${listSome(addresses, MOST_NAMED)}.${example} ` +
      `If a resource is this cluster's, create a Teardown for it. Otherwise list it in the annotation ${keyOf("keep")}.` +
      (id === name ? "" : ` That list also takes a running cluster of this name in another namespace, as ${namesake}.`),
  );
}
