// The Services and routes behind another object's balancer. A cloud's controller may have made something there for each.

import type { Finding, Front, Guest } from "../../../src/model/index.ts";
import { lookUp } from "../../common/lookups.ts";
import { resourceNamed } from "../api/discovery.ts";
import { bestAnswer, unreadFacts } from "../cloud/lookups.ts";
import type { KubernetesContext } from "../cluster/cluster.ts";
import { GATEWAYS, INGRESSES } from "../objects/resource-names.ts";
import { byNamespace, INGRESS_TYPE } from "../objects/resource-types.ts";
import { idOf, isDeleting } from "../objects/shapes.ts";
import type { Member } from "../ownership/members.ts";
import { type Subject, unlessUnseen } from "../ownership/unseen.ts";
import { balancerCandidates, type Exposed, frontOf, managingCloudOf } from "./fronts.ts";

/** `about` is the id that its findings are about. */
type Asked = Guest & { readonly about: string };

const QUESTION = "whether a load balancer's target groups would be deleted with it";

function inspectGuests(
  guests: readonly Asked[],
  what: string,
  context: KubernetesContext,
  listFronts: () => Promise<(guest: Guest) => readonly Front[]>,
): Promise<Finding[]> {
  const subjects = guests.map(({ about, address }) => ({ id: about, address }));
  return unlessUnseen(subjects, what, QUESTION, async () => {
    const frontsOf = await listFronts();
    const asked = guests.flatMap((guest) =>
      frontsOf(guest).flatMap((front) => {
        const hosting = managingCloudOf(context, front);
        const support = hosting?.balancers?.guests;
        if (!hosting || !support?.mayServe(front, guest)) return [];
        return balancerCandidates(hosting, front).map((candidates) => ({ guest, front, support, candidates }));
      }),
    );
    const answers = await lookUp(
      context,
      asked.flatMap(({ candidates }) => candidates),
    );
    return Promise.all(
      asked.map(async ({ guest, front, support, candidates }) => {
        const balancer = bestAnswer(answers, candidates);
        const facts =
          balancer?.state === "found"
            ? await support.partsOf(guest, { front, balancer }, context)
            : await unreadFacts(context, guest.address, balancer, true);
        return { about: guest.about, facts };
      }),
    );
  });
}

function servingFronts(context: KubernetesContext, kind: Front["kind"], objects: readonly Exposed[]): Front[] {
  return objects.filter((object) => !isDeleting(object)).map((object) => frontOf(context, kind, object));
}

function behindGateways(guests: readonly Asked[], context: KubernetesContext): Promise<Finding[]> {
  return inspectGuests(guests, GATEWAYS, context, async () => {
    const resource = resourceNamed(await context.client.discovery(context), GATEWAYS);
    const gateways = resource
      ? await context.client.all<Exposed>(context, { ...resource, namespaced: true, wakes: [] })
      : [];
    const fronts = servingFronts(context, "Gateway", gateways);
    return () => fronts;
  });
}

function behindIngresses(services: readonly Asked[], context: KubernetesContext): Promise<Finding[]> {
  const namespaceOf = ({ id }: Guest): string => id.split("/")[0] ?? "";
  return inspectGuests(services, INGRESSES, context, async () => {
    const found = await context.client.find<Exposed>(context, byNamespace(INGRESS_TYPE), services.map(namespaceOf));
    return (service) => servingFronts(context, "Ingress", found.get(namespaceOf(service)) ?? []);
  });
}

export function inspectGatewayRoutes(members: readonly Member[], context: KubernetesContext): Promise<Finding[]> {
  const guests = members.map(({ id, address, resource, object }) => ({
    about: id,
    address,
    kind: resource.kind ?? "",
    id: idOf(object),
  }));
  return behindGateways(guests, context);
}

export async function inspectBackends(services: readonly Subject[], context: KubernetesContext): Promise<Finding[]> {
  const guests = services.map(({ id, address }) => ({ about: id, address, kind: "Service", id }));
  return (await Promise.all([behindIngresses(guests, context), behindGateways(guests, context)])).flat();
}
