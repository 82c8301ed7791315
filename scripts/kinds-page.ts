import { aws } from "../providers/aws/index.ts";
import { juju } from "../providers/juju/index.ts";
import { kubernetes } from "../providers/kubernetes/index.ts";
import { openstack } from "../providers/openstack/index.ts";
import type { Kind } from "../src/index.ts";
import { compareText } from "../src/model/text.ts";

const INTRODUCTION = `# Kinds

<!-- Written by \`npm run generate\` from the providers' own definitions. -->

This page lists every type of resource that teardown knows. Use a kind's name in an [address](cli.md#addresses), which is
written \`<provider>[@<scope>]:<kind>/<id>\`. The columns have these meanings:

- **Tested on** gives the most realistic system on which deleting this kind has been tested. \`real\` is the system's own
  software in a lab, \`moto\` is an independent imitation of AWS, and \`sandbox\` is only teardown's own simulation.
- **Goals** lists the states that a [step](concepts.md#what-a-plan-contains) can bring such a resource to. If \`deleted\` is
  not among them, teardown never deletes the resource itself.
- **Filters** lists the ways to find such a resource other than by its id: by name, with \`--tag\`, with \`--stale\`, or in
  a \`scan\`. Where a plan keeps the kind by default, it also gives the \`--include\` value that deletes it.`;

function row(kind: Kind): string[] {
  const filters = [
    kind.selectedBy?.includes("name") && "name",
    kind.selectedBy?.includes("tag") && "`--tag`",
    kind.selectedBy?.includes("stale") && "`--stale`",
    kind.diagnose && "`scan`",
    kind.category && `\`--include ${kind.category}\``,
  ];
  return [
    `\`${kind.name}\``,
    kind.summary.replace(/[|<]/g, "\\$&"),
    kind.testedOn,
    kind.isAlwaysLeft ? "" : Object.keys(kind.goals).join(", "),
    filters.filter(Boolean).join(", "),
  ];
}

/** Padded as the formatter would pad it. */
function table(head: readonly string[], rows: readonly string[][]): string {
  const widths = head.map((title, at) => Math.max(title.length, ...rows.map((cells) => cells[at]!.length)));
  return [head, widths.map((width) => "-".repeat(width)), ...rows]
    .map((cells) => `| ${cells.map((cell, at) => cell.padEnd(widths[at]!)).join(" | ")} |`)
    .join("\n");
}

export function kindsPage(): string {
  const sections = [aws(), openstack(), kubernetes(), juju()].map(({ name, kinds }) => {
    const rows = kinds.toSorted((a, b) => compareText(a.name, b.name)).map(row);
    return `## ${name}\n\n${table(["Kind", "What it is", "Tested on", "Goals", "Filters"], rows)}`;
  });
  return `${[INTRODUCTION, ...sections].join("\n\n")}\n`;
}
