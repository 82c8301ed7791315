// What a whole cluster leaves outside its cloud's cluster. Each such thing is left, unless `--keep` accepts it.

import type { Clouds } from "../access/clouds.ts";
import type { View } from "../access/view.ts";
import { type Address, cloudNameOf, parseAddress } from "../model/address.ts";
import { hasClass } from "../model/cloud-error.ts";
import type { DnsPublisher, Interior, Stranded } from "../model/interior.ts";
import type { Plan } from "../model/plan.ts";
import { listSome } from "../model/text.ts";
import { addressOfHost, type Host } from "./cluster-host.ts";
import { clusterHostingOf } from "./cluster-trail.ts";
import type { Target } from "./targets.ts";

const MOST_NAMES = 20;
// With one more target, the cluster's command would be a new one, which knows nothing of the other records.
const SEPARATELY =
  "name it as a target of a separate command, together with the other records for its host name, since only the TXT record shows their owner";

export interface Outliving {
  readonly stranded: readonly Stranded[];
  /** These would be stopped only for the sake of records that are not in this cloud, so they run to the end. */
  readonly unstopped: ReadonlySet<Address>;
}

function recordsElsewhere({ address, provider, ownerId = "default", domains, hostnames }: DnsPublisher): Stranded {
  const names = (hostnames.length > 0 ? hostnames : domains).toSorted();
  const which = names.length > 0 ? ` for ${listSome(names, MOST_NAMES)}` : "";
  const where = provider ? `with the DNS provider "${provider}"` : "with a DNS provider that its flags do not name";
  return {
    address,
    code: "records-stay",
    reason: `this external-dns keeps the records${which} ${where}, in zones that teardown cannot read with these credentials. They may still point at the cluster's deleted addresses, where someone else could take them over`,
    remedy: `Delete those records there. Their TXT records say external-dns/owner=${ownerId}.`,
  };
}

function recordHere(address: Address, { address: publisher }: DnsPublisher): Stranded {
  return {
    address,
    unlessDeleted: [address],
    code: "records-stay",
    reason: `it has the owner ID of ${publisher}, but does not point at a load balancer that this plan deletes`,
    remedy: `To delete it, ${SEPARATELY}.`,
  };
}

function recordSeenEarlier(address: Address): Stranded {
  return {
    address,
    unlessDeleted: [address],
    code: "records-stay",
    reason:
      "an earlier run found that it had the owner ID of this cluster's external-dns, but another cluster may have taken it over since",
    remedy: `Check the owner ID in its TXT record. If that is still this cluster's, ${SEPARATELY}. Otherwise add --keep ${address} to accept that it stays.`,
  };
}

export async function findOutliving(interior: Interior, host: Host, hasHead: boolean, view: View): Promise<Outliving> {
  const stranded = [...interior.stranded];
  const unstopped = new Set<Address>();
  for (const publisher of interior.dnsPublishers) {
    const records = await clusterHostingOf(host.cloud)
      ?.recordsOf?.(publisher, host.cloud.context(view))
      .catch((error: unknown) => {
        if (hasClass(error, "forbidden")) return undefined;
        throw error;
      });
    stranded.push(...(records?.map((record) => recordHere(record, publisher)) ?? [recordsElsewhere(publisher)]));
    if (!records) for (const address of publisher.stoppedWith) unstopped.add(address);
  }
  // An earlier run may have deleted the managed control plane, or the nodes that ran one.
  if (!hasHead && !interior.runsOwnControlPlane && !host.trail) {
    stranded.push({
      address: interior.apiServer,
      code: "control-plane-stays",
      reason: `the cluster's control plane is hosted outside ${addressOfHost(host)}, so it stays, with every object that this plan does not delete`,
      remedy: "Delete the cluster in the system that hosts its control plane.",
    });
  }
  return { stranded, unstopped };
}

/** Only its external-dns led an earlier run to these records, and that run may have deleted it. */
export async function recordsLeftEarlier(
  earlier: Plan | undefined,
  found: readonly Stranded[],
  guest: string,
  clouds: Clouds,
  view: View,
): Promise<Stranded[]> {
  const known = new Set(found.map(({ address }) => address));
  const addresses = (earlier?.left ?? []).flatMap(({ code, address }) =>
    code === "records-stay" && cloudNameOf(address) !== guest && !known.has(address) ? address : [],
  );
  const lookups = await clouds.lookup(addresses, view);
  return lookups.flatMap(({ state, address }) => (state === "absent" ? [] : recordSeenEarlier(address)));
}

/** For a run that can no longer ask the API server, and has only a tag to go by. */
export function strandedEarlier(host: Host): Stranded {
  return {
    address: addressOfHost(host),
    code: "stranded-earlier",
    reason: "an earlier run found that this cluster leaves something outside its cloud account, such as DNS records",
    remedy: "To see what that is, read that run's plan. teardown runs lists the run on the host where it ran.",
  };
}

export function isKeptBy(keep: Target, { address }: Stranded): boolean {
  const { provider, kind, id } = parseAddress(address);
  return keep.provider === provider && keep.kind === kind && keep.id === id;
}
