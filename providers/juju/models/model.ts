import { type Address, type CloudError, formatAddress, type JsonObject } from "../../../src/model/index.ts";
import type { Controller } from "../api/controller.ts";
import type { ModelSummary } from "../api/replies.ts";

export interface Model {
  readonly controller: Controller;
  readonly uuid: string;
  readonly owner: string;
  /** `<owner>/<name>`. */
  readonly path: string;
  readonly summary: ModelSummary;
  /** Only an admin is shown a model's offers. To anyone else it seems to have none. */
  readonly isAdmin: boolean;
  readonly user: string;
  /** The controller's major version. */
  readonly major: number;
}

export interface Listing {
  readonly models: Model[];
  /** Set if the list has an error in place of some model, which does not say which. */
  readonly failure: CloudError | undefined;
}

/** Before 4.0, the living have an empty life. */
export const isDying = (life: string): boolean => life !== "" && life !== "alive";
export const tagOf = (kind: string, id: string): string => `${kind}-${id.replaceAll("/", "-")}`;

/** The id of something in a model, as it ends an address. */
export function idIn(model: Model, kind: string, name: string | number): string {
  return `${model.path}${kind === "offer" ? "." : "/"}${name}`;
}

/** For what has no id of its own that is never reused. */
export const uidIn = (model: Model, kind: string, name: string | number): string => `${model.uuid}/${kind}/${name}`;

export function addressIn(model: Model, kind: string, name: string | number): Address {
  return formatAddress({ provider: "juju", scope: model.controller.name, kind, id: idIn(model, kind, name) });
}

export function addressOf(model: Model): Address {
  return formatAddress({ provider: "juju", scope: model.controller.name, kind: "model", id: model.path });
}

/** As juju's `-m` takes it. */
export const labelOf = (model: Model): string => `${model.controller.name}:${model.path}`;

export function jujuCommand(model: Model, verb: string, ...words: readonly string[]): string[] {
  return ["juju", verb, "-m", labelOf(model), ...words];
}

/** What a plan records, so that the model's absence can be proved later. */
export const plannedData = (model: Model): JsonObject => ({ model: model.uuid });
