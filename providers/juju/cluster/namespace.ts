// What goes in its cluster with a Kubernetes model or application. A model takes its namespace, with whatever is there.

import { type Address, command, type Fact, formatAddress, type Lookup, printable } from "../../../src/model/index.ts";
import { groupBy } from "../../common/collections.ts";
import type { Found } from "../../common/lookups.ts";
import type { JujuContext } from "../api/client.ts";
import type { Application } from "../contents/contents.ts";
import type { Placed } from "../contents/define-kind.ts";
import { hostingOf, inCloud } from "../models/cloud.ts";
import { unplannedLoss } from "../models/losses.ts";
import { addressOf, isDying, jujuCommand, labelOf, type Model } from "../models/model.ts";
import {
  MODEL_UUID,
  type ModelNamespace,
  OLDEST_MODEL_KEY,
  type Taken,
  takenWithApplications,
  takenWithModel,
} from "./labels.ts";

/** The annotation by which Juju itself knows a model's namespace, and its older spellings. */
const UUID_KEYS = [MODEL_UUID, "juju.io/model", OLDEST_MODEL_KEY];

/** A model or an application, for saying that what goes with it could not be seen. */
interface Owner {
  readonly model: Model;
  readonly address: Address;
  readonly dying: boolean;
  /** What Juju would delete with it. */
  readonly loss: string;
  /** juju's own command to remove it. */
  readonly byHand: readonly string[];
}

/** Its namespace, or else what was seen in place of that. */
async function namespaceOf(context: JujuContext, model: Model): Promise<ModelNamespace | Lookup> {
  const { name } = model.summary;
  const address = inCloud(context, model, "namespace", name);
  if (!address)
    return {
      state: "unknown",
      address: `the namespace ${name}`,
      why: "teardown was given no provider for the model's cluster.",
    };
  const [namespace = { state: "unknown", address, why: "it was not read" } as const] = await context.lookup([address]);
  if (namespace.state !== "found") return namespace;
  const isOwn = UUID_KEYS.some((key) => namespace.resource.tags?.[`annotation:${key}`] === model.uuid);
  return isOwn ? { model, namespace } : namespace;
}

function whyUnseen(lookup: Lookup): string {
  if (lookup.state === "unknown") return `${lookup.address} could not be read: ${lookup.why}`;
  const wrong = lookup.state === "absent" ? "does not exist" : "does not have this model's uuid";
  return `${lookup.address} ${wrong}, so that may be another cluster`;
}

function howToReach(context: JujuContext, model: Model): string {
  const hosting = hostingOf(context, model);
  if (!hosting) return "Add the Kubernetes provider to the engine's providers.";
  const { provider, juju } = hosting;
  const namespace = formatAddress({
    provider,
    scope: "<context>",
    kind: juju?.kinds.namespace,
    id: model.summary.name,
  });
  return `Make the model's cluster the current context of your kubeconfig, with permission to list everything in it, or name ${namespace} too.`;
}

function unseenFacts(context: JujuContext, lookup: Lookup, { model, address, dying, loss, byHand }: Owner): Fact[] {
  const why = printable(whyUnseen(lookup));
  // Nothing can be saved any more, and Juju may have deleted the namespace by now.
  if (dying)
    return lookup.state === "absent"
      ? []
      : [{ type: "gap", address, what: `the namespace of ${address}`, reason: why }];
  const remedy = `${howToReach(context, model)} If the cluster or the namespace is gone for good, begin with: ${command(...byHand)}`;
  const reason = `Juju would delete ${loss}, and ${why}`;
  return [{ type: "blocks", address, code: "namespace-unseen", reason, remedy }];
}

const goesWith = (owner: Address, { address: part }: Lookup, reason: string): Fact => ({
  ...{ type: "part", part, owner, reason },
  ...{ when: "after", implicit: true },
});

function perhapsFacts(address: Address, object: Found): Fact[] {
  const reason = `Juju's latest releases delete ${object.address} with this application, because an application of the same name created that object`;
  return unplannedLoss(address, object, reason);
}

function takenFacts(context: JujuContext, { surely, perhaps, failure }: Taken, owner: Owner): Fact[] {
  return [
    ...surely.map((each) =>
      goesWith(owner.address, each, "Juju deletes the objects that have its labels for this model or application"),
    ),
    ...perhaps.flatMap((each) => perhapsFacts(owner.address, each)),
    ...(failure ? unseenFacts(context, failure, owner) : []),
  ];
}

export async function namespaceFacts(context: JujuContext, model: Model): Promise<Fact[]> {
  const { type, name, life } = model.summary;
  if (type !== "caas") return [];
  const owner: Owner = {
    ...{ model, address: addressOf(model), dying: isDying(life) },
    loss: `the namespace ${name} with all that is in it, and the cluster-wide objects that have the model's label`,
    byHand: ["juju", "destroy-model", labelOf(model)],
  };
  const home = await namespaceOf(context, model);
  if ("state" in home) return unseenFacts(context, home, owner);
  return [
    goesWith(owner.address, home.namespace, "Juju deletes a model's namespace with all that is in it"),
    ...takenFacts(context, await takenWithModel(context, home), owner),
  ];
}

/** For each application, its workloads, Services and other objects. Its pods go with those workloads. */
export async function workloadFacts(context: JujuContext, placed: readonly Placed<Application>[]): Promise<Fact[][]> {
  const facts = new Map<Address, Fact[]>();
  const inModel = async ([model, applications]: [Model, Placed<Application>[]]): Promise<void> => {
    const home = await namespaceOf(context, model);
    const names = applications.map(({ name }) => name);
    const takenWith = "state" in home ? home : await takenWithApplications(context, home, names);
    for (const { address, name, entity } of applications) {
      const owner: Owner = {
        ...{ model, address, dying: entity.dying || isDying(model.summary.life) },
        loss: `the workloads, pods and Services of ${name}`,
        byHand: jujuCommand(model, "remove-application", name),
      };
      const own =
        "state" in takenWith ? unseenFacts(context, takenWith, owner) : takenFacts(context, takenWith(name), owner);
      facts.set(
        address,
        own.flatMap((fact) => unlessModelSays(fact, model, context)),
      );
    }
  };
  const onKubernetes = placed.filter(({ contents }) => contents.model.summary.type === "caas");
  await Promise.all([...groupBy(onKubernetes, ({ contents }) => contents.model)].map(inModel));
  return placed.map(({ address }) => facts.get(address) ?? []);
}

/** A model that goes too says once, for all of its applications, that its cluster cannot be seen. */
function unlessModelSays(fact: Fact, model: Model, { phase }: JujuContext): Fact[] {
  if (fact.type === "gap" && isDying(model.summary.life)) return [];
  const isUnseen = fact.type === "blocks" && fact.code === "namespace-unseen" && phase === "plan";
  return [isUnseen ? { ...fact, heldBy: addressOf(model), unlessHolderGoes: true } : fact];
}
