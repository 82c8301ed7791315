// `juju destroy-model --force --timeout` drops a model whatever is left in its cloud. So where a plan recorded that
// cloud, a model that has left its controller counts as gone only once nothing there has its tag.
import {
  type Address,
  command,
  type Hold,
  type JsonObject,
  type Observation,
  parseAddress,
  printable,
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

function abandonedHold(left: readonly Address[], uuid: string): Hold {
  const { provider, scope } = parseAddress(left[0] ?? "");
  const list = command("teardown", "plan", `${provider}@${scope}`, "--tag", `${MODEL_TAG}=${uuid}`);
  const reason = `the controller no longer has the model, but its tag is still on ${listSome(left.toSorted(), MOST_NAMED)}`;
  const remedy = `If the model was migrated, leave those alone, and either discard this plan or repeat the command with --assume-fenced. Otherwise delete them. To list them, run: ${list}`;
  return { code: "model-abandoned", reason, remedy };
}

function uncheckedHold(why: string): Hold {
  const reason = `the controller no longer has the model, and teardown cannot check whether the model left instances or volumes in its cloud: ${why}`;
  const remedy =
    "Give teardown credentials that can read that cloud, and run the same command again. To go without this check, set TEARDOWN_JUJU_CHECK_CLOUD=false.";
  return { code: "cloud-not-checked", reason: printable(reason), remedy };
}

async function whyLeft(context: JujuContext, model: Model): Promise<Observation | undefined> {
  const lists = await Promise.all([taggedInCloud(context, model, "machine"), taggedInCloud(context, model, "volume")]);
  const tagged = lists.flat();
  const left = tagged.filter(isFound).flatMap(({ address, resource }) => (resource.leaving ? [] : [address]));
  // The cloud may be a moment behind a removal that we have just watched.
  const wasAsked = context.client.asked.has(model.uuid);
  if (left.length > 0) return { state: wasAsked ? "held" : "stuck", hold: abandonedHold(left, model.uuid) };
  const failure = tagged.find((each) => each.state === "unknown");
  if (!failure || !context.client.mustCheckCloud) return undefined;
  return { state: failure.passing ? "held" : "stuck", hold: uncheckedHold(failure.why) };
}

export async function abandonedModel(
  context: JujuContext,
  { id, planned }: ResourceRef,
  uuid: string,
): Promise<(Model & { left: Observation }) | undefined> {
  const { cloud, region } = planned ?? {};
  if (typeof cloud !== "string" || typeof region !== "string" || context.options.assumeFenced) return undefined;
  const model = standIn(context, id, uuid, cloud, region);
  const left = await whyLeft(context, model);
  return left && { ...model, left };
}
