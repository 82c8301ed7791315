// The API's view of the state, with every field that the published schemas require.

import {
  type Application,
  connectionsOf,
  isTerminated,
  type Machine,
  type Model,
  type Mortal,
  type Offer,
  type Relation,
  type Unit,
  urlOf,
  where,
} from "./state.ts";
import { isJuju4, majorOf } from "./versions.ts";

const LONG_AGO = Date.parse("2020-01-01T00:00:00Z");
const BASE = { name: "ubuntu", channel: "22.04/stable" };

export const tagOf = (kind: string, id: string): string => `${kind}-${id.replaceAll("/", "-")}`;
export const isAdmin = (model: Model): boolean => model.controller.superuser || model.access === "admin";

const major = (model: Model): number => majorOf(model.controller.version);
export const plainLife = (entity: Mortal): string => (entity.dying ? "dying" : "alive");
const lifeOf = (model: Model, entity: Mortal): string =>
  entity.dying || isJuju4(model.controller) ? plainLife(entity) : "";
const series = (model: Model): object => (major(model) < 3 ? { series: "jammy" } : {});
const timeOf = (at = LONG_AGO): string => new Date(at).toISOString();
export const brief = (status: string, info = "", at?: number): object => ({ status, info, since: timeOf(at) });
const detailed = (status: string, info = "", life = "", at?: number): object => ({
  ...brief(status, info, at),
  ...{ data: {}, kind: "", life, version: "" },
});
const remoteEndpoint = ({ endpoint }: Offer): object => ({
  name: endpoint,
  role: "provider",
  interface: "api",
  limit: 0,
});

/** Go writes an empty map or list as null. */
function keyed<T>(items: readonly T[], keyOf: (item: T) => string, view: (item: T) => object): object | null {
  return items.length > 0 ? Object.fromEntries(items.map((item) => [keyOf(item), view(item)])) : null;
}

function unitsStatus(model: Model, test: (unit: Unit) => boolean): object | null {
  return keyed(
    where(model.units, test),
    (unit) => unit.name,
    (unit) => ({
      "agent-status": detailed("idle", "", lifeOf(model, unit)),
      "workload-status": unit.failedHook ? detailed("error", `hook failed: "${unit.failedHook}"`) : detailed("active"),
      "workload-version": "",
      machine: unit.machine ?? "",
      "opened-ports": null,
      "public-address": "",
      charm: "",
      subordinates: unitsStatus(model, (each) => each.principal?.unit === unit.name),
    }),
  );
}

function machinesStatus(model: Model, host: string): object | null {
  const view = (machine: Machine): object => ({
    ...series(model),
    id: machine.id,
    "instance-id": machine.instanceId,
    "agent-status": detailed(machine.dying ? "stopped" : "started", "", lifeOf(model, machine)),
    "instance-status":
      machine.dying && machine.cloudRefuses ? detailed("error", "cannot stop instance") : detailed("running"),
    "modification-status": detailed("idle"),
    base: BASE,
    containers: machinesStatus(model, machine.id),
    ...{ constraints: "", "display-name": "", "dns-name": "", hardware: "" },
    ...{ jobs: ["JobHostUnits"], "has-vote": false, "wants-vote": false },
  });
  const hosted = where(model.machines, ({ id }) => id.split("/").slice(0, -2).join("/") === host);
  return keyed(hosted, (machine) => machine.id, view);
}

function applicationStatus(model: Model, application: Application): object {
  // With no unit to derive a status from, 4.0 gives it no time.
  const isUndated =
    isJuju4(model.controller) && where(model.units, (unit) => unit.application === application.name).length === 0;
  return {
    ...series(model),
    ...(!isJuju4(model.controller) ? { "meter-statuses": null } : {}),
    charm: `ch:amd64/${application.name}-1`,
    ...(model.type === "caas" ? { "provider-id": application.uid } : {}),
    base: BASE,
    life: lifeOf(model, application),
    status: isUndated ? { ...detailed("unknown"), since: null } : detailed("active", "", "", application.statusSetAt),
    units: unitsStatus(model, (unit) => unit.application === application.name && !unit.principal),
    ...{ "can-upgrade-to": "", "charm-profile": "", "charm-version": "", "public-address": "", "workload-version": "" },
    ...{ exposed: false, "endpoint-bindings": null, relations: null, "subordinate-to": null },
  };
}

function relationStatus({ id, ends, model }: Relation): object {
  const endpoints = ends.map((end) => ({
    ...end,
    subordinate: model.applications.get(end.application)?.subordinate ?? false,
  }));
  return {
    id,
    key: ends.map((end) => `${end.application}:${end.name}`).join(" "),
    interface: "api",
    scope: ends.length > 1 && endpoints.some((end) => end.subordinate) ? "container" : "global",
    endpoints,
    // A dying relation reads the same as a living one.
    status: detailed("joined"),
  };
}

function modelStatus(model: Model): [status: string, info: string] {
  if (!model.dying) return ["available", ""];
  if (model.machines.size + model.applications.size === 0) return ["destroying", "tearing down cloud environment"];
  const found = `found ${model.machines.size} machines, ${model.applications.size} applications`;
  return ["destroying", `attempt 1 to destroy model failed (will retry):  model not empty, ${found}`];
}

export function fullStatus(model: Model, now: number): object {
  const nameOf = ({ name }: { name: string }): string => name;
  const relations = where(model.relations, (relation) => !relation.offer);
  return {
    model: {
      ...{ name: model.name, type: model.type, version: model.controller.version, "available-version": "" },
      "cloud-tag": "cloud-sandbox",
      "model-status": detailed(...modelStatus(model)),
      ...(!isJuju4(model.controller) ? { sla: "unsupported", "meter-status": { color: "", message: "" } } : {}),
    },
    machines: machinesStatus(model, ""),
    applications: keyed([...model.applications.values()], nameOf, (each) => applicationStatus(model, each)),
    "remote-applications": keyed([...model.saas.values()], nameOf, (saas) => ({
      "offer-url": saas.url,
      "offer-name": saas.name,
      endpoints: [remoteEndpoint(saas.offer)],
      life: lifeOf(model, saas),
      relations: null,
      status: isTerminated(saas)
        ? detailed("terminated", "offer has been removed", "", saas.offer.removedAt)
        : detailed("active", "", "", saas.statusSetAt),
    })),
    offers: keyed(isAdmin(model) ? [...model.offers.values()] : [], nameOf, (offer) => ({
      "offer-name": offer.name,
      "application-name": offer.application,
      charm: `ch:amd64/${offer.application}-1`,
      endpoints: { [offer.endpoint]: remoteEndpoint(offer) },
      "active-connected-count": connectionsOf(offer).length,
      "total-connected-count": connectionsOf(offer).length + offer.phantomConnections,
    })),
    relations: relations.length > 0 ? relations.map(relationStatus) : null,
    "controller-timestamp": timeOf(now),
    branches: null,
  };
}

export function modelSummary(model: Model, facadeVersion: number): object {
  return {
    ...{ name: model.name, uuid: model.uid, type: model.type, life: plainLife(model) },
    ...(facadeVersion >= 11 ? { qualifier: model.owner } : { "owner-tag": `user-${model.owner}` }),
    ...(!isJuju4(model.controller) ? { sla: { level: "unsupported", owner: "" } } : {}),
    "controller-uuid": model.controller.uuid,
    "is-controller": model.isController,
    "provider-type": model.cloud,
    "cloud-tag": "cloud-sandbox",
    "cloud-region": model.region,
    status: brief(...modelStatus(model)),
    "user-access": model.access === "none" ? "" : model.access,
    "last-connection": timeOf(),
    counts: [],
    "agent-version": model.controller.version,
  };
}

export function offerDetails(offer: Offer, connections: readonly Relation[]): object {
  const views = connections.map((relation) => ({
    "source-model-tag": `model-${relation.twin?.model.uid}`,
    "relation-id": relation.id,
    username: "admin",
    endpoint: relation.ends.find((end) => end.role === "provider")?.name,
    status: brief("joined", "", relation.joinedAt),
    "ingress-subnets": null,
  }));
  return {
    ...{ "offer-name": offer.name, "offer-url": urlOf(offer), "offer-uuid": offer.uid },
    "source-model-tag": `model-${offer.model.uid}`,
    "application-name": offer.application,
    "application-description": "",
    "charm-url": `ch:amd64/${offer.application}-1`,
    endpoints: [remoteEndpoint(offer)],
    ...(views.length > 0 ? { connections: views } : {}),
  };
}
