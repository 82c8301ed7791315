import type { Policy } from "@aws-sdk/client-iam";
import { type Address, type Fact, type Finding, type Resource, unlessGone } from "../../../../src/model/index.ts";
import { goesBefore } from "../../../kit/index.ts";
import type { AwsContext } from "../../api/client.ts";
import { eachThatExists } from "../../api/reading.ts";
import { AT_ONCE_MS } from "../../api/service.ts";
import { awsKind, tagsOf } from "../../declaring/kind.ts";
import { type Tagged, taggedListing } from "../../declaring/tagged-listing.ts";
import { IAM_PAGE, isIamName } from "../../identity/roles.ts";
import { iamNameIn, neededBy } from "../../identity/runs-as.ts";
import { iam } from "../../services/iam.ts";
import { asStackResource } from "../../stacks/identities.ts";

const [listPolicies, listTags] = [iam.action("ListPolicies"), iam.action("ListPolicyTags")];
const listEntities = iam.action("ListEntitiesForPolicy");
const [listVersions, deleteVersion] = [iam.action("ListPolicyVersions"), iam.action("DeletePolicyVersion")];
const deletePolicy = iam.action("DeletePolicy");

// A policy cannot be read by its name, since its ARN has its path in it.
const POLICIES = taggedListing<Policy>("policies", {
  isGlobal: true,
  id: ({ PolicyName = "" }) => PolicyName,
  all: (context) => listPolicies.list(context, { ...IAM_PAGE, Scope: "Local" }, (page) => page.Policies),
  arn: ({ Arn }) => Arn,
  readTags: async ({ Arn: PolicyArn }, context) =>
    tagsOf(await listTags.list(context, { PolicyArn }, (page) => page.Tags)),
});

/** A user or a group goes only with a stack, as Cluster API's bootstrap user does. */
async function heldBy(type: "User" | "Group", name: string, address: Address, context: AwsContext): Promise<Fact[]> {
  const reason = `the IAM ${type.toLowerCase()} ${name} has it`;
  const remedy = `Detach the policy if it is no longer needed, or add --keep ${address}.`;
  const block: Fact = { type: "blocks", address, code: "in-use", reason, remedy, leaves: true };
  const holder = await asStackResource(type, name, context);
  if (!holder) return [block];
  return [{ ...block, heldBy: holder, unlessHolderGoes: true }, ...goesBefore(holder, address, reason)];
}

/** It is never detached here. A principal that goes lets go of its own policies, and any other holds it. */
async function holdersOf({ kind, id, raw }: Resource<Policy>, context: AwsContext): Promise<Finding> {
  const address = context.address(kind, id);
  const pages = await listEntities.list(context, { ...IAM_PAGE, PolicyArn: raw.Arn }, (page) => [page]);
  const facts = pages.flatMap(({ PolicyRoles = [], PolicyUsers = [], PolicyGroups = [] }) => [
    ...PolicyRoles.map(({ RoleName = "" }) =>
      neededBy(context.address("iam-role", RoleName), address, "it has this policy"),
    ),
    ...PolicyUsers.map(({ UserName = "" }) => heldBy("User", UserName, address, context)),
    ...PolicyGroups.map(({ GroupName = "" }) => heldBy("Group", GroupName, address, context)),
  ]);
  return { about: id, facts: (await Promise.all(facts)).flat() };
}

async function act({ raw: { Arn: PolicyArn } }: Resource<Policy>, context: AwsContext): Promise<void> {
  for (const { VersionId, IsDefaultVersion } of await listVersions.list(
    context,
    { PolicyArn },
    (page) => page.Versions,
  )) {
    if (!IsDefaultVersion) await deleteVersion.send(context, { PolicyArn, VersionId }).catch(unlessGone);
  }
  await deletePolicy.send(context, { PolicyArn });
}

export const iamPolicy = awsKind<Policy, Tagged<Policy>>(iam, POLICIES, {
  name: "iam-policy",
  plural: "IAM policies",
  summary: "A managed policy of the account's own, with its versions",
  testedOn: "moto",
  selectedBy: ["tag"],
  idInArn: /^policy\/(?:.*\/)?([^/]+)$/,
  terraform: { aws_iam_policy: (read) => iamNameIn(read("arn") ?? read("id") ?? "") },
  whyNoSuchId: (id) => (isIamName(id) ? undefined : "a policy is named without its path"),
  createdAt: ({ CreateDate }) => CreateDate,
  describe: ({ PolicyName: name, PolicyId: uid, tags }) => ({ uid, name, tags }),
  inspect: (policies, context) => eachThatExists(policies, (policy) => holdersOf(policy, context)),
  delete: { act, typicalMs: AT_ONCE_MS },
});
