import { kindNamed, namesNoResource, parseTarget, providerOf } from "../access/registry.ts";
import { type AddressParts, formatAddress, isEveryScope } from "../model/address.ts";
import { InputError } from "../model/errors.ts";
import { filterFlags, filterOf, sweepingKeyIn } from "../model/filter/filter.ts";
import { parseEach } from "../model/parse-each.ts";
import type { Kind, Provider } from "../model/provider.ts";
import type { TeardownRequest } from "../model/request.ts";
import { printable } from "../model/text.ts";
import { kindsAt, type OneOfMany } from "./scopes.ts";

/** A target or a `keep`, as typed and as understood. */
export interface Target extends AddressParts, OneOfMany {
  readonly text: string;
}

/**
 * The kinds that a target without an id selects from. One that has names but no tags is searched only if the target
 * names it, so that `--name` never widens a selection.
 */
export function kindsSelected(provider: Provider, target: Target, request: TeardownRequest): Kind[] {
  const byName = target.kind !== undefined && request.names !== undefined;
  return kindsAt(provider, target).filter(
    ({ goals, selectedBy = [] }) =>
      goals.deleted &&
      (request.stale
        ? selectedBy.includes("stale")
        : selectedBy.includes("tag") || (byName && selectedBy.includes("name"))),
  );
}

/** Checks everything about a request's addresses that can be checked without a cloud. */
export function parseTargets(
  providers: readonly Provider[],
  request: TeardownRequest,
): { targets: Target[]; keep: Target[] } {
  const parseAll = (key: "targets" | "keep"): Target[] =>
    parseEach(key, request[key], (text) => {
      const target = { ...parseTarget(providers, text), text };
      if (target.id === undefined) checkSelector(providers, target, request, key);
      if (key === "keep" && isGuest(providers, target)) {
        const message = `--keep ${text} cannot keep a whole cluster. Put the cluster's AWS or OpenStack address on the --keep list instead. To see that address, run: teardown plan ${text}`;
        throw new InputError("bad-keep", printable(message));
      }
      return target;
    });
  const targets = parseAll("targets");
  checkIdleFilter(providers, targets, request);
  return { targets, keep: parseAll("keep") };
}

// Someone who writes `model/shop --stale` expects less than the model to go, and would lose all of it.
function checkIdleFilter(providers: readonly Provider[], targets: readonly Target[], request: TeardownRequest): void {
  const tagged = Object.keys(request.tags ?? {}).length > 0;
  const named = targets.filter(({ id }) => id !== undefined);
  const sweeping = named[0] && (sweepingKeyIn(request) ?? (request.targets.some(isEveryScope) ? "targets" : undefined));
  if (named[0] && sweeping) {
    const what = sweeping === "targets" ? "A scope of *" : filterFlags({ [sweeping]: request[sweeping] })[0]?.[0];
    const message = `${what} cannot be combined with "${named[0].text}", since a target with an id is deleted whatever the filter says. Leave out the id, or delete that target with a command of its own.`;
    throw new InputError("bad-filter", printable(message), ["targets", targets.indexOf(named[0])]);
  }
  const isEmptied = (each: Target): boolean => !kindNamed(providers, each).goals.deleted;
  const target = request.stale && named.length === targets.length ? named[0] : named.find(isEmptied);
  if (!target || !(request.stale || tagged)) return;
  const filter = request.stale ? "--stale" : "--tag";
  const selector = formatAddress({ provider: target.provider, scope: target.scope });
  const message =
    `${filter} does not narrow "${target.text}": all of it would be deleted. ` +
    `Leave out ${filter}, or select from the whole scope with: ${selector} ${filter}`;
  throw new InputError("bad-filter", printable(message), ["targets", targets.indexOf(target)]);
}

function checkSelector(providers: readonly Provider[], target: Target, request: TeardownRequest, key: string): void {
  const text = printable(target.text);
  if (key === "keep") throw new InputError("bad-keep", namesNoResource(`--keep ${text}`));
  if (request.action === "free") throw new InputError("bad-address", namesNoResource(`"${text}"`));
  const [[flag] = []] = filterFlags(request);
  const { isSweep, tags } = filterOf(request);
  if (!request.stale && !(flag && (isSweep || tags))) {
    throw new InputError(
      "no-filter",
      `"${text}" would select everything. Add an id, or a filter: --tag K=V, --selector, --name, --expired or --stale.`,
    );
  }
  if (kindsSelected(providerOf(providers, target.provider), target, request).length === 0) {
    const filter = request.stale ? "--stale" : flag;
    throw new InputError("bad-filter", `${filter} cannot select from "${text}". Name each resource by its id.`);
  }
}

/** The target only names a set of resources, as a cluster does. */
export function hasMembers(providers: readonly Provider[], target: Target): boolean {
  return target.id !== undefined && kindNamed(providers, target).members !== undefined;
}

/** The target is a whole cluster, which runs on some cloud's. */
export function isGuest(providers: readonly Provider[], target: Target): boolean {
  return target.id !== undefined && kindNamed(providers, target).guest !== undefined;
}
