/** What a simulated cluster or Juju controller may ask of the simulated cloud that it runs on. */
export interface Infrastructure {
  readonly provider: "aws" | "openstack";
  /** Makes a running machine and returns its id. */
  createMachine(name: string, tags?: Readonly<Record<string, string>>): string;
  /** Makes a loose disk and returns its id. */
  createDisk(name: string, sizeGiB: number, tags?: Readonly<Record<string, string>>): string;
  /** Makes a balancer, and returns its id and what a Service would show as its ingress: a host name or an IP. */
  createBalancer(name: string, tags?: Readonly<Record<string, string>>): { id: string; ingress: string };
  /** Makes a finished snapshot of a disk and returns its id. */
  createSnapshot(diskId: string, tags?: Readonly<Record<string, string>>): string;
  /** Cinder refuses to delete a disk that has a snapshot. EBS does not. */
  isHeldBySnapshot(diskId: string): boolean;
  /** A balancer's public address, in a cloud where that is a resource of its own. */
  readonly floatingIps?: {
    allocate(balancerId: string, description: string): { id: string; address: string };
    of(balancerId: string): { id: string; description: string } | undefined;
    release(id: string): void;
  };
  /** Takes the target groups whose tags match off a balancer, and deletes them. */
  deleteTargetGroups?(balancerId: string, matches: (tags: Readonly<Record<string, string>>) => boolean): void;
  /** `spec.providerID` for a machine. */
  providerId(machineId: string): string;
  machineState(machineId: string): "running" | "stopped" | "gone";
  /** The machines that a disk is attached to, or undefined if the disk is gone. */
  attachedTo(diskId: string): readonly string[] | undefined;
  /** These take effect at once, and are not API calls. */
  attachDisk(diskId: string, machineId: string): void;
  detachDisk(diskId: string, machineId: string): void;
  tagDisk(diskId: string, tags: Readonly<Record<string, string>>): void;
  stopMachine(machineId: string): void;
  /** These start the cloud's own slow deletion. */
  deleteDisk(diskId: string): void;
  deleteSnapshot(snapshotId: string): void;
  deleteMachine(machineId: string): void;
  deleteBalancer(balancerId: string): void;
}
