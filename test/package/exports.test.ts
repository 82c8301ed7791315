import { expect, test } from "vitest";
import { entryPoints, type Module, parseModule, readModules } from "../../scripts/modules.ts";

/** Exports that no module imports and no entry point offers. A type may be exported for its own file's signatures. */
function deadExports(modules: Map<string, Module>, entries: string[]) {
  const used = new Set<string>();
  const use = (path: string, name: string) => {
    if (used.has(`${path} ${name}`)) return;
    used.add(`${path} ${name}`);
    for (const each of modules.get(path)?.reexports ?? []) {
      if (each.as === "*") use(each.from, name);
      else if (name === "*" || name === each.as) use(each.from, each.name);
    }
  };
  for (const path of entries) use(path, "*");
  for (const { imports } of modules.values()) for (const { from, name } of imports) use(from, name);

  return [...modules].flatMap(([path, { declarations, reexports }]) => {
    const mentioned = (name: string) =>
      declarations.some((other) => other.name !== name && new RegExp(`\\b${name}\\b`).test(other.text));
    const names = [
      ...declarations.flatMap(({ name, exported, isType }) => (exported && !(isType && mentioned(name)) ? name : [])),
      ...reexports.flatMap(({ as }) => (as === "*" ? [] : as)),
    ];
    return used.has(`${path} *`) ? [] : names.map((name) => `${path} ${name}`).filter((each) => !used.has(each));
  });
}

test("no export is dead", () => {
  const modules = readModules("src", "providers", "sandbox", "scripts", "bench", "test");
  const dead = deadExports(
    modules,
    entryPoints.map(({ path }) => path),
  );
  expect(dead.filter((each) => !/^(test|bench)\//.test(each))).toEqual([]);
});

test("a dead export is found, also behind a re-export", () => {
  const sources = {
    "index.ts": 'import { a } from "./all.ts";\nexport const open = a;',
    "all.ts": 'export * from "./a.ts";\nexport { b as c } from "./a.ts";',
    "a.ts": "export type In = 1;\nexport type Out = 2;\nexport const a: In = b();\nexport function b() {}",
  };
  const modules = new Map(Object.entries(sources).map(([path, source]) => [path, parseModule(path, source)]));
  expect(deadExports(modules, ["index.ts"])).toEqual(["all.ts c", "a.ts Out", "a.ts b"]);
});
