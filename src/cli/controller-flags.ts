import type { FlagSpec, Flags } from "./flags.ts";

export interface ControllerFlags extends Flags {
  readonly allow?: readonly string[];
  readonly permit?: readonly string[];
  readonly requireApproval?: boolean;
  readonly machines?: readonly string[];
  readonly clusters?: readonly string[];
  readonly credentialsFrom?: readonly string[];
  readonly allowEndpoint?: readonly string[];
  readonly capaNamespace?: string;
  readonly sweep?: boolean;
  readonly sweepDelete?: boolean;
  readonly sweepInterval?: string;
  readonly sweepLimit?: string;
  readonly namespace?: string;
  readonly name?: string;
  readonly shards?: string;
  readonly leaseDuration?: string;
  readonly listen?: string;
}

const [ALLOWED, SWEEP, REPLICAS] = ["What objects may do:", "Sweep of stale VolumeAttachments:", "Replicas:"];
const CREDENTIALS = "Each cluster's own credentials:";

export const CONTROLLER_FLAGS: readonly FlagSpec[] = [
  {
    flags: "--allow <CLOUD>",
    description: "a <provider>@<scope> that objects may reach; a provider alone is its default scope",
    repeated: "collect",
    group: ALLOWED,
  },
  {
    flags: "--permit <OPTION>",
    description: "let an object use",
    choices: ["force", "unlock", "assumeFenced", "dropFinalizers", "free", "hidden"],
    repeated: "collect",
    commas: true,
    group: ALLOWED,
  },
  { flags: "--require-approval", description: "make every Teardown wait for approval of its plan", group: ALLOWED },
  {
    flags: "--machines <NAMESPACE>",
    description: "hook the Machines that opt in there; * for all namespaces",
    repeated: "collect",
    group: ALLOWED,
  },
  {
    flags: "--clusters <NAMESPACE>",
    description: "the same for Cluster API Clusters; it needs --credentials-from",
    repeated: "collect",
    group: ALLOWED,
  },
  {
    flags: "--credentials-from <NAMESPACE>",
    description: "log in with the Secret that each Machine or Cluster there names; * for all namespaces",
    repeated: "collect",
    group: CREDENTIALS,
  },
  {
    flags: "--allow-endpoint <ENDPOINT>",
    description: "a URL or an address range that such a Secret may point to",
    repeated: "collect",
    group: CREDENTIALS,
  },
  {
    flags: "--capa-namespace <NAME>",
    description: "where the Secrets of AWSClusterStaticIdentities are (default: capa-system)",
    group: CREDENTIALS,
  },
  { flags: "--sweep", description: "report them", group: SWEEP },
  { flags: "--sweep-delete", description: "delete them too", group: SWEEP },
  { flags: "--sweep-interval <DURATION>", description: "the time between sweeps (default: 5m)", group: SWEEP },
  { flags: "--sweep-limit <N>", description: "the most to delete in one sweep (default: 10)", group: SWEEP },
  { flags: "--stale-after <DURATION>", description: "the least age to report or delete (default: 10m)", group: SWEEP },
  { flags: "--namespace <NAME>", description: "where the Leases are kept (default: teardown-system)", group: REPLICAS },
  { flags: "--name <NAME>", description: "the start of their names (default: teardown)", group: REPLICAS },
  { flags: "--shards <N>", description: "how many replicas can work at once (default: 1)", group: REPLICAS },
  {
    flags: "--lease-duration <DURATION>",
    description: "how long a silent replica keeps its work (default: 15s)",
    group: REPLICAS,
  },
  { flags: "--listen <HOST:PORT>", description: "where to serve metrics and health (default: 127.0.0.1:8080)" },
];
