// `--help` loads this file, so it imports nothing heavy.
import { CONTROLLER_FLAGS } from "./controller-flags.ts";
import {
  CLOUD_FLAGS,
  CONFIG_FLAG,
  FILTER_FLAGS,
  type FlagSpec,
  FREE_FLAGS,
  JSON_FLAG,
  REPORT_FLAG,
  SELECTION_FLAGS,
  STATE_DIR_FLAG,
  VERBOSE_FLAG,
} from "./flags.ts";

export type CommandName =
  "plan" | "apply" | "free" | "explain" | "scan" | "graph" | "runs" | "doctor" | "controller" | "demo" | "completions";

export interface CommandSpec {
  readonly name: CommandName;
  /** As Commander reads it: `<required>`, `[optional]`, `[many...]`. */
  readonly argument?: string;
  /** What the shell offers for the argument. */
  readonly completes?: "providers" | "files" | "scenarios" | "shells";
  readonly summary: string;
  readonly description: string;
  readonly flags: readonly FlagSpec[];
  readonly examples: readonly (readonly [what: string, command: string])[];
}

const RUN_FLAGS: readonly FlagSpec[] = [
  {
    flags: "--timeout <DURATION>",
    description: "stop after this long, planning included, and report what is left (default: 30m)",
  },
  { flags: "--json", description: "print one JSON event per line, ending with a summary" },
  VERBOSE_FLAG,
  STATE_DIR_FLAG,
];

export const COMMANDS: readonly CommandSpec[] = [
  {
    name: "plan",
    argument: "[TARGET...]",
    completes: "providers",
    summary: "show what would be deleted, and in what order",
    description:
      "Show what would be deleted, changed and kept, and the reasons for the order. This command changes nothing.\n\n" +
      "A TARGET is an address, written <provider>[@<scope>]:<kind>/<id or name>, or a cloud's own id, such as i-0abc. " +
      "With a filter such as --tag, it can also be a whole provider or kind. The scope is an AWS region, an entry of " +
      "clouds.yaml, a kubeconfig context or a Juju controller.",
    flags: [
      {
        flags: "-o, --out <FILE>",
        description: "save the plan to a file that teardown apply and teardown graph can read",
      },
      {
        flags: "--format <FORMAT>",
        description: "print the plan in this format",
        choices: ["text", "markdown", "json"],
      },
      { flags: "--json", description: "the same as --format json" },
      VERBOSE_FLAG,
      STATE_DIR_FLAG,
      ...SELECTION_FLAGS,
      REPORT_FLAG,
      ...CLOUD_FLAGS,
    ],
    examples: [
      [
        "Plan to delete a server and its data volumes",
        "teardown plan openstack@prod:server/worker-3 --include volumes",
      ],
      [
        "Select resources by tag, and save the plan",
        "teardown plan aws --tag kubernetes.io/cluster/blue=owned --out plan.json",
      ],
      [
        "Plan from a Terraform state, and print Markdown for a ticket",
        "teardown plan --from-terraform terraform.tfstate --format markdown",
      ],
    ],
  },
  {
    name: "apply",
    argument: "[FILE|TARGET...]",
    completes: "files",
    summary: "delete resources, and confirm that they are gone",
    description:
      "Delete resources. Given targets, this command shows a plan and asks you to confirm it. Given a saved plan, it " +
      "starts without asking. See teardown plan --help for how to write a TARGET.\n\n" +
      "The command succeeds only when the cloud confirms that every planned resource is gone. If a run is " +
      "interrupted, run the same command again to resume it.",
    flags: [
      {
        flags: "-y, --yes",
        description: "do not ask for confirmation (required without a terminal, except for a saved plan)",
      },
      { flags: "--strict", description: "change nothing if any part of the plan is out of date" },
      ...RUN_FLAGS,
      ...SELECTION_FLAGS,
      REPORT_FLAG,
      ...CLOUD_FLAGS,
    ],
    examples: [
      ["Apply a plan that you have reviewed", "teardown apply plan.json"],
      ["Delete a VPC and everything that runs in it", "teardown apply aws@eu-west-1:vpc/vpc-0abc --cascade"],
      [
        "Delete a namespace from a CI pipeline",
        "teardown apply kubernetes:namespace/ci-412 --yes --json --timeout 10m",
      ],
      ["Sweep expired environments in every region", "teardown apply 'aws@*' --selector env --expired expires --yes"],
    ],
  },
  {
    name: "free",
    argument: "<TARGET...>",
    completes: "providers",
    summary: "get a stuck pod, PVC, volume or node working again",
    description:
      "Find out why each target is stuck, show the smallest change that fixes it, and ask you to confirm. teardown then " +
      "makes that change, and watches until the target is no longer stuck. It never deletes data, a machine or a Node.\n\n" +
      "A TARGET is the address of a pod, PVC, PV, node, namespace, Machine, cloud volume or Juju model.",
    flags: [
      { flags: "-y, --yes", description: "do not ask for confirmation (required without a terminal)" },
      ...RUN_FLAGS,
      ...FREE_FLAGS,
      ...CLOUD_FLAGS,
    ],
    examples: [
      ["Fix a pod that has a Multi-Attach error", "teardown free kubernetes:pod/shop/postgres-0"],
      [
        "Power off a dead bare-metal node, and release its pods and volumes",
        "teardown free kubernetes:node/worker01 --fence-command ./power-off",
      ],
    ],
  },
  {
    name: "explain",
    argument: "<TARGET>",
    completes: "providers",
    summary: "show why a resource cannot be deleted, and what to run next",
    description:
      "Show what prevents the target from being deleted, down to the root causes, even where they are in another " +
      "provider. Each cause comes with a remedy. This command changes nothing.",
    flags: [JSON_FLAG, VERBOSE_FLAG, ...CLOUD_FLAGS],
    examples: [
      ["Find out why deleting a subnet fails with DependencyViolation", "teardown explain subnet-0abc"],
      ["Find out why a namespace is stuck in Terminating", "teardown explain kubernetes:namespace/ci-412"],
    ],
  },
  {
    name: "scan",
    argument: "<PROVIDER...>",
    completes: "providers",
    summary: "list stuck and leaked resources",
    description:
      "List the stuck and leaked resources in each <provider>[@<scope>], with the evidence for each. " +
      "This command changes nothing.",
    flags: [
      {
        flags: "--stale-after <DURATION>",
        description: "report only what has been stuck or unused for this long (default: 10m)",
      },
      {
        flags: "-o, --out <FILE>",
        description: "save the findings as a spec, which you can review and pass to teardown plan -f",
      },
      JSON_FLAG,
      ...FILTER_FLAGS,
      ...CLOUD_FLAGS,
    ],
    examples: [
      ["Scan a cluster and the AWS region that it runs in", "teardown scan kubernetes aws@eu-west-1"],
      ["Save a list of what has been unused for a week", "teardown scan openstack --stale-after 7d --out leaks.yaml"],
    ],
  },
  {
    name: "graph",
    argument: "<FILE>",
    completes: "files",
    summary: "draw a plan or a run",
    description:
      "Draw a plan or a run as a graph. FILE is a saved plan, a journal or the id of a run. This command contacts no cloud.",
    flags: [
      {
        flags: "-o, --out <FILE>",
        description: "write to this file, whose extension chooses the format: .html, .svg, .dot or .mmd",
      },
      {
        flags: "--format <FORMAT>",
        description: "draw the graph in this format",
        choices: ["html", "svg", "dot", "mermaid"],
      },
      STATE_DIR_FLAG,
    ],
    examples: [
      ["Make an interactive page that works offline", "teardown graph plan.json --out plan.html"],
      ["Print a diagram for a pull request", "teardown graph plan.json --format mermaid"],
      ["See which steps of a run took the time", "teardown graph 20261225-142110 --out run.html"],
    ],
  },
  {
    name: "runs",
    argument: "[ID]",
    summary: "list past runs, or show one",
    description:
      "List past runs from their journals. Given a run's id, or its first characters, show who changed what and when.",
    flags: [
      {
        flags: "--prune <DURATION>",
        description: "remove the journals of the runs that ended at least this long ago",
        repeated: "refuse",
      },
      JSON_FLAG,
      VERBOSE_FLAG,
      STATE_DIR_FLAG,
      REPORT_FLAG,
    ],
    examples: [
      ["List the latest runs", "teardown runs"],
      ["List every run as JSON, for a script", "teardown runs --json"],
      ["Remove the journals that are over a month old", "teardown runs --prune 30d"],
    ],
  },
  {
    name: "doctor",
    argument: "[PROVIDER...]",
    completes: "providers",
    summary: "check your credentials, and show which account they belong to",
    description:
      "Log in to each <provider>[@<scope>], and show which account, project, cluster or controller the credentials " +
      "belong to. With no argument, try every provider. This command changes nothing.",
    flags: [
      {
        flags: "--check",
        description:
          "for juju only: try every read call on each model, and report unexpected replies (the report has no names)",
      },
      JSON_FLAG,
      CONFIG_FLAG,
    ],
    examples: [
      ["Check every provider", "teardown doctor"],
      ["Check one entry of clouds.yaml", "teardown doctor openstack@prod"],
      ["Check that a Juju controller replies as teardown expects", "teardown doctor juju --check"],
    ],
  },
  {
    name: "controller",
    summary: "run the Kubernetes operator",
    description:
      "Carry out Teardown objects, hook the deletion of Machines, and sweep stale VolumeAttachments, in the cluster " +
      "of the current context or of this pod. It runs until SIGTERM, and logs JSON lines to stderr.",
    flags: [...CONTROLLER_FLAGS, ...CLOUD_FLAGS],
    examples: [
      ["Teardown objects, each approved first", "teardown controller --allow aws@eu-west-1 --require-approval"],
      ["OpenShift Machines too", "teardown controller --allow openstack@prod --machines openshift-machine-api"],
    ],
  },
  {
    name: "demo",
    argument: "[SCENARIO]",
    completes: "scenarios",
    summary: "try teardown on a simulated cloud",
    description:
      "Plan and apply against a simulated cloud. The demo needs no credentials and makes no network requests.",
    flags: [
      { flags: "--list", description: "list the scenarios" },
      { flags: "-o, --out <FILE>", description: "save the plan to a file that teardown graph can read" },
      { flags: "--json", description: "print one JSON event per line, as apply does" },
      VERBOSE_FLAG,
    ],
    examples: [
      ["Tear down one machine", "teardown demo"],
      ["List the other scenarios", "teardown demo --list"],
    ],
  },
  {
    name: "completions",
    argument: "<SHELL>",
    completes: "shells",
    summary: "print a completion script for bash, zsh or fish",
    description: "Print a completion script for bash, zsh or fish.",
    flags: [],
    examples: [
      ["In ~/.bashrc", "source <(teardown completions bash)"],
      ["In ~/.zshrc, after compinit", "source <(teardown completions zsh)"],
      ["In ~/.config/fish/config.fish", "teardown completions fish | source"],
    ],
  },
];
