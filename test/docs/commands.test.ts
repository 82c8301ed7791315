import { existsSync, readdirSync, readFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { describe, expect, it } from "vitest";
import { cliFor } from "../cli/harness.ts";
import { ROOT } from "../support/cli.ts";

const files = ["README.md", ...readdirSync(join(ROOT, "docs")).map((name) => `docs/${name}`)];
const pages = files
  .filter((file) => file.endsWith(".md"))
  .map((file) => ({ file, text: readFileSync(join(ROOT, file), "utf8") }));

const wordsOf = (line: string) =>
  line
    .replace(/\s+#.*/, "")
    .trim()
    .split(/\s+/)
    .slice(1);

describe("the manual", () => {
  // A block after <!-- sandbox: NAME --> runs, in order, in that demo's world.
  const blocks = pages.flatMap(({ file, text }) =>
    [...text.matchAll(/<!-- sandbox: (\S+) -->\n```sh\n(.*?)\n```/gs)].map(([, name, script]) => ({
      file,
      name: name!,
      script: script!,
    })),
  );

  it.each(blocks)("$file: the commands for $name do what they say", async ({ name, script }) => {
    const cli = cliFor(name);
    for (const line of script.split("\n")) {
      const writes = cli.writes().length;
      const { code, stdout, stderr } = await cli.run(wordsOf(line), { stdin: "yes\n", tty: ["stdin", "stderr"] });
      expect(code, `${line}\n${stdout}${stderr}`).toBe(Number(/# exit (\d+)/.exec(line)?.[1] ?? 0));
      expect(cli.writes().length > writes, line).toBe(/^teardown (apply|free)/.test(line));
    }
  });

  it("uses only commands and flags that exist", async () => {
    const cli = cliFor("machine");
    const lines = pages.flatMap(({ text }) =>
      [...text.matchAll(/(?:^|`)(teardown [a-z]+[^`\n|]*)(?:`|$)/gm)].map(([, line]) => line!),
    );
    const inCode = lines.filter((line) => / -|:|^teardown \w+$/.test(line) && !/[.,] |\.$/.test(line));
    expect(inCode.length).toBeGreaterThan(30);
    for (const line of inCode) {
      const [name, ...words] = wordsOf(line);
      const { stdout } = await cli.run([name!, "--help"]);
      expect(stdout, line).toContain(`teardown ${name}`);
      for (const flag of words.filter((word) => /^--?[a-z]/.test(word)))
        expect(stdout, line).toContain(flag.split("=")[0]);
    }
  });

  it("shows the plan that the demo really prints", async () => {
    const shown = /```text\n(.*?)```/s.exec(pages[0]!.text)![1]!.split("\n");
    const printed = (await cliFor("machine").run("demo")).stdout.replace(/ {2}openstack@\S+/g, "").split("\n");
    expect(printed).toEqual(expect.arrayContaining(shown));
  });

  it("links only to files that exist", () => {
    for (const { file, text } of pages) {
      for (const [, target] of text.matchAll(/\]\((?!https?:)([^)#]+)/g)) {
        expect(existsSync(join(ROOT, dirname(file), target!)), `${file} links to ${target}`).toBe(true);
      }
    }
  });
});
