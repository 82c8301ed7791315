import { InputError, printable, suggest } from "../../../src/model/index.ts";
import { keystone } from "../services/keystone.ts";
import type { CloudConfig } from "./config.ts";
import { isFalse } from "./config-values.ts";
import { identityUrl, type Login } from "./login.ts";
import { presenceKey, type Service } from "./service.ts";

/** Services in which a project has nothing to delete, and older names of those that we read. */
const WITHOUT_CONTENTS = ["identity", "placement", "compute_legacy", "volumev2", "cloudformation"];

export const VERSION_IN_PATH = /\/v\d+(\.\d+)?(\/[^/]+)?$/;

export interface Endpoints {
  readonly region: string;
  /** Null for a service that the region has, but with no usable endpoint on the chosen interface. */
  readonly urls: ReadonlyMap<Service, string | null | undefined>;
  /** Those that the settings turn off. */
  readonly skipped: readonly Service[];
  /** Those that the region must have, though the catalog leaves them out. */
  readonly hidden: readonly Service[];
  /** The types of the region's other services that may hold a project's resources. */
  readonly others: readonly string[];
  /** The other regions in which a project may hold something. */
  readonly otherRegions: readonly string[];
  /** The services whose address here also serves one of those. */
  readonly sharedServices: readonly Service[];
}

function regionOf(endpoint: { readonly region_id?: string; readonly region?: string }): string {
  return endpoint.region_id ?? endpoint.region ?? "";
}

/** Picks one endpoint for each service. A wrong region is an error, since it would look like an empty cloud. */
export function chooseEndpoints(
  config: CloudConfig,
  { catalog, project }: Login,
  services: readonly Service[],
): Endpoints {
  const { values, source } = config;
  const everything = catalog
    .filter(({ type }) => !WITHOUT_CONTENTS.includes(type))
    .flatMap(({ type, endpoints }) => endpoints.map((endpoint) => ({ ...endpoint, type, region: regionOf(endpoint) })));
  const endpointsOf = (some: readonly Service[]): typeof everything =>
    some.flatMap(({ types }) => types).flatMap((type) => everything.filter((endpoint) => endpoint.type === type));
  const required = endpointsOf(services.filter(({ isOptional }) => !isOptional));
  const all = required.length > 0 ? required : endpointsOf(services);
  const demand = (what: string, chosen: string, valid: readonly string[]): void => {
    if (valid.length === 0 || valid.includes(chosen)) return;
    const advice = suggest(chosen, [...new Set(valid)]);
    throw new InputError(
      "bad-cloud-config",
      printable(`The service catalog has no ${what} "${chosen}" (${source}). ${advice}`),
    );
  };

  const regions = [...new Set(all.map((endpoint) => endpoint.region).filter(Boolean))];
  if (!values.region_name && regions.length > 1) {
    const list = printable(regions.join(", "));
    throw new InputError("ambiguous-region", `Set region_name (OS_REGION_NAME) in ${source} to one of: ${list}.`);
  }
  const region = values.region_name ?? regions[0] ?? "";
  demand("region", region, regions);
  const within = (endpoints: typeof all, name = region): typeof all =>
    endpoints.filter((endpoint) => endpoint.region === name || !endpoint.region);
  const side = (values.endpoint_type ?? values.interface ?? "public").replace(/URL$/, "");
  const sides = within(all).map((endpoint) => endpoint.interface);
  demand("interface", side, sides);

  const skipped = services.filter((service) => service.mayBeSkipped && isFalse(values[presenceKey(service)]));
  const urlOf = (service: Service): string | null | undefined => {
    if (skipped.includes(service)) return undefined;
    const { types, version, title, mendUrl, isOptional } = service;
    const setting = (key: string): string | undefined =>
      types.map((type) => values[`${type.replaceAll("-", "_")}_${key}`]).find(Boolean);
    const override = setting("endpoint_override");
    const elsewhere = setting("region_name");
    if (elsewhere && elsewhere !== region && !override && !isOptional) {
      const message = `${source} puts ${title} in the region "${elsewhere}", apart from "${region}". Give that region an entry of its own, or set the service's endpoint_override.`;
      throw new InputError("bad-cloud-config", printable(message));
    }
    const offered = within(endpointsOf([service]), elsewhere);
    if (!override && !isOptional) {
      const offeredSides = offered.map((endpoint) => endpoint.interface);
      demand(`${title} endpoint for the interface`, side, offeredSides);
    }
    const url = (override ?? offered.find((endpoint) => endpoint.interface === side)?.url)
      ?.replace(/[%$]\((project|tenant)_id\)s/, project.id)
      .replace(/\/+$/, "");
    if (url === undefined || (isOptional && !override && !URL.canParse(url)))
      return offered.length > 0 ? null : undefined;
    if (!URL.canParse(url))
      throw new InputError("bad-cloud-config", `The endpoint of ${title} is not a URL (${source}).`);
    if (!VERSION_IN_PATH.test(new URL(url).pathname)) return `${url}/${version}`;
    return mendUrl?.(url) ?? url;
  };
  const urls = new Map(services.map((service) => [service, urlOf(service)])).set(keystone, identityUrl(config));
  const reached = services.filter((service) => urls.get(service));
  const searched = reached.flatMap(({ types }) => types);
  const distinct = (names: readonly string[]): string[] => [...new Set(names)].sort();
  const isShared = (service: Service): boolean => {
    const own = endpointsOf([service]).filter((endpoint) => endpoint.interface === side);
    return own.some((one) => one.region === region && own.some((far) => far.region !== region && far.url === one.url));
  };
  const isHidden = (service: Service): boolean =>
    urls.get(service) === undefined && searched.some((type) => service.neededBy?.includes(type));
  return {
    region,
    urls,
    skipped,
    hidden: services.filter(isHidden),
    others: distinct(within(everything).flatMap(({ type }) => (searched.includes(type) ? [] : type))),
    otherRegions: distinct(everything.map((endpoint) => endpoint.region).filter((name) => name && name !== region)),
    sharedServices: reached.filter(isShared),
  };
}
