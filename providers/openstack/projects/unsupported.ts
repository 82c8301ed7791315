// What a project can hold in the services that we search, and that no kind deletes. It is named, so that none is forgotten.
import { type Fact, messageOf, printable } from "../../../src/model/index.ts";
import { warns } from "../../kit/index.ts";
import type { OpenStackContext } from "../api/client.ts";
import { Collection } from "../api/collection.ts";
import type { CloudRecord } from "../api/records.ts";
import { isUnlistable } from "../declaring/kind.ts";
import { cinder } from "../services/cinder.ts";
import { heat } from "../services/heat.ts";
import { manila } from "../services/manila.ts";
import { hasExtension, neutron } from "../services/neutron.ts";

interface UnsupportedType {
  readonly plural: string;
  readonly records: Collection<CloudRecord>;
  isOffered(context: OpenStackContext): Promise<boolean>;
  /** The service makes such a record in every project by itself. */
  isBuiltIn?(record: CloudRecord): boolean;
}

const MOST_NAMED = 20;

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

const TYPES: readonly UnsupportedType[] = [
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

async function factsOf(type: UnsupportedType, project: string, context: OpenStackContext): Promise<Fact[]> {
  const { plural, records } = type;
  const warn = (code: string, message: string): Fact[] =>
    warns(context.address("project", project), code, printable(message));
  try {
    if (!context.client.has(records.service) || !(await type.isOffered(context))) return [];
    const found = (await records.inProject(context, project)).filter((record) => !type.isBuiltIn?.(record));
    if (found.length === 0) return [];
    const names = found.slice(0, MOST_NAMED).map(({ id, name }) => (name ? `${name} (${id})` : id));
    const more = found.length > names.length ? ` and ${found.length - names.length} more` : "";
    const unless = context.client.has(heat) ? ", unless a Heat stack deletes them" : "";
    const message = `teardown cannot delete ${plural}, so these stay in the project${unless}: ${names.join(", ")}${more}. Delete them with the openstack command.`;
    return warn("unsupported-kind", message);
  } catch (error) {
    if (!isUnlistable(error)) throw error;
    return warn("not-searched", `The project's ${plural} could not be listed, and they stay. ${messageOf(error)}`);
  }
}

export async function unsupportedIn(project: string, context: OpenStackContext): Promise<Fact[]> {
  if (context.phase !== "plan") return [];
  return (await Promise.all(TYPES.map((type) => factsOf(type, project, context)))).flat();
}
