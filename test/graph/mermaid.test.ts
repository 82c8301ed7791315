import { parse } from "mermaid";
import { expect, test } from "vitest";
import { renderGraph } from "../../src/cli/graph/index.ts";
import { everywhere, fan, fleet, HOSTILE, planOf, providers } from "./plans.ts";

test.each([
  ["an empty plan", { plan: planOf([]) }],
  ["one machine", { plan: fleet(1), providers }],
  ["the most machines that are not stacked", { plan: fleet(9), providers }],
  ["a stacked plan", { plan: fleet(100), providers }],
  ["many kinds", { plan: fan(120), providers }],
  ...[HOSTILE, "end", "", "`a`", 'a"] --> b', "名前 ☃"].map(
    (name) => [`the name ${JSON.stringify(name)}`, everywhere(name)] as const,
  ),
])("Mermaid's parser takes %s", async (_, input) => {
  expect(await parse(renderGraph(input, "mermaid"))).toMatchObject({
    diagramType: expect.stringMatching(/^flowchart/),
  });
});

test("Mermaid's parser would refuse a label that broke out of its quotes", async () => {
  const drawn = renderGraph(everywhere("NAME"), "mermaid");
  await expect(parse(drawn.replace("NAME", 'a"]b['))).rejects.toThrow();
});
