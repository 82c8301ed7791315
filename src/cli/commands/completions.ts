import { scenarios } from "../../../sandbox/index.ts";
import { InputError } from "../../index.ts";
import { suggest } from "../../model/text.ts";
import { COMMANDS } from "../command-table.ts";
import { EXIT } from "../exit.ts";
import { DEBUG_FLAG, type FlagSpec, type Flags } from "../flags.ts";
import { type Host, printLines } from "../host.ts";
import { providerNames } from "../providers.ts";

/** What a shell offers: paths, or these words. */
type Offer = "paths" | readonly string[];

interface Flag {
  /** The long name is last. */
  readonly names: readonly string[];
  readonly description: string;
  readonly repeatable: boolean;
  /** Undefined if it takes no value. */
  readonly value: Offer | undefined;
}

interface Completable {
  readonly name: string;
  readonly summary: string;
  readonly flags: readonly Flag[];
  readonly argument: Offer;
}

function flagOf({ flags, description, choices, repeated }: FlagSpec): Flag {
  const placeholder = /<(.+)>/.exec(flags)?.[1];
  const offer = /^(FILE|DIR|PROGRAM)$/i.test(placeholder ?? "") ? "paths" : (choices ?? []);
  return {
    names: flags.split(/[ ,]+/).filter((word) => word.startsWith("-")),
    // Leaves out the default, and what any of the three shells would read as syntax.
    description: description.replace(/ \(.*\)$|['`\\[\]]/g, ""),
    repeatable: repeated === "collect",
    value: placeholder === undefined ? undefined : offer,
  };
}

function bash(commands: readonly Completable[]): string[] {
  const words = (offer: readonly string[]): string => `COMPREPLY=($(compgen -W "${offer.join(" ")}" -- "$word"))`;
  const reply = (offer: Offer): string => (offer === "paths" ? "compopt -o default 2>/dev/null" : words(offer));
  return [
    "_teardown() {",
    `  local word=\${COMP_WORDS[COMP_CWORD]} previous=\${COMP_WORDS[COMP_CWORD-1]}`,
    "  COMPREPLY=()",
    `  if ((COMP_CWORD == 1)); then ${words([...commands.map(({ name }) => name), "--help", "--version"])}; return; fi`,
    `  case \${COMP_WORDS[1]} in`,
    ...commands.flatMap(({ name, flags, argument }) => [
      `    ${name})`,
      "      case $previous in",
      ...flags.flatMap(({ names, value }) => (value ? `        ${names.join("|")}) ${reply(value)}; return ;;` : [])),
      "      esac",
      `      if [[ $word == -* ]]; then ${words(flags.flatMap(({ names }) => names))}; else ${reply(argument)}; fi ;;`,
    ]),
    "  esac",
    "}",
    "complete -F _teardown teardown",
  ];
}

function zsh(commands: readonly Completable[]): string[] {
  const action = (offer: Offer): string => (offer === "paths" ? "_files" : offer.length ? `(${offer.join(" ")})` : " ");
  const specs = ({ names, description, repeatable, value }: Flag): string[] =>
    names.map((name) => `'${repeatable ? "*" : ""}${name}[${description}]${value ? `:value:${action(value)}` : ""}'`);
  return [
    "#compdef teardown",
    "_teardown() {",
    "  if ((CURRENT == 2)); then",
    `    local -a subcommands=(${commands.map(({ name, summary }) => `'${name}:${summary}'`).join(" ")})`,
    "    _describe command subcommands",
    "    return",
    "  fi",
    "  shift words; ((CURRENT--))",
    "  case $words[1] in",
    ...commands.flatMap(({ name, flags, argument }) => [
      `    ${name}) _arguments \\`,
      ...flags.flatMap(specs).map((spec) => `      ${spec} \\`),
      `      '*:argument:${action(argument)}' ;;`,
    ]),
    "  esac",
    "}",
    'if [[ $funcstack[1] == _teardown ]]; then _teardown "$@"; else compdef _teardown teardown; fi',
  ];
}

function fish(commands: readonly Completable[]): string[] {
  const offered = (offer: Offer): string => (offer === "paths" ? "-F" : `-f -a '${offer.join(" ")}'`);
  const option = (name: string): string => (name.startsWith("--") ? `-l ${name.slice(2)}` : `-s ${name.slice(1)}`);
  return commands.flatMap(({ name, summary, flags, argument }) => {
    const within = `complete -c teardown -n '__fish_seen_subcommand_from ${name}'`;
    return [
      `complete -c teardown -n __fish_use_subcommand -f -a ${name} -d '${summary}'`,
      `${within} ${offered(argument)}`,
      ...flags.map(
        ({ names, description, value }) =>
          `${within} ${names.map(option).join(" ")}${value ? ` -r ${offered(value)}` : ""} -d '${description}'`,
      ),
    ];
  });
}

const SHELLS = new Map(Object.entries({ bash, zsh, fish }));

export async function run([shell = ""]: readonly string[], _flags: Flags, host: Host): Promise<number> {
  const shells = [...SHELLS.keys()];
  const script = SHELLS.get(shell);
  if (!script)
    throw new InputError("unknown-shell", `There are no completions for "${shell}". ${suggest(shell, shells)}`);
  const offers = {
    files: "paths",
    providers: providerNames(host),
    scenarios: scenarios.map(({ name }) => name),
    shells,
  } as const;
  const everywhere = [DEBUG_FLAG, { flags: "--help", description: "show flags and examples" }];
  const commands = COMMANDS.map(({ name, summary, flags, completes }) => ({
    name,
    summary,
    flags: [...flags, ...everywhere].map(flagOf),
    argument: completes ? offers[completes] : [],
  }));
  printLines(host.stdout, script(commands));
  return EXIT.ok;
}
