// A group or fleet fails at its next launch once it names an image, key pair, subnet or security group that is gone.
import type { LaunchTemplateSpecification, ResponseLaunchTemplateData } from "@aws-sdk/client-ec2";
import { type Finding, hasClass, parseAddress, type Resource } from "../../src/model/index.ts";
import type { AwsContext } from "./client/client.ts";
import { unlessGone } from "./client/errors.ts";
import { uses } from "./facts.ts";
import { allScalingGroups, type Group, subnetIdsOf, templatesOf } from "./kinds/auto-scaling-group.ts";
import { type Fleet, visibleFleets } from "./kinds/fleet.ts";
import { allPages, SUBNETS } from "./listings.ts";
import { byId } from "./query.ts";
import { indexBy } from "./records.ts";

/** The ids of its image, security groups and subnets, and the name of its key pair. */
function namedIn({
  ImageId,
  KeyName,
  SecurityGroupIds = [],
  NetworkInterfaces = [],
}: ResponseLaunchTemplateData): string[] {
  const groupIds = [...SecurityGroupIds, ...NetworkInterfaces.flatMap(({ Groups = [] }) => Groups)];
  return [
    `image/${ImageId}`,
    `key-pair/${KeyName}`,
    ...groupIds.map((id) => `security-group/${id}`),
    ...NetworkInterfaces.map(({ SubnetId }) => `subnet/${SubnetId}`),
  ];
}

async function namedInTemplates(
  templates: readonly LaunchTemplateSpecification[],
  context: AwsContext,
): Promise<string[]> {
  const versions = await Promise.all(
    templates.map(({ LaunchTemplateId, LaunchTemplateName, Version = "$Default" }) =>
      context.once(`${LaunchTemplateId ?? LaunchTemplateName} ${Version}`, () =>
        context.client
          .send("ec2", "DescribeLaunchTemplateVersions", {
            ...(LaunchTemplateId ? { LaunchTemplateId } : { LaunchTemplateName }),
            Versions: [Version],
          })
          .catch(unlessGone),
      ),
    ),
  );
  return versions.flatMap((answer) => namedIn(answer?.LaunchTemplateVersions?.[0]?.LaunchTemplateData ?? {}));
}

async function needsOf({ raw }: Group, context: AwsContext): Promise<string[]> {
  if (!raw.LaunchConfigurationName) return namedInTemplates(templatesOf(raw), context);
  const configurations = await context.once("launch configurations", async () => {
    const all = await allPages(
      (NextToken) => context.client.send("autoscaling", "DescribeLaunchConfigurations", { MaxRecords: 100, NextToken }),
      (page) => [page.LaunchConfigurations, page.NextToken],
    );
    return indexBy(all, ({ LaunchConfigurationName }) => [LaunchConfigurationName]);
  });
  return configurations(raw.LaunchConfigurationName).flatMap(({ ImageId, KeyName, SecurityGroups }) =>
    namedIn({ ImageId, KeyName, SecurityGroupIds: SecurityGroups }),
  );
}

/** A subnet that the fleet itself names replaces that of its template. */
async function needsOfFleet({ raw, facts = [] }: Fleet, context: AwsContext): Promise<string[]> {
  const used = facts.flatMap((fact) => (fact.type === "uses" ? [parseAddress(fact.used)] : []));
  const hasSubnet = used.some(({ kind }) => kind === "subnet");
  const inTemplates = await namedInTemplates(raw.templates, context);
  return [
    ...used.map(({ kind, id }) => `${kind}/${id}`),
    ...inTemplates.filter((each) => !hasSubnet || !each.startsWith("subnet/")),
  ];
}

/** Each template costs a read, so for what is in a VPC only the groups there are asked about. */
async function groupsNear(resources: readonly Resource<{ VpcId?: string }>[], context: AwsContext): Promise<Group[]> {
  // A group's own record names its subnets, and a subnet looks for that itself.
  if (resources.every(({ kind }) => kind === "subnet")) return [];
  const groups = await allScalingGroups(context);
  const vpcIds = new Set(resources.map(({ raw }) => raw.VpcId));
  if (vpcIds.has(undefined)) return groups;
  const subnets = await byId(
    SUBNETS,
    context,
    groups.flatMap(({ raw }) => subnetIdsOf(raw)),
  );
  return groups.filter(({ raw }) => subnetIdsOf(raw).some((id) => vpcIds.has(subnets.get(id)?.VpcId)));
}

async function search(resources: readonly Resource<object>[], context: AwsContext): Promise<Finding[]> {
  const [groups, fleets] = await Promise.all([groupsNear(resources, context), visibleFleets(context)]);
  const needs: { user: Resource; named: string[] }[] = await Promise.all([
    ...groups.map(async (user) => ({ user, named: await needsOf(user, context) })),
    ...fleets.map(async (user) => ({ user, named: await needsOfFleet(user, context) })),
  ]);
  const needing = indexBy(needs, ({ named }) => named);
  return resources.map(({ kind, id, name }) => {
    const users = needing(`${kind}/${kind === "key-pair" ? name : id}`).map(({ user }) => user);
    const facts = users.flatMap((user) =>
      uses(context.address(user.kind, user.id), [context.address(kind, id)], "it launches instances with this"),
    );
    return { about: id, resources: users, facts };
  });
}

/** The groups and fleets that launch with these. A policy that does not allow the search gets a warning, and the plan stands. */
export function launchedWith(resources: readonly Resource<object>[], context: AwsContext): Promise<Finding[]> {
  return search(resources, context).catch((error) => {
    if (!hasClass(error, "forbidden")) throw error;
    const message = `It is not known whether an Auto Scaling group or a fleet launches with this: ${error.message}`;
    return resources.map(({ kind, id }) => ({
      about: id,
      facts: [{ type: "warns", address: context.address(kind, id), code: "launches-unchecked", message }],
    }));
  });
}
