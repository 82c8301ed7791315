// What the operator must know of the Cluster API and OpenShift controllers that make machines in one cloud.
import type { AddressParts, Tags } from "../../src/model/index.ts";

export interface InfrastructureSpec {
  readonly region?: string;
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
}

export interface MachineNames {
  readonly namespace: string | undefined;
  readonly name: string;
  /** The name that its controller gives to its instance. */
  readonly instanceName: string;
  readonly cluster: string;
  readonly isOpenShift: boolean;
}

/** A target whose plan has all that was made for one Machine, and perhaps more. */
export interface MachineSearch extends Pick<AddressParts, "kind" | "id"> {
  readonly tags?: Tags;
  isOwn(kind: string | undefined, name: string): boolean;
}

export interface OwnCluster extends Placement {
  readonly name: string;
  /** Undefined if the plan was made from the inside, where the nodes show which instances are the cluster's. */
  readonly instanceIds: ReadonlySet<string | undefined> | undefined;
}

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
  searchFor(machine: MachineNames): MachineSearch;
  /** Whether a resource with the cluster's ownership markers may belong to another cluster of that name. */
  mayBeNamesakes?(resource: AddressParts & { readonly name?: string }, cluster: OwnCluster): boolean;
}
