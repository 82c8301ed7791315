// What a project can hold in the services that we search, and that no kind deletes.
import type { OpenStackContext } from "../api/client.ts";
import { Collection } from "../api/collection.ts";
import type { CloudRecord } from "../api/records.ts";
import { cinder } from "../services/cinder.ts";
import { manila } from "../services/manila.ts";
import { hasExtension, neutron } from "../services/neutron.ts";

export interface UnsupportedType {
  readonly plural: string;
  readonly records: Collection<CloudRecord>;
  isOffered(context: OpenStackContext): Promise<boolean>;
  /** The service makes such a record in every project by itself. */
  isBuiltIn?(record: CloudRecord): boolean;
}

function inNeutron(plural: string, extension: string, base: string, key: string): UnsupportedType {
  const records = new Collection(neutron, key, { base, key });
  return { plural, records, isOffered: (context) => hasExtension(context, extension) };
}

function sinceMicroversion(plural: string, least: number, records: Collection<CloudRecord>): UnsupportedType {
  return { plural, records, isOffered: async ({ client }) => (await client.microversion(records.service)) >= least };
}

const isBuiltIn = ({ name }: CloudRecord): boolean => /^default( ingress| egress)?$/.test(name ?? "");
// These brief lists name no project. The detailed list of security services would bring their passwords.
const BRIEF = { projectField: null };

export const UNSUPPORTED_TYPES: readonly UnsupportedType[] = [
  inNeutron("QoS policies", "qos", "/qos/policies", "policies"),
  inNeutron("address scopes", "address-scope", "/address-scopes", "address_scopes"),
  inNeutron("address groups", "address-group", "/address-groups", "address_groups"),
  inNeutron("VPN services", "vpnaas", "/vpn/vpnservices", "vpnservices"),
  inNeutron("IKE policies", "vpnaas", "/vpn/ikepolicies", "ikepolicies"),
  inNeutron("IPsec policies", "vpnaas", "/vpn/ipsecpolicies", "ipsecpolicies"),
  { ...inNeutron("firewall groups", "fwaas_v2", "/fwaas/firewall_groups", "firewall_groups"), isBuiltIn },
  { ...inNeutron("firewall policies", "fwaas_v2", "/fwaas/firewall_policies", "firewall_policies"), isBuiltIn },
  sinceMicroversion("volume groups", 13, new Collection(cinder, "group", BRIEF)),
  sinceMicroversion("share groups", 55, new Collection(manila, "share_group", BRIEF)),
  sinceMicroversion("security services", 0, new Collection(manila, "security_service", BRIEF)),
];

export interface Unsupported {
  readonly type: UnsupportedType;
  readonly project: string;
  readonly record: CloudRecord;
}

export async function unsupportedIn(
  project: string,
  type: UnsupportedType,
  context: OpenStackContext,
): Promise<Unsupported[]> {
  if (!context.client.has(type.records.service) || !(await type.isOffered(context))) return [];
  const records = await type.records.inProject(context, project);
  return records.filter((record) => !type.isBuiltIn?.(record)).map((record) => ({ type, project, record }));
}
