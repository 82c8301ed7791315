type Setting = string | undefined;

export interface OpenStackOptions {
  /** Entries as under `clouds:` in clouds.yaml, by scope. They replace the files and the OS_* variables. */
  readonly clouds?: Readonly<Record<string, OpenStackCloud>>;
  /** Where `clouds` came from, for messages. */
  readonly source?: string;
  /** The most items to ask for in one page of a list. Default: whatever the cloud allows. */
  readonly pageSize?: number;
}

/** One entry of clouds.yaml. */
export interface OpenStackCloud {
  readonly auth?: OpenStackAuth;
  /**
   * `password`, `v3applicationcredential` or `token`, and by default the first of these that `auth` has. Also `v3totp`,
   * `v3multifactor`, `v3oidcpassword`, `v3oidcclientcredentials` and `v3oidcaccesstoken`.
   */
  readonly auth_type?: Setting;
  /** For `v3multifactor`, such as `["v3password", "v3totp"]`. */
  readonly auth_methods?: readonly string[] | Setting;
  /** A catalog with several regions needs this or `regions`. */
  readonly region_name?: Setting;
  /** The first is used. Its `values` replace the entry's own. */
  readonly regions?: readonly (string | { readonly name: string; readonly values?: OpenStackCloud })[];
  /** Which of the catalog's endpoints to use: `public`, which is the default, `internal` or `admin`. */
  readonly interface?: Setting;
  /** The cloud's CA, as PEM text or the path of a PEM file. */
  readonly cacert?: Setting;
  /** A client certificate, in the same way. */
  readonly cert?: Setting;
  /** Its key. Default: `cert`. */
  readonly key?: Setting;
  /** `false` accepts any certificate. */
  readonly verify?: boolean | Setting;
  /** Such as `compute_endpoint_override` or `has_object_store`, by a service's type. A key that we do not know is ignored. */
  readonly [key: string]: unknown;
}

/** What proves who we are, and the project to open. */
export interface OpenStackAuth {
  /** Keystone's address, such as `https://keystone.example:5000/v3`. */
  readonly auth_url?: Setting;
  readonly username?: Setting;
  readonly user_id?: Setting;
  /** Default: the domain whose id is `default`. */
  readonly user_domain_name?: Setting;
  readonly user_domain_id?: Setting;
  readonly password?: Setting;
  readonly token?: Setting;
  /** A TOTP passcode. The login then lasts only as long as its token. */
  readonly passcode?: Setting;
  /** For OpenID Connect: Keystone's names for the provider and the protocol. */
  readonly identity_provider?: Setting;
  readonly protocol?: Setting;
  readonly client_id?: Setting;
  /** Left out for a public client. */
  readonly client_secret?: Setting;
  /** The provider's discovery document, which gives `access_token_endpoint` unless that is set. */
  readonly discovery_endpoint?: Setting;
  readonly access_token_endpoint?: Setting;
  /** Default: `openid profile`. */
  readonly openid_scope?: Setting;
  /** Which of the provider's tokens Keystone takes: `access_token`, which is the default, or `id_token`. */
  readonly access_token_type?: Setting;
  /** For `v3oidcaccesstoken`. */
  readonly access_token?: Setting;
  /** It brings its own project. */
  readonly application_credential_id?: Setting;
  /** In place of the id. It needs the user too. */
  readonly application_credential_name?: Setting;
  readonly application_credential_secret?: Setting;
  readonly project_name?: Setting;
  readonly project_id?: Setting;
  /** Default: the domain whose id is `default`. */
  readonly project_domain_name?: Setting;
  readonly project_domain_id?: Setting;
  /** In place of a project. */
  readonly trust_id?: Setting;
  /** Such as `domain_name`, or the older `tenant_name`. */
  readonly [key: string]: unknown;
}
