// A providerID is text that whoever edits a Machine can change, so the cloud must show that the instance is the Machine's.
import type { InfrastructureProvider } from "../../../providers/common/infrastructure-provider.ts";
import type { Plan } from "../../index.ts";
import { parseAddress } from "../../model/address.ts";
import { untracedIn } from "../../model/plan.ts";
import type { Resource } from "../../model/resource.ts";
import { OPT_IN, UID } from "../annotations.ts";
import { clusterOf } from "../clusters/shape.ts";
import { INFRASTRUCTURES, type Infrastructure } from "../credentials/infrastructure.ts";
import type { Engine } from "../engines.ts";
import type { Rivalry } from "../hook-tags.ts";
import type { Informer } from "../informer.ts";
import { type Objects, unlessRefused } from "../objects.ts";
import { type Outcome, refused, unanswered } from "../outcome.ts";
import { nameOf } from "../recorder.ts";
import { describeStray, findStrays, idInProviderID, mentionedIn, readerIn, VOUCHER, voucherOf } from "../twins.ts";
import type { Machine } from "./hooks.ts";
import { namesOf } from "./names.ts";
import { doubtOfOrigin, isInherited, originOf } from "./origin.ts";
import { hasRandomName } from "./random-names.ts";

const AFTER_VANISHING_MS = 5000;

/** Makes a plan that has every instance of the Machine's cluster. Undefined if its cloud cannot be searched for that. */
export type PlanCluster = () => Promise<Plan | Outcome | undefined>;

export interface Objection extends Outcome {
  /** The Machine's own controller goes by the same markers, so only the hook keeps it from deleting a twin's instance. */
  readonly isOfTwin?: boolean;
}

export function unproven(what: string, doubt: string, remedy = ""): Outcome {
  return refused(
    `The operator cannot show that ${what} is this Machine's, so it will not delete it: ${doubt}. ${remedy}` +
      `To leave the deletion to the Machine's own controller, remove the label ${OPT_IN}.`,
  );
}

function vouching(value: string): string {
  return `If it is this Machine's, give it ${voucherOf(value)}. `;
}

/** A twin's Machine has the same name, so this asks for the uid. */
function ofTwin(address: string, doubt: string, { metadata }: Machine, refusal?: string): Objection {
  const cause = `Another management cluster may have a cluster with the same name and namespace, and then ${warningAt(address)}`;
  const grant = refusal ? `${refusal} ` : "";
  return { ...unproven(address, doubt, `${grant}${cause}${vouching(metadata.uid)}`), isOfTwin: true };
}

export function ofRival({ address, clause, remedy }: Rivalry): Objection {
  const cause = `If it exists in another management cluster, ${warningAt(address)}`;
  return { ...unproven(address, `it ${clause}`, `${remedy} ${cause}`), isOfTwin: true };
}

function warningAt(address: string): string {
  const records = rulesAt(address).recordKinds.join(" and ");
  return `Cluster API itself may delete the resource once the hook is gone. To prevent that, first pause this Machine's ${records}, and remove the finalizers there. `;
}

function rulesAt(address: string): InfrastructureProvider {
  return INFRASTRUCTURES[parseAddress(address).provider as Infrastructure["provider"]];
}

function isVouchedFor(machine: Machine, { tags }: Resource): boolean {
  const { namespace, uid } = machine.metadata;
  const voucher = tags?.[VOUCHER];
  return voucher !== undefined && [nameOf(machine), namespace, uid].includes(voucher);
}

/** For what has a Machine's name, but markers without a namespace. Any instance among it has been accepted. */
export async function objectionToUntraced(
  machine: Machine,
  addresses: readonly string[],
  engine: Engine,
  signal: AbortSignal,
): Promise<Outcome | undefined> {
  const instances = addresses.filter((address) => parseAddress(address).kind === rulesAt(address).instanceKind);
  const attached = await engine.read(instances, { signal, withNeighbours: true });
  const loose = addresses.filter((address) => !attached.some((each) => each.address === address));
  const part = (await engine.read(loose, { signal })).find((each) => !isVouchedFor(machine, each));
  return part && unproven(part.address, "nothing shows its cluster's namespace", vouching(machine.metadata.uid));
}

export class Ownership {
  readonly #objects: Objects;
  readonly #machinesNaming: (instanceId: string) => Machine[];
  readonly #machinesOfClusters: (name: string) => Machine[];

  constructor(machines: Informer<Machine>, objects: Objects) {
    this.#objects = objects;
    this.#machinesNaming = machines.index(({ spec }) => idInProviderID(spec?.providerID));
    this.#machinesOfClusters = machines.index(({ spec }) => spec?.clusterName);
  }

  /**
   * Undefined if the instance at this address, which a plan has just found, is this Machine's and no other's.
   * With `planCluster`, which is too costly for the hourly check, it also looks for a twin's other instances.
   */
  async objectionTo(
    machine: Machine,
    address: string,
    engine: Engine,
    signal: AbortSignal,
    planCluster?: PlanCluster,
  ): Promise<Objection | undefined> {
    const { id = "" } = parseAddress(address);
    const rules = rulesAt(address);
    const [evidence, origin] = await Promise.all([
      rules.readEvidence(id, readerIn(parseAddress(address), engine, signal)).catch(unanswered),
      // OpenShift's infra id ends in random characters, so its clusters have no twins.
      machine.spec?.clusterName ? originOf(machine, rules, this.#objects) : undefined,
    ]);
    if (!("length" in evidence)) return evidence;
    const instance = evidence.find((each) => each.id === id);
    if (!instance) return { againMs: AFTER_VANISHING_MS };

    const voucher = instance.tags?.[VOUCHER];
    const doubtOfMarkers = async (claimant: Machine): Promise<string | undefined> => {
      const names = await namesOf(claimant, rules, this.#objects);
      return typeof names === "string" ? names : rules.doubtAbout(instance, evidence, names);
    };
    const doubtAbout = async (claimant: Machine): Promise<string | undefined> => {
      if (voucher === undefined) return doubtOfMarkers(claimant);
      return isVouchedFor(claimant, instance) ? undefined : `it has the tag ${VOUCHER}=${voucher}`;
    };
    const remedy = vouching(nameOf(machine));
    const doubt = await doubtAbout(machine);
    if (doubt && origin && UID.test(voucher ?? "") && !(await doubtOfMarkers(machine)))
      return ofTwin(address, `${doubt}, which is not the uid that this Machine has now`, machine);
    if (doubt) return unproven(address, doubt, remedy);
    // A claim that the markers do not support must not hold up the Machine that they do support.
    for (const other of this.#machinesNaming(id)) {
      if (other.metadata.uid !== machine.metadata.uid && !(await doubtAbout(other)))
        return unproven(address, `the Machine ${nameOf(other)} names it too, and its markers fit both`, remedy);
    }
    if (!origin || voucher === machine.metadata.uid) return undefined;
    const sign = doubtOfOrigin(instance, evidence, machine, origin, rules);
    if (sign) return ofTwin(address, sign, machine);
    // One that has only the tag was made by other means, and so may well be older than its Machine.
    if (!isInherited(instance, machine, rules) || (await doubtOfMarkers(machine))) return undefined;
    const isOlder = "it is older than the Machine";
    if (!origin.recordedId)
      return ofTwin(
        address,
        `${isOlder}, and no ${rules.recordKinds[0]} is known to record it`,
        machine,
        origin.refusal,
      );
    return planCluster && this.#objectionToStrays(machine, address, isOlder, planCluster, engine, signal);
  }

  /** For all that was found by a Machine's name, once `objectionTo` has accepted any instance among it. */
  async objectionToFinds(
    machine: Machine,
    addresses: readonly string[],
    planCluster: PlanCluster,
    engine: Engine,
    signal: AbortSignal,
  ): Promise<Objection | undefined> {
    const [first] = addresses;
    if (!first || !machine.spec?.clusterName) return undefined;
    const rules = rulesAt(first);
    const found = await engine.read(addresses, { signal });
    const instances = found.filter(({ kind }) => kind === rules.instanceKind);
    const isSettled = ({ tags }: Resource): boolean => tags?.[VOUCHER] === machine.metadata.uid;
    const open = instances.some(isSettled) ? [] : found.filter((each) => !isSettled(each));
    const origin = await originOf(machine, rules, this.#objects);
    for (const part of open.filter(({ kind }) => kind !== rules.instanceKind)) {
      const sign = doubtOfOrigin(part, [], machine, origin, rules);
      if (sign) return ofTwin(part.address, sign, machine);
    }
    const suspect = open.find((each) => instances.includes(each)) ?? open[0];
    if (!suspect || suspect.id === origin.recordedId || hasRandomName(machine)) return undefined;
    return this.#objectionToStrays(machine, suspect.address, "no object records its id", planCluster, engine, signal);
  }

  /** `weakness` is a clause about the resource at this address, which is a sign of a twin only beside such instances. */
  async #objectionToStrays(
    machine: Machine,
    address: string,
    weakness: string,
    planCluster: PlanCluster,
    engine: Engine,
    signal: AbortSignal,
  ): Promise<Objection | undefined> {
    const [rules, clusterName] = [rulesAt(address), machine.spec?.clusterName ?? ""];
    const names = await namesOf(machine, rules, this.#objects);
    const cluster = typeof names === "string" ? clusterName : names.cluster;
    const { namespace } = machine.metadata;
    const uid = (await unlessRefused(clusterOf(machine, this.#objects)))?.metadata.uid;
    const roster = { namespace, cluster, uid, machines: this.#machinesOfClusters(clusterName) };
    const plan = await planCluster();
    if (!plan || !("steps" in plan)) return plan;
    // A twin's instances would be traced as easily as the cluster's own.
    const untraced = new Set(plan.steps.length > 0 ? untracedIn(plan).map((each) => each.address) : []);
    const addresses = mentionedIn(plan).filter(
      (each) => parseAddress(each).kind === rules.instanceKind && !untraced.has(each),
    );
    const instances = await engine.read(addresses, { signal });
    const [stray] = await findStrays(instances, plan, roster, rules, engine, signal);
    return stray && ofTwin(address, `${weakness}, and ${describeStray(stray)}`, machine);
  }
}
