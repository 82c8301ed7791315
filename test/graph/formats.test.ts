import { describe, expect, test } from "vitest";
import { diagrammer, thinned } from "../../src/cli/graph/diagram.ts";
import { renderGraph } from "../../src/cli/graph/index.ts";
import { arranger } from "../../src/cli/graph/layout.ts";
import { pictureOf } from "../../src/cli/graph/picture.ts";
import type { Step } from "../../src/index.ts";
import { at, everywhere, fleet, HOSTILE, planOf, providers, runOf, step } from "./plans.ts";

const FORMATS = ["html", "svg", "dot", "mermaid"] as const;
const told = (items: readonly { action: string; name: string }[]) => items.map((it) => `${it.action} ${it.name}`);

describe.each(FORMATS)("%s", (format) => {
  test("has each fate and each edge's reason, and no mark", () => {
    const drawn = renderGraph({ plan: fleet(1), providers }, format);
    for (const text of ["delete trunk", "stop server", "keep volume", "it boots the server", "it is a subport"]) {
      expect(drawn).toContain(text);
    }
    expect(drawn).not.toMatch(/mark port|marked first/);
  });

  test("lets no markup or control character of a name through", () => {
    const drawn = renderGraph(everywhere(HOSTILE), format);
    expect(drawn.replaceAll("\n", "")).not.toMatch(/[\p{Cc}\u202e\uffff]/u);
    if (format !== "dot") expect(drawn).not.toContain("<img");
  });

  test("draws an empty plan", () => {
    const drawn = renderGraph({ plan: planOf([]) }, format);
    expect(drawn).toMatch(/Nothing to delete|^flowchart/);
    expect(drawn).not.toMatch(/NaN|Infinity/);
  });
});

test.each([
  ["dot", /"(?:[^"\\\n]|\\["\\n])*"/g],
  ["mermaid", /"(?:[^"<>&`%|\\\n]|<br>)*"/g],
] as const)("in %s, a name changes nothing outside its quotes", (format, quoted) => {
  const structure = (name: string) => renderGraph(everywhere(name), format).replace(quoted, '""');
  expect(structure(HOSTILE)).toBe(structure("plain"));
});

test("steps are grouped under their machine, the rest under their container, and trouble comes first", () => {
  const blockers = [{ address: at("trunk/worker-2"), code: "locked", reason: "it is locked", remedy: "unlock it" }];
  const { groups } = pictureOf({ plan: { ...fleet(2), blockers }, providers });
  expect(groups.map(({ title, items }) => [title, items.length])).toEqual([
    ["server worker-2", 10],
    ["server worker-1", 10],
    ["project shop", 2],
  ]);
  expect(told(groups[0]!.items).filter((text) => !text.includes("worker-2"))).toEqual([]);
});

test("a plan's longest chain has the most steps, and a run's is what the run waited for", () => {
  const [a, slow] = [step("server/a"), step("server/slow")];
  const b = step("trunk/b", [[a, "after a"]]);
  const last = step("port/last", [
    [slow, "after slow"],
    [b, "after b"],
  ]);
  const plan = planOf([a, slow, b, last]);
  const events = runOf(plan, (each) => (each === slow ? 60_000 : 1000));
  expect(pictureOf({ plan }).chain.map(({ name }) => name)).toEqual(["a", "b", "last"]);
  expect(pictureOf({ plan, events }).chain.map(({ name }) => name)).toEqual(["slow", "last"]);
});

test("a link that vanishes by itself is folded, and its order and its other end remain", () => {
  const server = step("server/a");
  const attachment = step("volume-attachment/v", [[server, "it is detached"]], {
    ...{ origin: "link", implicit: true, via: server.address, changes: [at("volume/kept")] },
  });
  const kept = [{ address: at("volume/kept"), reason: "it holds data" }];
  const plan = planOf([server, attachment, step("port/p", [[attachment, "it is attached"]])], { kept });
  const [first, ...others] = pictureOf({ plan }).items;
  expect(first!.along).toEqual([attachment]);
  expect(told(others)).toEqual(["delete port p", "keep volume kept"]);
  expect(first!.outgoing.map(({ to }) => to)).toEqual(others);
  expect(renderGraph({ plan }, "dot")).toContain("delete volume-attachment");
  expect(renderGraph({ plan, events: runOf(plan, () => 1000) }, "svg")).toContain("delete volume-attachment");
});

test("where stacks wait for each other, the drawing still begins with what is deleted first", () => {
  const [stray, server] = [step("port/stray"), step("server/a")];
  const chain = [server];
  for (let n = 0; n < 45; n++) chain.push(step(`port/p-${n}`, [[chain.at(-1)!, "why"]]));
  const plan = planOf([stray, ...chain, step("server/b", [[stray, "why"]])]);
  const drawn = renderGraph({ plan }, "svg");
  const placeOf = (kind: string) => {
    const box = drawn.split('<g class="box').find((each) => each.includes(`>delete ${kind}<`))!;
    const [, x, y] = /translate\(([\d.]+)[ ,]([\d.]+)\)/.exec(box)!;
    return Number(x) + Number(y);
  };
  expect(placeOf("server")).toBeLessThan(placeOf("port"));
});

test("a killed run is not shown as finished", () => {
  const plan = planOf([step("server/a")]);
  const page = renderGraph({ plan, events: runOf(plan, () => 5000).slice(0, -1) }, "html");
  expect(page).toContain("No end recorded after 1s: 0 of 1 step done.");
  expect(page).toContain("unfinished, 1s");
});

test("thinning drops only the arrows that a longer path covers", () => {
  const steps: Step[] = [];
  for (let n = 0; n < 7; n++)
    steps.push(
      step(
        `port/${n}`,
        steps.map((first) => [first, "in turn"]),
      ),
    );
  const { items } = pictureOf({ plan: planOf([...steps, step("trunk/aside", [[steps[0]!, "aside"]])]) });
  const { arrows } = thinned(diagrammer([])(items));
  expect(arrows.map(({ from, to }) => `${from}${to}`)).toEqual(["01", "07", "12", "23", "34", "45", "56"]);
});

test("like shapes are laid out once", () => {
  const [arrange, size] = [arranger(), { width: 9, height: 9 }];
  const shape = () => ({ boxes: [size, size], arrows: [{ from: 0, to: 1, ...size }] });
  expect(arrange(shape())).toBe(arrange(shape()));
});

test("a large plan is stacked for SVG and Mermaid, and whole for dot", () => {
  const input = { plan: fleet(100), providers };
  expect(renderGraph(input, "svg")).toMatch(/delete port<.*?>× 200</);
  expect(renderGraph(input, "mermaid").split("\n").length).toBeLessThan(40);
  expect(renderGraph(input, "dot").match(/^ {4}n\d+ /gm)).toHaveLength(100 * 10 + 2);
});

test("one chain of 5,000 steps is drawn as one stack", () => {
  const steps = [step("port/0")];
  for (let n = 1; n < 5000; n++) steps.push(step(`port/${n}`, [[steps[n - 1]!, "in turn"]]));
  const page = renderGraph({ plan: planOf(steps) }, "html");
  expect(page.match(/role="button"/g)).toHaveLength(1);
  expect(page).toContain("<small>5000 steps</small>");
});
