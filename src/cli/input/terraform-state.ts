// Reads the two formats in which Terraform gives a state.

import { isRecord } from "../../model/json.ts";
import type { JsonObject } from "../../model/resource.ts";
import type { TextFile } from "./files.ts";
import { readJson } from "./json.ts";
import { errorAt } from "./source.ts";

export interface Managed {
  /** As Terraform writes it: `module.net.aws_subnet.private["a"]`. */
  readonly address: string;
  readonly type: string;
  /** Its provider block, with the alias. Only a state file tells that; `show -json` does not. */
  readonly configuration: string | undefined;
  /** They may be secret. */
  readonly attributes: JsonObject;
}

type Fields = Readonly<Record<string, unknown>>;
type Complain = (message: string) => Error;

/** A list that Terraform may leave out. Anything else in its place would hide resources, so it is an error. */
function listAt(holder: Fields, key: string, bad: Complain): readonly Fields[] {
  const list = holder[key] ?? [];
  if (Array.isArray(list) && list.every(isRecord)) return list;
  throw bad(`"${key}" is not a list of objects, so this is not a state that Terraform wrote.`);
}

function addressOf({ address, module, type, name }: Fields, key: unknown): string {
  if (typeof address === "string") return address;
  const path = [module, type, name].filter((part) => typeof part === "string").join(".");
  return key === undefined ? path : `${path}[${JSON.stringify(key)}]`;
}

function managed(resource: Fields, { attributes, index_key }: Fields, bad: Complain): Managed[] {
  if (resource.mode === "data" || resource.mode === "ephemeral") return [];
  if (resource.mode === "managed" && typeof resource.type === "string" && isRecord(attributes)) {
    const configuration = typeof resource.provider === "string" ? resource.provider : undefined;
    const address = addressOf(resource, index_key);
    return [{ address, type: resource.type, configuration, attributes: attributes as JsonObject }];
  }
  throw bad("a resource lacks its mode, type or attributes. Try the output of terraform show -json.");
}

function inModule(module: Fields, bad: Complain): Managed[] {
  return [
    ...listAt(module, "resources", bad).flatMap((resource) => managed(resource, { attributes: resource.values }, bad)),
    ...listAt(module, "child_modules", bad).flatMap((child) => inModule(child, bad)),
  ];
}

function managedIn(state: unknown, bad: Complain): Managed[] {
  const how = "Give a state (terraform state pull) or the output of terraform show -json.";
  if (!isRecord(state)) throw bad(`this is not a Terraform state. ${how}`);
  if ("planned_values" in state) throw bad(`this is a Terraform plan, not a state. ${how}`);
  if ("encrypted_data" in state) throw bad("this state is encrypted. Give the output of tofu show -json.");
  if ("format_version" in state) {
    const root = isRecord(state.values) ? state.values.root_module : undefined;
    return isRecord(root) ? inModule(root, bad) : [];
  }
  if (state.version !== 4) throw bad(`this is not a Terraform state of format 4 (Terraform 0.12 and later). ${how}`);
  return listAt(state, "resources", bad).flatMap((resource) =>
    listAt(resource, "instances", bad).flatMap((instance) => managed(resource, instance, bad)),
  );
}

export function badState(file: TextFile, message: string): Error {
  return errorAt(file.name, undefined, "bad-terraform-state", message);
}

/** The resources that a state manages. Data sources are left out. */
export function readState(file: TextFile): Managed[] {
  return managedIn(readJson(file).value, (message) => badState(file, message));
}
