// Finding nothing is a success only if something could have been found.

import type { View } from "../access/view.ts";
import { InputError, TeardownError } from "../model/errors.ts";
import { tagText } from "../model/filter/filter.ts";
import type { TeardownRequest } from "../model/request.ts";
import { isSeen } from "../model/seen.ts";
import { command, printable } from "../model/text.ts";
import type { Graph } from "../planner/graph.ts";
import type { Choice } from "./resolve.ts";

const PATTERN = /[*?]|\[.+\]|\{.*,.*\}/;
const UNEXPANDED = /\$\{?\w|\{\{.*\}\}|^<.+>$/;
const NO_VALUE = /^(None|null|undefined|<nil>|<none>)$/;
const UUID = /^[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}$/;
export const MOST_TYPED_TARGETS = 10;
const INVISIBLE = /[\p{Cf}\p{Cc}\p{Zl}\p{Zp}]|(?! )\p{Zs}/u;

/** What makes a name or a tag look like a slip, once nothing has been found under it. */
function slipIn(text: string): string | undefined {
  const [invisible] = INVISIBLE.exec(text) ?? [];
  if (invisible) {
    const code = (invisible.codePointAt(0) ?? 0).toString(16).toUpperCase().padStart(4, "0");
    return `it has an invisible character, U+${code}, as pasted text often does. Type it again`;
  }
  if (text !== text.trim()) return "it begins or ends with a space. Leave the space out";
  if (UNEXPANDED.test(text)) return "it looks like a variable or a placeholder that was not filled in. Give its value";
  if (/^["'‘“].*["'’”]$/.test(text)) return "it has quotation marks in it. Leave them out";
  return PATTERN.test(text)
    ? "it looks like a pattern. Patterns are not supported here, so write it in full"
    : undefined;
}

function slipInId(id: string): string | undefined {
  if (/[/,;]$/.test(id)) return `it ends with "${id.at(-1)}". Leave that character out`;
  if (id.startsWith("/") || id.includes("//")) return "a part of it is empty. Is a shell variable unset?";
  if (NO_VALUE.test(id)) return "it is what a script prints when it has no value. Check where it came from";
  return slipIn(id);
}

function slipAsList(id: string): string | undefined {
  const isList = id.includes(",") || id.split(" ").filter((word) => /[0-9a-f]{8}/.test(word)).length > 1;
  return isList ? "it looks like a list. Give each id as a separate argument" : undefined;
}

function slipInTag([key, value]: readonly [string, string]): string | undefined {
  const isExpression = /^(!|tag:)|[!~<>]$|\s(not)?in\s*\(/.test(key) || /^[=~]|[,|]/.test(value);
  const slip = isExpression
    ? "it looks like an expression, and --tag takes one exact KEY=VALUE. Repeat --tag to require several"
    : (slipIn(key) ?? slipIn(value));
  return slip && `Nothing matches --tag ${command(tagText(key, value))}, and ${slip}.`;
}

/** Throws InputError for a target or a filter that found nothing, and never could have. */
export function refuseImpossible({ target, kind, isAbsent }: Choice, request: TeardownRequest): void {
  if (!isAbsent) return;
  if (target.id === undefined) {
    const message = Object.entries(request.tags ?? {})
      .map(slipInTag)
      .find(Boolean);
    if (message) throw new InputError("bad-filter", printable(message), ["tags"]);
    return;
  }
  const why = slipInId(target.id) ?? kind?.whyNoSuchId?.(target.id) ?? slipAsList(target.id);
  if (!why) return;
  const problem =
    target.id === target.text
      ? `"${target.id}" cannot be a target:`
      : `No ${target.kind} is called "${target.id}", and`;
  const message = `${problem} ${why.replace(/(?<![.?])$/, ".")}`;
  throw new InputError("bad-address", printable(message), ["targets", request.targets.indexOf(target.text)]);
}

/** Throws InputError for a target or a `keep` that only its contents could show to exist, and that has none. */
export function refuseUnheardOf(graph: Graph): void {
  for (const { address, resource } of graph.nodes.values()) {
    if (resource.ifEmpty && graph.factsOf(address).every(({ type }) => type === "warns"))
      throw new InputError("bad-address", printable(resource.ifEmpty));
  }
}

/** For `catch`, on a read that could give only a hint, after the search itself has worked. */
export function withoutHint(error: unknown): undefined {
  if (!(error instanceof TeardownError)) throw error;
}

/**
 * Throws InputError for an id that is another kind's. A UUID does not show its kind, so only the cloud can tell.
 * A long list was not typed, and is spared the reads.
 */
export async function refuseAnotherKind(
  { cloud, target }: Choice,
  request: TeardownRequest,
  view: View,
): Promise<void> {
  const { id = "" } = target;
  if (!UUID.test(id) || request.targets.length > MOST_TYPED_TARGETS) return;
  if (cloud.provider.kinds.some(({ name, borrowsId }) => name === target.kind && borrowsId)) return;
  const others = cloud.provider.kinds.filter(
    (kind) => kind.selectedBy?.includes("name") && kind.name !== target.kind && !kind.whyNoSuchId?.(id),
  );
  const answers = await Promise.all(others.map((kind) => cloud.read(kind, [{ id }], view).catch(withoutHint)));
  const meant = answers.map((answer) => answer?.get(id)).find(isSeen);
  if (!meant || (meant.resource.uid ?? id) !== id) return;
  const message = `No ${target.kind} has the id ${id}, but ${meant.address} exists. Correct the kind or the id.`;
  throw new InputError("bad-address", printable(message), ["targets", request.targets.indexOf(target.text)]);
}
