import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { GENERATED } from "./generated.ts";
import { ROOT } from "./modules.ts";

for (const [path, make] of Object.entries(GENERATED)) writeFileSync(join(ROOT, path), await make());
