import { readFileSync } from "node:fs";
import { join } from "node:path";
import { obtain } from "../src/model/collections.ts";
import { compareText } from "../src/model/text.ts";
import { type Binding, entryPoints, type Module, parseModule, ROOT } from "./modules.ts";

const HEADER = `The public API: each entry point's exports, then every declaration that they lead to, without comments.
A change here is a change for programs that embed the library. Written by \`npm run generate\`.`;

function builtDeclarations(path: string): string {
  return readFileSync(join(process.env.TEARDOWN_DIST ?? join(ROOT, "dist"), path.replace(/\.ts$/, ".d.ts")), "utf8");
}

export function apiReport(entries = entryPoints, read = builtDeclarations): string {
  const modules = new Map<string, Module>();
  const load = (path: string): Module => obtain(modules, path, () => parseModule(path, read(path)));
  const exportsOf = (path: string): string[] => [
    ...load(path).declarations.flatMap(({ name, exported }) => (exported ? name : [])),
    ...load(path).reexports.flatMap(({ from, as }) => (as === "*" ? exportsOf(from) : as)),
  ];

  // By name and not by file, so that moving a declaration changes nothing.
  const reached = new Map<string, { name: string; text: string }>();
  const reach = (path: string, name: string, bindings: readonly Binding[]): void => {
    const { declarations, imports } = load(path);
    const text = declarations.flatMap((each) => (each.name === name ? each.text : [])).join("\n");
    if (text && !reached.has(`${path} ${name}`)) {
      const bare = text.replace(/^(export )?(declare )?/gm, "").replace(/import\("\.[^"]*"\)\.|^ *#private;\n/gm, "");
      reached.set(`${path} ${name}`, { name, text: bare });
      const words = text.replace(/"[^"\n]*"|[\w$]+\??(?=[:(])/g, "").match(/[\w$]+/g);
      for (const word of new Set(words)) reach(path, word, imports);
    }
    for (const { from, ours, as, name: there } of text ? [] : bindings) {
      if (!ours) continue;
      if (as === name) reach(from, there, load(from).reexports);
      else if (as === "*" && exportsOf(from).includes(name)) reach(from, name, load(from).reexports);
    }
  };

  const lists = entries.map(({ specifier, path }) => {
    const names = [...new Set(exportsOf(path))].sort();
    for (const name of names) reach(path, name, load(path).reexports);
    return [`== ${specifier}`, ...names].join("\n");
  });
  const sorted = [...reached.values()].sort((a, b) => compareText(a.name, b.name) || compareText(a.text, b.text));
  return `${[HEADER, ...lists, "== Declarations", ...sorted.map(({ text }) => text)].join("\n\n")}\n`;
}
