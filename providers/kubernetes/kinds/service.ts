import {
  type Address,
  defineKind,
  type Fact,
  type Hold,
  type Lookup,
  type Resource,
} from "../../../src/model/index.ts";
import { balancerCandidates, ingressOf, isBorrowedBalancer, lookUp, sampleInstance, whyNotFound } from "../cloud.ts";
import type { Cluster, Look } from "../cluster.ts";
import { contentsOf, dependentFacts, gapFacts } from "../contents.ts";
import { beforeItsControllers, inspectedNamespaces } from "../inside-out.ts";
import { idOf, type Service } from "../objects.ts";
import { needs } from "../permissions.ts";
import {
  deleteObject,
  finalizerHold,
  identify,
  kubectl,
  observeDeletion,
  overdue,
  partOfNamespace,
  readers,
} from "../resources.ts";
import { type Index, SERVICES } from "../types.ts";

interface ServiceState {
  readonly service: Service;
  readonly address: Address;
  readonly hold: Hold | undefined;
}

const SERVICES_BY_INGRESS: Index<Service> = { name: "ingress", type: SERVICES, keysOf: ingressOf };

function describeServices(services: readonly Service[], look: Look): Resource<ServiceState>[] {
  return services.map((service) => {
    const address = look.address("service", idOf(service));
    return {
      ...identify("service", service),
      status: service.spec?.type,
      facts: [partOfNamespace(look, address, service.metadata)],

      raw: { service, address, hold: finalizerHold(look, SERVICES, service) },
    };
  });
}

function balancerFacts(
  { service, address }: ServiceState,
  answers: readonly Lookup[],
  sharers: readonly Service[],
): Fact[] {
  const warn = (code: string, why: string): Fact[] => [
    { type: "warns", address, code, message: `the balancer of ${idOf(service)} is not confirmed gone: ${why}` },
  ];
  const found = answers.find((answer) => answer.state === "found");
  if (!found) {
    const answer = answers.find(({ state }) => state === "unknown") ?? answers[0];
    return warn("balancer-unconfirmed", answer ? whyNotFound(answer) : "it is not in AWS or Octavia");
  }
  const sharer = sharers.find((other) => idOf(other) !== idOf(service));
  if (sharer) return warn("balancer-shared", `${idOf(sharer)} uses ${found.address} too`);
  if (isBorrowedBalancer(found.address, found.resource.name)) {
    return warn("balancer-shared", `${found.address} was not made by Kubernetes`);
  }
  const reason = "the cloud's controller deletes a Service's balancer";
  return [{ type: "part", part: found.address, owner: address, when: "after", implicit: true, reason }];
}

async function endpointFacts(resource: Resource<ServiceState>, look: Look): Promise<Fact[]> {
  const { service, address } = resource.raw;
  const { name, namespace = "" } = service.metadata;
  const contents = await contentsOf(look, namespace, ["endpoints", "endpointslices.discovery.k8s.io"]);
  // Endpoints name no owner: they are tied to their Service by name.
  const endpoints = [...contents.members.values()]
    .filter((member) => member.resource.plural === "endpoints" && member.object.metadata.name === name)
    .map(
      (member): Fact => ({
        type: "part",
        part: member.address,
        owner: address,
        when: "after",
        implicit: true,
        volatile: true,
        reason: "Endpoints go with their Service",
      }),
    );
  return [...endpoints, ...dependentFacts(address, resource, contents), ...gapFacts(address, contents)];
}

export const service = defineKind<Cluster, ServiceState>({
  name: "service",
  summary: "A Service. The balancer of a LoadBalancer is confirmed gone in its cloud.",
  testedOn: "real",
  ...readers(SERVICES, describeServices),

  async inspect(services, look) {
    const balanced = services
      .map(({ raw }) => raw.service)
      .filter((each) => each.spec?.type === "LoadBalancer" && ingressOf(each).length > 0);
    const onOpenStack = balanced.length > 0 && ((await sampleInstance(look))?.startsWith("openstack") ?? false);
    const candidates = new Map(balanced.map((each) => [each, balancerCandidates(each, onOpenStack)]));
    const [balancers, sharers, ordered] = await Promise.all([
      lookUp(look, [...candidates.values()].flat()),
      look.client.find(look, SERVICES_BY_INGRESS, balanced.flatMap(ingressOf)),
      inspectedNamespaces(look),
    ]);
    return Promise.all(
      services.map(async (resource) => {
        const { raw, planned } = resource;
        const facts = planned ? [] : await endpointFacts(resource, look);
        const answers = candidates.get(raw.service)?.flatMap((address) => balancers.get(address) ?? []);
        if (!answers) return { about: resource.id, facts };
        const others = ingressOf(raw.service).flatMap((ingress) => sharers.get(ingress) ?? []);
        facts.push(...balancerFacts(raw, answers, others));
        if (!planned && !ordered.has(raw.service.metadata.namespace ?? "")) {
          facts.push(...(await beforeItsControllers(look, raw.address)));
        }
        return { about: resource.id, facts };
      }),
    );
  },

  leaked: overdue(SERVICES, describeServices),

  goals: {
    deleted: {
      observe: ({ raw }) => observeDeletion(raw.service, raw.hold),
      act: ({ raw }, look) => deleteObject(look, SERVICES, raw.service),
      checkPermission: needs({ verb: "delete", resource: SERVICES }),
      native: ({ raw }, scope) => kubectl(scope, "delete", SERVICES, raw.service.metadata),
    },
  },
});
