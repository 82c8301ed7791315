// In the wrong account or region, everything that a state names looks as if it were already gone.
import { type Plan, RefusedError, type Teardown } from "../../index.ts";
import { parseAddress } from "../../model/address.ts";
import { groupBy } from "../../model/collections.ts";
import { printable } from "../../model/text.ts";
import type { StatePlace } from "./terraform.ts";

/** Throws unless each cloud's credentials open the account and region that the state names. */
export async function checkPlaces(
  teardown: Teardown,
  places: readonly StatePlace[],
  signal: AbortSignal,
): Promise<void> {
  for (const [cloud, here] of groupBy(places, (place) => place.cloud)) {
    const { id, region, label } = await teardown.identify(cloud, { signal });
    for (const { account = id, region: meant = region, targets } of here) {
      if (account === id && (region === undefined || meant === region)) continue;
      const [code, where]: [RefusedError["code"], string] =
        account === id ? ["wrong-region", `is in the region ${meant}`] : ["wrong-account", `belongs to ${account}`];
      const message =
        `The state says that ${targets[0]} ${where}, but the credentials are for ${label} (${id}). Nothing was changed. ` +
        "Use the credentials and the region that Terraform used. If the state spans several accounts or projects, split it first.";
      throw new RefusedError(code, printable(message));
    }
  }
}

/** An id that a cloud made up. A name, such as a key pair's, may as well be in use in any other account. */
const UNIQUE_ID = /[0-9a-f]{8}/;

/** Where the state names no account, only finding one of its resources by its id shows that this is the right one. */
export function checkSomethingFound(plan: Plan, places: readonly StatePlace[]): void {
  const absent = new Map(plan.absent.map(({ target, lookedIn }) => [target, lookedIn]));
  for (const [cloud, here] of groupBy(places, (place) => place.cloud)) {
    const { provider, scope } = parseAddress(cloud);
    const targets = here.flatMap((place) => place.targets);
    const isKnown = here.some(({ account, isVouchedFor }) => account !== undefined || isVouchedFor);
    const isResuming = plan.steps.some(({ origin, address }) => origin === "leftover" && address.startsWith(provider));
    if (isKnown || isResuming || targets.some((target) => UNIQUE_ID.test(target) && !absent.has(target))) continue;
    const searched = scope ?? plan.clouds.find((each) => each.provider === provider)?.scope;
    const place = targets.map((target) => absent.get(target)).find(Boolean) ?? `${provider}@${searched}`;
    const message =
      `None of the state's resources was found by its id in ${place}, and the state does not say which account or project they belong to. ` +
      `If that is the right place, confirm it with --state-scope ${provider}@${searched}.`;
    throw new RefusedError("unknown-account", printable(message));
  }
}
