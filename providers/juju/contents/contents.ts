import type * as replies from "../api/replies.ts";
import { isDying, type Model } from "../models/model.ts";

/** A model's contents, from one status call and one list of its offers. */
export interface ModelContents {
  readonly model: Model;
  readonly applications: readonly Application[];
  readonly units: readonly Unit[];
  readonly machines: readonly Machine[];
  /** Its own relations, and its halves of those that it consumes. */
  readonly relations: readonly Relation[];
  readonly saas: readonly Saas[];
  readonly offers: readonly Offer[];
}

export interface Entity {
  readonly name: string;
  readonly status: string;
  readonly dying: boolean;
}

export interface Application extends Entity {
  /** Why status could not describe it, and so may lack its units. */
  readonly unreadable: string | undefined;
  /** On Kubernetes, the uid of its Service. */
  readonly providerId: string | undefined;
  readonly charm: string;
  /** When its status was last set. */
  readonly since?: number;
}

export interface Unit extends Entity {
  readonly application: string;
  readonly machine: string | undefined;
  readonly principal: Unit | undefined;
  /** Why it runs no hooks. */
  readonly trouble: { readonly code: "hook-failed" | "agent-lost"; readonly message: string } | undefined;
}

export interface Machine extends Entity {
  readonly host: string | undefined;
  /** Undefined for a container, and until it is provisioned. */
  readonly instanceId: string | undefined;
  readonly trouble: string | undefined;
  /** Force has taken it out of the model, and it stands in for the instance that was left. */
  readonly dropped?: boolean;
}

export type Relation = replies.FullStatus["relations"][number];

export interface Saas extends Entity {
  readonly url: string;
  readonly info: string;
  /** When its status was last set. */
  readonly since?: number;
}

/** The offerer's half of a cross-model relation. Status hides these. */
export interface Connection {
  readonly id: number;
  readonly consumerUuid: string;
  readonly endpoint: string;
  readonly status: string;
}

export interface Offer {
  readonly name: string;
  readonly uuid: string | undefined;
  readonly application: string;
  readonly connections: readonly Connection[];
  /** How many more connections Juju counts than it lists. */
  readonly unlisted: number;
}

function unitOf(name: string, status: replies.UnitStatus, principal?: Unit): Unit[] {
  const { "agent-status": agent, "workload-status": workload } = status;
  const failed = [workload, agent].find((each) => each.status === "error");
  const lost = agent.status === "lost" ? ({ code: "agent-lost", message: "its agent is lost" } as const) : undefined;
  const unit: Unit = {
    ...{ name, principal, status: workload.status, dying: isDying(agent.life) },
    application: name.slice(0, name.indexOf("/")),
    machine: status.machine || undefined,
    trouble: failed ? { code: "hook-failed", message: failed.info } : lost,
  };
  return [unit, ...Object.entries(status.subordinates).flatMap(([each, nested]) => unitOf(each, nested, unit))];
}

function machinesOf(statuses: Readonly<Record<string, replies.MachineStatus>>, host?: string): Machine[] {
  return Object.entries(statuses).flatMap(([name, status]) => {
    const { "agent-status": agent, "instance-status": instance, "instance-id": id } = status;
    const failed = [agent, instance].find((each) => /error|down/.test(each.status));
    const machine: Machine = {
      ...{ name, host, status: agent.status, dying: isDying(agent.life) },
      instanceId: host === undefined && id !== "" && id !== "pending" ? id : undefined,
      trouble: failed && `${failed.status} (${failed.info})`,
    };
    return [machine, ...machinesOf(status.containers, name)];
  });
}

export function offersOf(status: replies.FullStatus, listed: readonly replies.ListedOffer[]): Offer[] {
  return Object.entries(status.offers).map(([name, counted]) => {
    const details = listed.filter((each) => each["offer-name"] === name);
    const byId = new Map(details.flatMap((each) => each.connections).map((each) => [each["relation-id"], each]));
    const connections = [...byId].map(([id, each]) => ({
      ...{ id, endpoint: each.endpoint, status: each.status.status },
      consumerUuid: each["source-model-tag"].replace(/^model-/, ""),
    }));
    const unlisted = Math.max(0, counted["total-connected-count"] - connections.length);
    return { name, uuid: details[0]?.["offer-uuid"], application: counted["application-name"], connections, unlisted };
  });
}

export function contentsFrom(
  model: Model,
  status: replies.FullStatus,
  listed: readonly replies.ListedOffer[],
): ModelContents {
  const applications = Object.entries(status.applications);
  return {
    model,
    applications: applications.map(([name, each]) => ({
      ...{ name, status: each.status.status, dying: isDying(each.life) },
      ...{ charm: each.charm, since: each.status.since },
      unreadable: each.err?.message,
      providerId: each["provider-id"] || undefined,
    })),
    units: applications.flatMap(([, { units }]) => Object.entries(units).flatMap(([name, unit]) => unitOf(name, unit))),
    machines: machinesOf(status.machines),
    relations: status.relations,
    saas: Object.entries(status["remote-applications"]).map(([name, each]) => ({
      ...{ name, status: each.status.status, dying: isDying(each.life) },
      ...{ url: each["offer-url"], info: each.status.info, since: each.status.since },
    })),
    offers: offersOf(status, listed),
  };
}

export const isTerminated = (saas: Saas): boolean => saas.status === "terminated";

export const relationsOf = (contents: ModelContents, application: string): Relation[] =>
  contents.relations.filter(({ endpoints }) => endpoints.some((end) => end.application === application));

/** The SAAS entry at one end, if this is the consumer's half of a cross-model relation. */
export const saasOf = (contents: ModelContents, { endpoints }: Relation): Saas | undefined =>
  contents.saas.find(({ name }) => endpoints.some((end) => end.application === name));

export const applicationsOf = (contents: ModelContents, { endpoints }: Relation): string[] =>
  endpoints.map((end) => end.application).filter((name) => !contents.saas.some((saas) => saas.name === name));
