import { existsSync, readdirSync, readFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { describe, expect, it } from "vitest";
import { cliFor } from "../cli/harness.ts";
import { ROOT } from "../support/cli.ts";
import { hasExamples, withRealOutput, wordsOf } from "./transcripts.ts";

const files = ["README.md", ...readdirSync(join(ROOT, "docs")).map((name) => `docs/${name}`)];
const pages = files
  .filter((file) => file.endsWith(".md"))
  .map((file) => ({ file, text: readFileSync(join(ROOT, file), "utf8") }));

/** The anchors that GitHub gives to a page's headings. */
const anchorsOf = (text: string) =>
  [...text.matchAll(/^#+ (.*)/gm)].map(([, title]) =>
    title!
      .toLowerCase()
      .replace(/[^\w -]/g, "")
      .replaceAll(" ", "-"),
  );

describe("the manual", () => {
  it.each(pages.filter(({ text }) => hasExamples(text)))(
    "$file: the commands do what they say, and print what is shown (npm run transcripts updates that)",
    async ({ file, text }) => expect(await withRealOutput(text)).toMatchFileSnapshot(join(ROOT, file)),
  );

  it("uses only commands and flags that exist", async () => {
    const cli = cliFor("machine");
    const code = pages.flatMap(({ text }) => [
      ...text.matchAll(/```(?:sh|console)\n([\s\S]*?)```|`(teardown [^`\n]+)`/g),
    ]);
    const inCode = code
      .flatMap(([, block, span]) => (block ?? span!).split("\n"))
      .flatMap((line) => /^(?:\$ )?(teardown [a-z]+[^|]*)/.exec(line)?.[1] ?? []);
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

  it("links only to files and headings that exist", () => {
    const broken = pages.flatMap(({ file, text }) =>
      [...text.matchAll(/\]\((?!https?:)([^)#]*)(?:#([^)]*))?\)/g)].flatMap(([link, target, anchor]) => {
        const path = target ? join(ROOT, dirname(file), target) : join(ROOT, file);
        const exists = existsSync(path) && (!anchor || anchorsOf(readFileSync(path, "utf8")).includes(anchor));
        return exists ? [] : `${file} ${link}`;
      }),
    );
    expect(broken).toEqual([]);
  });
});
