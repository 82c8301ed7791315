// Where a model's machines, volumes and namespace are, by the provider that claims its type of cloud.
import { type Address, formatAddress, type Lookup, type ProviderHosting } from "../../../src/model/index.ts";
import type { JujuContext } from "../api/client.ts";
import type { Model } from "./model.ts";

/** Juju puts its model's uuid on each instance and volume under this key. */
export const MODEL_TAG = "juju-model-uuid";

// These could have been checked, so a program that has left their provider out must not pass for having done so.
const CHECKABLE_TYPES = ["ec2", "openstack"];

export function hostingOf({ hostings }: JujuContext, { summary }: Model): ProviderHosting | undefined {
  const type = summary.type === "caas" ? "kubernetes" : summary["provider-type"];
  return hostings.find(({ juju }) => juju?.cloudType === type);
}

type InCloud = "machine" | "volume" | "namespace";

/** An address without an id. Undefined if no provider knows such a thing in the model's cloud. */
export function kindInCloud(context: JujuContext, model: Model, what: InCloud): Address | undefined {
  const hosting = hostingOf(context, model);
  if (!hosting) {
    const type = model.summary["provider-type"];
    // No provider has that address, so a lookup answers `unknown`.
    return CHECKABLE_TYPES.includes(type) ? formatAddress({ provider: type, kind: what }) : undefined;
  }
  const kind = hosting.juju?.kinds[what];
  const scope = hosting.regional ? model.summary["cloud-region"] : undefined;
  return kind && formatAddress({ provider: hosting.provider, scope, kind });
}

export function inCloud(
  context: JujuContext,
  model: Model,
  what: InCloud,
  id: string | undefined,
): Address | undefined {
  const kind = kindInCloud(context, model, what);
  return kind && id ? `${kind}/${id}` : undefined;
}

/** All that has the model's tag, or one `unknown`. */
export async function taggedInCloud(context: JujuContext, model: Model, what: "machine" | "volume"): Promise<Lookup[]> {
  const kind = kindInCloud(context, model, what);
  return kind ? context.lookupTagged(kind, { [MODEL_TAG]: [model.uuid] }) : [];
}
