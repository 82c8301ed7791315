import { keyOfFlag } from "../model/dialect.ts";
import { isIdleForFree } from "../model/free-options.ts";
import { INCLUDES } from "../model/include.ts";

export interface FlagSpec {
  /** As Commander reads it: `-f, --file <FILE>`. A value named FILE, DIR or PROGRAM completes as a path. */
  readonly flags: string;
  readonly description: string;
  /** The only values that it takes. */
  readonly choices?: readonly string[];
  /** `collect` gathers a list. `refuse` is for where dropping the earlier value would change what is deleted. */
  readonly repeated?: "collect" | "refuse";
  /** It takes several values, separated by commas. */
  readonly commas?: boolean;
  /** Its heading in the help. */
  readonly group?: string;
}

export interface FilterFlags {
  readonly tag?: readonly string[];
  readonly selector?: readonly string[];
  /** `controller` has a `--name` of its own, with one value. */
  readonly name?: string | readonly string[];
  readonly olderThan?: string;
  readonly expired?: string;
  readonly except?: readonly string[];
}

export interface SelectionFlags extends FilterFlags {
  /** Set by the command, and not by a flag. */
  readonly action?: "free";
  readonly file?: string;
  readonly fromTerraform?: string;
  readonly stateScope?: readonly string[];
  readonly expiringWithin?: string;
  readonly ownerTag?: string;
  readonly environmentTag?: string;
  readonly keep?: readonly string[];
  readonly include?: readonly string[];
  readonly keepClusterData?: boolean;
  readonly mustExist?: boolean;
  readonly cascade?: boolean;
  readonly stale?: boolean;
  readonly staleAfter?: string;
  readonly volume?: string;
  readonly force?: boolean;
  readonly forceAfter?: string;
  readonly unlock?: boolean;
  readonly assumeFenced?: boolean;
  readonly fenceCommand?: string;
  readonly dropFinalizer?: readonly string[];
  readonly maxUnavailable?: string;
  readonly snapshotFirst?: boolean;
  readonly maxDeletions?: string;
}

/** The flags of every command, as typed. */
export interface Flags extends SelectionFlags {
  readonly config?: string;
  readonly check?: boolean;
  readonly stateDir?: string;
  readonly apiShare?: string;
  readonly debug?: boolean;
  readonly json?: boolean;
  readonly format?: string;
  readonly out?: string;
  readonly report?: readonly string[];
  readonly prune?: string;
  readonly verbose?: boolean;
  readonly yes?: boolean;
  readonly strict?: boolean;
  readonly timeout?: string;
  readonly list?: boolean;
}

const under = (group: string, flags: readonly FlagSpec[]): FlagSpec[] => flags.map((flag) => ({ ...flag, group }));

export const FILTER_FLAGS: readonly FlagSpec[] = under("Selection:", [
  {
    flags: "--tag <K=V>",
    description: "select the resources that have this tag (K alone for a tag without a value); every --tag must match",
    repeated: "collect",
  },
  {
    flags: "-l, --selector <EXPR>",
    description:
      "select by tags or labels, in kubectl's selector syntax; a resource must match at least one --selector",
    repeated: "collect",
  },
  {
    flags: "--name <GLOB>",
    description: "select by name, such as 'ci-*'; a resource must match at least one --name",
    repeated: "collect",
  },
  {
    flags: "--older-than <DURATION>",
    description: "select only the resources that are known to be at least this old",
    repeated: "refuse",
  },
  {
    flags: "--expired <KEY>",
    description: "select only the resources whose expiry, given in this tag, has passed",
    repeated: "refuse",
  },
  { flags: "--except <EXPR>", description: "protect what this selector matches, as --keep does", repeated: "collect" },
]);

export const SELECTION_FLAGS: readonly FlagSpec[] = [
  ...under("Selection:", [
    {
      flags: "-f, --file <FILE>",
      description: "read the targets and flags from a YAML or JSON spec file",
      repeated: "refuse",
    },
    {
      flags: "--from-terraform <FILE>",
      description: "target the resources in a Terraform state, or in the output of `terraform show -json`",
      repeated: "refuse",
    },
    {
      flags: "--state-scope <PROVIDER@SCOPE>",
      description: "the region or cloud of the state's resources, if the state does not record it",
      repeated: "collect",
    },
    ...FILTER_FLAGS,
    {
      flags: "--keep <ADDRESS>",
      description: "never delete this resource, its parts or its dependencies",
      repeated: "collect",
    },
    {
      flags: "--include <WHAT>",
      description: "also delete these resources, which are kept by default; hidden is whatever teardown cannot see",
      choices: INCLUDES,
      repeated: "collect",
      commas: true,
    },
    {
      flags: "--cascade",
      description: "also delete the resources that depend on a target, such as a subnet's instances",
    },
    { flags: "--stale", description: "select stale resources, such as VolumeAttachments to a dead node" },
    {
      flags: "--stale-after <DURATION>",
      description: "with --stale, select only what has been stale for this long (default: 10m)",
      repeated: "refuse",
    },
    {
      flags: "--volume <NAME>",
      description: "with --stale, select only for this PV, PVC or cloud disk",
      repeated: "refuse",
    },
  ]),
  ...under("The report of a sweep:", [
    {
      flags: "--expiring-within <DURATION>",
      description: "also list what will be selected within this time",
      repeated: "refuse",
    },
    {
      flags: "--owner-tag <KEY>",
      description: "the tag that names a resource's owner (default: owner)",
      repeated: "refuse",
    },
    {
      flags: "--environment-tag <KEY>",
      description: "the tag to group by (default: from the selector, or env)",
      repeated: "refuse",
    },
  ]),
  ...under("Force:", [
    { flags: "--force", description: "if the normal way stalls, allow steps such as a forced detach" },
    {
      flags: "--force-after <DURATION>",
      description: "how long to wait before forcing a step; implies --force (default: 1m)",
      repeated: "refuse",
    },
    { flags: "--unlock", description: "turn off the cloud's own deletion locks, such as termination protection" },
    {
      flags: "--assume-fenced",
      description:
        "assume that a machine is powered off when teardown cannot check; if it is not, its volumes can be corrupted",
    },
    {
      flags: "--fence-command <PROGRAM>",
      description: "run this program to power off a node; its argument is the node's name",
      repeated: "refuse",
    },
    {
      flags: "--drop-finalizer <NAME>",
      description:
        "remove this finalizer from the objects in the plan; use it only if the finalizer's controller is gone for good",
      repeated: "collect",
    },
  ]),
  ...under("Guards:", [
    {
      flags: "--max-unavailable <N|N%>",
      description: "drain or power off at most this many nodes at once (default: 10%, and at least 1)",
      repeated: "refuse",
    },
    { flags: "--snapshot-first", description: "snapshot each data volume before it is deleted" },
    {
      flags: "--keep-cluster-data",
      description: "keep the ordinary volumes and snapshots that have a cluster's ownership markers",
    },
    { flags: "--must-exist", description: "exit with code 4 if a target or a filter finds nothing" },
    {
      flags: "--max-deletions <N>",
      description: "refuse a plan that deletes more than N resources",
      repeated: "refuse",
    },
  ]),
];

/** `free` selects nothing and deletes no data, so it takes only the flags of consent and the guards. */
export const FREE_FLAGS: readonly FlagSpec[] = [
  ...SELECTION_FLAGS.filter(({ flags }) => {
    const [name = ""] = /--[\w-]+/.exec(flags) ?? [];
    return keyOfFlag(name) !== undefined && !isIdleForFree([name]);
  }),
  {
    flags: "--include <WHAT>",
    description: "accept that objects which teardown cannot see may be deleted with a pod or an attachment",
    choices: ["hidden"],
    repeated: "collect",
    commas: true,
    group: "Force:",
  },
];

export const CONFIG_FLAG: FlagSpec = {
  flags: "--config <FILE>",
  description:
    "the file that lists allowed and forbidden accounts (default: $TEARDOWN_CONFIG, or ~/.config/teardown/config.yaml)",
  repeated: "refuse",
  group: "Guards:",
};

export const CLOUD_FLAGS: readonly FlagSpec[] = [
  CONFIG_FLAG,
  {
    flags: "--api-share <FRACTION>",
    description: "the fraction of each API's rate limit that teardown may use, up to 1 (default: 0.5)",
    group: "Guards:",
  },
];

export const STATE_DIR_FLAG: FlagSpec = {
  flags: "--state-dir <DIR>",
  description: "the folder for the journals of runs (default: $TEARDOWN_STATE_DIR, or ~/.local/state/teardown)",
};

export const REPORT_FLAG: FlagSpec = {
  flags: "--report <FILE>",
  description: "write a report by environment and region: JSON for .json, text for .txt, and otherwise Markdown",
  repeated: "collect",
  group: "The report of a sweep:",
};

export const JSON_FLAG: FlagSpec = { flags: "--json", description: "print JSON" };
export const VERBOSE_FLAG: FlagSpec = {
  flags: "-v, --verbose",
  description: "list every entry, with nothing folded or cut short",
};
export const DEBUG_FLAG: FlagSpec = { flags: "--debug", description: "log each request to stderr, without secrets" };
