import { InputError, printable, suggest } from "../../../src/model/index.ts";
import type { CloudConfig } from "./config.ts";
import { identityUrl, type Login } from "./keystone.ts";

interface ServiceSpec {
  readonly title: string;
  /** Its names in a catalog, best first. */
  readonly types: readonly string[];
  /** The path of its API, for a catalog that leaves that out. */
  readonly version: string;
  /** The oldest microversion that is safe to use, and the newest that we need. */
  readonly microversions?: { readonly major: number; readonly least: number; readonly wanted: number };
}

export type ServiceName = "identity" | "compute" | "network" | "volume" | "image" | "load-balancer";

export const SERVICES: Readonly<Record<ServiceName, ServiceSpec>> = {
  identity: { title: "Keystone", types: [], version: "v3" },
  // 2.9 shows locks, and 2.85 can change delete_on_termination.
  compute: { title: "Nova", types: ["compute"], version: "v2.1", microversions: { major: 2, least: 9, wanted: 85 } },
  network: { title: "Neutron", types: ["network"], version: "v2.0" },
  // 3.27 has attachments, and 3.43 has a backup's metadata.
  volume: {
    title: "Cinder",
    types: ["volumev3", "block-storage", "block-store", "volume"],
    version: "v3",
    microversions: { major: 3, least: 0, wanted: 43 },
  },
  image: { title: "Glance", types: ["image"], version: "v2" },
  "load-balancer": { title: "Octavia", types: ["load-balancer"], version: "v2" },
};

export const VERSION_IN_PATH = /\/v\d+(\.\d+)?(\/[^/]+)?$/;

export interface Endpoints {
  readonly region: string;
  readonly urls: Readonly<Partial<Record<ServiceName, string>>>;
}

/** Picks one endpoint for each service. A wrong region is an error, since it would look like an empty cloud. */
export function chooseEndpoints(config: CloudConfig, { catalog, project }: Login): Endpoints {
  const { values, source } = config;
  const known = Object.values(SERVICES).flatMap((spec) => spec.types);
  const all = catalog
    .filter(({ type }) => known.includes(type))
    .flatMap(({ type, endpoints }) =>
      endpoints.map((endpoint) => ({ ...endpoint, type, region: endpoint.region_id ?? endpoint.region ?? "" })),
    );
  const demand = (what: string, chosen: string, valid: readonly string[]): void => {
    if (valid.length === 0 || valid.includes(chosen)) return;
    const advice = suggest(chosen, [...new Set(valid)]);
    throw new InputError(
      "bad-cloud-config",
      printable(`The catalog has no ${what} "${chosen}" (${source}). ${advice}`),
    );
  };

  const regions = [...new Set(all.map((endpoint) => endpoint.region).filter(Boolean))];
  if (!values.region_name && regions.length > 1) {
    const list = printable(regions.join(", "));
    throw new InputError("ambiguous-region", `Set region_name (OS_REGION_NAME) in ${source} to one of: ${list}.`);
  }
  const region = values.region_name ?? regions[0] ?? "";
  demand("region", region, regions);
  const local = all.filter((endpoint) => endpoint.region === region || !endpoint.region);
  const side = (values.interface ?? values.endpoint_type ?? "public").replace(/URL$/, "");
  const sides = local.map((endpoint) => endpoint.interface);
  demand("interface", side, sides);

  const urlOf = ({ types, version, title }: ServiceSpec): string | undefined => {
    const override = types.map((type) => values[`${type.replaceAll("-", "_")}_endpoint_override`]).find(Boolean);
    const offered = types.flatMap((type) => local.filter((endpoint) => endpoint.type === type));
    if (!override) {
      const offeredSides = offered.map((endpoint) => endpoint.interface);
      demand(`${title} endpoint for the interface`, side, offeredSides);
    }
    const url = (override ?? offered.find((endpoint) => endpoint.interface === side)?.url)
      ?.replace(/[%$]\((project|tenant)_id\)s/, project.id)
      .replace(/\/+$/, "");
    if (url === undefined) return undefined;
    if (!URL.canParse(url))
      throw new InputError("bad-cloud-config", `The endpoint of ${title} is not a URL (${source}).`);
    return VERSION_IN_PATH.test(new URL(url).pathname) ? url : `${url}/${version}`;
  };
  const urls = Object.fromEntries(Object.entries(SERVICES).map(([name, spec]) => [name, urlOf(spec)]));
  return { region, urls: { ...urls, identity: identityUrl(config) } };
}
