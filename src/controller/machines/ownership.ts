// A providerID is text that whoever edits a Machine can change, so the cloud must show that the instance is the Machine's.
import { formatAddress, parseAddress } from "../../model/address.ts";
import { OPT_IN } from "../annotations.ts";
import { INFRASTRUCTURES, type Infrastructure } from "../credentials/infrastructure.ts";
import type { Engine } from "../engines.ts";
import type { Informer } from "../informer.ts";
import type { Objects } from "../objects.ts";
import { type Outcome, refused, unanswered } from "../outcome.ts";
import { nameOf } from "../recorder.ts";
import type { Machine } from "./hooks.ts";
import { namesOf } from "./names.ts";

/** With this tag, whoever has a login to the cloud says which Machine, or which namespace, an instance belongs to. */
const VOUCHER = "teardown-machine";
const AFTER_VANISHING_MS = 5000;

export function unproven(what: string, doubt: string, remedy = ""): Outcome {
  return refused(
    `The operator cannot show that ${what} is this Machine's, so it will not delete it: ${doubt}. ${remedy}` +
      `To leave the deletion to the Machine's own controller, remove the label ${OPT_IN}.`,
  );
}

export class Ownership {
  readonly #objects: Objects;
  readonly #machinesNaming: (instanceId: string) => Machine[];

  constructor(machines: Informer<Machine>, objects: Objects) {
    this.#objects = objects;
    this.#machinesNaming = machines.index(({ spec }) => spec?.providerID?.split("/").at(-1)?.toLowerCase());
  }

  /** Undefined if the instance at this address, which a plan has just found, is this Machine's and no other's. */
  async objectionTo(
    machine: Machine,
    address: string,
    engine: Engine,
    signal: AbortSignal,
  ): Promise<Outcome | undefined> {
    const { provider, scope, id = "" } = parseAddress(address);
    const rules = INFRASTRUCTURES[provider as Infrastructure["provider"]];
    const evidence = await rules
      .readEvidence(id, (kind, ids, withNeighbours) => {
        const addresses = ids.map((each) => formatAddress({ provider, scope, kind, id: each }));
        return engine.read(addresses, { signal, withNeighbours });
      })
      .catch(unanswered);
    if (!("length" in evidence)) return evidence;
    const instance = evidence.find((each) => each.id === id);
    if (!instance) return { againMs: AFTER_VANISHING_MS };

    const doubtAbout = async (claimant: Machine): Promise<string | undefined> => {
      const voucher = instance.tags?.[VOUCHER];
      if (voucher !== undefined)
        return [nameOf(claimant), claimant.metadata.namespace].includes(voucher)
          ? undefined
          : `it has the tag ${VOUCHER}=${voucher}`;
      const names = await namesOf(claimant, rules, this.#objects);
      return typeof names === "string" ? names : rules.doubtAbout(instance, evidence, names);
    };
    const remedy = `If it is this Machine's, give it the tag (on OpenStack, the property) ${VOUCHER}=${nameOf(machine)}. `;
    const doubt = await doubtAbout(machine);
    if (doubt) return unproven(address, doubt, remedy);
    // A claim that the markers do not support must not hold up the Machine that they do support.
    for (const other of this.#machinesNaming(id)) {
      if (other.metadata.uid !== machine.metadata.uid && !(await doubtAbout(other)))
        return unproven(address, `the Machine ${nameOf(other)} names it too, and its markers fit both`, remedy);
    }
    return undefined;
  }
}
