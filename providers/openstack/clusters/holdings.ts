// All that a project holds which could be a cluster's. No API can filter by a part of a name or of a description.
import { CloudError, hasClass, listTwice, type Membership, type Resource } from "../../../src/model/index.ts";
import { markValue, OWNER_MARK, ownerIdOfSet } from "../../../src/model/mark-keys.ts";
import { indexBy } from "../../common/collections.ts";
import { pluralOf } from "../../kit/index.ts";
import type { OpenStackContext } from "../api/client.ts";
import { projectIn } from "../api/collection.ts";
import { howToSkip, notInCatalog } from "../api/service.ts";
import type { OpenStackKind } from "../declaring/kind.ts";
import { roleOf } from "../network/port-roles.ts";
import type { Volume } from "../services/cinder.ts";
import type { FloatingIp, Port } from "../services/neutron.ts";
import { nova } from "../services/nova.ts";
import { type Balancer, backendsOf, octavia } from "../services/octavia.ts";
import { type Form, type Mark, marksOn } from "./marks.ts";

const WITHOUT_TAGS = ["server-group", "installer-tag", "route", "router-interface", "floating-ip-association"];

const LISTED_TWICE = [
  ...["server", "port", "network", "security-group", "load-balancer", "floating-ip", "volume", "snapshot", "backup"],
  ...WITHOUT_TAGS,
];

/** Whose the rest is depends on these. */
const ESSENTIAL = ["Nova", "Neutron"];

/** Deleting the rest would take away all that shows whose these are, so no plan that may take them is made without them. */
function restsOnOthers({ name }: OpenStackKind, { options }: OpenStackContext): boolean {
  const copies = options.include.includes("snapshots") ? ["snapshot", "backup"] : [];
  return ["load-balancer", "volume", ...copies].includes(name);
}

type Gaps = NonNullable<Membership["incomplete"]>;

/** What the list of one kind gave. */
interface Listed {
  readonly found?: readonly Resource[];
  readonly gap?: Gaps[number];
  readonly refusal?: string;
}

export class Holdings {
  readonly all: readonly Resource[];
  readonly incomplete: Gaps;
  /** A warning for each service in which the login has no role, and in which nothing would be deleted. */
  readonly refusals: readonly string[];
  readonly context: OpenStackContext;
  readonly #byKind: (kind: string) => Resource[];
  readonly #byId: (id: string) => Resource[];
  readonly #marks: ReadonlyMap<Resource, Mark[]>;
  readonly #portsBy: (key: string) => Resource<Port>[];

  constructor(lists: readonly Listed[], context: OpenStackContext) {
    const byAddress = new Map(
      lists.flatMap(({ found = [] }) => found).map((each) => [`${each.kind}/${each.id}`, each]),
    );
    const all = [...byAddress.values()];
    this.all = all;
    this.incomplete = lists.flatMap(({ gap }) => gap ?? []);
    this.refusals = [...new Set(lists.flatMap(({ refusal }) => refusal ?? []))];
    this.context = context;
    this.#byKind = indexBy(all, ({ kind }) => [kind]);
    this.#byId = indexBy(all, ({ id }) => [id]);
    this.#marks = new Map(all.map((resource) => [resource, marksOn(resource)]));
    this.#portsBy = indexBy(this.of<Port>("port"), ({ raw }) => [
      raw.device_id,
      ...(raw.security_groups ?? []),
      ...raw.fixed_ips.map(({ subnet_id, ip_address }) => `${subnet_id} ${ip_address}`),
    ]);
  }

  of<Raw>(kind: string): Resource<Raw>[] {
    return this.#byKind(kind) as Resource<Raw>[];
  }

  get<Raw>(id: string | null | undefined): Resource<Raw> | undefined {
    return this.#byId(id ?? "")[0] as Resource<Raw> | undefined;
  }

  marksOn(resource: Resource | undefined): readonly Mark[] {
    return (resource && this.#marks.get(resource)) ?? [];
  }

  /** The names that marks of this form give. */
  namesOn(resources: readonly (Resource | undefined)[], form: Form): string[] {
    const marks = resources.flatMap((resource) => this.marksOn(resource));
    return [...new Set(marks.filter((mark) => mark.form === form).map(({ cluster }) => cluster))];
  }

  /** Whether an earlier run for the cluster, by this very name, has marked it. */
  isMarkedFor({ tags, data }: Resource, name: string): boolean {
    const markOf = (id: string): string => markValue(ownerIdOfSet(this.context.client.project.id, "cluster", id));
    const mark = tags?.[OWNER_MARK];
    return mark !== undefined && [name, `${name}@${projectIn(data)}`].map(markOf).includes(mark);
  }

  /** The ports of a server, or those that have a security group. */
  portsOf({ id }: Resource): Resource<Port>[] {
    return this.#portsBy(id);
  }

  /** The server itself, or the one that has this port. */
  serverOf(resource: Resource | undefined): Resource | undefined {
    const device = resource?.kind === "port" ? this.get((resource.raw as Port).device_id) : resource;
    return device?.kind === "server" ? device : undefined;
  }

  portsAt(subnetId: string | null | undefined, address: string): Resource<Port>[] {
    return this.#portsBy(`${subnetId} ${address}`);
  }

  /** The ids of the ports, servers or volumes that a resource works for. */
  async servedBy(resource: Resource): Promise<string[]> {
    switch (resource.kind) {
      case "load-balancer": {
        const backends = await backendsOf(resource.raw as Balancer, this.context);
        return backends.flatMap(({ subnet_id, address }) => this.portsAt(subnet_id, address).map(({ id }) => id));
      }
      case "security-group":
        return this.portsOf(resource).map(({ id }) => id);
      case "floating-ip": {
        const { port_id, port_forwardings = [] } = resource.raw as FloatingIp;
        return [port_id, ...port_forwardings.map((each) => each.internal_port_id)].flatMap((id) => id ?? []);
      }
      case "volume":
        return ((resource.raw as Volume).attachments ?? []).flatMap(({ server_id }) => server_id ?? []);
      default:
        return [];
    }
  }
}

/** The project's ports show its servers and load balancers even while the catalog leaves out their service. */
export function demandShownServices(holdings: Holdings): void {
  const { client } = holdings.context;
  const roles = new Set(holdings.of<Port>("port").map(({ raw }) => roleOf(raw)));
  if (roles.has("server")) client.demand(nova);
  if (!roles.has("balancer") || client.has(octavia) || client.endpoints.skipped.includes(octavia)) return;
  const message = `${withoutPlan("load balancers")} ${notInCatalog(octavia)} ${howToSkip(octavia)}`;
  throw new CloudError("fatal", message);
}

function withoutPlan(unlisted: string): string {
  return `teardown deletes no part of a cluster while ${unlisted} cannot be listed, because a later run could no longer tell which of them were the cluster's.`;
}

async function list(kind: OpenStackKind, context: OpenStackContext, isForPlan: boolean): Promise<Listed> {
  try {
    return { found: await kind.list?.({}, context) };
  } catch (error) {
    if (ESSENTIAL.includes(kind.service.title) || !hasClass(error, "forbidden", "transient", "fatal")) throw error;
    if (isForPlan && restsOnOthers(kind, context)) {
      const why = withoutPlan(pluralOf(kind));
      throw new CloudError(error.errorClass, `${why} ${error.message}`, { requestId: error.requestId });
    }
    const refusal = error.errorClass === "forbidden" ? kind.ifForbidden?.(context.options) : undefined;
    return refusal ? { refusal } : { gap: { what: `a cluster's ${pluralOf(kind)}`, reason: error.message } };
  }
}

/**
 * `isForPlan` lists twice whatever a second sign may rest on or be needed for. One list can leave something out, and once
 * the cluster has gone nothing would lead to that again.
 */
export function readHoldings(
  kinds: readonly OpenStackKind[],
  context: OpenStackContext,
  isForPlan = false,
): Promise<Holdings> {
  const searched = kinds.filter(({ name, selectedBy }) => selectedBy?.includes("tag") || WITHOUT_TAGS.includes(name));
  return context.once(`holdings ${isForPlan}`, async () => {
    const again = searched.filter(({ name }) => LISTED_TWICE.includes(name));
    const [first, second = []] = await listTwice<OpenStackContext, Listed[]>(
      context,
      (look, earlier) => Promise.all((earlier ? again : searched).map((kind) => list(kind, look, isForPlan))),
      () => isForPlan,
    );
    return new Holdings([...first, ...second.map(({ found }) => ({ found }))], context);
  });
}
