import { createRequire } from "node:module";
import { Command, CommanderError, Option } from "commander";
import { InputError } from "../model/errors.ts";
import { suggest } from "../model/text.ts";
import { CODE } from "./command-code.ts";
import { COMMANDS, type CommandSpec } from "./command-table.ts";
import { EXIT, failureOf } from "./exit.ts";
import { DEBUG_FLAG, type FlagSpec, type Flags } from "./flags.ts";
import { type Host, printLines } from "./host.ts";
import { printableLines, styleFor } from "./views/style.ts";

const OVERVIEW = `
Examples:
  teardown demo                                     try teardown without credentials
  teardown plan openstack:server/worker-3           see what would be deleted
  teardown apply aws:vpc/vpc-0abc --cascade         delete a VPC and its contents, after you confirm
  teardown explain kubernetes:namespace/ci-412      find out why a namespace is stuck
  teardown free kubernetes:pod/shop/postgres-0      get a stuck pod running again

Exit codes:
  0          The command succeeded.
  1          The command could not run, for example because a login failed.
  2          An argument or an input file is not valid.
  3          Something is left, is stuck or could not be listed.
  4          teardown refused, for example because the plan has a blocker. Nothing was changed.
  130, 143   The command was interrupted by SIGINT or SIGTERM.`;

function optionFor(spec: FlagSpec): Option {
  const { choices, repeated, commas } = spec;
  const listed = choices ? `: ${choices.join(commas ? "," : ", ")}` : "";
  const option = new Option(spec.flags, `${spec.description}${listed}${repeated === "collect" ? " (repeatable)" : ""}`);
  if (spec.group) option.helpGroup(spec.group);
  if (!option.required) return option;
  const bad = (why: string): InputError => new InputError("bad-flag", `${option.long} ${why}`);
  return option.argParser((text: string, earlier: string | string[] | undefined) => {
    if (text === "") throw bad("was given an empty value. Is a shell variable unset?");
    // Commander would take `--keep --cascade` as keeping something called "--cascade".
    if (text.startsWith("--")) throw bad(`needs a value, but is followed by ${text}.`);
    if (repeated === "refuse" && earlier !== undefined) throw bad("may be given only once.");
    const values = commas ? text.split(",").map((value) => value.trim()) : [text];
    const wrong = values.find((value) => choices && !choices.includes(value));
    if (choices && wrong !== undefined) throw bad(`does not accept "${wrong}". ${suggest(wrong, choices)}`);
    return repeated === "collect" ? [...(earlier ?? []), ...values] : text;
  });
}

function buildProgram(host: Host, run: (spec: CommandSpec, command: Command) => Promise<void>): Command {
  const { version } = createRequire(import.meta.url)("teardown-orchestrator/package.json") as { version: string };
  const program = new Command("teardown")
    .description("Deletes cloud infrastructure in an order that works, finishes the job, and touches nothing else.")
    .version(version, "-V, --version", "print the version")
    .helpOption("-h, --help", "show this help")
    .helpCommand("help [COMMAND]", "show a command's flags and examples")
    .addOption(optionFor(DEBUG_FLAG))
    .addHelpText("after", OVERVIEW)
    .showHelpAfterError("To list the commands, run teardown --help. The command that deletes is teardown apply.")
    .exitOverride()
    .configureHelp({ showGlobalOptions: true })
    .configureOutput({
      writeOut: (text) => host.stdout.write(text),
      writeErr: (text) => host.stderr.write(text),
      outputError: (text) => printLines(host.stderr, printableLines(text.trimEnd().replace(/^error/, "Error"))),
      getOutHelpWidth: () => host.stdout.columns ?? 120,
    });
  for (const spec of COMMANDS) {
    const command = program.command(spec.name).summary(spec.summary).description(spec.description);
    if (spec.argument) command.argument(spec.argument);
    for (const flag of spec.flags) command.addOption(optionFor(flag));
    const examples = spec.examples.map(([what, line]) => `  # ${what}\n  ${line}`);
    command.addHelpText("after", `\nExamples:\n${examples.join("\n\n")}`);
    command.showHelpAfterError(`See teardown ${spec.name} --help.`).action(() => run(spec, command));
  }
  return program;
}

/** Runs one command line, and resolves with its exit code. */
export async function main(host: Host): Promise<number> {
  let exitCode: number = EXIT.ok;
  const program = buildProgram(host, async (spec, command) => {
    const { run } = await CODE[spec.name]();
    exitCode = await run(command.args, command.optsWithGlobals<Flags>(), host);
  });
  try {
    await program.parseAsync(host.argv, { from: "user" });
    return exitCode;
  } catch (error) {
    if (error instanceof CommanderError) return error.exitCode === 0 ? EXIT.ok : EXIT.badInput;
    const failure = failureOf(error, host.signal);
    const style = styleFor(host.stderr, host.env);
    const prefix = failure.outcome === "refused" ? "Refused:" : "Error:";
    const text = printableLines(failure.message).join("\n");
    printLines(host.stderr, [failure.outcome === "interrupted" ? text : `${style.red(prefix)} ${text}`]);
    if (failure.code === "bug" && program.opts<Flags>().debug && error instanceof Error) {
      printLines(host.stderr, printableLines(error.stack ?? ""));
    }
    return failure.exitCode;
  }
}
