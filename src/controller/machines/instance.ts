// Which instance a Machine stands for, and which login reaches it.
import { InputError, type Plan, type Provider } from "../../index.ts";
import { formatAddress, parseAddress } from "../../model/address.ts";
import { annotationOf, keyOf, OPT_IN } from "../annotations.ts";
import { INFRASTRUCTURES, infrastructureOfMachine, providerOf } from "../credentials/infrastructure.ts";
import type { Access } from "../credentials/logins.ts";
import type { HookTags } from "../hook-tags.ts";
import type { HookContext } from "../hooked-objects.ts";
import type { Machine } from "./hooks.ts";
import type { Ownership } from "./ownership.ts";

export interface MachineContext extends HookContext {
  readonly hookTags: HookTags;
  readonly ownership: Ownership;
}

export async function accessTo(machine: Machine, { logins, engines, objects }: HookContext): Promise<Access> {
  const { namespace = "" } = machine.metadata;
  if (logins.areUsedIn(namespace)) return logins.open(namespace, await infrastructureOfMachine(machine, objects));
  const provider = providerOf(machine);
  const needsRegion = !machine.spec?.providerID && provider && INFRASTRUCTURES[provider].isRegional;
  const region = needsRegion ? (await infrastructureOfMachine(machine, objects))?.region : undefined;
  return { engine: engines.own, scope: region ?? annotationOf(machine, "scope") };
}

/** Only a machine: a providerID is free text, and could as well spell a volume's or a VPC's address. */
export function instanceOf(providerID: string, scope: string | undefined, providers: readonly Provider[]): string {
  for (const { name: provider, hosting: { machines } = {} } of providers) {
    const located = providerID.includes("://") ? machines?.locate(providerID, {}) : undefined;
    if (machines && located)
      return formatAddress({ provider, scope: located.scope ?? scope, kind: machines.kind, id: located.id });
  }
  const services = providers.flatMap(({ hosting }) => hosting?.machines?.service ?? []);
  const why = `The providerID "${providerID}" names no ${services.join(" or ")} instance.`;
  throw new InputError("bad-provider-id", `${why} Remove the label ${OPT_IN}.`);
}

export function isInstance(address: string, providers: readonly Provider[]): boolean {
  const { provider, kind } = parseAddress(address);
  return providers.some(({ name, hosting }) => name === provider && hosting?.machines?.kind === kind);
}

/** What a plan says about the instance that it was made for. */
export interface Sighting {
  /** The account that was searched, and the instance. Only where it has been seen does "not found" mean gone. */
  readonly seenIn: string;
  /** Set unless the plan found the instance, or parts that an earlier run marked. */
  readonly miss: string | undefined;
  /** Its whole address, if it exists. */
  readonly found: string | undefined;
}

/** The scope in a sighting's `seenIn`. */
export function scopeIn(seenIn: string): string | undefined {
  return seenIn.split("/")[0];
}

export function sightingIn({ absent, steps, clouds }: Plan, instance: string): Sighting {
  const advice = `Check its providerID, its login and the annotation ${keyOf("scope")}.`;
  const miss = steps.length === 0 && absent[0] && `${instance} was not found in ${absent[0].lookedIn}. ${advice}`;
  const parts = parseAddress(instance);
  return {
    seenIn: `${clouds.map(({ scope, id }) => `${scope}/${id}`).join()} ${instance}`,
    miss: miss || undefined,
    found: absent[0] ? undefined : formatAddress({ ...parts, scope: parts.scope ?? clouds[0]?.scope }),
  };
}
