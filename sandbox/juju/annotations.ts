import { tagOf } from "./replies.ts";
import { listIn, type Rpc } from "./rpc.ts";
import { type Model, pathOf } from "./state.ts";
import { isJuju4 } from "./versions.ts";

interface Failure {
  readonly message: string;
  readonly code: string;
}

function failureOf({ controller }: Rpc, model: Model, tag: string, doing: string): Failure | undefined {
  const isModern = isJuju4(controller);
  const failure = (why: string, code = ""): Failure => ({
    message: `${isModern ? `${doing} annotations for` : `while ${doing} annotations to`} "${tag}": ${why}`,
    code,
  });
  if (tag.startsWith("storage-") && !isModern) return failure("unsupported tag");
  const { applications, units, machines, storage } = model;
  const exists = Object.entries({ application: applications, unit: units, machine: machines, storage }).some(
    ([kind, all]) => [...all.keys()].some((id) => tagOf(kind, id) === tag),
  );
  if (exists || tag === `model-${model.uid}`) return undefined;
  return isModern ? failure("unable to find UUID for ID") : failure("permission denied", "unauthorized access");
}

export function getAnnotations(rpc: Rpc, model: Model): object {
  const results = listIn<{ tag: string }>(rpc.params, "entities").map(({ tag }) => {
    const error = failureOf(rpc, model, tag, "getting");
    return { entity: tag, annotations: error ? null : (model.annotations.get(tag) ?? {}), error: { error } };
  });
  return { results };
}

/** Unlike other bulk calls, it lists only the failures. */
export function setAnnotations(rpc: Rpc, model: Model): object {
  const items = listIn<{ entity: string; annotations: Record<string, string> }>(rpc.params, "annotations");
  const results = items.flatMap(({ entity, annotations }) => {
    rpc.targets.push(`${pathOf(model)}/${entity}`);
    const error = failureOf(rpc, model, entity, "setting");
    if (error) return [{ error }];
    // A key that is given no value is dropped.
    const merged = Object.entries({ ...model.annotations.get(entity), ...annotations }).filter(([, value]) => value);
    model.annotations.set(entity, Object.fromEntries(merged));
    return [];
  });
  return { results };
}
