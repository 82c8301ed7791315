import { Collection } from "../api/collection.ts";
import type { CloudRecord } from "../api/records.ts";
import type { Service } from "../api/service.ts";
import { cinder } from "./cinder.ts";

export const nova: Service = {
  name: "compute",
  title: "Nova",
  types: ["compute"],
  version: "v2.1",
  // Under /v2, Nova ignores microversions, and so shows neither locks nor delete-on-termination.
  mendUrl: (url) => url.replace(/\/v2(\.0)?(?=(\/[^/]+)?$)/, "/v2.1"),
  // 2.9 shows locks, and 2.85 can change delete_on_termination. Nova reads the standard header only from 2.27.
  microversions: { major: 2, least: 9, wanted: 85, header: "x-openstack-nova-api-version", key: "version" },
  needsAllTenants: true,
  // It passes Cinder's refusals on.
  classify: cinder.classify,
};

export interface Server extends CloudRecord {
  readonly tenant_id?: string;
  readonly created?: string;
  readonly updated?: string;
  readonly locked?: boolean;
  /** Stands for its host, and is empty while it has none. */
  readonly hostId?: string;
  /** By default only an administrator is shown it. `DOWN` is the word of whoever fenced the host. */
  readonly host_status?: string;
  readonly image?: "" | { readonly id?: string };
  readonly fault?: { readonly message?: string };
  readonly addresses?: Readonly<Record<string, readonly { readonly "OS-EXT-IPS-MAC:mac_addr"?: string }[]>>;
  readonly "OS-EXT-STS:task_state"?: string | null;
  readonly "OS-EXT-STS:power_state"?: number;
  readonly "os-extended-volumes:volumes_attached"?: readonly { id: string; delete_on_termination?: boolean }[];
}

export const SERVERS = new Collection<Server>(nova, "server", {
  path: "/servers/detail",
  projectField: "tenant_id",
  // From 2.69, a server whose deletion was only asked for is 404 while its cell is down. Before that it is 500.
  provesAbsenceUpTo: 68,
});
