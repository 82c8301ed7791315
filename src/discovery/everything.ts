import type { Guards } from "../model/api.ts";
import { RefusedError } from "../model/errors.ts";
import { filterOf, hasPattern } from "../model/filter/filter.ts";
import type { TeardownRequest } from "../model/request.ts";
import { printable } from "../model/text.ts";
import type { Target } from "./targets.ts";

/** A filter that asks for no tag or name would empty whichever account the credentials happen to open. */
export function refuseEverything({ allow }: Guards, request: TeardownRequest, targets: readonly Target[]): void {
  const filter = filterOf(request);
  if (!filter.isSweep || hasPattern(filter) || request.expired || request.stale) return;
  const target = targets.find(({ provider }) => !allow?.[provider]);
  if (!target) return;
  const message =
    `This filter asks for no particular tag, label or name, so it could select everything in ${target.text}. ` +
    `Narrow it, as with --selector env=ci. If you do mean everything, list the ids that may be emptied under allow.${target.provider} in the config file.`;
  throw new RefusedError("selects-everything", printable(message));
}
