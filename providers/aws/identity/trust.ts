// Who may assume a role. Some of them cannot be listed, and IAM's record of its last use proves nothing: a yearly job or
// an emergency role may rest for months.
import type { Role } from "@aws-sdk/client-iam";
import type { Fact, Finding, Resource } from "../../../src/model/index.ts";
import { addressesOf } from "../../kit/index.ts";
import type { AwsContext } from "../api/client.ts";

/** The services whose users of a role are all searched for. Those of RDS include proxies and option groups, which are not. */
const SEARCHED =
  /^(ec2|lambda|eks|eks-nodegroup|eks-fargate-pods|pods\.eks|cloudformation|monitoring\.rds|events)\.amazonaws\.com(\.cn)?$/;
/** IAM shows a principal that has been deleted by its unique id, and nobody can have that id again. */
const DELETED = /^A(ROA|IDA)[A-Z0-9]+$/;
const PROVIDER_ARN = /:iam::(\d+):oidc-provider\/(.+)$/;
const ROLE_ARN = /:iam::(\d+):role\/(?:.*\/)?([^/]+)$/;

type Trusting = Pick<Partial<Role>, "AssumeRolePolicyDocument" | "Arn">;
interface Statement {
  readonly Effect?: string;
  readonly Principal?: string | Readonly<Record<string, string | readonly string[]>>;
}

/** IAM gives the policy in URL encoding, and refuses to store one that is not JSON. */
function principalsOf({ AssumeRolePolicyDocument = "{}" }: Trusting): string[] {
  const text = decodeURIComponent(AssumeRolePolicyDocument.replace(/%(?![0-9a-f]{2})/gi, "%25"));
  const statements: Statement[] = [JSON.parse(text).Statement ?? []].flat();
  return statements
    .filter(({ Effect }) => Effect !== "Deny")
    .flatMap(({ Principal = "*" }) => (typeof Principal === "string" ? Principal : Object.values(Principal).flat()));
}

/** `service` is as in `lambda`. */
export function trustsService(role: Trusting, service: string): boolean {
  return principalsOf(role).some((principal) => principal.startsWith(`${service}.amazonaws.com`));
}

function ownIn(pattern: RegExp, principal: string, { Arn = "" }: Trusting): string | undefined {
  const [, account, id] = pattern.exec(principal) ?? [];
  return Arn.includes(`:${account}:`) ? id : undefined;
}

/** The ids of this account's OIDC providers that it may be assumed through. */
export function trustedProviders(role: Trusting): string[] {
  return principalsOf(role).flatMap((principal) => ownIn(PROVIDER_ARN, principal, role) ?? []);
}

/** An EKS cluster holds its pods' roles by itself. Whoever comes through another provider or role is shut out once that goes. */
export async function unseenUsersOf({ kind, id, raw }: Resource<Partial<Role>>, context: AwsContext): Promise<Finding> {
  const address = context.address(kind, id);
  const day = raw.RoleLastUsed?.LastUsedDate?.toISOString().slice(0, 10);
  const lastUse = day ? `It was last used on ${day}` : "IAM shows no use of it";
  const holdOf = async (principal: string): Promise<Fact[]> => {
    const provider = ownIn(PROVIDER_ARN, principal, raw);
    if (SEARCHED.test(principal) || DELETED.test(principal) || provider?.startsWith("oidc.eks.")) return [];
    const [heldBy] = [
      ...addressesOf(context, "oidc-provider", provider),
      ...addressesOf(context, kind, ownIn(ROLE_ARN, principal, raw)),
    ];
    if (heldBy && (await context.lookup([heldBy]))[0]?.state === "absent") return [];
    const reason = `${principal} may assume this role, and teardown cannot list what relies on that. ${lastUse}`;
    const remedy = `Name ${address} as a target if nothing needs it any more, or pass --keep for it.`;
    const unless = { heldBy, unlessHolderGoes: true, unlessNamed: true, unlessManagerGoes: true };
    return [{ type: "blocks", address, code: "unchecked", reason, remedy, ...unless, leaves: true }];
  };
  // Only a plan looks for the stack that excuses a role.
  const principals = context.phase === "plan" ? principalsOf(raw) : [];
  return { about: id, facts: (await Promise.all(principals.map(holdOf))).flat() };
}
