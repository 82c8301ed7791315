import { isBuiltin } from "node:module";
import { expect, test } from "vitest";
import { type Module, manifest, parseModule, ROOT, readModules } from "../../scripts/modules.ts";
import { awsPackagesIn } from "./aws-packages.ts";

const inner = [
  "src/model/",
  "src/access/",
  "src/planner/",
  "src/discovery/",
  "src/resume/",
  "src/executor/",
  "src/journal/",
];
const outer = ["src/index.ts", "src/model/", "providers/*/index.ts"];

/** What each part may import besides itself. The first that matches a file decides, and `*` is one name. */
const RULES: [part: string, allowed: string[]][] = [
  ["src/model/", []],
  ["src/access/", ["src/model/"]],
  ["src/planner/", ["src/model/"]],
  ["src/discovery/", ["src/model/", "src/access/", "src/planner/"]],
  ["src/resume/", ["src/model/", "src/access/", "src/planner/", "src/discovery/", "src/journal/"]],
  ["src/executor/", ["src/model/", "src/access/", "src/planner/", "src/discovery/", "src/journal/"]],
  ["src/journal/", ["src/model/"]],
  ["src/operations/", inner],
  ["src/*.ts", [...inner, "src/operations/"]],
  ["src/cli/commands/demo.ts", [...outer, "src/cli/", "sandbox/index.ts"]],
  // It completes the names of the demos.
  ["src/cli/commands/completions.ts", [...outer, "src/cli/", "sandbox/index.ts"]],
  ["src/cli/commands/controller.ts", [...outer, "src/cli/", "src/controller/"]],
  ["src/cli/", [...outer, "src/journal/read.ts"]],
  ["src/controller/", [...outer, "providers/*/operator/index.ts", "providers/common/"]],
  ["providers/common/", ["src/model/"]],
  ["providers/kit/", ["src/model/", "providers/common/"]],
  ...["aws", "openstack", "kubernetes", "juju"].map((name): [string, string[]] => [
    `providers/${name}/`,
    ["src/model/", "providers/common/", "providers/kit/index.ts"],
  ]),
  ["sandbox/", ["src/model/"]],
];

const within = (path: string) => (part: string) =>
  new RegExp(`^${part.replaceAll(".", "\\.").replace("*", "[^/]+")}`).test(path);

const bindingsOf = ({ imports, reexports }: Module) => [...imports, ...reexports];

function breaches(modules: Map<string, Module>) {
  const found = [...modules].flatMap(([path, module]) => {
    const rule = RULES.find(([part]) => within(path)(part));
    if (!rule) return `${path} has no rule`;
    const forbidden = bindingsOf(module).filter(({ from, ours }) => ours && !rule.flat().some(within(from)));
    return forbidden.map(({ from }) => `${path} imports ${from}`);
  });
  return [...new Set(found)];
}

/** The build copies it into the package. */
const INLINED = "@dagrejs/dagre";

const shipped = readModules("src", "providers", "sandbox");

test("each part imports only what lies below it", () => {
  expect(breaches(shipped)).toEqual([]);
});

test.each([
  ["src/model/a.ts", 'import type {\n  A,\n  B,\n} from "../access/b.ts";'],
  ["src/planner/a.ts", 'export * from "../executor/b.ts";'],
  ["src/cli/a.ts", 'const b = await import("../../providers/aws/api/client.ts");'],
  ["src/cli/a.ts", 'import { World } from "../../sandbox/index.ts";'],
  ["providers/aws/a.ts", 'import "../openstack/index.ts";'],
  ["sandbox/a.ts", 'import * as b from "../providers/common/http.ts";'],
  ["src/new/a.ts", ""],
])("a breach in %s is found: %j", (path, source) => {
  expect(breaches(new Map([[path, parseModule(path, source)]]))).toHaveLength(1);
});

test("the package depends on exactly the packages that it imports, and what it pins", () => {
  const outside = [...shipped.values()].flatMap(bindingsOf).filter(({ from, ours }) => !ours && !isBuiltin(from));
  const names = new Set(outside.map(({ from }) => /^(@[^/]+\/)?[^/]+/.exec(from)![0]));
  const pinned = Object.keys(awsPackagesIn(ROOT));
  const unimported = Object.keys(manifest.dependencies).filter((name) => !names.has(name));
  expect([...names].filter((name) => !(name in manifest.dependencies))).toEqual([INLINED]);
  expect(unimported.filter((name) => !pinned.includes(name))).toEqual([]);
  expect(unimported.filter((name) => name.startsWith("@aws-sdk/client-"))).toEqual([]);
});

// The SDK drops old versions of Node in minor releases, and its clients take its other packages by a range. npm ignores
// a shrinkwrap in a tarball or a git URL, but it does reuse a direct dependency wherever that fits.
test("every package of the AWS SDK is pinned in package.json, and not only its clients", () => {
  expect(manifest.dependencies).toMatchObject(awsPackagesIn(ROOT));
});

/** Every module that one leads to, however indirectly. */
function reachedFrom(path: string, modules: Map<string, Module>) {
  const importsOf = (each: string) => (modules.has(each) ? bindingsOf(modules.get(each)!) : []);
  const reached = new Set(importsOf(path).map(({ from }) => from));
  for (const each of reached) for (const { from } of importsOf(each)) reached.add(from);
  return reached;
}

test("the engine, the command line and the kit have no import cycle, even of types", () => {
  const paths = [...shipped.keys()].filter((path) => /^(src|providers\/kit)\//.test(path));
  expect(paths.filter((path) => reachedFrom(path, shipped).has(path))).toEqual([]);
});

const isKind = (path: string) => /^providers\/\w+\/kinds\/(?!index\.ts)/.test(path);
const kindsWithSiblings = (modules: Map<string, Module>) =>
  [...modules.keys()].filter((path) => isKind(path) && [...reachedFrom(path, modules)].some(isKind));

test("no kind imports a sibling, directly or through another module", () => {
  expect(kindsWithSiblings(shipped)).toEqual([]);
  const planted = {
    "providers/aws/kinds/ec2/vpc.ts": 'import { inside } from "../../inside.ts";',
    "providers/aws/inside.ts": 'import type { Subnet } from "./kinds/ec2/subnet.ts";',
  };
  const modules = new Map(Object.entries(planted).map(([path, source]) => [path, parseModule(path, source)]));
  expect(kindsWithSiblings(modules)).toEqual(["providers/aws/kinds/ec2/vpc.ts"]);
});
