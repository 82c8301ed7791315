import type { ErrorClass, RateLimit } from "../../../src/model/index.ts";

/** A service's own account of an error. A proxy's page gives none. */
export interface Fault {
  readonly type: string;
  readonly message: string;
}

/** All that is particular to one of OpenStack's APIs. */
export interface Service {
  /** In messages, rate limits and the microversion header. */
  readonly name: string;
  readonly title: string;
  /** Its names in a catalog, best first. */
  readonly types: readonly string[];
  /** The path of its API, for a catalog that leaves that out. */
  readonly version: string;
  /** Replaces an endpoint that is not safe to use. */
  mendUrl?(url: string): string;
  readonly microversions?: {
    readonly major: number;
    /** The oldest that is safe to use, and the newest that we need. */
    readonly least: number;
    readonly wanted: number;
    /** One that it reads besides the standard header. */
    readonly header?: string;
    /** The key of the reply under its versioned path. Default: `versions`. */
    readonly key?: string;
  };
  /** Default: one queue for reads and one for changes, so that reads can see what has finished. */
  readonly limits?: Partial<RateLimit>;
  /** Even an administrator's list is of one project, unless it asks for `all_tenants`. */
  readonly needsAllTenants?: boolean;
  /** A filter may be given many values. */
  readonly takesManyValues?: boolean;
  /** It has finished a deletion by the time it answers. */
  readonly deletesAtOnce?: boolean;
  /** Many clouds offer it in regions and on interfaces of its own. That fails only what needs it, and not the login. */
  readonly isOptional?: boolean;
  /** The types of the services that cannot work without it. A region that has one of those has it too, listed or not. */
  readonly neededBy?: readonly string[];
  /** Many clouds keep it from members, who may then say in their settings that there is nothing of theirs in it. */
  readonly mayBeSkipped?: boolean;
  /** All that it has stays without `--include data`. */
  readonly holdsOnlyData?: boolean;
  /** Without this, even an administrator cannot reach another project's record by its id. */
  readonly adminQuery?: Readonly<Record<string, string>>;
  /** The `limit` to send, for a service that pages badly without one. */
  readonly pageLimit?: string;
  /** The link to a list's next page. Default: the link is among `<items>_links`. */
  nextLink?(body: Readonly<Record<string, unknown>>): unknown;
  /** Its 404 does not repeat the id that was asked for. */
  readonly omitsMissingId?: boolean;
  /** For errors that are not `{"<type>": {"message": …}}`. */
  faultOf?(text: string, headers: Readonly<Record<string, string | undefined>>): Fault | undefined;
  /** For an error that its status alone would misread. */
  classify?(status: number, fault: Fault): ErrorClass | undefined;
}

/** The key by which openstacksdk, too, is told to do without a service. */
export function presenceKey({ name }: Service): string {
  return `has_${name.replaceAll("-", "_")}`;
}

/** For a service that the cloud's other records show to exist. */
export function notInCatalog(service: Service): string {
  const key = `${service.types[0]?.replaceAll("-", "_")}_endpoint_override`;
  return `The catalog lists no ${service.title} (${service.name}) in this region. Have its endpoint enabled, or set ${key} in clouds.yaml.`;
}

export function howToSkip(service: Service, condition = `If the project has nothing in ${service.title}`): string {
  const key = presenceKey(service);
  return `${condition}, skip that service: set OS_${key.toUpperCase()}=false, or "${key}: false" in clouds.yaml.`;
}
