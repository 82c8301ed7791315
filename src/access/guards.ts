import { parseAddress } from "../model/address.ts";
import type { Guards } from "../model/api.ts";
import { RefusedError } from "../model/errors.ts";
import { listAgainst } from "../model/guards.ts";
import type { Plan, PlanCloud } from "../model/plan.ts";
import { printable } from "../model/text.ts";
import { providerOf } from "./registry.ts";
import type { Settings } from "./settings.ts";

/** Refuses a cloud that the configuration does not allow. */
export function checkAllowed(
  guards: Guards,
  { provider, id, label }: Omit<PlanCloud, "scope">,
  remedy = "Use other credentials",
): void {
  const list = listAgainst(guards, provider, id);
  if (list === "forbid") {
    throw new RefusedError(
      "forbidden-cloud",
      `${label} (${id}) is listed under forbid.${provider} in the config file. ${remedy}.`,
    );
  }
  if (list === "allow") {
    throw new RefusedError(
      "cloud-not-allowed",
      `${label} (${id}) is not listed under allow.${provider} in the config file. ${remedy}, or add the id to that list.`,
    );
  }
}

/** Refuses a plan that would change something in such an account, as an administrator's may from one that is allowed. */
export function checkStepsAllowed({ guards, providers }: Settings, { steps }: Plan): void {
  if (!guards.allow && !guards.forbid) return;
  for (const { address, data } of steps) {
    const { provider } = parseAddress(address);
    const id = providerOf(providers, provider).accountOf?.(data);
    const label = printable(`The owner of ${address}`);
    if (id !== undefined)
      checkAllowed(
        guards,
        { provider, id, label },
        "Remove that owner's resources from the targets, or add them to the --keep list",
      );
  }
}

/** Refuses to carry out, in one cloud, a plan that was made for another. */
export function checkSameCloud(planned: PlanCloud, actual: PlanCloud): void {
  if (planned.id === actual.id) return;
  throw new RefusedError(
    "another-cloud",
    `The plan was made for ${planned.label} (${planned.id}), but these credentials are for ${actual.label} (${actual.id}). ` +
      "Switch credentials, or plan again.",
  );
}
