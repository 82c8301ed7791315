import type { Provider, Warning } from "../../index.ts";
import { formatAddress } from "../../model/address.ts";
import type { JsonObject } from "../../model/resource.ts";
import { compareText } from "../../model/text.ts";
import type { TextFile } from "./files.ts";
import { readJson } from "./json.ts";
import { errorAt, isRecord } from "./source.ts";

interface Managed {
  readonly type: string;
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

function managed(resource: Fields, attributes: unknown, bad: Complain): Managed[] {
  if (resource.mode === "data" || resource.mode === "ephemeral") return [];
  if (resource.mode === "managed" && typeof resource.type === "string" && isRecord(attributes)) {
    return [{ type: resource.type, attributes: attributes as JsonObject }];
  }
  throw bad("a resource lacks its mode, type or attributes. Try the output of terraform show -json.");
}

function inModule(module: Fields, bad: Complain): Managed[] {
  return [
    ...listAt(module, "resources", bad).flatMap((resource) => managed(resource, resource.values, bad)),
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
    listAt(resource, "instances", bad).flatMap((instance) => managed(resource, instance.attributes, bad)),
  );
}

/** Takes only addresses and type names from the state, since the rest may be secret. */
export function terraformTargets(
  file: TextFile,
  providers: readonly Provider[],
): { targets: string[]; warnings: Warning[] } {
  const bad: Complain = (message) => errorAt(file.name, undefined, "bad-terraform-state", message);
  const targets = new Set<string>();
  const unhandled = new Map<string, number>();
  for (const { type, attributes } of managedIn(readJson(file).value, bad)) {
    const named = providers.map((provider) => provider.fromTerraform?.(type, attributes)).find(Boolean);
    if (!named) unhandled.set(type, (unhandled.get(type) ?? 0) + 1);
    for (const parts of named ?? []) {
      // Without an id, the address would select its whole kind by filter.
      if (!parts.id) throw bad(`a resource of type ${type} has no id.`);
      targets.add(formatAddress(parts));
    }
  }
  const types = [...unhandled].map(([type, count]) => `${type} (${count})`).sort(compareText);
  if (targets.size === 0) {
    throw bad(types.length > 0 ? `teardown handles none of its types: ${types.join(", ")}.` : "it names no resources.");
  }
  const message = `Not targeted, because teardown does not handle these Terraform types: ${types.join(", ")}.`;
  return {
    targets: [...targets].sort(compareText),
    warnings: types.length > 0 ? [{ code: "terraform-type-not-handled", message }] : [],
  };
}
