// Asks the rules about a selection, and spares what they object to, until nothing more is spared.
import type { Address } from "../model/address.ts";
import { filterOf } from "../model/filter/filter.ts";
import { stepId } from "../model/plan.ts";
import { judge } from "./rules/judge.ts";
import { findProtected, KEPT_BY_FLAG } from "./rules/protection.ts";
import { type Objection, type Protection, preciousAt } from "./rules/situation.ts";
import { type Scope, Selection } from "./scope.ts";
import { findReprieves } from "./sweep/reprieves.ts";
import type { Sifted } from "./sweep/sift.ts";
import { spareForSweep } from "./sweep/sparing.ts";

export interface Decision {
  readonly scope: Scope;
  /** What the rules had against each resource, whether or not it is still in the scope. */
  readonly objections: readonly (readonly [Address, Objection])[];
}

export function decideScope(discovered: Sifted): Decision {
  const { graph, births } = discovered;
  const filter = filterOf(discovered.request);
  const kept = findReprieves(graph, filter, (address) => births.get(address));
  for (const address of discovered.keep) kept.set(address, KEPT_BY_FLAG);
  const spared = new Map<Address, Objection>();
  // What stays for the data's sake is soon kept in its own right, which hides that cause from later rounds.
  const inTheWay = new Map<Address, Objection>();
  // Sparing one resource may leave another in use, so this goes round until nothing more is spared.
  for (;;) {
    const scope = new Selection(discovered, filter, findProtected(graph, kept), spared);
    for (const [address, objection] of dataInTheWay(scope, spared)) inTheWay.set(address, objection);
    const before = spared.size;
    const spare = (address: Address, objection: Objection, protection: Protection | undefined): void => {
      if (spared.has(address)) return;
      spared.set(address, objection);
      if (protection && !kept.has(address)) kept.set(address, protection);
    };
    const intents = [...scope.doomed.values(), ...scope.preparations.values()];
    const verdicts = judge(intents, scope);
    const objections = intents.flatMap((intent) =>
      (verdicts.get(stepId(intent.address, intent.goal)) ?? []).map((objection) => [intent, objection] as const),
    );
    for (const [{ address }, objection] of objections)
      if (objection.effect !== "blocks") spare(address, objection, protectionFor(objection));
    if (filter.isSweep && spared.size === before)
      for (const sparing of spareForSweep([...objections, ...scope.denied], scope)) spare(...sparing);
    if (spared.size > before) continue;
    const denied = scope.denied.map(
      ([{ address }, denial]) => [address, leftIfMember(address, denial, scope, spared)] as const,
    );
    const standing = objections.map(([{ address }, objection]) => [address, objection] as const);
    return { scope, objections: [...inTheWay, ...denied, ...spared, ...standing] };
  }
}

/** What is kept or left for its own sake must go on working. */
function protectionFor({ code, effect, reason }: Objection): Protection | undefined {
  const isOwn = code === "precious" || code === "managed" || effect === "leaves";
  return isOwn ? { level: "needed", reason, isByDefault: code === "precious" } : undefined;
}

/** Nobody asked to keep this data, so a whole network or stack must not stay for its sake without a word. */
function dataInTheWay(
  { graph, options, denied, filter }: Selection,
  spared: ReadonlyMap<Address, Objection>,
): [Address, Objection][] {
  const holders = new Map<Address, Address>();
  for (const [{ address }, { heldBy = "" }] of denied) {
    if (spared.get(heldBy)?.code !== "precious" || holders.has(heldBy)) continue;
    if (graph.from(address, "takes").some(({ as, managed }) => as === "content" || managed))
      holders.set(heldBy, address);
  }
  return [...holders].map(([address, holder]) => {
    const precious = preciousAt(address, { graph, options });
    const reason = `${precious?.reason}, and it cannot be kept if ${graph.describe(holder)} is deleted`;
    const remedy = `Add --include ${precious?.include} to delete it, or --keep ${address} to keep it together with its dependencies.`;
    return [address, { effect: filter.isSweep ? "leaves" : "blocks", code: "holds-data", reason, remedy }];
  });
}

/** A cluster is not gone while a member stays that holds no data, and that nobody has chosen to keep. */
function leftIfMember(
  address: Address,
  denial: Objection,
  { graph, members }: Selection,
  spared: ReadonlyMap<Address, Objection>,
): Objection {
  const { kind, resource } = graph.nodes.get(address) ?? {};
  const isUnchosen = denial.code === "foreign" || spared.get(denial.heldBy ?? "")?.code === "precious";
  const isData = kind?.storesData || kind?.category === "data" || resource?.precious;
  if (!members.has(address) || !isUnchosen || isData || denial.effect !== "keeps") return denial;
  const how =
    denial.code === "foreign"
      ? "Ask its owner to delete it"
      : "Add --include data to delete the data that depends on it too";
  return { ...denial, effect: "leaves", remedy: `${how}, or add --keep ${address} to accept that it stays.` };
}
