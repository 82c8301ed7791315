// What a cluster's pods get their credentials by. It is held while the cluster stays, but need not wait for one that goes.
import type { Role } from "@aws-sdk/client-iam";
import { type Finding, type Resource, unlessGone } from "../../../src/model/index.ts";
import type { AwsContext } from "../api/client.ts";
import { iamNameIn, neededBy } from "../identity/runs-as.ts";
import { trustedProviders } from "../identity/trust.ts";
import { eks } from "../services/eks.ts";
import { EKS_CLUSTERS, eksClusterNames, issuerOf } from "./eks.ts";

const listAssociations = eks.action("ListPodIdentityAssociations").mayBeUnsupported();
const describeAssociation = eks.action("DescribePodIdentityAssociation");

export function trustPolicyOf({ raw }: Resource): string {
  return (raw as Role).AssumeRolePolicyDocument ?? "";
}

function heldBy(cluster: string, { kind, id }: Resource, context: AwsContext): Finding {
  const facts = neededBy(
    context.address("eks-cluster", cluster),
    context.address(kind, id),
    "its pods need this for their credentials",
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
  return own.flatMap(({ resource, issuer }) => {
    // An issuer is one cluster's alone. Where an imitation of AWS gives the same to all, it says nothing.
    const [cluster, another] = clusters.filter((each) => issuerOf(each) === issuer);
    return cluster && !another ? heldBy(cluster.name ?? "", resource, context) : [];
  });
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
    return trusting.filter(({ id }) => names.includes(id)).map((role) => heldBy(cluster, role, context));
  });
  const byIssuer = heldByIssuers(roles, ({ raw }) => trustedProviders(raw as Role), context);
  return (await Promise.all([...found, byIssuer])).flat();
}
