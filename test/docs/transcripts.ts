// The manual's examples. A code block that follows `<!-- sandbox: NAME -->` runs, in order, in that demo's world.
// In a `console` block each command begins with "$ ", and the output under it is written from here.
//   <!-- sandbox: vpc; omit: Deleted|Why -->   leaves out the paragraphs of output that begin with those words
//   <!-- sandbox: continued -->                goes on in the world of the page's previous block
// A command must exit 0, unless it ends in a comment such as "# exit 4".
import { expect } from "vitest";
import { localUser } from "../../src/model/local-user.ts";
import { cliFor, scratch, TERMINAL } from "../cli/harness.ts";

const BLOCK = /(<!-- sandbox: ([\w-]+)(?:; omit: (.+?))? -->\n```(sh|console)\n)([\s\S]*?)(?=\n```)/g;
const FILE_NAME = /^[\w-]+\.(json|yaml|html)$/;
/** A paragraph of output that is longer than the one is cut to about the other. */
const [MOST_LINES, LEAST_LINES] = [16, 5];
const NOTE = /^ {6}(?!\d)/;
const CUT = "...";
const USER = "user@host";

type Cli = ReturnType<typeof cliFor>;

export const hasExamples = (page: string): boolean => page.search(BLOCK) >= 0;

/** The arguments of a `teardown` command. */
export function wordsOf(line: string): string[] {
  const words = line.replace(/\s+#.*/, "").match(/'[^']*'|\S+/g) ?? [];
  return words.slice(1).map((word) => word.replace(/^'(.*)'$/, "$1"));
}

/** Returns what a terminal would show. */
async function run(cli: Cli, line: string, inFolder: (name?: string) => string): Promise<string> {
  const words = wordsOf(line).map((word) => (FILE_NAME.test(word) ? inFolder(word) : word));
  const writes = cli.writes().length;
  let printed = "";
  const { code } = await cli.run(words, {
    ...{ stdin: "yes\n", tty: TERMINAL, env: { TERM: "dumb" } },
    onPrint: (text) => (printed += text),
  });
  expect(code, `${line}\n${printed}`).toBe(Number(/# exit (\d+)/.exec(line)?.[1] ?? 0));
  const mayChange = /^teardown (apply|free)/.test(line) && code !== 2 && code !== 4;
  expect(cli.writes().length > writes, line).toBe(mayChange);
  return printed
    .replaceAll(`${inFolder()}/`, "")
    .replaceAll(localUser(), USER)
    .replace(/\bBY +(?=TARGETS)/, "BY".padEnd(USER.length + 2))
    .replace(/(Type yes.*: )/, "$1yes\n")
    .replace(/(was made at )\S+/g, "$12030-01-01T00:00:00Z")
    .replaceAll(/ +$/gm, "");
}

/** Keeps a long paragraph's first entries, each with all of its notes. */
function beginningOf(paragraph: string): string {
  const lines = paragraph.split("\n");
  const end = lines.findIndex((line, at) => at >= LEAST_LINES && !NOTE.test(line));
  return lines.length > MOST_LINES && end > 0 ? [...lines.slice(0, end), `  ${CUT}`].join("\n") : paragraph;
}

function shorten(output: string, omitted: string | undefined): string {
  const isOmitted = (paragraph: string): boolean => !!omitted && new RegExp(`^\\s*(${omitted})`).test(paragraph);
  const paragraphs = output
    .replace(/^\n+|\n+$/g, "")
    .split(/\n{2,}/)
    .map((paragraph) => (isOmitted(paragraph) ? CUT : beginningOf(paragraph)));
  return paragraphs.filter((paragraph, at) => paragraph !== CUT || paragraphs[at - 1] !== CUT).join("\n\n");
}

/** A change of pace moves the times in a run and the order of its parallel steps, and is no reason to edit a page. */
function withoutPace(transcript: string): string {
  const lines = transcript.replace(/\d{8}-\d+-\w+|\[\d+\/\d+\]|\b(?:[\d.]+(?:ms|s|m)\b ?)+/g, "").split("\n");
  return lines
    .map((line) => line.replace(/\s+/g, " ").trim())
    .filter((line) => !line.startsWith("waiting for"))
    .sort()
    .join("\n");
}

/** Runs a page's examples, and returns the page with the output that they really give. */
export async function withRealOutput(page: string): Promise<string> {
  const inFolder = scratch();
  const bodies: string[] = [];
  let cli: Cli | undefined;
  for (const [, , name, omitted, language, body] of page.matchAll(BLOCK)) {
    if (name !== "continued" || !cli) cli = cliFor(name!);
    const lines = body!.split("\n");
    const commands = language === "sh" ? lines : lines.flatMap((line) => /^\$ (.*)/.exec(line)?.[1] ?? []);
    const transcripts: string[] = [];
    for (const line of commands) transcripts.push(`$ ${line}\n${shorten(await run(cli, line, inFolder), omitted)}`);
    const real = transcripts.join("\n\n");
    bodies.push(language === "sh" || withoutPace(real) === withoutPace(body!) ? body! : real);
  }
  return page.replace(BLOCK, (_, opening: string) => `${opening}${bodies.shift()}`);
}
