// A Cluster may be hooked long after one of its Machines has gone. Until then the operator has no right to write on
// that Cluster, so only a tag can tell its hook what the Machine kept.
import { CloudError, InputError, type Plan } from "../../index.ts";
import { formatAddress } from "../../model/address.ts";
import { keyOf, OPT_IN } from "../annotations.ts";
import { KEPT_TAG } from "../clusters/kept.ts";
import { INFRASTRUCTURES, providerOf } from "../credentials/infrastructure.ts";
import type { Access } from "../credentials/logins.ts";
import { isLasting } from "../hook-tags.ts";
import type { Objects } from "../objects.ts";
import { type Outcome, outcomeOf, refused } from "../outcome.ts";
import { mentionedIn } from "../twins.ts";
import type { Machine } from "./hooks.ts";
import { namesOf } from "./names.ts";

/** Resolves with an outcome only if the Machine's deletion must wait. `plan` is that deletion's. */
export async function tagKept(
  addresses: readonly string[],
  machine: Machine,
  plan: Plan,
  { engine, scope }: Access,
  objects: Objects,
  signal: AbortSignal,
): Promise<Outcome | undefined> {
  const provider = providerOf(machine);
  const found = await engine.read(addresses, { signal });
  const lacking = found.flatMap(({ address, tags = {} }) => (KEPT_TAG in tags ? [] : address));
  if (!provider || lacking.length === 0) return undefined;
  const rules = INFRASTRUCTURES[provider];
  const names = await namesOf(machine, rules, objects);
  const [id] = typeof names === "string" ? [] : rules.clusterIds(names.namespace, names.cluster);
  const ofCluster = id ? [{ targets: [formatAddress({ provider, scope, kind: "cluster", id })] }] : [];

  // Whoever edits a Machine can list any address, so only what is the Machine's or its cluster's gets the tag.
  const strangers = new Set(lacking);
  const { targets, tags } = plan.request;
  for (const request of [{ targets, ...(tags && { tags }) }, ...ofCluster]) {
    if (strangers.size === 0) break;
    const result = await engine.advance(machine, request, undefined, { signal });
    if (!result.state) return outcomeOf(result);
    for (const address of mentionedIn(result.state.plan)) strangers.delete(address);
  }
  for (const address of lacking.filter((each) => !strangers.has(each))) {
    const failure = await engine.tag([address], { [KEPT_TAG]: "" }, { signal }).catch(cannotTag(address));
    if (failure) return failure;
  }
  return undefined;
}

function cannotTag(address: string): (error: unknown) => Outcome {
  return (error) => {
    if (!(error instanceof InputError || (error instanceof CloudError && isLasting(error)))) throw error;
    return refused(
      `The operator could not give ${address} the tag ${KEPT_TAG}, so it would delete that resource if the Machine's Cluster were hooked and deleted later. ` +
        `Add the tag yourself, or hook the Cluster now with the label ${OPT_IN}=pre-delete, or take the address out of the annotation ${keyOf("keep")}. ${error.message}`,
    );
  };
}
