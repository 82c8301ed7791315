import type * as sdk from "@aws-sdk/client-ec2";
import { iamArn } from "../arns.ts";
import { byId, byOwner } from "../ec2/describe.ts";
import { doesNotExist, hasDependencies } from "../errors.ts";
import { tagList, tagsFrom } from "../listing.ts";
import { optional, rowsFor, type ServiceTable } from "../plain/kind.ts";
import { isLive, vpcDhcpOptions } from "../relations.ts";
import { byName } from "../table.ts";
import { connectivityKinds } from "./ec2-connectivity.ts";
import { holderKinds } from "./ec2-holders.ts";
import { mirroringKinds } from "./ec2-mirroring.ts";
import { routeServerKinds } from "./ec2-route-servers.ts";

const row = rowsFor<sdk.EC2>();

const kinds = [
  row({
    kind: "egress-only-internet-gateway",
    id: "eigw",
    idParameters: ["EgressOnlyInternetGatewayId", "EgressOnlyInternetGatewayIds"],
    notFound: doesNotExist("InvalidGatewayID.NotFound", "egress-only-internet-gateway"),
    fields: { vpcId: "" },
    refs: [{ field: "vpcId", to: ["vpc"], refuses: { DeleteVpc: hasDependencies("vpc") } }],
    view: (gateway): sdk.EgressOnlyInternetGateway => ({
      EgressOnlyInternetGatewayId: gateway.id,
      Attachments: [{ VpcId: gateway.vpcId, State: "attached" }],
      Tags: tagList(gateway),
    }),
    // EC2 documents only tag filters for these.
    list: { action: "DescribeEgressOnlyInternetGateways", items: "EgressOnlyInternetGateways", maxResults: 255 },
    delete: { action: "DeleteEgressOnlyInternetGateway", reply: () => ({ ReturnCode: true }) },
  }),

  row({
    kind: "dhcp-options",
    id: "dopt",
    idParameters: ["DhcpOptionsId", "DhcpOptionsIds"],
    notFound: doesNotExist("InvalidDhcpOptionID.NotFound", "dhcp-options"),
    fields: {},
    view: (set): sdk.DhcpOptions => ({ DhcpOptionsId: set.id, OwnerId: set.ownerId, Tags: tagList(set) }),
    list: {
      action: "DescribeDhcpOptions",
      items: "DhcpOptions",
      filters: { "dhcp-options-id": byId, "owner-id": byOwner },
    },
    delete: {
      action: "DeleteDhcpOptions",
      refusals: [
        {
          when: ({ id }, { vpcs }) => vpcs.where(vpcDhcpOptions, id).length > 0,
          error: hasDependencies("dhcpOptions"),
        },
      ],
    },
  }),

  row({
    kind: "launch-template",
    id: "lt",
    hasName: true,
    idParameters: ["LaunchTemplateId", "LaunchTemplateIds"],
    nameParameters: ["LaunchTemplateName", "LaunchTemplateNames"],
    notFound: doesNotExist("InvalidLaunchTemplateId.NotFound", "launch-template"),
    nameNotFound: doesNotExist("InvalidLaunchTemplateName.NotFoundException", "launch-template"),
    fields: {
      imageId: optional(),
      /** The SSM parameter by which it gives that image. */
      imageParameter: optional(),
      keyName: optional(),
      groupIds: [] as readonly string[],
      groupNames: [] as string[],
      profile: optional(),
    },
    view: (template): sdk.LaunchTemplate => ({
      LaunchTemplateId: template.id,
      LaunchTemplateName: template.name,
      CreateTime: new Date(template.createdAt),
      DefaultVersionNumber: 1,
      LatestVersionNumber: 1,
      Tags: tagList(template),
    }),
    // There is no filter on the id.
    list: {
      action: "DescribeLaunchTemplates",
      items: "LaunchTemplates",
      maxResults: 200,
      filters: { "launch-template-name": byName },
    },
    delete: {
      action: "DeleteLaunchTemplate",
      harm: ({ id }, { autoScalingGroups }) =>
        autoScalingGroups
          .all()
          .filter((group) => group.launchTemplateId === id && !group.deleting)
          .map((group) => `${id} was deleted while the Auto Scaling group ${group.id} launches from it`),
      reply: (template) => ({ LaunchTemplate: { LaunchTemplateId: template?.id, LaunchTemplateName: template?.name } }),
    },
    calls: {
      DescribeLaunchTemplateVersions(templates, input) {
        const { id, imageId, imageParameter, keyName, groupIds, groupNames, profile } = templates.named(input);
        const LaunchTemplateData = {
          ImageId: imageParameter && !input.ResolveAlias ? `resolve:ssm:${imageParameter}` : imageId,
          SecurityGroups: groupNames,
          KeyName: keyName,
          SecurityGroupIds: [...groupIds],
          IamInstanceProfile: profile ? { Name: profile } : undefined,
        };
        return { LaunchTemplateVersions: [{ LaunchTemplateId: id, VersionNumber: 1, LaunchTemplateData }] };
      },
    },
  }),

  row({
    kind: "key-pair",
    id: "key",
    hasName: true,
    idParameters: ["KeyPairId", "KeyPairIds"],
    nameParameters: ["KeyName", "KeyNames"],
    notFound: doesNotExist("InvalidKeyPair.NotFound", "key-pair"),
    fields: {},
    view: (pair): sdk.KeyPairInfo => ({
      KeyPairId: pair.id,
      KeyName: pair.name,
      CreateTime: new Date(pair.createdAt),
      Tags: tagList(pair),
    }),
    list: { action: "DescribeKeyPairs", items: "KeyPairs", filters: { "key-pair-id": byId, "key-name": byName } },
    delete: {
      action: "DeleteKeyPair",
      forgives: ["KeyName"],
      reply: (pair) => ({ Return: true, KeyPairId: pair?.id }),
    },
  }),

  row({
    kind: "placement-group",
    id: "pg",
    hasName: true,
    idParameters: ["GroupIds"],
    nameParameters: ["GroupName", "GroupNames"],
    notFound: doesNotExist("InvalidPlacementGroup.Unknown", "placement-group"),
    fields: {},
    view: (group): sdk.PlacementGroup => ({
      GroupId: group.id,
      GroupName: group.name,
      State: "available",
      Strategy: "spread",
      Tags: tagList(group),
    }),
    list: {
      action: "DescribePlacementGroups",
      items: "PlacementGroups",
      filters: { "group-name": byName, state: () => "available", strategy: () => "spread" },
    },
    delete: {
      action: "DeletePlacementGroup",
      refusals: [
        {
          when: ({ name }, { instances }) =>
            instances.all().some((each) => each.placementGroup === name && isLive(each)),
          error: ["InvalidPlacementGroup.InUse", "The placement group '{name}' is in use and may not be deleted."],
        },
      ],
    },
  }),

  row({
    kind: "flow-log",
    id: "fl",
    idParameters: ["FlowLogIds"],
    notFound: ["InvalidFlowLogId.NotFound", "These flow log ids in the input list are not found: [TotalCount: 1] {id}"],
    fields: { resource: "", logGroup: "flow-logs", role: optional() },
    refs: [
      { field: "resource", to: ["vpc", "subnet", "network-interface"], vanishesAfterMs: [60_000, 300_000] },
      { field: "logGroup", to: ["log-group"] },
      { field: "role", to: ["iam-role"], breaks: true },
    ],
    view: (log, { region }): sdk.FlowLog => ({
      DeliverLogsPermissionArn: iamArn(region, "iam-role", log.role),
      FlowLogId: log.id,
      ResourceId: log.resource,
      LogGroupName: log.logGroup,
      LogDestinationType: "cloud-watch-logs",
      FlowLogStatus: "ACTIVE",
      CreationTime: new Date(log.createdAt),
      Tags: tagList(log),
    }),
    list: {
      action: "DescribeFlowLogs",
      items: "FlowLogs",
      skipsUnknownIds: true,
      filters: { "flow-log-id": byId, "resource-id": (log) => log.resource, "log-group-name": (log) => log.logGroup },
    },
    delete: { action: "DeleteFlowLogs", listsFailures: true },
    calls: {
      CreateFlowLogs(logs, { ResourceIds = [], LogGroupName: logGroup, TagSpecifications }) {
        const tags = tagsFrom(TagSpecifications?.[0]?.Tags);
        return { FlowLogIds: ResourceIds.map((resource) => logs.add({ resource, logGroup, tags }).id) };
      },
    },
  }),

  ...connectivityKinds,
  ...holderKinds,
  ...mirroringKinds,
  ...routeServerKinds,
];

export const ec2: ServiceTable = { sdk: "ec2", protocol: "ec2", knownAs: "2016-11-15", kinds };
