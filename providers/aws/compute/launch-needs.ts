// A group or fleet fails at its next launch once it names an image, key pair, subnet or group that is gone.
import type { LaunchTemplateSpecification, ResponseLaunchTemplateData } from "@aws-sdk/client-ec2";
import { type Fact, type Finding, hasClass, type Resource, unlessGone } from "../../../src/model/index.ts";
import { indexBy } from "../../common/collections.ts";
import { idsIn, uses } from "../../kit/index.ts";
import type { AwsContext } from "../api/client.ts";
import { unlessForbidden } from "../api/errors.ts";
import { unchecked } from "../declaring/leaving.ts";
import { iamNameIn } from "../identity/runs-as.ts";
import { VPCS } from "../network/vpcs.ts";
import { ec2 } from "../services/ec2.ts";

const SSM_PARAMETER = "resolve:ssm:";
const describeVersions = ec2.action("DescribeLaunchTemplateVersions");

/** A resource that may be launched with. */
export type Launchable = Resource<{ readonly VpcId?: string }>;

/** What templates, launch configurations, overrides and a Spot Fleet's specifications have in common. */
export interface LaunchSettings {
  readonly ImageId?: string;
  readonly KeyName?: string;
  readonly IamInstanceProfile?: { readonly Arn?: string; readonly Name?: string };
  readonly Placement?: { readonly GroupName?: string; readonly GroupId?: string };
  readonly SecurityGroupIds?: readonly string[];
  readonly NetworkInterfaces?: readonly { readonly SubnetId?: string; readonly Groups?: readonly string[] }[];
}

/** Each as `kind/id`, or as `kind/name` where the settings give a name. */
export function namedIn({
  ImageId,
  KeyName,
  IamInstanceProfile: profile,
  Placement,
  SecurityGroupIds = [],
  NetworkInterfaces = [],
}: LaunchSettings): string[] {
  const named = {
    image: [ImageId],
    "key-pair": [KeyName],
    "instance-profile": [iamNameIn(profile?.Arn ?? profile?.Name ?? "")],
    "placement-group": [Placement?.GroupName, Placement?.GroupId],
    "security-group": [...SecurityGroupIds, ...NetworkInterfaces.flatMap(({ Groups = [] }) => Groups)],
    subnet: NetworkInterfaces.map(({ SubnetId }) => SubnetId),
  };
  return Object.entries(named).flatMap(([kind, ids]) => idsIn(ids).map((id) => `${kind}/${id}`));
}

async function namedInTemplate(template: LaunchTemplateSpecification, context: AwsContext): Promise<string[]> {
  const { LaunchTemplateId, LaunchTemplateName, Version = "$Default" } = template;
  const input = { ...(LaunchTemplateId ? { LaunchTemplateId } : { LaunchTemplateName }), Versions: [Version] };
  const read = async (ResolveAlias?: true): Promise<ResponseLaunchTemplateData> => {
    const answer = await describeVersions.send(context, { ...input, ResolveAlias }).catch(unlessGone);
    return answer?.LaunchTemplateVersions?.[0]?.LaunchTemplateData ?? {};
  };
  const { ImageId, SecurityGroups = [], SecurityGroupIds = [], ...data } = await read();
  const resolved = ImageId?.startsWith(SSM_PARAMETER) ? await read(true).catch(unlessForbidden) : undefined;
  return namedIn({
    ...data,
    ImageId: resolved?.ImageId ?? ImageId,
    SecurityGroupIds: [...SecurityGroupIds, ...SecurityGroups],
  });
}

export async function namedInTemplates(
  templates: readonly LaunchTemplateSpecification[],
  context: AwsContext,
): Promise<string[]> {
  const named = templates.map((each) =>
    context.once(`${each.LaunchTemplateId ?? each.LaunchTemplateName} ${each.Version}`, () =>
      namedInTemplate(each, context),
    ),
  );
  return (await Promise.all(named)).flat();
}

/** What one group or fleet launches with. */
interface Needs {
  readonly user: Resource;
  /** What its own record names, as `namedIn` gives it. */
  readonly own: readonly string[];
  /** The same from its templates or its launch configuration, which may be refused. */
  readonly more: Promise<readonly string[]>;
  /** Set on one that has no instance, whose interfaces would show its security groups: the VPC that it launches in. */
  readonly emptyIn?: string;
}

export function launchersOf({ kind, id }: Resource, users: readonly Resource[], context: AwsContext): Finding {
  const launchers = users.map((user) => context.address(user.kind, user.id));
  return {
    about: id,
    resources: users,
    facts: uses(launchers, context.address(kind, id), "it launches instances with this resource"),
  };
}

async function settled({ own, more, ...rest }: Needs): Promise<Omit<Needs, "more"> & { refusal?: string }> {
  try {
    return { ...rest, own: [...own, ...(await more)] };
  } catch (error) {
    if (!hasClass(error, "forbidden")) throw error;
    return { ...rest, own, refusal: error.message };
  }
}

/** Those of the groups or fleets that launch with each resource, and those of which that is not known. */
export async function launchedWith(
  resources: readonly Launchable[],
  launchers: readonly Needs[],
  context: AwsContext,
): Promise<Finding[]> {
  const needs = await Promise.all(launchers.map(settled));
  const needing = indexBy(needs, ({ own }) => own);
  const unread = needs.filter(({ refusal }) => refusal);
  const unresolved = needs.flatMap((each) => {
    // The parameters under /aws/ are Amazon's, and so are their images.
    const parameter = each.own.find((key) => key.startsWith(`image/${SSM_PARAMETER}`) && !key.includes(":/aws/"));
    const refusal = `its launch template gives the image as ${parameter?.slice("image/".length)}, which needs ssm:GetParameters`;
    return parameter ? { ...each, refusal } : [];
  });
  // A security group can be given by its name only in the default VPC.
  const namesakes = resources.filter(({ kind, name }) => needing(`${kind}/${name}`).length > 0);
  const vpcs = await VPCS.find(
    namesakes.map(({ raw }) => raw.VpcId),
    context,
  );
  const goesByName = ({ kind, raw }: Launchable): boolean =>
    kind === "key-pair" ||
    kind === "placement-group" ||
    (kind === "security-group" && vpcs.get(raw.VpcId ?? "")?.IsDefault === true);
  const doubtsAbout = ({ kind, id, raw: { VpcId } }: Launchable): Fact[] =>
    [...unread, ...(kind === "image" ? unresolved : [])].map(({ user, refusal, emptyIn }) => {
      const [holder, address] = [context.address(user.kind, user.id), context.address(kind, id)];
      const reason = `teardown cannot tell whether ${holder} launches instances with it: ${refusal}`;
      return !VpcId || VpcId === emptyIn
        ? unchecked(address, reason, holder)
        : { type: "warns", address, code: "launches-unchecked", message: reason, unless: holder };
    });
  return resources.flatMap((resource) => {
    const { kind, id, name } = resource;
    const keys = goesByName(resource) ? [id, name] : [id];
    const users = keys.flatMap((key) => needing(`${kind}/${key}`)).map(({ user }) => user);
    return [launchersOf(resource, users, context), { about: id, facts: doubtsAbout(resource) }];
  });
}

/** The same search from each kind that may be launched with, but for subnets, which a group's own record names. */
export function fromLaunchables<Search>(search: Search): Record<string, Search> {
  return {
    image: search,
    "key-pair": search,
    "placement-group": search,
    "security-group": search,
    "instance-profile": search,
  };
}
