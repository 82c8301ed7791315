// What Juju destroys in a cloud or a cluster, and what has no step of its own in the plan.
import {
  type Address,
  type Fact,
  formatAddress,
  type Lookup,
  parseAddress,
  printable,
  protectionOf,
} from "../../../src/model/index.ts";
import type { Found } from "../../common/lookups.ts";
import type { JujuContext } from "../api/client.ts";
import { hostingOf, inCloud } from "./cloud.ts";
import { labelOf, type Model } from "./model.ts";

export const TO_DESTROY_VOLUME =
  "Copy whatever you need from the volume with the cloud's own tools. Then add --include volumes to destroy the volume.";

/** The claim of a PersistentVolume, which is how Juju destroys that. */
function claimsOf({ address, resource }: Found): Address[] {
  const id = resource.kind === "pv" ? resource.tags?.["spec:claim"] : undefined;
  return id ? [formatAddress({ ...parseAddress(address), kind: "pvc", id })] : [];
}

/** What the cloud deletes along with it, such as an instance's root disk. */
export function partsOf(context: JujuContext, model: Model, lookup: Lookup | undefined): Address[] {
  if (lookup?.state !== "found") return [];
  const { address, resource } = lookup;
  const parts = (resource.facts ?? []).flatMap((fact) =>
    fact.type === "part" && fact.implicit && fact.owner === address ? [fact.part] : [],
  );
  const { kinds, volumesDeletedWith } = hostingOf(context, model)?.juju ?? {};
  const volumes = (resource.kind === kinds?.machine && volumesDeletedWith?.(resource)) || [];
  return [...parts, ...volumes.flatMap((id) => inCloud(context, model, "volume", id) ?? []), ...claimsOf(lookup)];
}

/** A blocker for `address` if what would be lost with it is protected. */
export function protectedLoss(address: Address, lost: Found, loss = `Juju would destroy ${lost.address}`): Fact[] {
  const why = protectionOf(lost.resource);
  const remedy = `Leave this target out, or remove the protection from ${lost.address}.`;
  return why ? [{ type: "blocks", address, code: "protected", reason: `${loss}, and ${why}`, remedy }] : [];
}

/** The plan names the loss, and whatever keeps `lost` keeps `address` too. */
export function unplannedLoss(address: Address, lost: Found, reason: string): Fact[] {
  const warning: Fact = { type: "warns", address, code: "deleted-in-cloud", message: `${reason}.` };
  const [guard = warning] = protectedLoss(address, lost, reason);
  return [{ type: "wants", user: lost.address, used: address, reason }, guard];
}

/** For a loss that the cloud could not be asked about. It is only a warning if nothing is left to save. */
export function uncheckedLoss(
  context: JujuContext,
  model: Model,
  address: Address,
  doubt: string,
  canBeSaved: boolean,
): Fact {
  const [code, reason] = ["cloud-not-checked", printable(doubt.replace(/\.$/, ""))];
  if (!canBeSaved || !context.client.mustCheckCloud) return { type: "warns", address, code, message: `${reason}.` };
  const remedy = `Give teardown credentials that can read the cloud of ${labelOf(model)}. To go ahead without this check, set TEARDOWN_JUJU_CHECK_CLOUD=false.`;
  return { type: "blocks", address, code, reason, remedy };
}
