import { execFileSync } from "node:child_process";
import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { fileURLToPath } from "node:url";
import { ROOT } from "./modules.ts";

const HEADER = "# Rendered from deploy/chart by `npm run manifests`. Change the chart, and not this file.\n";

/** Each of the kustomization's files is the chart's template of that name, with these values. */
const VALUES: Readonly<Record<string, readonly string[]>> = {
  "deployment.yaml": [],
  "rbac.yaml": ["createNamespace=true", "machines={*}"],
  "credentials-rbac.yaml": ["credentials.namespaces={openshift-machine-api}"],
  "clusters-rbac.yaml": ["clusters={*}", "credentials.namespaces={*}"],
  "clusters-policy.yaml": ["clusters={*}", "credentials.namespaces={*}"],
  "sweep-rbac.yaml": ["sweep.mode=report"],
  "sweep-delete-rbac.yaml": ["sweep.mode=delete"],
  "monitoring.yaml": ["serviceMonitor.enabled=true", "alerts.enabled=true"],
};

/** By path from the root. It needs helm, which is why `npm run generate` does not do it. */
export function renderManifests(helm: string): [path: string, text: string][] {
  return Object.entries(VALUES).map(([file, values]) => {
    const release = ["teardown", join(ROOT, "deploy/chart"), "--namespace", "teardown-system"];
    const args = [
      "template",
      ...release,
      "--show-only",
      `templates/${file}`,
      ...values.flatMap((each) => ["--set", each]),
    ];
    const documents = execFileSync(helm, args, { encoding: "utf8" })
      .split(/^---\n# Source: .*\n/m)
      .map((text) => text.trim())
      // A RoleBinding would be for a namespace that only the user knows.
      .filter((text) => text && !text.includes('namespace: "openshift-machine-api"'));
    return [`deploy/${file}`, `${HEADER}${documents.join("\n---\n")}\n`];
  });
}

if (process.argv[1] === fileURLToPath(import.meta.url)) {
  for (const [path, text] of renderManifests(process.env.HELM ?? "helm")) writeFileSync(join(ROOT, path), text);
}
