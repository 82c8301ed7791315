// OpenShift's own Services stay to the end, so nothing else asks whether one of them keeps its address.
import type { Fact } from "../../../src/model/index.ts";
import type { KubernetesContext } from "../cluster/cluster.ts";
import { SERVICES } from "../objects/resource-types.ts";
import { idOf, type Service } from "../objects/shapes.ts";
import { inspectBalancers } from "../services/balancers.ts";
import { frontOf } from "../services/fronts.ts";
import { isPlatforms } from "./outward.ts";

export async function keptByPlatform(context: KubernetesContext): Promise<(Fact & { type: "extra" })[]> {
  const asking = context.hostings.flatMap(({ balancers }) => Object.entries(balancers?.annotationsToKeepAddress ?? {}));
  const keeps = (service: Service): boolean =>
    isPlatforms(service) && asking.some(([key, value]) => service.metadata.annotations?.[key] === value);
  const services: readonly Service[] = asking.length > 0 ? await context.client.all(context, SERVICES) : [];
  const users = services.filter(keeps).map((service) => ({
    about: idOf(service),
    front: frontOf(context, "Service", service),
    sharers: [],
    expectsBalancer: false,
    isDeleting: false,
  }));
  const facts = (await inspectBalancers(users, context)).flatMap((finding) => finding.facts ?? []);
  return facts.flatMap((fact) => (fact.type === "extra" && fact.retained ? fact : []));
}
