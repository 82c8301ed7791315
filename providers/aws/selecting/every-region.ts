import type { EveryScope } from "../../../src/model/index.ts";
import { GLOBAL_SCOPE } from "../../../src/model/index.ts";
import type { AwsContext } from "../api/client.ts";
import { regionsOf } from "./enabled-regions.ts";

/** What `aws@*` stands for. */
export async function everyRegion(context: AwsContext): Promise<EveryScope> {
  const { enabled, disabled } = await regionsOf(context, { AllRegions: true });
  const note = `These regions are not enabled in account ${context.client.account}, and were not searched: ${disabled.sort().join(", ")}.`;
  return { scopes: [GLOBAL_SCOPE, ...enabled], notes: disabled.length > 0 ? [note] : [] };
}
