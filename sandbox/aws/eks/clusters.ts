import type * as sdk from "@aws-sdk/client-eks";
import { iamArn } from "../arns.ts";
import { ApiError, NotFound } from "../errors.ts";
import { releaseInterfaces } from "../lifecycle.ts";
import { rowsFor } from "../plain/kind.ts";
import type { PlainRecords } from "../plain/records.ts";
import type { Region } from "../region.ts";
import { interfaceGroups, rulePeer } from "../relations.ts";
import { AWS_TIMINGS } from "../timings.ts";
import { CLUSTER, type Cluster, EKS_TAGS, inUse } from "./records.ts";

const UPDATING = inUse("Cannot change the cluster because it currently has an update in progress");

function clusterView(each: Cluster, region: Region): sdk.Cluster {
  return {
    name: each.id,
    arn: each.arn,
    createdAt: new Date(each.createdAt),
    status: each.status as sdk.ClusterStatus,
    endpoint: `https://${each.host}`,
    certificateAuthority: { data: btoa(each.authority) },
    roleArn: iamArn(region, "iam-role", each.role),
    resourcesVpcConfig: {
      vpcId: region.subnets.get(each.subnets[0])?.vpcId,
      subnetIds: each.subnets,
      securityGroupIds: each.groups,
      clusterSecurityGroupId: each.ownGroup,
    },
    identity: { oidc: { issuer: `https://${each.issuer}` } },
    logging: { clusterLogging: [{ types: ["api", "audit"], enabled: each.logGroup !== undefined }] },
    deletionProtection: each.locked ?? false,
    tags: each.tags,
  };
}

function equip(added: Cluster, clusters: PlainRecords<typeof CLUSTER>): void {
  const { region, table } = clusters;
  const { build } = region;
  const { id } = added;
  const subnets = added.subnets.length > 0 ? added.subnets : [build.sharedSubnet()];
  const name = `eks-cluster-sg-${id}-${1_000_000 + added.serial}`;
  const ownGroup = build.securityGroup({
    vpc: region.subnets.need(subnets[0]).vpcId,
    name,
    tags: { Name: name, [`kubernetes.io/cluster/${id}`]: "owned", "aws:eks:cluster-name": id },
  });
  build.rule({ group: ownGroup, peer: ownGroup, protocol: "-1" });
  const key = region.hex(32).toUpperCase();
  const issuer = `oidc.eks.${region.name}.amazonaws.com/id/${key}`;
  table.update(added, { subnets, ownGroup, issuer, host: added.host || `${key}.${region.name}.eks.sandbox.invalid` });
  const groups = [ownGroup, ...added.groups];
  for (const subnet of subnets)
    build.serviceInterface({ service: "eks", owner: id, subnet, groups, serves: clusters.uidOf(added) });
}

function isGroupShared({ ownGroup }: Cluster, region: Region, uid: string): boolean {
  return (
    region.interfaces.where(interfaceGroups, ownGroup).some(({ serves }) => serves !== uid) ||
    region.rules.where(rulePeer, ownGroup).some(({ groupId }) => groupId !== ownGroup)
  );
}

const updateOf = ({ status }: Cluster, id = "sandbox-update"): sdk.Update => ({
  id,
  type: "DeletionProtectionUpdate",
  status: status === "UPDATING" ? "InProgress" : "Successful",
});

const absent = (what: string | undefined): NotFound =>
  new NotFound("ResourceNotFoundException", `No ${what} found.`, 404);

export const cluster = rowsFor<sdk.EKS>()({
  kind: "eks-cluster",
  arnPrefix: "arn:aws:eks:{region}:{account}:cluster/",
  idParameters: ["name", "clusterName", "resourceArn"],
  notFound: ["ResourceNotFoundException", "No cluster found for name: {id}.", 404],
  taken: inUse("Cluster already exists with name: {id}"),
  fields: CLUSTER,
  refs: [
    { field: "role", to: ["iam-role"], breaks: true },
    { field: "podRoles", to: ["iam-role"] },
    { field: "logGroup", to: ["log-group"] },
    { field: "issuer", to: ["oidc-provider"] },
  ],
  isWorkload: true,
  onAdd: equip,
  // EKS tries once to delete its security group, and leaves it if anything still uses it.
  onEnd(ended, clusters) {
    releaseInterfaces(clusters.region, clusters.uidOf(ended), { role: ended.role });
    clusters.region.ask("ec2", "DeleteSecurityGroup", { GroupId: ended.ownGroup });
  },
  survey(each, region, { takes }, uid) {
    if (!isGroupShared(each, region, uid)) takes.add(uid, each.ownGroup);
  },
  list: {
    action: "ListClusters",
    items: "clusters",
    sorted: true,
    show: ({ id }) => id,
    parameters: { include: () => true },
  },
  tags: EKS_TAGS,
  lock: {
    action: "UpdateClusterConfig",
    parameter: "deletionProtection",
    refusal: ["InvalidRequestException", "Cluster {id} has deletion protection enabled."],
  },
  delete: {
    action: "DeleteCluster",
    refusals: [{ when: ({ status }) => status === "UPDATING" || status === "CREATING", error: UPDATING }],
    slow: { takesMs: AWS_TIMINGS["delete-eks-cluster"], meanwhile: { status: "DELETING" } },
    reply: (each, region) => ({ cluster: each && clusterView(each, region) }),
  },
  calls: {
    CreateCluster(clusters, { name, roleArn, resourcesVpcConfig: network, tags, deletionProtection: locked }) {
      const role = roleArn?.split("/").at(-1);
      const added = clusters.add({
        name,
        role,
        subnets: network?.subnetIds,
        groups: network?.securityGroupIds,
        tags,
        locked,
      });
      return { cluster: clusterView(added, clusters.region) };
    },
    DescribeCluster: (clusters, input) => ({ cluster: clusterView(clusters.named(input), clusters.region) }),
    // Unlike other locks, this one takes time to change.
    UpdateClusterConfig(clusters, input) {
      const { region, table } = clusters;
      const each = clusters.named(input);
      const { deletionProtection: locked } = input;
      if (each.status !== "ACTIVE") throw new ApiError(...UPDATING);
      if (locked === undefined || locked === (each.locked ?? false))
        throw new ApiError("InvalidParameterException", "No changes needed for the cluster's configuration.");
      table.update(each, { status: "UPDATING" });
      region.operate("update-eks-cluster", each.id, () => table.update(each, { status: "ACTIVE", locked }));
      return { update: updateOf(each) };
    },
    DescribeUpdate: (clusters, input) => ({ update: updateOf(clusters.named(input), input.updateId) }),
    DescribeAccessEntry(clusters, input) {
      const tags = clusters.named(input).accessEntries[input.principalArn ?? ""];
      if (!tags) throw absent(input.principalArn);
      return { accessEntry: { ...input, tags } };
    },
    ListAddons: (clusters, input) => ({ addons: clusters.named(input).addons.map(({ name }) => name) }),
    DescribeAddon(clusters, input) {
      const addon = clusters.named(input).addons.find(({ name }) => name === input.addonName);
      if (!addon) throw absent(input.addonName);
      const serviceAccountRoleArn = iamArn(clusters.region, "iam-role", addon.role);
      return {
        addon: {
          addonName: addon.name,
          clusterName: input.clusterName,
          status: "ACTIVE",
          serviceAccountRoleArn,
          tags: addon.tags,
        },
      };
    },
    ListPodIdentityAssociations: (clusters, input) => ({
      associations: clusters
        .named(input)
        .podRoles.map((role) => ({ clusterName: input.clusterName, associationId: `a-${role}` })),
    }),
    DescribePodIdentityAssociation(clusters, input) {
      const { clusterName, associationId } = input;
      const role = clusters.named(input).podRoles.find((each) => `a-${each}` === associationId);
      if (!role) throw absent(associationId);
      return { association: { clusterName, associationId, roleArn: iamArn(clusters.region, "iam-role", role) } };
    },
  },
});
