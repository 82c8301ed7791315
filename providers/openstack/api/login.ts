import { CloudError, InputError, printable } from "../../../src/model/index.ts";
import { keystone, RECEIPT } from "../services/keystone.ts";
import type { CloudConfig } from "./config.ts";
import { withoutVersion } from "./config-values.ts";
import { hasStatus } from "./errors.ts";
import type { Answer, Http, Request } from "./http.ts";
import { authTypeOf, type Identity, identityOf, scopeOf, withToken } from "./identity.ts";
import { accessToken, federatedPath, isOidc } from "./oidc.ts";

interface CatalogEntry {
  readonly type: string;
  readonly endpoints: readonly { interface: string; url: string; region_id?: string; region?: string }[];
}

export interface Login {
  readonly token: string;
  readonly project: { readonly id: string; readonly name: string };
  readonly user: string | undefined;
  readonly isAdmin: boolean;
  /** It took a passcode, and so cannot be repeated. */
  readonly isSingleUse: boolean;
  readonly catalog: readonly CatalogEntry[];
}

interface TokenRecord {
  readonly project?: Login["project"] & { readonly domain?: { readonly id: string; readonly name: string } };
  readonly user?: { readonly name?: string };
  readonly roles?: readonly { readonly name: string }[];
  readonly catalog?: readonly CatalogEntry[];
}

/** The root of the v3 API, whichever version `auth_url` ends with. */
export function identityUrl({ values, source }: CloudConfig): string {
  const url = values.auth_url;
  if (!url || !URL.canParse(url) || !/^https?:\/\//i.test(url)) {
    throw new InputError("bad-cloud-config", `${source} needs an auth_url such as https://keystone.example:5000/v3.`);
  }
  const { origin, pathname } = new URL(url);
  return `${origin}${withoutVersion(pathname)}/v3`;
}

/** A variable, a trust or an application credential can open another project than the one that is written down. */
function demandStatedProject({ stated, source }: CloudConfig, project: NonNullable<TokenRecord["project"]>): void {
  const pairs = stated.project_id
    ? [[stated.project_id, project.id]]
    : [
        [stated.project_name, project.name],
        stated.project_domain_id
          ? [stated.project_domain_id, project.domain?.id]
          : [stated.project_name && stated.project_domain_name, project.domain?.name],
      ];
  const [wanted] = pairs.find(([one, other]) => one && other && one.toLowerCase() !== other.toLowerCase()) ?? [];
  if (!wanted) return;
  const message =
    `The login from ${source} opens project ${project.name} (${project.id}), which does not fit "${wanted}" in its settings. ` +
    "Unset any OS_* variables that are left over from another project, or correct the settings.";
  throw new InputError("conflicting-variables", printable(message));
}

function whyRefused(error: CloudError, isSpent: boolean): string {
  if (isSpent)
    return "The token has expired or been revoked, and a passcode cannot be used a second time. Run the same command again with a new passcode (OS_PASSCODE).";
  return error.code === RECEIPT
    ? "This user must give more than one factor. Set auth_type to v3multifactor, list them all in auth_methods, and check each."
    : "Check the user, secret, domain and project, and that they have not expired.";
}

/** `earlier` is the login that a service has just refused. */
export async function logIn(config: CloudConfig, http: Http, earlier?: Login): Promise<Login> {
  const root = identityUrl(config);
  const ask = (path: string, how: Pick<Request, "method" | "headers" | "body">): Promise<Answer> => {
    const url = new URL(`${root}${path}`);
    return http.send({ service: keystone, url, write: false, expect: "token", ...how }).catch((error) => {
      // Keystone's own message may repeat the token.
      if (!hasStatus(error, 400, 401) && !(hasStatus(error, 404) && error.errorClass === "gone")) throw error;
      const advice = whyRefused(error, earlier?.isSingleUse === true);
      throw new CloudError(
        "unauthenticated",
        `Keystone at ${url.origin} refused the credentials from ${config.source} (${error.status}). ${advice}`,
        { requestId: error.requestId },
      );
    });
  };
  const [type, scope] = [authTypeOf(config), scopeOf(config)];
  const federated = async (): Promise<Identity> => {
    const path = federatedPath(config);
    const headers = { authorization: `Bearer ${await accessToken(type, config, http)}` };
    return withToken((await ask(path, { method: "POST", headers })).headers["x-subject-token"] ?? "");
  };
  const identity = isOidc(type) ? await federated() : identityOf(type, config);
  const isSingleUse = identity.methods.includes("totp");
  // A token given with no project is used as it is: exchanging it would lose its scope.
  const given = /^(v3)?token$/.test(type) && !scope ? config.values.token : undefined;
  const kept = isSingleUse ? earlier?.token : given;
  // An application credential brings its own scope, and Keystone refuses another.
  const auth = { identity, scope: identity.methods.includes("application_credential") ? undefined : scope };
  const answer = await ask(
    "/auth/tokens",
    kept
      ? { method: "GET", headers: { "x-auth-token": kept, "x-subject-token": kept } }
      : { method: "POST", body: { auth } },
  );
  const { project, user, roles = [], catalog = [] } = answer.body.token as TokenRecord;
  const token = kept ?? answer.headers["x-subject-token"];
  if (!token || !project) {
    const advice = "Set project_name or project_id (OS_PROJECT_NAME, OS_PROJECT_ID).";
    throw new CloudError("unauthenticated", `The login from ${config.source} opens no project. ${advice}`);
  }
  demandStatedProject(config, project);
  const isAdmin = roles.some((role) => role.name.toLowerCase() === "admin");
  return { token, project: { id: project.id, name: project.name }, user: user?.name, isAdmin, isSingleUse, catalog };
}
