// What controllers delete in answer to the deletion of an `object`, for the resources where that can be known.

import type { Fact, Finding } from "../../../src/model/index.ts";
import { groupBy } from "../../common/collections.ts";
import { warns } from "../../kit/index.ts";
import { qualifiedName } from "../api/paths.ts";
import type { KubernetesContext } from "../cluster/cluster.ts";
import { inspectMachines } from "../nodes/machine-records.ts";
import { DEFINITIONS, GATEWAYS, INGRESSES, SNAPSHOTS } from "../objects/resource-names.ts";
import { inspectGatewayRoutes } from "../services/balancer-guests.ts";
import { inspectRoutes } from "../services/routes.ts";
import { inspectSnapshots } from "../storage/snapshot-state.ts";
import { membersNamed } from "./contents.ts";
import { hasOwnCleanUp, type Inspector, type Member } from "./members.ts";
import { cleanUpBlockers } from "./operators.ts";
import { isListFailure, unseenBlocker } from "./unseen.ts";

/** A definition has the name of the resource that it defines. */
async function definedFacts({ address, object }: Member, context: KubernetesContext): Promise<Fact[]> {
  const what = object.metadata.name;
  const reason = "its objects are deleted with a definition";
  try {
    const defined = await membersNamed(context, await context.client.discovery(context, { exhaustive: true }), what);
    // Deleted one by one, each is checked, and is finalized while its definition still works.
    return defined.map((member) => ({ type: "part", part: member.address, owner: address, when: "before", reason }));
  } catch (error) {
    if (!isListFailure(error)) throw error;
    return [unseenBlocker(address, { what, error }, "what would be deleted with it")];
  }
}

const inspectDefinitions: Inspector = (members, context) =>
  Promise.all(members.map(async (member) => ({ about: member.id, facts: await definedFacts(member, context) })));

const inspectOthers: Inspector = (members, context, resource) =>
  Promise.all(
    members.filter(hasOwnCleanUp).map(async (member) => {
      const message = `the controller of ${qualifiedName(resource)} runs its own clean-up when one of them is deleted. teardown cannot see what that deletes outside the cluster, so it is not in this plan`;
      const warning = warns(member.address, "controller-cleans-up", message);
      return { about: member.id, facts: [...warning, ...(await cleanUpBlockers(member, context))] };
    }),
  );

const INSPECTORS: Readonly<Record<string, Inspector>> = {
  [SNAPSHOTS]: inspectSnapshots,
  [INGRESSES]: inspectRoutes,
  [GATEWAYS]: inspectRoutes,
  ...Object.fromEntries(
    ["http", "grpc", "tcp", "udp", "tls"].map((protocol) => [
      `${protocol}routes.gateway.networking.k8s.io`,
      inspectGatewayRoutes,
    ]),
  ),
  [DEFINITIONS]: inspectDefinitions,
  "machines.cluster.x-k8s.io": inspectMachines,
  "machines.machine.openshift.io": inspectMachines,
  "nodeclaims.karpenter.sh": inspectMachines,
};

// Cluster API has each infrastructure provider call its machines so, and give them a providerID.
const INFRASTRUCTURE_MACHINES = /machines\.infrastructure\.cluster\.x-k8s\.io$/;

function inspectorOf(resource: string): Inspector {
  return INSPECTORS[resource] ?? (INFRASTRUCTURE_MACHINES.test(resource) ? inspectMachines : inspectOthers);
}

export async function inspectSideEffects(members: readonly Member[], context: KubernetesContext): Promise<Finding[]> {
  const groups = [...groupBy(members, ({ resource }) => qualifiedName(resource))];
  const findings = groups.map(([name, group]) =>
    group[0] ? inspectorOf(name)(group, context, group[0].resource) : [],
  );
  return (await Promise.all(findings)).flat();
}
