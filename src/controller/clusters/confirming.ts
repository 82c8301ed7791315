// A plan may ask whose an instance is. The operator answers for the Cluster's own by naming them as targets.
import type { InfrastructureProvider } from "../../../providers/common/infrastructure-provider.ts";
import type { Reconciled, ReconcileState, TeardownRequest } from "../../index.ts";
import { idOf, parseAddress } from "../../model/address.ts";
import { type Blocker, UNTRACED } from "../../model/plan.ts";
import { listSome, printable } from "../../model/text.ts";
import { keyOf } from "../annotations.ts";
import { INFRASTRUCTURES } from "../credentials/infrastructure.ts";
import type { Engine } from "../engines.ts";
import { marksNamespaces, surelyOf, voucherOf } from "../twins.ts";
import { instancesOf } from "./landmarks.ts";
import { MOST_NAMED } from "./report.ts";
import type { Cluster } from "./shape.ts";
import type { Surroundings } from "./surroundings.ts";

/** The request, with the answers that its stored plan was given. */
export function withAnswers(request: TeardownRequest, stored: ReconcileState | undefined): TeardownRequest {
  const kept = new Set(request.keep?.map(idOf));
  const isAnswer = (target: string): boolean => parseAddress(target).kind !== "cluster" && !kept.has(idOf(target));
  return { ...request, targets: [...request.targets, ...(stored?.plan.request.targets.filter(isAnswer) ?? [])] };
}

export function questionsIn({ status: { blockers } }: Reconciled): Blocker[] {
  return blockers.filter(({ code }) => code === UNTRACED);
}

/** The plan's own remedy is for a command line, where a person can add targets. */
export function describeQuestions(
  result: Reconciled,
  { metadata: { uid = "" } }: Cluster,
  rules: InfrastructureProvider,
): string | undefined {
  const asked = questionsIn(result);
  const [first] = asked;
  if (!first) return undefined;
  const addresses = [...new Set(asked.map(({ address }) => address))];
  const instances = [...new Set(asked.map(({ address, heldBy = address }) => heldBy))];
  return printable(
    `The operator cannot tell whether this cluster owns ${listSome(addresses, MOST_NAMED)}. As for ${first.address}, ${first.reason}. ` +
      `No Machine or node here accounts for ${listSome(instances, MOST_NAMED)}. If such an instance is this cluster's, give it ${voucherOf(uid)}, and do not keep it. ` +
      (marksNamespaces(rules)
        ? `List whatever is not this cluster's in the annotation ${keyOf("keep")}.`
        : "If it belongs to no cluster of this name, remove the cluster's ownership markers from its tags."),
  );
}

/** What the plan asks about, as far as it is the Cluster's instance or works for one. The checks for a twin come afterwards. */
export async function answersTo(
  result: Reconciled,
  cluster: Cluster,
  around: Surroundings,
  engine: Engine,
  signal: AbortSignal,
): Promise<string[]> {
  const asked = questionsIn(result);
  if (asked.length === 0) return [];
  const { machines, infrastructure } = around;
  const { namespace, name, uid } = cluster.metadata;
  const rules = INFRASTRUCTURES[infrastructure.provider];
  const isSurelyOwn = surelyOf({ namespace, cluster: infrastructure.managedName ?? name, uid, machines }, rules);
  const unbuilt = new Set(
    machines.flatMap(({ metadata, spec }) =>
      spec?.providerID ? [] : (spec?.infrastructureRef?.name ?? metadata.name),
    ),
  );
  const instances = await engine.read([...new Set(asked.map(({ address, heldBy = address }) => heldBy))], { signal });
  const own = new Set([
    ...instancesOf(cluster, around),
    ...instances.flatMap((each) => (isSurelyOwn(each) || unbuilt.has(each.name ?? "") ? each.address : [])),
  ]);
  const open = new Set(asked.flatMap(({ address, heldBy = address }) => (own.has(heldBy) ? [] : address)));
  return [...new Set(asked.map(({ address }) => address))].filter((address) => !open.has(address));
}
