import type { Role, RoleDetail, UserDetail } from "@aws-sdk/client-iam";
import { unlessGone } from "../../../src/model/index.ts";
import type { AwsContext } from "../api/client.ts";
import { iam } from "../services/iam.ts";

export const IAM_PAGE = { MaxItems: 1000 };
const [getRole, listDetails] = [iam.action("GetRole"), iam.action("GetAccountAuthorizationDetails")];

/** IAM refuses a request for any other name, rather than say that there is none. */
export function isIamName(name: string): boolean {
  return /^[\w+=,.@-]{1,128}$/.test(name);
}

/** With its tags and its last use, which no plain list shows. */
export function roleNamed(RoleName: string, context: AwsContext): Promise<Role | undefined> {
  return context.once(
    `role ${RoleName}`,
    async () => (await getRole.send(context, { RoleName }).catch(unlessGone))?.Role,
  );
}

interface Principals {
  readonly roles: readonly RoleDetail[];
  readonly users: readonly UserDetail[];
}

/** The one list that shows the tags of roles and users. The Tagging API knows neither. */
export function taggedPrincipals(context: AwsContext): Promise<Principals> {
  return context.once("principals with tags", async () => {
    const pages = await listDetails.list(context, { ...IAM_PAGE, Filter: ["Role", "User"] }, (page) => [
      // Their policies make up most of the reply, and are not needed.
      {
        roles: page.RoleDetailList?.map(({ RolePolicyList: _, ...role }) => role) ?? [],
        users: page.UserDetailList?.map(({ Arn, Tags }) => ({ Arn, Tags })) ?? [],
      },
    ]);
    return { roles: pages.flatMap(({ roles }) => roles), users: pages.flatMap(({ users }) => users) };
  });
}
