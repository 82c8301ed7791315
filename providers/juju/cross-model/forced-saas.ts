// A SAAS entry is all that leads from a consuming model to the offerer, and so it goes after the offerer's connection.
// Only force takes it sooner, and first leaves the offer's URL on the model for a later run.
import type { Fact } from "../../../src/model/index.ts";
import type { JujuContext } from "../api/client.ts";
import { isTerminated, type ModelContents } from "../contents/contents.ts";
import { modelAnnotations, noteOnModel } from "../models/annotations.ts";
import { addressOf } from "../models/model.ts";
import { offererOf } from "./far-side.ts";
import { connectionFacts } from "./pairing.ts";

const PREFIX = "teardown-consumed:";

/** Notes them all, so that rungs which race write the same. */
export async function noteOffers({ model, saas }: ModelContents): Promise<void> {
  const notes = saas.filter((each) => !isTerminated(each)).map(({ name, url }) => [`${PREFIX}${name}`, url]);
  await noteOnModel(model, Object.fromEntries(notes));
}

/** The connections that offerers still hold from this model, for SAAS entries that were forced away. */
export async function notedConnections(context: JujuContext, contents: ModelContents): Promise<Fact[]> {
  const { model } = contents;
  const notes = Object.entries(await modelAnnotations(context, model));
  const facts = notes
    .filter(([key, url]) => key.startsWith(PREFIX) && !contents.saas.some((each) => each.url === url))
    .map(async ([key, url]) => {
      const offerer = await offererOf(context, contents, { name: key, url, status: "", info: "", dying: true });
      if (offerer.state === "missing") return [];
      return connectionFacts(
        offerer,
        url,
        addressOf(model),
        "the offer's connection could not be found again once the model is gone",
      );
    });
  return (await Promise.all(facts)).flat();
}
