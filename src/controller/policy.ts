import { InputError, type Provider, RefusedError, type TeardownRequest } from "../index.ts";
import { EVERY_SCOPE, formatAddress, parseAddress, splitLogin, withLogin } from "../model/address.ts";
import type { Dialect } from "../model/dialect.ts";
import { optionsOf } from "../model/request.ts";
import { printable, suggest } from "../model/text.ts";
import { POWERS, type Power } from "./options.ts";
import type { Standing } from "./standing.ts";

/**
 * Providers that log in only to the allowed scopes. The check is at the login, and not on a request's targets, so it
 * also covers a cloud that a plan reaches by itself, such as a Node's, and one named in a stored plan.
 * With `unreachable`, such a cloud counts as one that gives no answer, and the plan does what it can without it.
 */
export function confine(
  providers: readonly Provider[],
  allow: readonly string[],
  others: "refused" | "unreachable" = "refused",
): Provider[] {
  const names = providers.map(({ name }) => name);
  const allowed = allow.map((text) => {
    const bad = (why: string): InputError => new InputError("bad-allow", printable(`--allow ${text}: ${why}`));
    const { provider, scope, kind } = parseAddress(text);
    if (kind !== undefined) throw bad("give a provider and a scope alone, such as aws@eu-west-1.");
    if (!names.includes(provider)) throw bad(`there is no such provider. ${suggest(provider, names)}`);
    return { provider, scope };
  });
  return providers.map((provider) => {
    const scopes = allowed.filter((each) => each.provider === provider.name).map(({ scope }) => scope);
    return {
      ...provider,
      async connect(scope, runtime) {
        if (
          scopes.includes(scope) ||
          (provider.everyScope &&
            scopes.includes(withLogin(provider.hasLogins ? splitLogin(scope).login : undefined, EVERY_SCOPE))) ||
          (scopes.includes(undefined) && scope === (await provider.defaultScope(runtime)))
        ) {
          return provider.connect(scope, runtime);
        }
        const cloud = printable(formatAddress({ provider: provider.name, scope }));
        const Failure = others === "refused" ? RefusedError : InputError;
        throw new Failure("scope-not-allowed", `The operator may not use ${cloud}. It needs --allow ${cloud}.`);
      },
    };
  });
}

/** Refuses what an object may not ask of this operator. */
export function checkPowers(request: TeardownRequest, permitted: readonly Power[]): void {
  if (request.fenceCommand !== undefined) {
    throw new InputError("bad-request", "The operator runs no command that an object names. Remove fenceCommand.");
  }
  const options = optionsOf(request);
  const asked = { ...options, dropFinalizers: options.dropFinalizers.length > 0, free: options.action === "free" };
  const power = POWERS.find((each) => asked[each] && !permitted.includes(each));
  if (!power) return;
  throw new RefusedError("not-permitted", `The operator does not permit ${power}. It needs --permit ${power}.`);
}

/** Providers advise settings whatever the operator permits, and following that advice alone would end in a refusal. */
export function withMissingPermits(standing: Standing, dialect: Dialect, permitted: readonly Power[]): Standing {
  const isAdvised = (power: Power): boolean =>
    standing.message.includes(
      power === "hidden" ? dialect.setting("include", power) : dialect.setting(power, undefined),
    );
  const notes = POWERS.filter((power) => !permitted.includes(power) && isAdvised(power)).map(
    (power) => ` To use ${power}, the operator also needs --permit ${power}.`,
  );
  return { ...standing, message: `${standing.message}${notes.join("")}` };
}
