// What Juju accepts as a name, as the source of a pattern.
import { InputError, printable } from "../../../src/model/index.ts";

/** Of an application, an offer, a SAAS entry or storage. Every word has a letter, so `db-0` is no application. */
export const NAME = "[a-z][a-z0-9]*(?:-[0-9]*[a-z][a-z0-9]*)*";
export const NUMBER = "(?:0|[1-9][0-9]{0,9})";
const OWNER = "[A-Za-z0-9][A-Za-z0-9.+@_-]*";
const MODEL = "[a-z0-9][a-z0-9-]*";
export const MODEL_PATH = `${OWNER}/${MODEL}`;

/** A model is also known by its name alone, or by its uuid. */
const MODEL_ID = new RegExp(`^(?:${OWNER}/)?${MODEL}$`);

/** For ids that were not found. One that nothing can have would otherwise be reported as already gone. */
export function checkIds(ids: readonly string[], kind: string, isValid: (id: string) => boolean, advice: string): void {
  const id = ids.find((each) => !isValid(each));
  if (id === undefined) return;
  // juju writes the controller before a model.
  const problem = id.includes(":")
    ? "has its controller in the wrong place. Write juju@<controller>:<kind>/<id>"
    : `cannot name a Juju ${kind}. ${advice}`;
  throw new InputError("bad-address", `"${printable(id)}" ${problem}.`);
}

export function checkModelIds(ids: readonly string[]): void {
  const advice = "A model's name has only small letters, digits and hyphens, as in juju:model/admin/default";
  checkIds(ids, "model", (id) => MODEL_ID.test(id), advice);
}
