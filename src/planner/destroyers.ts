// Which of the deletions in a plan would take a resource along.
import { type Address, inSameCloud } from "../model/address.ts";
import { closure, obtain } from "../model/collections.ts";
import type { Scope } from "./scope.ts";

// A container has a fact for each thing in it, so reading them again for each of those would take quadratic time.
const remoteOwners = new WeakMap<Scope, Map<Address, Address[]>>();

/** The doomed owners in other clouds that delete a container with this in it, as a Juju model does its namespace. */
export function remoteOwnersOf(scope: Scope, address: Address): Address[] {
  const { graph, dooms } = scope;
  const known = remoteOwners.get(scope) ?? new Map<Address, Address[]>();
  remoteOwners.set(scope, known);
  const ownersOf = (container: Address): Address[] =>
    graph
      .to(container, "takes")
      .flatMap(({ as, from, to, automatic }) => (as === "part" && automatic && !inSameCloud(from, to) ? from : []));
  return graph
    .to(address, "takes")
    .flatMap(({ as, from: container }) => (as === "content" ? obtain(known, container, () => ownersOf(container)) : []))
    .filter((owner) => dooms(owner));
}

/** The address, and every doomed owner whose deletion would take it along. */
export function destroyersOf(scope: Scope, address: Address): Set<Address> {
  const { graph, dooms } = scope;
  const ownersOf = (each: Address): Address[] =>
    graph
      .to(each, "takes")
      .flatMap(({ as, from, automatic }) => (as !== "link" && automatic && dooms(from) ? from : []));
  return closure([address], (each) => [...ownersOf(each), ...remoteOwnersOf(scope, each)]);
}
