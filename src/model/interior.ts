import type { Address } from "./address.ts";
import type { Fact } from "./facts.ts";
import type { Hold } from "./hold.ts";

/** The goal of a kind that has `guest`: nothing is left inside that has something of its own in the cloud. */
export const EMPTIED = "emptied";

/** Something outside a cluster that stays when the cluster goes. `address` may be only the object that records it. */
export interface Stranded extends Hold {
  readonly address: Address;
  /** Nothing stays if the plan deletes all of these. */
  readonly unlessDeleted?: readonly Address[];
}

/** A controller that keeps DNS records for the cluster, as external-dns does. Names have no last dot. */
export interface DnsPublisher {
  readonly address: Address;
  /** The entries of `Interior.first` whose deletion stops it. */
  readonly stoppedWith: readonly Address[];
  /** In external-dns's words, such as `aws` or `cloudflare`. */
  readonly provider?: string;
  readonly ownerId?: string;
  /** It writes only within these, if there are any. */
  readonly domains: readonly string[];
  readonly hostnames: readonly string[];
  /** Texts that may name the cloud role that it runs as. The first that does so counts. */
  readonly identities: readonly string[];
}

/** What a cluster says of itself, when all of it is to go and then its cloud's cluster. */
export interface Interior {
  /** What must go while its controllers still run. Each is treated as a named target. All else goes with the cluster. */
  readonly first: readonly { readonly address: Address; readonly reason: string }[];
  /** The order among those that only their going together calls for. */
  readonly facts: readonly Fact[];
  /** Of those, and of what goes with them, all that would put back what is deleted, here or in the cloud. */
  readonly remakers: readonly Address[];
  /** The cloud's machines that its nodes run on. */
  readonly machines: readonly Address[];
  /** Its API server runs on some of those, so no managed control plane is its own. */
  readonly runsOwnControlPlane: boolean;
  /** The object that stands for its API server, where a plan must say that this stays. */
  readonly apiServer: Address;
  /** The certificates of its own authority, as PEM. They are the same through any proxy. */
  readonly authority: string;
  readonly stranded: readonly Stranded[];
  readonly dnsPublishers: readonly DnsPublisher[];
  /** Disks and snapshots that its policies keep, whatever `--include` says. The reason is worded as "it is ...". */
  readonly retained: readonly { readonly address: Address; readonly reason: string }[];
  /** Others that nothing will reclaim. They are listed as kept, unless the plan deletes them as its cloud's cluster's. */
  readonly unreclaimed: Interior["retained"];
}
