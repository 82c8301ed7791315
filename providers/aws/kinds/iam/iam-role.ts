import type { Role } from "@aws-sdk/client-iam";
import {
  type Address,
  type Fact,
  matchesTags,
  type Resource,
  type TagFilter,
  unlessGone,
} from "../../../../src/model/index.ts";
import type { AwsContext } from "../../api/client.ts";
import { eachThatExists } from "../../api/reading.ts";
import { AT_ONCE_MS } from "../../api/service.ts";
import { awsKind, idsOf, tagListOf, tagsOf } from "../../declaring/kind.ts";
import { IAM_PAGE, isIamName, roleNamed, taggedPrincipals } from "../../identity/roles.ts";
import { trustedProviders, unseenUsersOf } from "../../identity/trust.ts";
import { iam } from "../../services/iam.ts";

type Item = Partial<Role> & { readonly isWhole?: boolean };
type Raw = Item & { readonly lastUsedIn?: string };

const listRoles = iam.action("ListRoles");
const [listAttached, detach] = [iam.action("ListAttachedRolePolicies"), iam.action("DetachRolePolicy")];
const [listInline, deleteInline] = [iam.action("ListRolePolicies"), iam.action("DeleteRolePolicy")];
const [tagRole, deleteRole] = [iam.action("TagRole", "Mark"), iam.action("DeleteRole")];

async function byTags(filter: TagFilter, context: AwsContext): Promise<Item[]> {
  const { roles } = await taggedPrincipals(context);
  return roles.filter(({ Tags }) => matchesTags(tagsOf(Tags), filter)).map((role) => ({ ...role, isWhole: true }));
}

async function whole(name: string, context: AwsContext): Promise<Item | undefined> {
  const role = await roleNamed(name, context);
  return role && { ...role, isWhole: true };
}

function complete(roles: readonly Item[], context: AwsContext): Promise<Raw[]> {
  return eachThatExists(roles, async (listed) => {
    const role = listed.isWhole ? listed : await whole(listed.RoleName ?? "", context);
    return role && { ...role, lastUsedIn: role.RoleLastUsed?.Region };
  });
}

/** An EKS cluster's provider signs for that cluster alone. Any other, such as a CI system's, may serve the whole account. */
function trusts(role: Address, address: Address): Fact[] {
  const reason = `${role} is not being deleted, and could no longer be assumed through this provider`;
  const warning: Fact = { type: "warns", address, code: "breaks-trust", message: `${reason}.`, unless: role };
  if (address.includes(":oidc-provider/oidc.eks.")) return [warning];
  const remedy = `Name ${role} as a target too, or name ${address} as a target to delete it anyway, or pass --keep for it.`;
  const unless = { heldBy: role, unlessHolderGoes: true, unlessNamed: true };
  return [warning, { type: "blocks", address, code: "breaks-trust", reason, remedy, ...unless, leaves: true }];
}

async function act({ id: RoleName }: Resource<Raw>, context: AwsContext): Promise<void> {
  const [attached, inline] = await Promise.all([
    listAttached.list(context, { RoleName }, (page) => page.AttachedPolicies),
    listInline.list(context, { RoleName }, (page) => page.PolicyNames),
  ]);
  for (const { PolicyArn } of attached) await detach.send(context, { RoleName, PolicyArn }).catch(unlessGone);
  for (const PolicyName of inline) await deleteInline.send(context, { RoleName, PolicyName }).catch(unlessGone);
  await deleteRole.send(context, { RoleName });
}

export const iamRole = awsKind<Item, Raw>(
  iam,
  {
    id: ({ RoleName = "" }) => RoleName,
    all: (context) => listRoles.list(context, IAM_PAGE, (page) => page.Roles),
    byIds: (refs, context) => eachThatExists(idsOf(refs).filter(isIamName), (name) => whole(name, context)),
    byTags,
    complete,
  },
  {
    name: "iam-role",
    plural: "IAM roles",
    summary: "An IAM role, with its inline policies and its instance profiles",
    testedOn: "moto",
    selectedBy: ["tag"],
    idInArn: /^role\/(?:.*\/)?([^/]+)$/,
    terraform: ["aws_iam_role"],
    terraformParts: [
      [/^aws_iam_role_policy(_attachment)?$/, "role"],
      [/^aws_iam_role_polic(ies|y_attachments)_exclusive$/, "role_name"],
    ],
    whyNoSuchId: (id) => (isIamName(id) ? undefined : "a role is named without its path"),
    createdAt: ({ CreateDate }) => CreateDate,
    describe: ({ RoleName, RoleId, Path = "", Tags }, _, { client }) => ({
      uid: RoleId,
      name: RoleName,
      tags: tagsOf(Tags),
      protectedBecause: client.role === RoleName ? "teardown itself is running as it" : undefined,
      foreignBecause: /^\/aws-(service-role|reserved)\//.test(Path) ? "an AWS service manages it" : undefined,
    }),
    refs: { "oidc-provider": { ids: trustedProviders, facts: trusts, onlyOnSearch: true, ifUnlisted: "hold" } },
    inspect: (roles, context) => eachThatExists(roles, (role) => unseenUsersOf(role, context)),
    mark: async ({ id: RoleName }, tags, context) =>
      void (await tagRole.send(context, { RoleName, Tags: tagListOf(tags) })),
    markedOnlyFor: "clusters",
    delete: { act, typicalMs: AT_ONCE_MS },
  },
);
