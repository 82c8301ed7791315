// A Cluster's landmarks are the few resources that have its hook tag. A twin or a restored copy would share them.
import { formatAddress } from "../../model/address.ts";
import type { Found } from "../../model/api.ts";
import { INFRASTRUCTURES, scopeOf } from "../credentials/infrastructure.ts";
import type { Engine } from "../engines.ts";
import type { Machine } from "../machines/hooks.ts";
import { namesOf } from "../machines/names.ts";
import type { Objects } from "../objects.ts";
import { idInProviderID, readerIn } from "../twins.ts";
import type { Cluster } from "./shape.ts";
import type { Surroundings } from "./surroundings.ts";

type Around = Pick<Surroundings, "infrastructure" | "machines">;

/** The addresses of the instances that its Machines name, whether or not those are theirs. */
export function instancesOf({ metadata: { namespace = "" } }: Cluster, { infrastructure, machines }: Around): string[] {
  const { provider } = infrastructure;
  const place = { provider, scope: scopeOf(infrastructure, namespace), kind: INFRASTRUCTURES[provider].instanceKind };
  return machines.flatMap(({ spec }) => {
    const id = idInProviderID(spec?.providerID);
    return id ? formatAddress({ ...place, id }) : [];
  });
}

/** Each has the cluster's ownership markers: a network that the user brought may serve many clusters. */
export async function landmarksOf(
  { metadata: { namespace = "", name } }: Cluster,
  { infrastructure, machines }: Around,
  engine: Engine,
  objects: Objects,
  signal: AbortSignal,
): Promise<Found[]> {
  const { provider } = infrastructure;
  const rules = INFRASTRUCTURES[provider];
  const read = readerIn({ provider, scope: scopeOf(infrastructure, namespace) }, engine, signal);
  const lasting = await rules.readLandmarks({ ...infrastructure, namespace, name }, read);
  if (lasting.length > 0) return lasting;
  const instanceOf = async (machine: Machine): Promise<Found[]> => {
    const id = idInProviderID(machine.spec?.providerID);
    if (!id) return [];
    const [evidence, names] = await Promise.all([rules.readEvidence(id, read), namesOf(machine, rules, objects)]);
    const instance = evidence.find((each) => each.id === id);
    return instance && typeof names !== "string" && !rules.doubtAbout(instance, evidence, names) ? [instance] : [];
  };
  return (await Promise.all(machines.map(instanceOf))).flat();
}
