// Gives a kind all that any Kubernetes object with a finalizer needs.

import { defineKind, type Finding, isLive, type Kind, type Resource } from "../../../src/model/index.ts";
import { groupBy } from "../../common/collections.ts";
import { splitQualifiedName } from "../api/paths.ts";
import type { Cluster, KubernetesContext } from "../cluster/cluster.ts";
import { permissionOnObjects, permissionTo } from "../cluster/permissions.ts";
import { OWN_KINDS } from "../objects/resource-names.ts";
import { type Member, memberOf } from "../ownership/members.ts";
import { type Finalized, refuseGuardedNames } from "./names.ts";
import { outlivingFacts } from "./outliving.ts";
import { cureFor, removalGoals, type Timed, withRemovals } from "./removal.ts";

function permissionToPatch(kind: string): ReturnType<typeof permissionTo> {
  const [resource] = [...OWN_KINDS].find(([, name]) => name === kind) ?? [];
  if (!resource) return permissionOnObjects("patch");
  return permissionTo({ verb: "patch", resource: { ...splitQualifiedName(resource), version: "v1" } });
}

export function defineObjectKind<Raw extends object>(
  subjectOf: (raw: Raw) => Finalized,
  kind: Kind<Cluster, Raw>,
): Kind<Cluster> {
  const deletion = kind.goals.deleted;
  const memberFor = (raw: Raw, context: KubernetesContext): Member =>
    memberOf(context, subjectOf(raw).resource, subjectOf(raw).object);

  async function inspect(resources: readonly Resource<Raw>[], context: KubernetesContext): Promise<Finding[]> {
    refuseGuardedNames(context.options);
    const findings = groupBy((await kind.inspect?.(resources, context)) ?? [], ({ about }) => about);
    return Promise.all(
      resources.map(async ({ id, raw }) => {
        const [member, own] = [memberFor(raw, context), findings.get(id) ?? []];
        const stated = own.flatMap(({ facts = [] }) => facts);
        const facts = [...(await withRemovals(member, stated, context)), ...(await outlivingFacts(member, context))];
        return { about: id, resources: own.flatMap(({ resources = [] }) => resources), facts };
      }),
    );
  }

  return defineKind<Cluster, Timed<Raw>>({
    ...kind,
    async read(refs, context) {
      const sightings = await kind.read(refs, context);
      const readAt = context.cloudTime();
      return sightings.map((each) => (isLive(each) ? { ...each, raw: { ...each.raw, readAt } } : each));
    },
    inspect,
    // `free` deletes no Node.
    cures: (resources, { options }) =>
      (kind.name === "node" ? [] : resources).flatMap((resource) =>
        cureFor(resource, subjectOf(resource.raw), deletion?.observe?.(resource, options), options),
      ),
    goals: {
      ...kind.goals,
      ...(deletion && removalGoals(deletion, subjectOf, memberFor, permissionToPatch(kind.name))),
    },
  });
}
