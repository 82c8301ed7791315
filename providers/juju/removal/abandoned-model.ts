// `juju destroy-model --force --timeout` drops a model whatever is left in its cloud. So where a plan recorded that
// cloud, a model that someone else has ended counts as gone only once nothing there has its tag.
import {
  command,
  type JsonObject,
  type Observation,
  parseAddress,
  type ResourceRef,
} from "../../../src/model/index.ts";
import { listSome } from "../../../src/model/text.ts";
import { isFound } from "../../common/lookups.ts";
import type { JujuContext } from "../api/client.ts";
import { hostingOf, MODEL_TAG, taggedInCloud } from "../models/cloud.ts";
import type { Model } from "../models/model.ts";

const MOST_NAMED = 10;

/** What a plan records of a model's cloud, if teardown can read that. */
export function plannedCloud(context: JujuContext, model: Model): JsonObject {
  const { "provider-type": cloud, "cloud-region": region } = model.summary;
  return hostingOf(context, model)?.juju?.kinds.machine ? { cloud, region } : {};
}

function standIn({ client }: JujuContext, path: string, uuid: string, cloud: string, region: string): Model {
  const [owner = "", name = ""] = path.split("/");
  const summary = {
    ...{ name, uuid, qualifier: owner, "owner-tag": "", "user-access": "", "is-controller": false },
    ...{ type: "iaas", life: "dead", status: { status: "gone from Juju", info: "", life: "", since: undefined } },
    ...{ "provider-type": cloud, "cloud-region": region },
  };
  return { controller: client.own, uuid, owner, path, summary, isAdmin: true, user: "", major: 0 };
}

export async function abandonedModel(
  context: JujuContext,
  { id, planned }: ResourceRef,
  uuid: string,
): Promise<(Model & { left: Observation }) | undefined> {
  const { cloud, region } = planned ?? {};
  if (typeof cloud !== "string" || typeof region !== "string") return undefined;
  if (context.client.asked.has(uuid) || context.options.assumeFenced) return undefined;
  const model = standIn(context, id, uuid, cloud, region);
  const tagged = await Promise.all([taggedInCloud(context, model, "machine"), taggedInCloud(context, model, "volume")]);
  const left = tagged
    .flat()
    .filter(isFound)
    .flatMap(({ address, resource }) => (resource.leaving ? [] : [address]));
  if (!left[0]) return undefined;
  const { provider, scope } = parseAddress(left[0]);
  const list = command("teardown", "plan", `${provider}@${scope}`, "--tag", `${MODEL_TAG}=${uuid}`);
  const reason = `the controller no longer has the model, but its tag is still on ${listSome(left.sort(), MOST_NAMED)}`;
  const remedy = `If the model was migrated, leave those alone, and either discard this plan or repeat the command with --assume-fenced. Otherwise delete them. To list them, run: ${list}`;
  return { ...model, left: { state: "stuck", hold: { code: "model-abandoned", reason, remedy } } };
}
