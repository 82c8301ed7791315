import { readFileSync } from "node:fs";
import { join } from "node:path";

/** The version of each package of the AWS SDK that a project's lock file has for production. A second copy has its path. */
export function awsPackagesIn(project: string): Record<string, string> {
  const lock = JSON.parse(readFileSync(join(project, "package-lock.json"), "utf8"));
  const packages = Object.entries<{ version: string; dev?: boolean }>(lock.packages);
  return Object.fromEntries(
    packages
      .filter(([path, { dev }]) => !dev && /@(aws|aws-sdk|smithy)\/[^/]+$/.test(path))
      .map(([path, { version }]) => [path.replace("node_modules/", ""), version]),
  );
}
