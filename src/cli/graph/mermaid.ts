import { diagrammer } from "./diagram.ts";
import { plain } from "./markup.ts";
import { type Fate, type Picture, SIGNS } from "./picture.ts";

/** Mermaid refuses more than 500 edges or 50,000 characters. */
const MOST_BOXES = 100;
const MOST_ARROWS = 250;
const BRACKETS: Readonly<Record<Fate, readonly [string, string]>> = {
  deleted: ["[", "]"],
  changed: ["(", ")"],
  kept: ["([", "])"],
};

/** A label may hold HTML, Markdown, icons and directives, so all but plain signs become entity codes. */
function quoted(...lines: readonly string[]): string {
  const encode = (sign: string): string => `#${sign.codePointAt(0)};`;
  return `"${lines.map((line) => plain(line).replace(/[^\p{L}\p{N} ,.'()/×·−-]/gu, encode)).join("<br>") || " "}"`;
}

export function toMermaid({ items, groups, chain }: Picture): string {
  const edges = items.reduce((sum, item) => sum + item.incoming.length, 0);
  const most = edges > MOST_ARROWS ? 0 : MOST_BOXES;
  const { boxes, arrows, folded } = diagrammer(chain)(items, most);
  const nodes = boxes.map(({ fate, action, name, held }, at) => {
    const [open, close] = BRACKETS[fate];
    return `n${at}${open}${quoted(`${held ? "! held:" : SIGNS[fate]} ${action}`, name)}${close}:::${fate}`;
  });
  const grouped = (): string[] =>
    groups.flatMap((group, at) => [
      `subgraph g${at}[${quoted(group.title)}]`,
      ...group.items.map(({ index }) => `  ${nodes[index]}`),
      "end",
    ]);
  const lines = [
    ...(folded ? nodes : grouped()),
    ...arrows.map(
      ({ from, to, reason, onChain, loss }) =>
        `n${from} ${loss ? "-.->" : onChain ? "==>" : "-->"}|${quoted(reason)}| n${to}`,
    ),
    "classDef deleted stroke:#cf222e",
    "classDef changed stroke:#bf8700,stroke-dasharray:5 3",
    "classDef kept stroke:#2da44e",
  ];
  return `flowchart LR\n${lines.map((line) => `  ${line}\n`).join("")}`;
}
