// How a cloud's provider explains its own resources to the systems that run on it, so that neither names the other.
import type { Address } from "./address.ts";
import type { Fact } from "./facts.ts";
import type { DnsPublisher } from "./interior.ts";
import type { Lookup, Reader } from "./lookup.ts";
import type { Resource, TagFilter, Tags } from "./resource.ts";

/**
 * Every part is optional. What no provider claims counts as being on bare metal: it is never stopped, deleted or taken
 * as proof. Only the methods that are given a `Reader` may read anything.
 */
export interface Hosting {
  /** Its scopes are regions. What is located without a scope is then in the region of the cluster or the model. */
  readonly regional?: boolean;
  readonly machines?: MachineHosting;
  readonly disks?: DiskHosting;
  readonly balancers?: BalancerHosting;
  readonly clusters?: ClusterHosting;
  /** Juju's name for this type of cloud, such as `ec2`, and the kinds of what a model has in it. */
  readonly juju?: {
    readonly cloudType: string;
    readonly kinds: { readonly machine?: string; readonly volume?: string; readonly namespace?: string };
    /** The ids of the volumes that the cloud deletes with a machine, where the machine's own facts do not name them. */
    volumesDeletedWith?(machine: Resource): readonly string[];
    readonly networks?: JujuNetworks;
    /**
     * Throws if deleting these machines now could free a volume from a guest that still runs. It is called just before
     * Juju is made to delete them, with the provider's own `Context`.
     */
    demandSafeDeletion?(machines: readonly Resource[], context: Reader): Promise<void>;
  };
  /**
   * For `scan`: the filters that find what belongs to the same cluster as a machine or a disk with these tags.
   * Default: `usual`, which goes by `kubernetes.io/cluster/NAME=owned`.
   */
  clusterMarks?(tags: Tags, usual: readonly TagFilter[]): readonly TagFilter[];
}

export interface JujuModel {
  readonly uuid: string;
  /** How Juju tags what it makes for the model. */
  readonly tags: TagFilter;
  /** The address, without an id, of one of the provider's kinds in the model's cloud. */
  kindAt(kind: string): Address;
}

export interface JujuMachine {
  /** Its number in the model, unless Juju has no record of the instance. */
  readonly name?: string;
  readonly instance: Resource;
}

/** The security groups and ports that Juju deletes. An `unknown` among them says that they could not be read. */
export interface JujuNetworks {
  /** One answer for each machine, in the order asked. */
  ofMachines(machines: readonly JujuMachine[], model: JujuModel, reader: Reader): Promise<Lookup[][]>;
  ofModel(model: JujuModel, reader: Reader): Promise<readonly Lookup[]>;
}

export interface ProviderHosting extends Hosting {
  /** The provider's name. */
  readonly provider: string;
}

/** One of the provider's own resources. */
export interface Located {
  readonly kind: string;
  readonly id: string;
  /** Left out: the region, if it is `regional`, or else the scope that the request names, or the default one. */
  readonly scope?: string;
}

/** To fence a node, the machine's kind needs the goal `stopped`, and must set `poweredOff` on what it reads. */
export interface MachineHosting {
  /** For messages: `EC2`. */
  readonly service: string;
  readonly kind: string;
  /** Reads a Node's or a Machine's providerID. Undefined if that is not one of this cloud's machines. */
  locate(providerId: string, labels: Tags): Omit<Located, "kind"> | undefined;
  /** Whether a CSI driver's id for a node is the id of one of these machines. It outlives the Node. */
  isId(nodeId: string): boolean;
  /** A stop erases the disks that are built into the machine. */
  readonly stopErasesLocalDisks?: boolean;
  /** The group that ends this machine once it has stopped, or once the group goes. `label` is for messages. */
  groupOf?(machine: Resource): (Located & { readonly label: string }) | undefined;
  /** Whether the controller of a Cluster API infrastructure kind must be left to delete this part of its machine. */
  isLeftToController?(infrastructureKind: string, partKind: string): boolean;
}

/** How a kubeconfig describes a cluster's API server. It holds no secret. */
export interface ApiServer {
  readonly url: string;
  /** The name of its entry in the kubeconfig, which the tool that wrote it may have made from the cloud's names. */
  readonly name?: string;
  /** A digest of the certificate authority that the kubeconfig trusts for it. */
  readonly authority?: string;
}

/** What a kubeconfig says of where its cluster is. */
export interface ClusterClue {
  readonly scope: string;
  readonly name?: string;
  /** Set only together with `name`, and only if the three together are how the cloud itself names the cluster. */
  readonly account?: string;
  /** The URL is one that this cloud gives out, so a cluster that `servedAt` does not find there is not the one. */
  readonly isOwnUrl?: boolean;
}

/**
 * Leads from a Kubernetes cluster to its cloud's cluster, for `kubernetes:cluster/CONTEXT`. Each `context` is the
 * provider's own `Context`, in the scope that is asked about.
 */
export interface ClusterHosting<OwnContext extends Reader = Reader> {
  /** The kind whose `members` are all that a cluster has in this cloud. Its id is the cluster's name. */
  readonly kind: string;
  /** For each of these nodes' machines, in order, the clusters that own it. More than one name stops the plan. */
  ownersOf(machines: readonly Resource[], context: OwnContext): Promise<readonly (readonly string[])[]>;
  /**
   * The kinds whose members are tagged once the cluster has been emptied, so that a later run finds the cloud's cluster
   * without the API server. What goes last comes first. Each needs `mark`, and a `list` that takes tags.
   */
  readonly markedKinds: readonly string[];
  /** Resources with these tags that have gone, but that the cloud still shows. Only their tags are wanted. */
  remembered?(filter: TagFilter, context: OwnContext): Promise<readonly Tags[]>;
  /** The other scopes that the same login opens. They are searched for those tags if nothing says where to look. */
  otherScopes?(context: OwnContext): Promise<readonly string[]>;
  /** The network that a machine or a managed control plane is in. One in which no node runs may be a namesake's. */
  networkOf?(member: Resource): string | undefined;
  /**
   * Whether a member is a running machine that is meant to be a node, as a bastion is not. If the cluster has a managed
   * control plane, it is false too for a machine that shows by itself that it belongs to that.
   */
  shouldBeNode?(member: Resource, isManaged: boolean): boolean;
  /** Whether this managed control plane is some other API server than the one with this URL and this authority, as PEM. */
  isAnothers?(controlPlane: Resource, server: ApiServer, authority: string): boolean;
  /** The DNS records that it keeps in this account. Undefined if it keeps them elsewhere. */
  recordsOf?(publisher: DnsPublisher, context: OwnContext): Promise<readonly Address[] | undefined>;
  /** Undefined if nothing in the kubeconfig points to this cloud. */
  locate?(server: ApiServer): ClusterClue | undefined;
  /** The cluster whose managed control plane has this URL. */
  servedAt?(server: ApiServer, context: OwnContext): Promise<string | undefined>;
}

/** A disk, as a PersistentVolume or a pod names it. */
export interface VolumeSource {
  /** The CSI driver, or the field of an in-tree volume, such as `azureDisk`. */
  readonly driver: string;
  /** The driver's id for the disk, as it is written. */
  readonly handle: string;
  /** The zones that the volume is tied to. */
  readonly zones: readonly string[];
}

/** A disk that is attached to nothing has the status `available`. An attachment that is slow to go has `busy`. */
export interface DiskHosting {
  /** For messages: `EBS`. */
  readonly service: string;
  /** Undefined if it is not one of this cloud's disks. */
  locate(source: VolumeSource): Located | undefined;
  /** The link between a disk and a machine, in the disk's scope. It exists for as long as they are attached. */
  attachmentOf(diskId: string, machineId: string): Omit<Located, "scope">;
  /** All that a CSI snapshot may be. Empty if it is not this cloud's. */
  locateSnapshot?(driver: string, handle: string): readonly Located[];
  /** Set if the cloud refuses to delete a disk that has a snapshot: that fact, as a sentence for the plan. */
  readonly snapshotHoldsDisk?: string;
}

/** A Service, an Ingress or a Gateway: an object that may have a balancer in front of it. */
export interface Front {
  readonly address: Address;
  readonly kind: "Service" | "Ingress" | "Gateway";
  /** `namespace/name`. */
  readonly id: string;
  readonly metadata: {
    readonly name: string;
    readonly namespace?: string;
    readonly uid: string;
    readonly annotations?: Tags;
    readonly finalizers?: readonly string[];
  };
  readonly spec?: unknown;
  /** The host names and IP addresses in its status. */
  readonly hosts: readonly string[];
}

/** A Service or a route that may be behind another object's balancer. */
export interface Guest {
  readonly address: Address;
  /** Such as `Service` or `HTTPRoute`. */
  readonly kind: string;
  /** `namespace/name`. */
  readonly id: string;
}

/** An object, and a balancer that was found for it. */
export interface Balanced {
  readonly front: Front;
  /** The others of its kind that have the same balancer. */
  readonly sharers: readonly Front[];
  readonly balancer: Lookup & { readonly state: "found" };
}

/** What the cloud's controller deletes besides the balancer, as facts about the front. */
export interface BalancerParts {
  /** These go with the balancer, and so only with the last of its sharers. */
  readonly withBalancer: readonly Fact[];
  /** These go with the front, whoever shares its balancer. A gap belongs here. */
  readonly withFront: readonly Fact[];
  /** The controller deletes the balancer with this front, whoever else uses it. */
  readonly ignoresSharers?: boolean;
}

export interface BalancerHosting {
  /** For messages: `Octavia`. */
  readonly service: string;
  /** For each balancer of the front, all that it may be. `runsHere` says that the cluster's machines are this cloud's. */
  locate(front: Front, runsHere: boolean): readonly (readonly Located[])[];
  /** Whether this cloud's controller has taken on an Ingress or a Gateway. Most only show another Service's address. */
  manages?(front: Front): boolean;
  /** What fronts that share a balancer have in common, besides a host. */
  sharingKeys?(front: Front): readonly string[];
  /** Why the controller would not delete this balancer, if that is so. It follows the balancer's address in a message. */
  whyNotOwn?(balanced: Balanced): string | undefined;
  /** The answers are in the order asked. */
  partsOf?(all: readonly Balanced[], reader: Reader): Promise<readonly BalancerParts[]>;
  /** Why the controller would refuse to delete the front's balancer, and what to do about that. */
  refusalOf?(front: Front): { readonly reason: string; readonly remedy: string } | undefined;
  /** For a controller that makes something for each backend or route of a front that it `manages`. */
  readonly guests?: {
    mayServe(front: Front, guest: Guest): boolean;
    partsOf(guest: Guest, balanced: Omit<Balanced, "sharers">, reader: Reader): Promise<readonly Fact[]>;
  };
  /** What a Service's goal `annotated` writes. A part that these make the controller leave is `preservedBy` that goal. */
  readonly annotationsToKeepAddress?: Tags;
}
