import type { Address, Fact, Finding, Front, Hold, Resource, Tags } from "../../../src/model/index.ts";
import { reachableCloudOnceGone } from "../cloud/reach.ts";
import type { KubernetesContext } from "../cluster/cluster.ts";
import { permissionTo } from "../cluster/permissions.ts";
import { defineObjectKind } from "../finalizers/object-kind.ts";
import { partOfNamespace } from "../namespaces/placement.ts";
import { identityOf } from "../objects/identity.ts";
import { kubectl } from "../objects/kubectl.ts";
import { readersOf } from "../objects/reading.ts";
import { INGRESSES } from "../objects/resource-names.ts";
import { INGRESS_TYPE, type Index, SERVICES } from "../objects/resource-types.ts";
import { idOf, ingressOf, isDeleting, type KubeObject, type Service } from "../objects/shapes.ts";
import { diagnoseOverdue, finalizerHold, observeDeletion } from "../objects/terminating.ts";
import { deleteObject, patchObject } from "../objects/writing.ts";
import { contentsOf } from "../ownership/contents.ts";
import { collectedWith } from "../ownership/dependents.ts";
import { memberOf } from "../ownership/members.ts";
import { unlessUnseen } from "../ownership/unseen.ts";
import { inspectBackends } from "../services/balancer-guests.ts";
import { inspectBalancers } from "../services/balancers.ts";
import { inspectCallers } from "../services/callers.ts";
import { frontOf, sharingKeysOf } from "../services/fronts.ts";

interface ServiceState {
  readonly service: Service;
  readonly address: Address;
  readonly hold: Hold | undefined;
  /** The annotations that tell its cloud's controller to leave its address. */
  readonly keepingAddress: Tags;
}

const INGRESSES_BY_HOST: Index<KubeObject & Pick<Service, "status">> = {
  name: "address",
  type: INGRESS_TYPE,
  keysOf: ingressOf,
};

function keepsAddress({ service, keepingAddress }: ServiceState): boolean {
  return Object.entries(keepingAddress).every(([key, value]) => service.metadata.annotations?.[key] === value);
}

function describeServices(services: readonly Service[], context: KubernetesContext): Resource<ServiceState>[] {
  const keepingAddress: Tags = Object.assign(
    {},
    ...context.hostings.map(({ balancers }) => balancers?.annotationsToKeepAddress),
  );
  return services.map((service) => {
    const address = context.address("service", idOf(service));
    return {
      ...identityOf("service", service),
      status: service.spec?.type,
      facts: [partOfNamespace(context, address, service.metadata)],
      raw: { service, address, keepingAddress, hold: finalizerHold(context, SERVICES, service) },
    };
  });
}

async function inspectFronts(
  services: readonly Resource<ServiceState>[],
  context: KubernetesContext,
): Promise<Finding[]> {
  const asFront = (object: Service): Front => frontOf(context, "Service", object);
  const keysOf = (object: Service): string[] =>
    object.spec?.type === "LoadBalancer" ? [...sharingKeysOf(context, asFront(object)), ...ingressOf(object)] : [];
  const balanced = services.map(({ raw }) => raw.service).filter((object) => keysOf(object).length > 0);
  const same = await context.client.find(
    context,
    { name: "balancer", type: SERVICES, keysOf },
    balanced.flatMap(keysOf),
  );
  const users = balanced.map((object) => {
    const about = idOf(object);
    const all = new Set(keysOf(object).flatMap((key) => same.get(key) ?? []));
    const sharers = [...all].filter((other) => idOf(other) !== about).map(asFront);
    return { about, front: asFront(object), sharers, expectsBalancer: true, isDeleting: isDeleting(object) };
  });
  return inspectBalancers(users, context);
}

/** An ingress controller gives each Ingress that it serves the address of its own Service. */
function inspectIngresses(services: readonly Resource<ServiceState>[], context: KubernetesContext): Promise<Finding[]> {
  const exposed = services
    .map(({ id, raw }) => ({ id, ...raw }))
    .filter(({ service }) => ingressOf(service).length > 0);
  return unlessUnseen(exposed, INGRESSES, "whether Ingresses are reached through this Service", async () => {
    const found = await context.client.find(
      context,
      INGRESSES_BY_HOST,
      exposed.flatMap(({ service }) => ingressOf(service)),
    );
    return exposed.map(({ id, address, service }) => {
      const served = new Set(ingressOf(service).flatMap((host) => found.get(host) ?? []));
      const facts = [...served].flatMap((ingress): Fact[] => {
        const user = memberOf(context, INGRESSES_BY_HOST.type, ingress).address;
        const message = `the Ingress ${idOf(ingress)} is reached through ${id}, and will get no more traffic`;
        return [
          { type: "wants", user, used: address, reason: "it is reached through this Service" },
          { type: "warns", address, code: "ingress-cut-off", message, unless: user },
        ];
      });
      return { about: id, facts };
    });
  });
}

async function inspectOwned(resource: Resource<ServiceState>, context: KubernetesContext): Promise<Finding> {
  const { address: owner, service } = resource.raw;
  const { namespace } = service.metadata;
  const facts = await collectedWith({ address: owner, kind: "service", object: service }, namespace, context);
  // Endpoints name no owner: they are tied to their Service by name.
  const part = context.address("object", `endpoints/${resource.id}`);
  const reason = "Endpoints are deleted with their Service";
  const endpoints: Fact = { type: "part", part, owner, when: "after", implicit: true, volatile: true, reason };
  const hasEndpoints = (await contentsOf(context, namespace)).members.has(part);
  return { about: resource.id, facts: hasEndpoints ? [endpoints, ...facts] : facts };
}

export const service = defineObjectKind<ServiceState>(({ service }) => ({ resource: SERVICES, object: service }), {
  name: "service",
  summary:
    "A Service, with the load balancer, floating IP, security groups and target groups that its cloud's controller made for it.",
  testedOn: "real",
  entrustsTo: reachableCloudOnceGone,
  selectedBy: ["name", "tag"],
  ...readersOf(SERVICES, describeServices),

  async inspect(services, context) {
    const findings = await Promise.all([
      inspectFronts(services, context),
      inspectIngresses(services, context),
      inspectBackends(
        services.map(({ id, raw }) => ({ id, address: raw.address })),
        context,
      ),
      inspectCallers(
        services.map(({ id, raw }) => ({ id, ...raw })),
        context,
      ),
      Promise.all(services.map((each) => inspectOwned(each, context))),
    ]);
    return findings.flat();
  },

  diagnose: diagnoseOverdue(({ service }) => service),

  goals: {
    /** Its controller has been told to leave its floating IP. */
    annotated: {
      observe: ({ raw }) => ({ state: keepsAddress(raw) ? "reached" : "ready" }),
      act: ({ raw }, context) =>
        patchObject(context, SERVICES, raw.service, { spec: {}, annotations: raw.keepingAddress }),
      typicalMs: 200,
      checkPermission: permissionTo({ verb: "patch", resource: SERVICES }),
      native: ({ raw }, scope) =>
        kubectl(
          scope,
          "annotate",
          SERVICES,
          raw.service.metadata,
          "--overwrite",
          ...Object.entries(raw.keepingAddress).map((pair) => pair.join("=")),
        ),
    },
    deleted: {
      observe: ({ raw }) => observeDeletion(raw.service, raw.hold),
      act: ({ raw }, context) => deleteObject(context, SERVICES, raw.service),
      checkPermission: permissionTo({ verb: "delete", resource: SERVICES }),
      native: ({ raw }, scope) => kubectl(scope, "delete", SERVICES, raw.service.metadata),
    },
  },
});
