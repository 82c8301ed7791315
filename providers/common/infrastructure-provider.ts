// What the operator must know of the Cluster API and OpenShift controllers that make machines in one cloud.
import type { AddressParts, Resource, Tags } from "../../src/model/index.ts";

export interface InfrastructureSpec {
  readonly region?: string;
  readonly eksClusterName?: string;
  readonly network?: { readonly vpc?: { readonly id?: string } };
  readonly identityRef?: {
    readonly kind?: string;
    readonly type?: string;
    readonly name: string;
    readonly cloudName?: string;
    readonly region?: string;
  };
}

export interface Placement {
  readonly identity?: { readonly kind: string; readonly name: string; readonly cloudName?: string };
  readonly region?: string;
  readonly vpc?: string;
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

export type ReadResources = (kind: string, ids: readonly string[], withNeighbours?: boolean) => Promise<Resource[]>;

/** A target whose plan has all that was made for one Machine, and perhaps more. */
export interface MachineSearch extends Pick<AddressParts, "kind" | "id"> {
  readonly tags?: Tags;
  isOwn(kind: string | undefined, name: string): boolean;
}

export interface OwnCluster extends Placement {
  readonly namespace: string | undefined;
  readonly name: string;
  /** The instances of its nodes, if the plan was made from the inside. */
  readonly nodeIds: ReadonlySet<string>;
}

/** What a plan deletes. Only an instance has its tags. */
export type Doomed = Pick<Resource, "kind" | "id" | "name" | "tags">;

export interface InfrastructureProvider {
  /** The kinds of its infrastructure objects, and of OpenShift's providerSpec. */
  readonly kinds: readonly string[];
  /** The field of OpenShift's providerSpec that names the Secret. */
  readonly openShiftSecret: "credentialsSecret" | "cloudsSecret";
  /** Its scopes are regions. Otherwise a Secret's login has a scope that is named after its namespace. */
  readonly isRegional: boolean;
  placementOf(spec: InfrastructureSpec): Placement;
  /** The id of a Cluster API cluster, for the provider's kind `cluster`. */
  clusterId(namespace: string | undefined, name: string): string;
  /** Its machines' infrastructure kind, if an instance is named after such an object, which may have a login of its own. */
  readonly machineKind?: string;
  /** The instance, if it exists, and all else that may show whose it is. */
  readEvidence(instanceId: string, read: ReadResources): Promise<readonly Resource[]>;
  /** Why the instance may not be this Machine's, as a clause. Undefined if its ownership markers prove that it is. */
  doubtAbout(instance: Resource, evidence: readonly Resource[], machine: MachineNames): string | undefined;
  searchFor(machine: MachineNames): MachineSearch;
  /** A control plane that the cloud runs. Its object has the cluster's region, network and login. */
  readonly managedControlPlane?: {
    readonly kind: string;
    /** The kinds that its controller fails on for ever if someone else has deleted them. */
    readonly ownKinds: readonly string[];
  };
  /** One of these resources that has the cluster's ownership markers, but may belong to another cluster of that name. */
  findNamesakes(resources: readonly Doomed[], cluster: OwnCluster): Doomed | undefined;
}
