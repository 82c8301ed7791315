// IAM and Route 53 have no regions, and a mark gives only a cluster's name. Another region may have a cluster of that name.
import type { InstanceProfile, Role } from "@aws-sdk/client-iam";
import { type Doubtful, type Fact, formatAddress, type Member, type Resource } from "../../../src/model/index.ts";
import type { AwsContext } from "../api/client.ts";
import { unlessForbidden } from "../api/errors.ts";
import { keptAsOnlyLead } from "../declaring/unsearched.ts";
import { zoneById } from "../dns/zones.ts";
import { enabledRegions } from "../selecting/enabled-regions.ts";
import { iam } from "../services/iam.ts";
import { STACK_TAGS, type StackWithMembers } from "../stacks/stacks.ts";
import { trustPolicyOf } from "./pod-identities.ts";
import { identitiesOf, instanceProfilesOf } from "./traces.ts";

/** Put on a role or a profile before the machines go that show whose it is. It stays in clouds, so it must not change. */
const REGION_MARK = "teardown-region";
const RUNS_AS_A_ROLE = ["instance", "auto-scaling-group", "eks-cluster", "eks-node-group", "eks-fargate-profile"];

/** The regions that its own record names. */
async function regionsOf(resource: Resource, context: AwsContext): Promise<string[]> {
  const { kind, id, tags, raw } = resource;
  const zone = kind === "hosted-zone" ? await zoneById(id, context) : undefined;
  const issuers = `${id} ${trustPolicyOf(resource)}`.matchAll(/oidc(?:\.eks|-eks)\.([a-z0-9-]+)\./g);
  const named = [
    ...(zone?.VPCs ?? []).map(({ VPCRegion }) => VPCRegion),
    tags?.[REGION_MARK],
    tags?.["topology.kubernetes.io/region"],
    /^\/karpenter\/([^/]+)\//.exec((raw as Role).Path ?? "")?.[1],
    tags?.[STACK_TAGS.id]?.split(":")[3],
    ...[...issuers].map(([, region]) => region),
  ];
  return named.filter((region) => region !== undefined);
}

interface Elsewhere {
  /** Why a mark may mean another cluster. Unset if no other region has one of this name. */
  readonly doubt?: string;
  readonly hasNamesake?: boolean;
  readonly identities: readonly string[];
}

async function elsewhere(name: string, context: AwsContext): Promise<Elsewhere> {
  const listed = await enabledRegions(context).catch(unlessForbidden);
  if (!listed)
    return {
      doubt:
        "these credentials may not list the other regions (ec2:DescribeRegions), which could have a cluster of the same name",
      identities: [],
    };
  const regions = listed.filter((region) => region !== context.scope).sort();
  const answers = await context.lookup(
    regions.map((scope) => formatAddress({ provider: "aws", scope, kind: "cluster", id: name })),
  );
  const where = (state: string): string => regions.filter((_, index) => answers[index]?.state === state).join(", ");
  const [found, unknown] = [where("found"), where("unknown")];
  return {
    hasNamesake: found !== "",
    doubt: found
      ? `there is a cluster of that name in ${found} too`
      : unknown
        ? `${unknown} could not be searched for a cluster of that name`
        : undefined,
    identities: answers.flatMap((answer) => (answer.state === "found" ? (answer.resource.raw as string[]) : [])),
  };
}

/** Whether one of these identities is the resource itself, or an instance profile that it is the role of. */
function isAmong(arns: readonly string[], resource: Resource, globals: readonly Resource[]): boolean {
  const isNamed = ({ kind, id, raw }: Resource): boolean =>
    arns.includes((raw as Role).Arn ?? "") || arns.includes(`${kind}/${id}`);
  const hasIt = ({ raw }: Resource): boolean =>
    !!(raw as InstanceProfile).Roles?.some(({ Arn }) => Arn === (resource.raw as Role).Arn);
  return isNamed(resource) || globals.some((profile) => isNamed(profile) && hasIt(profile));
}

/** While IAM cannot be read, no role can be marked, so the machines that tell this cluster's from a namesake's stay. */
export async function keepWitnesses(name: string, members: readonly Resource[], context: AwsContext): Promise<Fact[]> {
  const witnesses = members.filter((member) => instanceProfilesOf([member]).length > 0);
  if (witnesses.length === 0 || !(await elsewhere(name, context)).hasNamesake) return [];
  const loss = "could tell them from those of the cluster with the same name in another region";
  return witnesses.flatMap(({ kind, id }) =>
    keptAsOnlyLead(context.address(kind, id), "roles", iam, context.options, { loss }),
  );
}

export interface SortedGlobals {
  readonly own: readonly Member[];
  readonly doubtful: readonly Doubtful[];
}

/** Parts the global resources that bear a cluster's marks into those of this region's cluster, and those that may not be. */
export async function sortOutGlobals(
  name: string,
  globals: readonly Member[],
  regionals: readonly Member[],
  context: AwsContext,
): Promise<SortedGlobals> {
  const stacks = regionals.flatMap(({ resource }) =>
    resource.kind === "stack" ? (resource.raw as StackWithMembers) : [],
  );
  const inOwnStacks = new Set(stacks.flatMap(({ members }) => members.map(({ place }) => `${place.kind}/${place.id}`)));
  const resources = globals.map(({ resource }) => resource);
  // These are known even if some other list is forbidden, and cannot be learnt once this run has deleted the machines.
  const ofOwnMachines = instanceProfilesOf(regionals.map(({ resource }) => resource));
  // Searching every region is slow, so it is done only for what cannot be told in any other way.
  const byUse = () =>
    context.once(`namesakes of ${name}`, () =>
      Promise.all([identitiesOf(name, context).catch(unlessForbidden), elsewhere(name, context)]),
    );
  const knownByUse = new Set<Resource>();
  const doubtAbout = async (resource: Resource): Promise<Pick<Doubtful, "standing" | "reason"> | undefined> => {
    if (inOwnStacks.has(`${resource.kind}/${resource.id}`)) return undefined;
    const regions = await regionsOf(resource, context);
    const foreign = regions.find((region) => region !== context.scope);
    if (regions.length > 0 && !foreign) return undefined;
    if (foreign && !regions.includes(context.scope))
      return { standing: "anothers", reason: `it serves a cluster in ${foreign}` };
    const [traced = [], { doubt, identities: theirs }] = await byUse();
    const ours = [...traced, ...ofOwnMachines];
    const [isOurs, isTheirs] = [ours, theirs].map((arns) => isAmong(arns, resource, resources));
    if (!doubt) return undefined;
    if (isOurs && !isTheirs) return void knownByUse.add(resource);
    if (!isTheirs) return { standing: foreign ? "contested" : "untraced", reason: doubt };
    return { standing: isOurs ? "contested" : "anothers", reason: `${doubt}, which uses it` };
  };
  const doubts = await Promise.all(resources.map(doubtAbout));
  const witnesses = regionals.flatMap(({ resource: { kind, id } }) =>
    RUNS_AS_A_ROLE.includes(kind) ? context.address(kind, id) : [],
  );
  const trail = { witnesses, marks: { [REGION_MARK]: context.scope } };
  return {
    own: globals
      .filter((_, index) => !doubts[index])
      .map((member) => (knownByUse.has(member.resource) ? { ...member, ...trail } : member)),
    doubtful: globals.flatMap((member, index) => {
      const doubt = doubts[index];
      return doubt ? { ...member, ...doubt, reason: `${member.reason}, but ${doubt.reason}` } : [];
    }),
  };
}
