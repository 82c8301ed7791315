// What the operator must know of the Cluster API and OpenShift controllers that make machines in one cloud.
import type { Found } from "../../src/model/api.ts";
import type { AddressParts, Resource, Tags } from "../../src/model/index.ts";

export interface InfrastructureSpec {
  readonly region?: string;
  readonly eksClusterName?: string;
  readonly network?: { readonly vpc?: { readonly id?: string } };
  readonly providerID?: string;
  readonly subnet?: object;
  readonly networkInterfaces?: readonly string[];
  readonly ports?: readonly object[];
  readonly identityRef?: {
    readonly kind?: string;
    readonly type?: string;
    readonly name: string;
    readonly cloudName?: string;
    readonly region?: string;
  };
}

export interface InfrastructureStatus {
  readonly instanceID?: string;
  readonly network?: { readonly id?: string };
  readonly networkStatus?: { readonly securityGroups?: Readonly<Record<string, { readonly id?: string }>> };
}

export interface Placement {
  readonly identity?: { readonly kind: string; readonly name: string; readonly cloudName?: string };
  readonly region?: string;
  /** The id of its VPC or its network. */
  readonly network?: string;
  /** The ids of its security groups, in a cloud where those can be landmarks. */
  readonly groups?: string[];
  /** The name of its managed control plane, which its instances are marked with in place of the Cluster's name. */
  readonly managedName?: string;
}

/** What a Machine is called, as far as its editor cannot have made that up. */
export interface MachineNames {
  readonly namespace: string | undefined;
  readonly name: string;
  /** The name that its controller gives to its instance. */
  readonly instanceName: string;
  readonly cluster: string;
  readonly isOpenShift: boolean;
  /** The instance that its controller reports in the status of the Machine's own infrastructure object. */
  readonly reportedId?: string;
}

export type ReadResources = (kind: string, ids: readonly string[], withNeighbours?: boolean) => Promise<Found[]>;

/** A target whose plan has all that was made for one Machine, and perhaps more. */
export interface MachineSearch extends Pick<AddressParts, "kind" | "id"> {
  readonly tags?: Tags;
  /** In place of `tags`, these select every instance of the Machine's cluster. */
  readonly clusterTags?: Tags;
  isOwn(kind: string | undefined, name: string): boolean;
}

export interface NamedCluster extends Placement {
  readonly namespace: string | undefined;
  readonly name: string;
}

export interface OwnCluster extends NamedCluster {
  /** The instances of its nodes, if the plan was made from the inside. */
  readonly nodeIds: ReadonlySet<string>;
  /** The names of its MachinePools' infrastructure objects. */
  readonly poolNames: readonly string[];
}

export interface InfrastructureProvider {
  /** The kinds of its infrastructure objects, and of OpenShift's providerSpec. */
  readonly kinds: readonly string[];
  /** The field of OpenShift's providerSpec that names the Secret. */
  readonly openShiftSecret: "credentialsSecret" | "cloudsSecret";
  /** Its scopes are regions. Otherwise a Secret's login has a scope that is named after its namespace. */
  readonly isRegional: boolean;
  placementOf(spec: InfrastructureSpec, status: InfrastructureStatus): Placement;
  /** The ids that a Cluster API cluster has in the provider's kind `cluster`. The first is the one to ask for. */
  clusterIds(namespace: string | undefined, name: string): readonly [string, ...string[]];
  readonly instanceKind: string;
  /** The kinds of the objects that record a Machine's instance: its infrastructure object, and one of that name behind it. */
  readonly recordKinds: readonly [string, string?];
  /** Whether a machine with this spec may be outside its cluster's network. */
  choosesNetwork(spec: InfrastructureSpec): boolean;
  /** The ids of the VPCs or networks that a machine's resource is in, given what `readEvidence` found for an instance. */
  networksOf(resource: Resource, evidence: readonly Resource[]): string[];
  /** When it was created, where `createdAt` may be later. */
  creationOf?(resource: Resource): number | undefined;
  /** The name of the Machine, or of its infrastructure object, that an instance of this cluster would have been made for. */
  machineNameOf(instance: Resource, namespace: string | undefined, cluster: string): string | undefined;
  /** Its machines' infrastructure kind, if an instance is named after such an object, which may have a login of its own. */
  readonly machineKind?: string;
  /** The instance, if it exists, and all else that may show whose it is. */
  readEvidence(instanceId: string, read: ReadResources): Promise<readonly Found[]>;
  /** Why the instance may not be this Machine's, as a clause. Undefined if its ownership markers prove that it is. */
  doubtAbout(instance: Resource, evidence: readonly Resource[], machine: MachineNames): string | undefined;
  /** Whether only its network ties an instance to a cluster, as with a jump host, given what `readEvidence` found. */
  isNeighbour?(evidence: readonly Resource[]): boolean;
  searchFor(machine: MachineNames): MachineSearch;
  /** A control plane that the cloud runs. Its object has the cluster's region, network and login. */
  readonly managedControlPlane?: {
    readonly kind: string;
    /** Its kind in the cloud. */
    readonly cloudKind: string;
    /** The kinds that its controller fails on for ever if someone else has deleted them. */
    readonly ownKinds: readonly string[];
  };
  /** What lasts as long as this cluster, has its ownership markers, and keeps a tag that its controller did not write. */
  readLandmarks(cluster: NamedCluster, read: ReadResources): Promise<Found[]>;
  /** Of what a cluster's plan deletes, these kinds and the instances are read. The rest have only an id and a name. */
  readonly tellingKinds: readonly string[];
  /** Given all that a cluster's plan deletes, says in a clause why one of those may belong to another cluster of that name. */
  namesakeCheck(resources: readonly Resource[], cluster: OwnCluster): (resource: Resource) => string | undefined;
}
