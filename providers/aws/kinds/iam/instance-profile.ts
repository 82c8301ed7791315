import type { InstanceProfile } from "@aws-sdk/client-iam";
import { type Finding, type Resource, unlessGone } from "../../../../src/model/index.ts";
import { indexBy } from "../../../common/collections.ts";
import { findings, partOf } from "../../../kit/index.ts";
import type { AwsContext } from "../../api/client.ts";
import { eachThatExists } from "../../api/reading.ts";
import { AT_ONCE_MS } from "../../api/service.ts";
import { INSTANCES } from "../../compute/instances.ts";
import { awsKind, idsOf, tagListOf, tagsOf } from "../../declaring/kind.ts";
import { type Tagged, taggedListing } from "../../declaring/tagged-listing.ts";
import { inEveryRegion } from "../../identity/everywhere.ts";
import { IAM_PAGE, isIamName, roleNamed } from "../../identity/roles.ts";
import { iamNameIn } from "../../identity/runs-as.ts";
import { iam } from "../../services/iam.ts";

type Raw = Tagged<InstanceProfile> & { readonly lastUsedIn?: string };

const LIVE_STATES = ["pending", "running", "stopping", "stopped", "shutting-down"];
const [listProfiles, getProfile] = [iam.action("ListInstanceProfiles"), iam.action("GetInstanceProfile")];
const tagProfile = iam.action("TagInstanceProfile", "Mark");
const listOfRole = iam.action("ListInstanceProfilesForRole");
const [removeRole, deleteProfile] = [iam.action("RemoveRoleFromInstanceProfile"), iam.action("DeleteInstanceProfile")];

/** With its tags, which no list shows. */
function named(InstanceProfileName: string, context: AwsContext): Promise<InstanceProfile | undefined> {
  const read = async () => (await getProfile.send(context, { InstanceProfileName })).InstanceProfile;
  return context.once(`instance profile ${InstanceProfileName}`, read);
}

const PROFILES = taggedListing<InstanceProfile>("instance profiles", {
  isGlobal: true,
  id: ({ InstanceProfileName = "" }) => InstanceProfileName,
  all: (context) => listProfiles.list(context, IAM_PAGE, (page) => page.InstanceProfiles),
  byIds: (refs, context) => eachThatExists(idsOf(refs).filter(isIamName), (name) => named(name, context)),
  arn: ({ Arn }) => Arn,
  readTags: async ({ InstanceProfileName = "" }, context) => tagsOf((await named(InstanceProfileName, context))?.Tags),
});

async function complete(profiles: readonly InstanceProfile[], context: AwsContext): Promise<Raw[]> {
  return eachThatExists(await PROFILES.complete(profiles, context), async (profile) => {
    const name = context.phase === "wait" ? undefined : profile.Roles?.[0]?.RoleName;
    return { ...profile, lastUsedIn: name && (await roleNamed(name, context))?.RoleLastUsed?.Region };
  });
}

async function ofRoles(roles: readonly Resource[], context: AwsContext): Promise<InstanceProfile[]> {
  const each = (RoleName: string): Promise<InstanceProfile[]> =>
    listOfRole.list(context, { RoleName }, (page) => page.InstanceProfiles);
  return (await eachThatExists(idsOf(roles), each)).flat();
}

/** Only this search relates an instance to its profile, so planning an instance reads nothing of IAM. */
async function instancesWith(profiles: readonly Resource[], context: AwsContext): Promise<Finding[]> {
  const instances = await INSTANCES.where("instance-state-name", LIVE_STATES, context);
  const having = indexBy(instances, ({ IamInstanceProfile }) => [iamNameIn(IamInstanceProfile?.Arn ?? "")]);
  return findings(profiles, (name) => having(name).map((raw) => ({ kind: "instance", id: raw.InstanceId ?? "", raw })));
}

async function act({ id: InstanceProfileName, raw }: Resource<Raw>, context: AwsContext): Promise<void> {
  for (const { RoleName } of raw.Roles ?? [])
    await removeRole.send(context, { InstanceProfileName, RoleName }).catch(unlessGone);
  await deleteProfile.send(context, { InstanceProfileName });
}

export const instanceProfile = awsKind<InstanceProfile, Raw>(
  iam,
  { ...PROFILES, complete },
  {
    name: "instance-profile",
    summary: "An instance profile. Its role stays",
    testedOn: "moto",
    selectedBy: ["tag"],
    ifUnlisted: "hold",
    idInArn: /^instance-profile\/(?:.*\/)?([^/]+)$/,
    terraform: ["aws_iam_instance_profile"],
    whyNoSuchId: (id) => (isIamName(id) ? undefined : "a profile is named without its path"),
    createdAt: ({ CreateDate }) => CreateDate,
    describe: ({ InstanceProfileName: name, InstanceProfileId: uid, tags }) => ({ uid, name, tags }),
    refs: {
      "iam-role": {
        ids: ({ Roles }) => Roles?.map(({ RoleName }) => RoleName),
        facts: (self, role) =>
          partOf(self, role, { when: "before", reason: "a role cannot be deleted while it is in an instance profile" }),
        search: ofRoles,
      },
    },
    inspect: inEveryRegion("instances", { from: "instance-profile", search: instancesWith }).search,
    mark: async ({ id: InstanceProfileName }, tags, context) =>
      void (await tagProfile.send(context, { InstanceProfileName, Tags: tagListOf(tags) })),
    markedOnlyFor: "clusters",
    delete: { act, typicalMs: AT_ONCE_MS },
  },
);
