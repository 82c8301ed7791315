// What stays outside a cluster once the objects that record it have gone with the API server.
import { plural, type Stranded } from "../../../src/model/index.ts";
import { groupBy } from "../../common/collections.ts";
import { qualifiedName } from "../api/paths.ts";
import { instanceOf } from "../cloud/machines.ts";
import type { KubernetesContext } from "../cluster/cluster.ts";
import { DEFINITIONS } from "../objects/resource-names.ts";
import { idOf, type Node } from "../objects/shapes.ts";
import { addressesOf, type Member } from "../ownership/members.ts";
import { mayLeaveSomething } from "../ownership/operators.ts";
import { isServerless, listOf } from "./losses.ts";

/** Deleting such an object could destroy a database or another cluster that no plan shows, so teardown never does. */
export function neverFinalized(members: readonly Member[], context: KubernetesContext): Stranded[] {
  const byResource = groupBy(members.filter(mayLeaveSomething), ({ resource }) => qualifiedName(resource));
  return [...byResource].map(([name, objects]) => ({
    address: context.address("object", `${DEFINITIONS}/${name}`),
    unlessDeleted: addressesOf(objects),
    code: "not-finalized",
    reason: `the cluster has ${plural(objects.length, "object")} of this type with a finalizer: ${listOf(objects.map(({ object }) => idOf(object)))}. Any that this plan does not delete is never finalized, so whatever its controller made outside the cluster stays`,
    remedy: `To have the controller clean up, name each object as a target before the cluster is deleted, as in ${objects[0]?.address}.`,
  }));
}

export function unknownMachines(nodes: readonly Node[], context: KubernetesContext): Stranded[] {
  return nodes
    .filter((node) => !instanceOf(context, node) && !isServerless(node))
    .map((node) => ({
      address: context.address("node", idOf(node)),
      code: "machine-stays",
      reason: "its machine is not in a cloud that teardown knows, so the machine keeps running",
      remedy: "Shut the machine down yourself.",
    }));
}
