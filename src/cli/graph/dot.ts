import { diagrammer } from "./diagram.ts";
import { plain } from "./markup.ts";
import { type Fate, type Picture, SIGNS } from "./picture.ts";

const LOOKS: Readonly<Record<Fate, string>> = {
  deleted: 'style="filled" color="#cf222e" fillcolor="#fff1f0"',
  changed: 'style="filled,dashed,rounded" color="#9a6700" fillcolor="#fff8dc"',
  kept: 'shape=ellipse style="filled" color="#1a7f37" fillcolor="#e9fbee"',
};

/** Graphviz reads backslash escapes and HTML entities in a label. */
function quoted(...lines: readonly string[]): string {
  return `"${lines.map((line) => plain(line).replace(/[\\"]/g, "\\$&").replaceAll("&", "&amp;")).join("\\n")}"`;
}

/** Never folded: this is the format for other tools. */
export function toDot({ items, groups, chain, verdict }: Picture): string {
  const { boxes, arrows } = diagrammer(chain)(items, Number.POSITIVE_INFINITY);
  const clusters = groups.flatMap((group, at) => [
    `  subgraph cluster_${at} {`,
    `    label=${quoted(group.title)} color="#afb8c1"`,
    ...group.items.map(({ index, fate, address, name, hold }) => {
      const label = quoted(`${hold ? "! held:" : SIGNS[fate]} ${boxes[index]?.action}`, name);
      return `    n${index} [label=${label} tooltip=${quoted(address)} ${LOOKS[fate]}]`;
    }),
    "  }",
  ]);
  const edges = arrows.map(
    ({ from, to, reason, onChain, loss }) =>
      `  n${from} -> n${to} [label=${quoted(reason)}${onChain ? " penwidth=3" : ""}${loss ? " style=dotted" : ""}]`,
  );
  return [
    "digraph teardown {",
    `  graph [label=${quoted(verdict)} labelloc=t rankdir=LR fontname=Helvetica]`,
    "  node [shape=box fontname=Helvetica fontsize=11]",
    "  edge [fontname=Helvetica fontsize=9]",
    ...clusters,
    ...edges,
    "}\n",
  ].join("\n");
}
