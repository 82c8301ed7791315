import type { Role } from "@aws-sdk/client-iam";
import { unlessGone } from "../../../src/model/index.ts";
import type { AwsContext } from "../api/client.ts";
import { iam } from "../services/iam.ts";

export const IAM_PAGE = { MaxItems: 1000 };
const getRole = iam.action("GetRole");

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
