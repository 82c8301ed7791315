import {
  defineKind,
  type Fact,
  type Finding,
  type Observation,
  type Options,
  printable,
  type Resource,
  type ResourceRef,
  type Sighting,
} from "../../../src/model/index.ts";
import type { JujuClient, JujuContext } from "../api/client.ts";
import { namespaceFacts } from "../cluster/namespace.ts";
import type { ModelContents } from "../contents/contents.ts";
import { contentsOf } from "../contents/reading.ts";
import { structureOf } from "../contents/structure.ts";
import { notedConnections } from "../cross-model/forced-saas.ts";
import { trailFacts } from "../cross-model/trail.ts";
import { modelAnnotations } from "../models/annotations.ts";
import { MODEL_TAG } from "../models/cloud.ts";
import { isOnlyAwaited, locksOn, modelTags } from "../models/guards.ts";
import { findModel, findModels, listModels, wantedBy } from "../models/listing.ts";
import { addressIn, addressOf, isDying, type Model, plannedData } from "../models/model.ts";
import { whyNoSuchModel } from "../models/names.ts";
import { strayFacts } from "../models/strays.ts";
import { abandonedModel, plannedCloud } from "../removal/abandoned-model.ts";
import { droppedMachines } from "../removal/forced-machines.ts";
import { forceRemedy } from "../removal/holds.ts";
import { checkNothingKept } from "../removal/ladder.ts";
import { leftModel } from "../removal/left-instances.ts";
import { destroysStorage, removeModel } from "../removal/removals.ts";
import { demandSafeModel } from "../removal/safe-deletion.ts";
import { whyNoRelease } from "../storage/backings.ts";
import { storageFacts, storageListOf } from "../storage/storage.ts";

interface ModelRecord extends Model {
  readonly left?: Observation;
  /** The user vouches for its cloud. Once Juju has dropped a model, nothing could tell a later run what it left there. */
  readonly mayAbandon?: boolean;
}

// Never zero, which would skip the clean-up of the cloud altogether.
const ABANDON_AFTER_MS = 5 * 60_000;

async function force(model: Model, context: JujuContext, timeoutMs?: number): Promise<void> {
  await checkNothingKept(context, model);
  await demandSafeModel(context, model);
  await removeModel(model, destroysStorage(context.options), context.options, timeoutMs);
}

function remedyFor({ major, uuid }: Model, options: Options): string {
  if (!options.force || options.assumeFenced || major >= 4) return forceRemedy(options);
  return (
    `If Juju cannot clean up its cloud, delete whatever there has the tag ${MODEL_TAG}=${uuid} or that uuid in its name. ` +
    "Then run the same command with --assume-fenced, which tells teardown that the cloud is clean and makes Juju drop the model's records."
  );
}

async function toResource(context: JujuContext, model: Model, tagged = true): Promise<Resource<ModelRecord>> {
  const { summary } = model;
  return {
    ...{ kind: "model", id: model.path, uid: model.uuid, name: summary.name, aliases: [model.uuid] },
    status: summary.status.status,
    leaving: isDying(summary.life),
    tags: tagged ? await modelTags(context, model) : undefined,
    protectedBecause: summary["is-controller"] ? "it is the controller's own model" : undefined,
    data: { ...plannedData(model), ...plannedCloud(context, model) },
    raw: { ...model, mayAbandon: context.options.assumeFenced },
  };
}

async function toResources(context: JujuContext, models: readonly Model[]): Promise<Resource<Model>[]> {
  return Promise.all(models.map((each) => toResource(context, each)));
}

async function read(ref: ResourceRef, context: JujuContext): Promise<Sighting<Model>[]> {
  const wanted = wantedBy(ref.id, [ref]);
  const model = await findModel(context, context.client.own, wanted);
  if (model) return [await toResource(context, model, !isOnlyAwaited(isDying(model.summary.life), context))];
  if (!wanted.uuid) return [];
  // Two lists lack it, and the controller has refused a login to its uuid.
  const left = (await leftModel(context, wanted.uuid)) ?? (await abandonedModel(context, ref, wanted.uuid));
  return [left ? await toResource(context, left, false) : { id: ref.id, gone: true }];
}

/** What earlier runs left, and noted on the model. */
async function notedFacts(context: JujuContext, contents: ModelContents): Promise<Fact[]> {
  const owner = addressOf(contents.model);
  const [connections, halves, machines] = await Promise.all([
    notedConnections(context, contents),
    trailFacts(context, contents, owner),
    droppedMachines(context, contents),
  ]);
  const reason = "an earlier run forced this machine out of the model, and left its instance";
  const parts = machines.map(({ name }) => addressIn(contents.model, "machine", name));
  return [
    ...connections,
    ...halves,
    ...parts.map((part): Fact => ({ type: "part", part, owner, when: "before", reason })),
  ];
}

async function inspect(context: JujuContext, model: ModelRecord): Promise<Finding> {
  if (model.left) return { about: model.path };
  const address = addressOf(model);
  const [contents, { storage, failure }, locks, namespace] = await Promise.all([
    contentsOf(context, model),
    storageListOf(context, model),
    locksOn(context, model, address),
    namespaceFacts(context, model),
    // Read alongside, for `notedFacts`.
    modelAnnotations(context, model),
  ]);
  const parts = contents ? (await structureOf(context, contents)).dependents(address) : [];
  const [noted = [], strays = []] = contents
    ? await Promise.all([notedFacts(context, contents), strayFacts(context, contents)])
    : [];
  const facts: Fact[] = [
    ...parts,
    ...noted,
    ...strays,
    ...storage.flatMap((each) => storageFacts(model, each)),
    ...locks,
    ...namespace,
  ];
  if (failure) facts.push({ type: "gap", address, what: `the storage of ${address}`, reason: failure });
  // Storage that cannot be released at all is its own blocker.
  const volumes = storage.filter((each) => each.backing?.persistent && !whyNoRelease(model)).map((each) => each.name);
  if (model.major >= 4 && volumes.length > 0 && !destroysStorage(context.options)) {
    const reason = `Juju 4 destroys a model's storage even when told to release it, and this one has ${volumes.join(", ")}`;
    const remedy =
      "To keep the volumes, first remove their applications and then name the storage alone as a target, which releases it. To destroy them, add --include volumes.";
    facts.push({ type: "blocks", address, code: "storage-would-be-destroyed", reason, remedy });
  }
  return { about: model.path, facts };
}

export const model = defineKind<JujuClient, ModelRecord>({
  name: "model",
  summary: "A model, with all that is in it. Its volumes are released where Juju can, unless --include volumes.",
  testedOn: "sandbox",
  freeing: {},
  leavesRemains: true,
  read: async (refs, context) => (await Promise.all(refs.map((ref) => read(ref, context)))).flat(),
  inspect: (resources, context) => Promise.all(resources.map(({ raw }) => inspect(context, raw))),
  selectedBy: ["name", "tag"],
  async list({ names }, context) {
    if (!names) return toResources(context, await listModels(context));
    const matches = ({ summary, uuid }: Model): boolean => names.includes(summary.name) || names.includes(uuid);
    return toResources(context, await findModels(context, context.client.own, matches));
  },
  whyNoSuchId: whyNoSuchModel,
  goals: {
    deleted: {
      observe({ raw }, options) {
        if (raw.left) return raw.left;
        if (!isDying(raw.summary.life)) return { state: "ready" };
        const reason = `it is dying, and Juju says: ${printable(raw.summary.status.info || raw.summary.status.status)}`;
        // Juju words this as a failure, but it only means that the contents are still going.
        if (reason.includes("model not empty")) return { state: "moving", detail: reason };
        return {
          state: "held",
          hold: { code: "model-dying", reason, remedy: remedyFor(raw, options) },
        };
      },
      async act({ raw }, context) {
        await demandSafeModel(context, raw);
        await removeModel(raw, destroysStorage(context.options));
        context.client.asked.add(raw.uuid);
      },
      escalations: [
        {
          describe: "force the model",
          concerns: ({ raw }) => !raw.left,
          act: ({ raw }, context) => force(raw, context),
        },
        {
          describe: "have Juju drop the model's records after 5m, whatever is left in its cloud",
          concerns: ({ raw }) => !raw.left && raw.major < 4 && raw.mayAbandon === true,
          act: ({ raw }, context) => force(raw, context, ABANDON_AFTER_MS),
        },
      ],
      typicalMs: 6000,
      patienceMs: 15 * 60_000,
    },
  },
});
