// A providerID is text that whoever edits a Machine can change, so the cloud must show that the instance is the Machine's.
import type { InfrastructureProvider } from "../../../providers/common/infrastructure-provider.ts";
import type { Plan } from "../../index.ts";
import { parseAddress } from "../../model/address.ts";
import type { Resource } from "../../model/resource.ts";
import { OPT_IN } from "../annotations.ts";
import { INFRASTRUCTURES, type Infrastructure } from "../credentials/infrastructure.ts";
import type { Engine } from "../engines.ts";
import type { Informer } from "../informer.ts";
import type { Objects } from "../objects.ts";
import { type Outcome, refused, unanswered } from "../outcome.ts";
import { nameOf } from "../recorder.ts";
import { describeStray, findStray, idInProviderID, mentionedIn, readerBeside, VOUCHER } from "../twins.ts";
import type { Machine } from "./hooks.ts";
import { namesOf } from "./names.ts";
import { doubtOfOrigin, originOf } from "./origin.ts";

const AFTER_VANISHING_MS = 5000;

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
  return `If it is this Machine's, give it the tag (on OpenStack, the property) ${VOUCHER}=${value}. `;
}

/** A twin's Machine has the same name, so this asks for the uid. */
function ofTwin(address: string, doubt: string, { metadata }: Machine): Objection {
  const cause =
    "Another management cluster may have a cluster with the same name and namespace, and then Cluster API itself may delete it once the hook is gone. ";
  return { ...unproven(address, doubt, `${cause}${vouching(metadata.uid)}`), isOfTwin: true };
}

function rulesAt(address: string): InfrastructureProvider {
  return INFRASTRUCTURES[parseAddress(address).provider as Infrastructure["provider"]];
}

function isVouchedFor(machine: Machine, { tags }: Resource): boolean {
  const { namespace, uid } = machine.metadata;
  const voucher = tags?.[VOUCHER];
  return voucher !== undefined && [nameOf(machine), namespace, uid].includes(voucher);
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

  /** Undefined if the instance at this address, which a plan has just found, is this Machine's and no other's. */
  async objectionTo(
    machine: Machine,
    address: string,
    engine: Engine,
    signal: AbortSignal,
  ): Promise<Objection | undefined> {
    const { id = "" } = parseAddress(address);
    const rules = rulesAt(address);
    const evidence = await rules.readEvidence(id, readerBeside(address, engine, signal)).catch(unanswered);
    if (!("length" in evidence)) return evidence;
    const instance = evidence.find((each) => each.id === id);
    if (!instance) return { againMs: AFTER_VANISHING_MS };

    const voucher = instance.tags?.[VOUCHER];
    const doubtAbout = async (claimant: Machine): Promise<string | undefined> => {
      if (voucher !== undefined)
        return isVouchedFor(claimant, instance) ? undefined : `it has the tag ${VOUCHER}=${voucher}`;
      const names = await namesOf(claimant, rules, this.#objects);
      return typeof names === "string" ? names : rules.doubtAbout(instance, evidence, names);
    };
    const remedy = vouching(nameOf(machine));
    const doubt = await doubtAbout(machine);
    if (doubt) return unproven(address, doubt, remedy);
    // A claim that the markers do not support must not hold up the Machine that they do support.
    for (const other of this.#machinesNaming(id)) {
      if (other.metadata.uid !== machine.metadata.uid && !(await doubtAbout(other)))
        return unproven(address, `the Machine ${nameOf(other)} names it too, and its markers fit both`, remedy);
    }
    // OpenShift's infra id ends in random characters, so its clusters have no twins.
    if (voucher !== undefined || !machine.spec?.clusterName) return undefined;
    const sign = doubtOfOrigin(instance, evidence, machine, await originOf(machine, rules, this.#objects), rules);
    return sign ? ofTwin(address, sign, machine) : undefined;
  }

  /** For all that was found by a Machine's name, once `objectionTo` has accepted any instance among it. */
  async objectionToFinds(
    machine: Machine,
    addresses: readonly string[],
    planCluster: () => Promise<Plan | Outcome>,
    engine: Engine,
    signal: AbortSignal,
  ): Promise<Objection | undefined> {
    const [first] = addresses;
    const clusterName = machine.spec?.clusterName;
    if (!first || !clusterName) return undefined;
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
    if (!suspect || suspect.id === origin.recordedId) return undefined;

    const names = await namesOf(machine, rules, this.#objects);
    const cluster = typeof names === "string" ? clusterName : names.cluster;
    const roster = { namespace: machine.metadata.namespace, cluster, machines: this.#machinesOfClusters(clusterName) };
    const plan = await planCluster();
    if (!("steps" in plan)) return plan;
    const others = mentionedIn(plan).filter((each) => parseAddress(each).kind === rules.instanceKind);
    const stray = await findStray(await engine.read(others, { signal }), plan, roster, rules, engine, signal);
    return stray && ofTwin(suspect.address, `no object records its id, and ${describeStray(stray)}`, machine);
  }
}
