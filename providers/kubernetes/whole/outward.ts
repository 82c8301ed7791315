// The objects whose controllers keep something in the cloud for them, and so must go while those controllers run.

import type { Address, Fact, Interior } from "../../../src/model/index.ts";
import { indexBy } from "../../common/collections.ts";
import { goesBefore } from "../../kit/index.ts";
import { qualifiedName } from "../api/paths.ts";
import type { KubernetesContext } from "../cluster/cluster.ts";
import { allNodePools } from "../nodes/node-pools.ts";
import { GATEWAYS, INGRESSES, SNAPSHOTS } from "../objects/resource-names.ts";
import { BUDGETS, CLAIMS, PODS, SERVICES, VOLUMES } from "../objects/resource-types.ts";
import { idOf, type KubeObject, type Service } from "../objects/shapes.ts";
import { membersNamed } from "../ownership/contents.ts";
import { makersOf, type Ownership } from "../ownership/lineage.ts";
import { addressesOf, type Member, memberOf } from "../ownership/members.ts";
import { budgetAddress, budgetsOver } from "../pods/budgets.ts";
import { claimIdsOf } from "../pods/spec.ts";
import { isReclaimed } from "../storage/volume-state.ts";
import { dnsPublishersIn } from "./external-dns.ts";
import { finalizingOwners } from "./owners.ts";
import { syncersIn } from "./syncers.ts";

type Chosen = Interior["first"][number];

const ROUTES = /routes\.gateway\.networking\.k8s\.io$/;
const ROUTES_FIRST = "a Gateway cannot be deleted while it has routes";
const GATEWAY_LABELS = ["gateway.envoyproxy.io/owning-gateway-name", "gateway.networking.k8s.io/gateway-name"];

const hasFinalizer = ({ metadata }: KubeObject): boolean => Boolean(metadata.finalizers?.length);

/** OpenShift's operators would make these again. What they have in the cloud bears the cluster's mark. */
export const isPlatforms = ({ metadata }: KubeObject): boolean => metadata.namespace?.startsWith("openshift-") ?? false;

/** Read afresh by each look, since the cloud's cluster goes on the strength of there being none. */
export async function outwardObjects(context: KubernetesContext): Promise<(Chosen & { member?: Member })[]> {
  const discovery = await context.client.discovery(context);
  const listed = (name: string): Promise<Member[]> => membersNamed(context, discovery, name);
  const [{ items: services }, ingresses, gateways, claims, pools] = await Promise.all([
    context.client.api.list<Service>(SERVICES),
    listed(INGRESSES),
    listed(GATEWAYS),
    listed(CLAIMS.plural),
    allNodePools(context),
  ]);
  const fronts = [
    ...services.flatMap((each) => (each.spec?.type === "LoadBalancer" ? memberOf(context, SERVICES, each) : [])),
    ...[...ingresses, ...gateways].filter(({ object }) => hasFinalizer(object)),
  ];
  const because = (members: readonly Member[], reason: string) =>
    members.filter(({ object }) => !isPlatforms(object)).map((member) => ({ address: member.address, reason, member }));
  return [
    ...because(fronts, "its controller must delete its load balancer while the cluster runs"),
    ...because(claims, "its volume must be detached and reclaimed while the cluster runs"),
    // EKS Auto Mode's own pools can be turned off only in EKS, and their nodes go with the EKS cluster.
    ...pools
      .filter(({ tags }) => tags?.["app.kubernetes.io/managed-by"] !== "eks")
      .map(({ kind, id }) => ({
        address: context.address(kind, id),
        reason: "Karpenter would launch more nodes",
      })),
  ];
}

/** An eviction asks the budgets, which a cluster that is going can never meet. The garbage collector does not ask. */
async function usersOfClaims(all: Ownership, context: KubernetesContext): Promise<Chosen[]> {
  const [pods, budgets] = await Promise.all([context.client.all(context, PODS), context.client.all(context, BUDGETS)]);
  return pods.flatMap((pod) => {
    const [claim] = isPlatforms(pod) ? [] : claimIdsOf(pod);
    if (!claim) return [];
    const member = memberOf(context, PODS, pod);
    const makers = makersOf(member, all);
    const isEvicted = makers.includes(member);
    const near = isEvicted ? budgets.filter(({ metadata }) => metadata.namespace === pod.metadata.namespace) : [];
    return [
      ...makers.map(({ address }) => ({ address, reason: `it keeps the PVC ${claim} in use` })),
      ...budgetsOver(pod, near).map((budget) => ({
        address: budgetAddress(context, budget),
        reason: `it could refuse the eviction of ${idOf(pod)}`,
      })),
    ];
  });
}

/** A gateway's controller may keep a Service for it in another namespace, where no owner reference can reach. */
function beforeTheirServices(gateways: readonly Member[], fronts: readonly Member[]): Fact[] {
  const servicesOf = indexBy(fronts, ({ kind, object }) =>
    kind === "service" ? GATEWAY_LABELS.map((key) => object.metadata.labels?.[key]) : [],
  );
  return gateways.flatMap(({ address, object }) =>
    goesBefore(address, addressesOf(servicesOf(object.metadata.name)), "its controller would recreate the Service"),
  );
}

/** All that must go first: those objects, what would make them again, and what would hold them up. */
export async function firstToGo(
  cluster: Address,
  all: Ownership,
  context: KubernetesContext,
): Promise<Pick<Interior, "first" | "facts" | "remakers" | "dnsPublishers">> {
  const [outward, users, volumes, dnsPublishers] = await Promise.all([
    outwardObjects(context),
    usersOfClaims(all, context),
    context.client.all(context, VOLUMES),
    dnsPublishersIn(all, context),
  ]);
  const ofResource = (isMeant: (name: string) => boolean): Member[] =>
    [...all.members.values()].filter(
      ({ resource, object }) => isMeant(qualifiedName(resource)) && !isPlatforms(object),
    );
  const because = (members: readonly Member[], reason: string): Chosen[] =>
    members.map(({ address }) => ({ address, reason }));
  const isUnowned = ({ object }: Member): boolean => !object.metadata.ownerReferences?.length;
  const fronts = outward.flatMap(({ member }) => member ?? []);
  const gateways = ofResource((name) => name === GATEWAYS);
  const finalized = gateways.filter(({ object }) => hasFinalizer(object));
  const routes = finalized.length > 0 ? ofResource((name) => ROUTES.test(name)) : [];
  const snapshots = context.options.include.includes("snapshots") ? ofResource((name) => name === SNAPSHOTS) : [];
  const released = volumes.filter((volume) => isReclaimed(volume) && volume.status?.phase !== "Bound");
  const syncers =
    outward.length > 0
      ? syncersIn(
          all,
          dnsPublishers.map(({ workload }) => workload),
        )
      : { makers: [], all: [], facts: [] };
  const chosen: Chosen[] = [
    ...because(syncers.makers, "it would recreate what teardown deletes"),
    ...outward,
    ...[...fronts, ...gateways].flatMap((member) =>
      because(
        makersOf(member, all).filter((maker) => maker !== member),
        `it would recreate ${member.id}`,
      ),
    ),
    ...users,
    ...because(routes, ROUTES_FIRST),
    ...because(
      [...gateways, ...ofResource((name) => name === INGRESSES).filter(isUnowned)],
      "its controller may have a load balancer or a DNS record for it",
    ),
    ...because(snapshots.filter(isUnowned), "--include covers snapshots, which only its controller can find"),
    ...released.map((volume) => ({
      address: context.address("pv", idOf(volume)),
      reason: "its PVC has been deleted, and it must be reclaimed while the cluster runs",
    })),
  ];
  const first = new Map<Address, Chosen>();
  for (const { address, reason } of chosen) if (!first.has(address)) first.set(address, { address, reason });
  const unasked = finalizingOwners(cluster, all).filter(({ heldBy = "" }) => first.delete(heldBy));
  return {
    first: [...first.values()],
    facts: [
      ...goesBefore(addressesOf(routes), addressesOf(finalized), ROUTES_FIRST),
      ...beforeTheirServices(gateways, fronts),
      ...syncers.facts,
      ...unasked,
    ],
    remakers: addressesOf(syncers.all),
    dnsPublishers,
  };
}
