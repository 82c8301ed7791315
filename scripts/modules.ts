// Reads imports and exports by pattern. TypeScript 7 has no compiler API, and the formatter keeps their shape regular.
import { readdirSync, readFileSync } from "node:fs";
import { join, posix } from "node:path";
import { fileURLToPath } from "node:url";

export const ROOT = fileURLToPath(new URL("..", import.meta.url));

export interface Binding {
  /** A path from the root for a module of ours, or else the package's name. */
  readonly from: string;
  readonly ours: boolean;
  /** The name there, or `*` for all of them. */
  readonly name: string;
  readonly as: string;
}

export interface Declaration {
  readonly name: string;
  readonly exported: boolean;
  readonly isType: boolean;
  readonly text: string;
}

export interface Module {
  readonly imports: readonly Binding[];
  readonly reexports: readonly Binding[];
  readonly declarations: readonly Declaration[];
}

const CLAUSE = /^(import|export) (?:type )?((?:\w+, )?\{[^}]*\}|\*(?: as \w+)?|\w+) from "([^"]+)"/gm;
const WHOLE = /(?:^import |\bimport\(\s*)"([^"]+)"(?:\)\.([A-Z]\w*))?/gm;
const DECLARATION =
  /^(export )?(?:declare |abstract |async )*(interface|type|class|function\*?|const|let|enum|namespace) ([\w$]+)/;

export function parseModule(path: string, source: string): Module {
  const text = source.replace(/^ *\/\*[\s\S]*?\*\/ *\n?|^ *\/\/.*\n/gm, "");
  const bind = (specifier: string, name: string, as = name): Binding => {
    const ours = specifier.startsWith(".");
    return {
      from: ours ? posix.join(posix.dirname(path), specifier).replace(/\.js$/, ".ts") : specifier,
      ours,
      name,
      as,
    };
  };
  const imports = [...text.matchAll(WHOLE)].map(([, specifier, name]) => bind(specifier!, name ?? "*"));
  const reexports: Binding[] = [];
  for (const [, keyword, clause, specifier] of text.matchAll(CLAUSE)) {
    const entries = clause!.split(/[{},]/).flatMap((entry) => entry.trim().replace(/^type /, "") || []);
    for (const [name, as] of entries.map((entry) => entry.split(" as "))) {
      (keyword === "import" ? imports : reexports).push(bind(specifier!, name!, as));
    }
  }
  const declarations = text.split(/\n(?=[a-z])/).flatMap((statement) => {
    const [, exported, keyword, name] = DECLARATION.exec(statement) ?? [];
    const isType = keyword === "interface" || keyword === "type";
    return name ? { name, exported: exported !== undefined, isType, text: statement.trimEnd() } : [];
  });
  return { imports, reexports, declarations };
}

/** Every TypeScript module under these folders, by its path from the root. */
export function readModules(...folders: string[]): Map<string, Module> {
  const paths = folders.flatMap((folder) =>
    readdirSync(join(ROOT, folder), { recursive: true, encoding: "utf8" }).map((path) => `${folder}/${path}`),
  );
  const read = (path: string): [string, Module] => [path, parseModule(path, readFileSync(join(ROOT, path), "utf8"))];
  return new Map(
    paths
      .filter((path) => path.endsWith(".ts"))
      .sort()
      .map(read),
  );
}

export const manifest: {
  name: string;
  version: string;
  exports: Record<string, string>;
  dependencies: Record<string, string>;
} = JSON.parse(readFileSync(join(ROOT, "package.json"), "utf8"));

/** What a program may import, and the source of each. */
export const entryPoints = Object.entries(manifest.exports)
  .filter(([, target]) => target.endsWith(".js"))
  .map(([subpath, target]) => ({
    specifier: manifest.name + subpath.slice(1),
    path: target.replace(/^\.\/dist\/(.*)\.js$/, "$1.ts"),
  }));
