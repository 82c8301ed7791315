// Which of a cloud's clusters a Kubernetes cluster is. Any doubt is a refusal, since a name alone may be a namesake's.
import type { Cloud } from "../access/cloud.ts";
import type { Clouds } from "../access/clouds.ts";
import type { View } from "../access/view.ts";
import { type Address, cloudNameOf, parseAddress } from "../model/address.ts";
import { applyCommand } from "../model/advice.ts";
import type { CloudError } from "../model/cloud-error.ts";
import { groupBy } from "../model/collections.ts";
import { messageOf, RefusedError } from "../model/errors.ts";
import type { ApiServer, ClusterClue } from "../model/hosting.ts";
import type { Lookup } from "../model/provider.ts";
import { printable } from "../model/text.ts";
import { clusterHostingOf, findTrail, type Trail } from "./cluster-trail.ts";
import { checkAccount, lookedIn } from "./resolve.ts";
import type { Target } from "./targets.ts";

export type Machine = Lookup & { readonly state: "found" };

/** What there is to go by, whether or not the API server answers. */
export interface Inquiry {
  readonly clouds: Clouds;
  readonly view: View;
  readonly target: Target;
  readonly server: ApiServer;
  readonly key: string;
  /** Where an unfinished run of the same command found the cluster, if it went on to empty it. */
  readonly earlier?: Host & { readonly trail: Trail };
}

export interface Host {
  readonly cloud: Cloud;
  readonly name: string;
  /** Set if an earlier run emptied the cluster. */
  readonly trail?: Trail;
  /** `nodes` and `url` show that the cloud's cluster of this name is the one now. `past` shows only that it once was. */
  readonly knownBy: "nodes" | "url" | "past";
}

type Clue = ClusterClue & { readonly provider: string };

export function addressOfHost({ cloud, name }: Pick<Host, "cloud" | "name">): Address {
  return cloud.address(clusterHostingOf(cloud)?.kind ?? "", name);
}

export function unknownCluster({ target }: Inquiry, why: string, remedy = ""): RefusedError {
  const message = `teardown cannot tell which cloud resources make up ${target.text}, so nothing was changed: ${why}.`;
  return new RefusedError("unknown-cluster", printable(`${message} ${remedy}`.trim()));
}

export function fromOutside(host: Pick<Host, "cloud" | "name">): string {
  return `To delete all of ${addressOfHost(host)} through the cloud's API alone, run: ${applyCommand(addressOfHost(host))}`;
}

function clueOf({ clouds, server }: Inquiry): Clue | undefined {
  const clues = clouds.hostings.flatMap(({ provider, clusters }) => {
    const clue = clusters?.locate?.(server);
    return clue ? [{ ...clue, provider }] : [];
  });
  return clues[0];
}

async function openClued(inquiry: Inquiry, clue: Clue): Promise<Cloud> {
  const cloud = await inquiry.clouds.open(clue);
  checkAccount({ account: clue.account, text: inquiry.target.text }, cloud);
  return cloud;
}

async function servedIn(cloud: Cloud, { server, view }: Inquiry): Promise<string | undefined> {
  return clusterHostingOf(cloud)?.servedAt?.(server, cloud.context(view));
}

async function trailOf(cloud: Cloud, { key, view, earlier }: Inquiry, name?: string): Promise<Trail | undefined> {
  const isEarlier = earlier?.cloud === cloud && earlier.name === (name ?? earlier.name);
  return isEarlier ? earlier.trail : findTrail(cloud, key, view, name);
}

async function hostIn(cloud: Cloud, inquiry: Inquiry): Promise<Host | undefined> {
  const served = await servedIn(cloud, inquiry).catch((error: unknown) => {
    // The tags can still tell.
    if (!inquiry.clouds.isOutOfReach(error)) throw error;
    return undefined;
  });
  const trail = await trailOf(cloud, inquiry, served);
  if (served) return { cloud, name: served, trail, knownBy: "url" };
  return trail && { cloud, name: trail.name, trail, knownBy: "past" };
}

interface Search {
  readonly host?: Host | undefined;
  /** For a refusal: where it was looked for in vain, and where it could not be. */
  readonly empty: readonly string[];
  readonly unsearched: readonly string[];
}

/** Asks the clouds themselves. `near` are the scopes of its nodes. */
async function search(inquiry: Inquiry, near: readonly string[]): Promise<Search> {
  const { clouds, view, earlier } = inquiry;
  const [empty, unsearched]: [string[], string[]] = [[], []];
  const attempt = <T>(where: string, ask: () => Promise<T>): Promise<T | undefined> =>
    ask().catch((error: unknown) => {
      if (!clouds.isOutOfReach(error)) throw error;
      unsearched.push(`${where} could not be searched (${messageOf(error).replace(/\.$/, "")})`);
      return undefined;
    });
  const lookIn = (provider: string, scope: string | undefined, isNoted = true): Promise<Host | undefined> =>
    attempt(scope ? `${provider}@${scope}` : provider, async () => {
      const cloud = await clouds.open({ provider, scope });
      const host = await hostIn(cloud, inquiry);
      if (isNoted) empty.push(`it is not in ${lookedIn(cloud)}`);
      return host;
    });
  const clue = clueOf(inquiry);
  if (clue) await openClued(inquiry, clue);
  const known = clue ? [clue] : [...new Set([...near, ...(earlier ? [earlier.cloud.name] : [])])].map(parseAddress);
  const providers = clouds.hostings.flatMap(({ provider, clusters }) => (clusters ? [provider] : []));
  const places = known.length > 0 ? known : providers.map((provider) => ({ provider, scope: view.scopes[provider] }));
  for (const { provider, scope } of places) {
    const host = await lookIn(provider, scope);
    if (host) return { host, empty, unsearched };
  }
  for (const place of known.length > 0 ? [] : places) {
    const cloud = await clouds.open(place).catch(() => undefined);
    const others = cloud && clusterHostingOf(cloud)?.otherScopes;
    const scopes = others && (await attempt(`the rest of ${place.provider}`, () => others(cloud.context(view))));
    const hosts = await Promise.all((scopes ?? []).map((scope) => lookIn(place.provider, scope, false)));
    const host = hosts.find(Boolean);
    if (host) return { host, empty, unsearched };
    if (scopes?.length) empty.push(`it is in no other scope of ${place.provider}`);
  }
  return { empty, unsearched };
}

async function ownersOf(machines: readonly Machine[], { clouds, view }: Inquiry): Promise<Omit<Host, "knownBy">[]> {
  const inCloud = async ([cloudName, group]: [string, Machine[]]): Promise<Omit<Host, "knownBy">[]> => {
    const cloud = await clouds.open(parseAddress(cloudName));
    const resources = group.map(({ resource }) => resource);
    const names = (await clusterHostingOf(cloud)?.ownersOf(resources, cloud.context(view))) ?? [];
    return [...new Set(names.flat())].sort().map((name) => ({ cloud, name }));
  };
  return (await Promise.all([...groupBy(machines, ({ address }) => cloudNameOf(address))].map(inCloud))).flat();
}

/** Anyone may give a machine another cluster's mark, so what the kubeconfig says must agree. */
async function confirmed(owner: Omit<Host, "knownBy">, inquiry: Inquiry): Promise<Host> {
  const { cloud, name } = owner;
  const clue = clueOf(inquiry);
  const isSamePlace = !clue || (await openClued(inquiry, clue)) === cloud;
  const named = clue?.isOwnUrl && isSamePlace ? await servedIn(cloud, inquiry) : (clue?.name ?? name);
  if (!isSamePlace || named !== name) {
    const why = `its nodes have the ownership markers of ${addressOfHost(owner)}, but the API server in the kubeconfig does not belong to that cluster`;
    throw unknownCluster(inquiry, why, fromOutside(owner));
  }
  return { cloud, name, trail: await trailOf(cloud, inquiry, name), knownBy: clue?.isOwnUrl ? "url" : "nodes" };
}

/** For a cluster whose API server answers. `machines` are what the clouds say of its nodes' machines. */
export async function hostOfLive(inquiry: Inquiry, machines: readonly Lookup[]): Promise<Host> {
  const unread = machines.find((machine) => machine.state === "unknown");
  if (unread) {
    const why = `one of its nodes runs on ${unread.address}, which could not be read (${unread.why.replace(/\.$/, "")})`;
    throw unknownCluster(inquiry, why, "Give teardown the credentials of the cluster's own cloud account.");
  }
  const found = machines.filter((machine) => machine.state === "found");
  const [owner, ...rivals] = await ownersOf(found, inquiry);
  if (owner && rivals.length === 0) return confirmed(owner, inquiry);
  if (owner) {
    const why = `its nodes have the ownership markers of ${[owner, ...rivals].map(addressOfHost).join(" and ")}`;
    throw unknownCluster(inquiry, why, "Remove the wrong ownership markers, or name the right cluster as the target.");
  }
  const near = machines.map(({ address }) => cloudNameOf(address));
  const { host, empty, unsearched } = await search(inquiry, near);
  if (host) return host;
  const nodes =
    found.length > 0
      ? "none of its nodes' machines has a cluster's ownership marker"
      : machines.length > 0
        ? "the machines of its nodes were not found"
        : "none of its nodes runs on a machine of a known cloud";
  const remedy = "Use the credentials of the cluster's own cloud account, or name its namespaces and nodes instead.";
  throw unknownCluster(inquiry, [nodes, ...empty, ...unsearched].join("; "), remedy);
}

/** For a cluster whose API server gives this error. It may be gone, or only out of reach. */
export async function hostOfSilent(inquiry: Inquiry, failure: CloudError): Promise<Host> {
  const { host, empty, unsearched } = await search(inquiry, []);
  if (host?.trail) return host;
  if (failure.errorClass !== "transient") throw failure;
  const clue = clueOf(inquiry);
  // The cloud's own name for the cluster, in its own account, is the right place to find it gone.
  if (!host && clue?.name && clue.account && unsearched.length === 0)
    return { cloud: await openClued(inquiry, clue), name: clue.name, knownBy: "past" };
  // A later `reconcile` tries again.
  if (!inquiry.clouds.mayWait) throw failure;
  const silence = `The API server of ${inquiry.target.text} does not answer, so nothing was changed. ${failure.message}`;
  const outlook = host
    ? `The cluster's cloud resources still exist. Restore your access to the API server. ${fromOutside(host)}`
    : `The cluster may be gone, or only unreachable. teardown found no cloud resources that an earlier run tagged as this cluster's: ${[...empty, ...unsearched].join("; ") || "no cloud is known"}. ` +
      "If the cluster is gone, run teardown scan to list the clusters that have left resources behind, and name the right one as the target.";
  throw new RefusedError("cluster-unreadable", printable(`${silence} ${outlook}`));
}
