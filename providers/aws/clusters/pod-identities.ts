// What a cluster's pods get their credentials by. It is held while the cluster stays, but need not wait for one that goes.
import type { Role } from "@aws-sdk/client-iam";
import { type Address, type Finding, type Resource, unlessGone } from "../../../src/model/index.ts";
import { addressesOf } from "../../kit/index.ts";
import type { AwsContext } from "../api/client.ts";
import { iamNameIn, neededBy } from "../identity/runs-as.ts";
import { trustedProviders } from "../identity/trust.ts";
import { eks } from "../services/eks.ts";
import { EKS_CLUSTERS, eksClusterNames, FARGATE_PROFILES, issuerOf, NODE_GROUPS } from "./eks.ts";

const listAssociations = eks.action("ListPodIdentityAssociations").mayBeUnsupported();
const describeAssociation = eks.action("DescribePodIdentityAssociation");

export function trustPolicyOf({ raw }: Resource): string {
  return (raw as Role).AssumeRolePolicyDocument ?? "";
}

/** What the cluster's pods run on. One that was added after the plan would keep the cluster, which is deleted later. */
async function computeOf(cluster: string, context: AwsContext): Promise<Address[]> {
  if (context.phase === "plan") return [];
  const [groups, profiles] = await Promise.all([
    NODE_GROUPS.of([cluster], context),
    FARGATE_PROFILES.of([cluster], context),
  ]);
  return [
    ...addressesOf(context, "eks-node-group", groups.map(NODE_GROUPS.id)),
    ...addressesOf(context, "eks-fargate-profile", profiles.map(FARGATE_PROFILES.id)),
  ];
}

async function heldBy(cluster: string, { kind, id }: Resource, context: AwsContext): Promise<Finding> {
  const holders = [context.address("eks-cluster", cluster), ...(await computeOf(cluster, context))];
  const facts = holders.flatMap((holder) =>
    neededBy(holder, context.address(kind, id), "its pods need this for their credentials"),
  );
  return { about: id, facts: facts.filter(({ type }) => type === "blocks") };
}

/** Holds each resource for the clusters whose issuers it names. */
async function heldByIssuers(
  resources: readonly Resource[],
  issuersOf: (resource: Resource) => string[],
  context: AwsContext,
): Promise<Finding[]> {
  const own = resources.flatMap((resource) =>
    issuersOf(resource).flatMap((issuer) => (issuer.includes(`.${context.scope}.`) ? { resource, issuer } : [])),
  );
  const clusters = own.length > 0 ? await EKS_CLUSTERS.all(context) : [];
  const held = own.flatMap(({ resource, issuer }) => {
    // An issuer is one cluster's alone. Where an imitation of AWS gives the same to all, it says nothing.
    const [cluster, another] = clusters.filter((each) => issuerOf(each) === issuer);
    return cluster && !another ? heldBy(cluster.name ?? "", resource, context) : [];
  });
  return Promise.all(held);
}

export function providersOf(providers: readonly Resource[], context: AwsContext): Promise<Finding[]> {
  return heldByIssuers(providers, ({ id }) => [id], context);
}

async function associatedRoles(clusterName: string, context: AwsContext): Promise<string[]> {
  const listed = await listAssociations.list(context, { clusterName }, (page) => page.associations).catch(unlessGone);
  const whole = (listed ?? []).map(({ associationId }) =>
    describeAssociation.send(context, { clusterName, associationId }).catch(unlessGone),
  );
  return (await Promise.all(whole)).map((each) => iamNameIn(each?.association?.roleArn ?? ""));
}

/** Each association costs a read, so they are read only for a role that trusts EKS Pod Identity. */
export async function podRolesOf(roles: readonly Resource[], context: AwsContext): Promise<Finding[]> {
  const trusting = roles.filter((role) => trustPolicyOf(role).includes("pods.eks.amazonaws.com"));
  const found = (trusting.length > 0 ? await eksClusterNames(context) : []).map(async (cluster) => {
    const names = await context.once(`pod roles of ${cluster}`, () => associatedRoles(cluster, context));
    return Promise.all(trusting.filter(({ id }) => names.includes(id)).map((role) => heldBy(cluster, role, context)));
  });
  const byIssuer = heldByIssuers(roles, ({ raw }) => trustedProviders(raw as Role), context);
  return (await Promise.all([...found, byIssuer])).flat();
}
