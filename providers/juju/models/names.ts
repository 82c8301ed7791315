// What Juju accepts as a name, as the source of a pattern.

/** Of an application, an offer, a SAAS entry or storage. Every word has a letter, so `db-0` is no application. */
export const NAME = "[a-z][a-z0-9]*(?:-[0-9]*[a-z][a-z0-9]*)*";
export const NUMBER = "(?:0|[1-9][0-9]{0,9})";
const OWNER = "[A-Za-z0-9][A-Za-z0-9.+@_-]*";
const MODEL = "[a-z0-9][a-z0-9-]*";
export const MODEL_PATH = `${OWNER}/${MODEL}`;

/** A model is also known by its name alone, or by its uuid. */
const MODEL_ID = new RegExp(`^(?:${OWNER}/)?${MODEL}$`);

/** juju writes the controller before a model. */
export const misplacedController = (id: string): string | undefined =>
  id.includes(":") ? "its controller is in the wrong place. Write juju@<controller>:<kind>/<id>" : undefined;

export function whyNoSuchModel(id: string): string | undefined {
  if (MODEL_ID.test(id)) return undefined;
  return (
    misplacedController(id) ??
    "a model's name has only small letters, digits and hyphens, as in juju:model/admin/default"
  );
}
