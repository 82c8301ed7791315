// What waits on a pod, or goes with it, beyond its own volumes.
import type { Fact, Finding } from "../../src/model/index.ts";
import { groupBy } from "../common/collections.ts";
import type { Look } from "./cluster.ts";
import { collectedFact, memberOf, soleOwnerOf } from "./contents.ts";
import { afterWhatItServes } from "./inside-out.ts";
import { idOf, type KubeObject, type Pod } from "./objects.ts";
import { byNamespace, CLAIMS, type ObjectType, PODS } from "./types.ts";

// A pod that can be replaced at any moment is given nothing to own but its ephemeral claims. A Spark driver, say, is.
const REPLACING = ["ReplicaSet", "DaemonSet", "StatefulSet", "Node"];

export async function inspectPodDependents(pods: readonly Pod[], look: Look): Promise<Finding[]> {
  const owners = pods.filter(({ metadata }) => !metadata.ownerReferences?.some(({ kind }) => REPLACING.includes(kind)));
  const namespaces = owners.map(({ metadata }) => metadata.namespace ?? "");
  const ownedOf = async (type: ObjectType<KubeObject>) =>
    [...(await look.client.find(look, byNamespace(type), namespaces)).values()]
      .flat()
      .filter(soleOwnerOf)
      .map((object) => memberOf(look, type, object));
  const owned = groupBy((await Promise.all([CLAIMS, PODS].map(ownedOf))).flat(), ({ object }) => soleOwnerOf(object));
  return Promise.all(
    pods.map(async (pod) => {
      const address = look.address("pod", idOf(pod));
      const facts: Fact[] = (owned.get(pod.metadata.uid) ?? []).map((member) => collectedFact(address, member));
      return { about: idOf(pod), facts: [...facts, ...(await afterWhatItServes(look, pod))] };
    }),
  );
}
