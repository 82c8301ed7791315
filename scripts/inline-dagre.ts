// The last step of a build. dagre installs as 2.4 MB, of which the graph's layout needs one self-contained file of 50 kB.
import { readFileSync, writeFileSync } from "node:fs";

const PACKAGE = "@dagrejs/dagre";
const FOLDER = "dist/src/cli/graph";

const read = (path: string): string => readFileSync(path, "utf8");
const code = read(`node_modules/${PACKAGE}/dist/dagre.esm.js`).replace(/^\/\/# sourceMappingURL=.*$/m, "");
writeFileSync(`${FOLDER}/dagre.js`, `/*! dagre and graphlib\n${read(`node_modules/${PACKAGE}/LICENSE`)}*/\n${code}`);
writeFileSync(`${FOLDER}/layout.js`, read(`${FOLDER}/layout.js`).replace(`"${PACKAGE}"`, '"./dagre.js"'));
