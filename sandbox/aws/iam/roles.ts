import type * as sdk from "@aws-sdk/client-iam";
import { NotFound } from "../errors.ts";
import { pageOf, tagList, tagsFrom } from "../listing.ts";
import { type PlainRecord, rowsFor } from "../plain/kind.ts";
import type { PlainRecords } from "../plain/records.ts";
import type { Region } from "../region.ts";
import { byPathPrefix, conflict, entity, iamTags, uniqueId } from "./entity.ts";
import { hiddenUsersOf, instancesWith, PROFILE, type Profile, profilesOf, ROLE, type Role } from "./use.ts";

const row = rowsFor<sdk.IAM>();

/** A list shows neither tags nor the boundary. */
function roleView(role: Role): sdk.Role {
  return {
    RoleName: role.id,
    RoleId: uniqueId("AROA", role),
    Path: role.path,
    Arn: role.arn,
    CreateDate: new Date(role.createdAt),
    AssumeRolePolicyDocument: encodeURIComponent(role.trustPolicy),
  };
}

function roleDetails(role: Role): sdk.Role {
  const PermissionsBoundary = role.boundary ? { PermissionsBoundaryArn: role.boundary } : undefined;
  const RoleLastUsed = role.lastUsedAt ? { LastUsedDate: new Date(role.lastUsedAt) } : {};
  return { ...roleView(role), PermissionsBoundary, RoleLastUsed, Tags: tagList(role) };
}

const attachedTo = ({ policies }: Role): sdk.AttachedPolicy[] =>
  policies.map((arn) => ({ PolicyArn: arn, PolicyName: arn.split("/").at(-1) }));

function profileView(profile: Profile, region: Region): sdk.InstanceProfile {
  const role = region.tableFor<Role>("iam-role").get(profile.role);
  return {
    InstanceProfileName: profile.id,
    InstanceProfileId: uniqueId("AIPA", profile),
    Path: profile.path,
    Arn: profile.arn,
    CreateDate: new Date(profile.createdAt),
    Roles: role ? [roleView(role)] : [],
  };
}

/** A role with no policy left is as good as gone to whatever runs as it. */
function dropPolicy(
  roles: PlainRecords<typeof ROLE>,
  input: object,
  from: "policies" | "inlinePolicies",
  policy = "",
): object {
  const { region, table } = roles;
  const role = roles.named(input);
  if (!role[from].includes(policy)) throw new NotFound("NoSuchEntity", `Policy ${policy} was not found.`, 404);
  table.update(role, { [from]: role[from].filter((each) => each !== policy) });
  if (role.policies.length + role.inlinePolicies.length > 0) return {};
  for (const user of [...region.referrersOf("iam-role", role.id, "breaking"), ...hiddenUsersOf(region, role)])
    region.harm.push(`the iam-role ${role.id} lost its last policy while the ${user} was using it`);
  return {};
}

const harmToInstances = ({ id }: PlainRecord, region: Region, how: string): string[] =>
  instancesWith(region, id).map((user) => `the instance-profile ${id} ${how} while the ${user} was using it`);

export const role = row({
  kind: "iam-role",
  ...entity("role", "Role"),
  idParameters: ["RoleName"],
  fields: ROLE,
  view: roleView,
  list: { action: "ListRoles", items: "Roles", parameters: { PathPrefix: byPathPrefix } },
  tags: iamTags("Role"),
  survey({ policies, boundary, trustPolicy }, region, { needs }, uid) {
    for (const kind of ["iam-policy", "oidc-provider"]) {
      for (const { id, arn = "" } of region.tableFor<PlainRecord>(kind).all()) {
        if (policies.includes(arn) || boundary === arn || trustPolicy.includes(`"${arn}"`))
          needs.add(uid, region.uidOf(kind, id));
      }
    }
  },
  delete: {
    action: "DeleteRole",
    refusals: [
      {
        when: ({ path }) => path.startsWith("/aws-service-role/"),
        error: [
          "UnmodifiableEntity",
          "Cannot perform the operation on the protected role '{id}' - this role is only modifiable by AWS",
        ],
      },
      { when: ({ policies }) => policies.length > 0, error: conflict("detach all policies") },
      { when: ({ inlinePolicies }) => inlinePolicies.length > 0, error: conflict("delete policies") },
    ],
    harm: (doomed, region) =>
      hiddenUsersOf(region, doomed).map(
        (user) => `the iam-role ${doomed.id} was deleted while the ${user} was using it`,
      ),
  },
  calls: {
    CreateRole: (roles, { RoleName: name, Path: path, AssumeRolePolicyDocument: trustPolicy, Tags }) => ({
      Role: roleView(roles.add({ name, path, trustPolicy, tags: tagsFrom(Tags) })),
    }),
    // Unlike the list, it shows roles' tags, policies and profiles. All the users are on its first page here.
    GetAccountAuthorizationDetails(
      { region, table },
      { Filter = ["Role"], Marker: token, MaxItems: size = 100 },
      distortion,
    ) {
      const all = Filter.includes("Role") ? table.all() : [];
      const { rows, next } = pageOf(region, all, { token, size, invalid: "ValidationError" }, distortion);
      const RoleDetailList = rows.map((each) => ({
        ...roleDetails(each),
        InstanceProfileList: profilesOf(region, each.id).map((profile) => profileView(profile, region)),
        AttachedManagedPolicies: attachedTo(each),
        RolePolicyList: each.inlinePolicies.map((PolicyName) => ({ PolicyName })),
      }));
      const users = Filter.includes("User") && !token ? region.tableFor<PlainRecord>("iam-user").all() : [];
      const UserDetailList = users.map((user) => ({ UserName: user.id, Arn: user.arn, Tags: tagList(user) }));
      return { RoleDetailList, UserDetailList, Marker: next, IsTruncated: next !== undefined };
    },
    GetRole: (roles, input) => ({ Role: roleDetails(roles.named(input)) }),
    ListAttachedRolePolicies: (roles, input) => ({
      AttachedPolicies: attachedTo(roles.named(input)),
      IsTruncated: false,
    }),
    AttachRolePolicy: (roles, input) =>
      roles.change(input, ({ policies }) => ({ policies: [...new Set([...policies, input.PolicyArn ?? ""])] })),
    DetachRolePolicy: (roles, input) => dropPolicy(roles, input, "policies", input.PolicyArn),
    ListRolePolicies: (roles, input) => ({ PolicyNames: roles.named(input).inlinePolicies, IsTruncated: false }),
    PutRolePolicy: (roles, input) =>
      roles.change(input, (each) => ({
        inlinePolicies: [...new Set([...each.inlinePolicies, input.PolicyName ?? ""])],
      })),
    DeleteRolePolicy: (roles, input) => dropPolicy(roles, input, "inlinePolicies", input.PolicyName),
    DeleteRolePermissionsBoundary: (roles, input) => roles.change(input, () => ({ boundary: undefined })),
    ListInstanceProfilesForRole: (roles, input) => ({
      InstanceProfiles: profilesOf(roles.region, roles.named(input).id).map((each) => profileView(each, roles.region)),
      IsTruncated: false,
    }),
  },
});

export const instanceProfile = row({
  kind: "instance-profile",
  ...entity("instance-profile", "Instance Profile"),
  idParameters: ["InstanceProfileName"],
  fields: PROFILE,
  refs: [{ field: "role", to: ["iam-role"], refuses: { DeleteRole: conflict("remove roles from instance profile") } }],
  view: (profile, { region }) => profileView(profile, region),
  list: { action: "ListInstanceProfiles", items: "InstanceProfiles", parameters: { PathPrefix: byPathPrefix } },
  tags: iamTags("InstanceProfile"),
  delete: {
    action: "DeleteInstanceProfile",
    refusals: [
      { when: (profile) => profile.role !== undefined, error: conflict("remove roles from instance profile") },
    ],
    harm: (profile, region) => harmToInstances(profile, region, "was deleted"),
  },
  calls: {
    CreateInstanceProfile: (profiles, { InstanceProfileName: name, Path: path, Tags }) => ({
      InstanceProfile: profileView(profiles.add({ name, path, tags: tagsFrom(Tags) }), profiles.region),
    }),
    GetInstanceProfile(profiles, input) {
      const profile = profiles.named(input);
      return { InstanceProfile: { ...profileView(profile, profiles.region), Tags: tagList(profile) } };
    },
    AddRoleToInstanceProfile: (profiles, input) =>
      profiles.change(input, () => ({ role: profiles.region.tableFor("iam-role").need(input.RoleName).id })),
    RemoveRoleFromInstanceProfile: (profiles, input) =>
      profiles.change(input, (profile) => {
        const { region } = profiles;
        if (profile.role !== input.RoleName) throw region.tableFor("iam-role").missing(input.RoleName ?? "");
        region.harm.push(...harmToInstances(profile, region, "lost its role"));
        return { role: undefined };
      }),
  },
});
