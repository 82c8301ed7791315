import { readdirSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { beforeAll, describe, expect, test } from "vitest";
import { entryPoints, manifest } from "../../scripts/modules.ts";
import { ROOT } from "../support/cli.ts";
import { awsPackagesIn } from "./aws-packages.ts";
import { installer, run } from "./install.ts";

const PROGRAM = `
${entryPoints.map(({ specifier }, at) => `export * as entry${at} from "${specifier}";`).join("\n")}
import { createTeardown, type Plan } from "${manifest.name}";
import { aws } from "${manifest.name}/aws";
import { juju } from "${manifest.name}/juju";
import { kubernetes } from "${manifest.name}/kubernetes";
import { openstack } from "${manifest.name}/openstack";
import * as testing from "${manifest.name}/testing";

const clock = new testing.VirtualClock();
const world = new testing.World(clock);
const [account, project] = [new testing.AwsSandbox(world), new testing.OpenStackSandbox(world)];
const [cluster, controller] = [new testing.KubernetesSandbox(world), new testing.JujuSandbox(world)];
project.build.machine("web");
cluster.add.node("worker");
controller.addModel("maas", "shop").deploy("db");
const outside = testing.connectInProcess(world, [account, project, cluster, controller]);
const teardown = createTeardown({ providers: [aws(), openstack(), kubernetes(), juju()], ...outside });
for (const target of [account.build.instance(), "openstack:server/web", "kubernetes:node/worker", "juju:model/shop"]) {
  const request = { targets: [target] };
  const plan: Plan = await clock.run(teardown.plan(request));
  // @ts-expect-error The types are real ones, and not any.
  plan.stepz;
  let result = await clock.run(teardown.reconcile(request, undefined));
  for (let calls = 0; !result.done && calls < 200; calls++) {
    await clock.advance(result.requeueAfterMs);
    result = await clock.run(teardown.reconcile(request, result.state));
  }
  console.log(plan.clouds[0]?.provider, result.status.reason);
}
world.stop();
`;

const install = installer();

describe.each([
  ["npm pack", install.tarball],
  ["a git URL", install.gitUrl],
])("installed from %s", (_, source) => {
  let project: string;
  beforeAll(async () => {
    project = await install.inProject(await source());
  });

  test("the package holds the build and the examples, and no source or test", () => {
    const shipped = readdirSync(join(project, "node_modules", manifest.name));
    const expected = ["CHANGELOG.md", "LICENSE", "deploy", "dist", "package.json", "plans"];
    expect(shipped.filter((name) => !["README.md", "node_modules"].includes(name)).sort()).toEqual(expected);
  });

  test("it takes at most 120 MB of disk, and has just the AWS packages that were tested", async () => {
    const [kibibytes] = (await run(project, ["du", "-sk", "node_modules"])).split("\t");
    expect(Number(kibibytes) / 1024).toBeLessThanOrEqual(120);
    expect(awsPackagesIn(project)).toEqual(awsPackagesIn(ROOT));
  });

  test("the command runs the demo, and draws its plan", async () => {
    const teardown = (...args: string[]) => run(project, [join(project, "node_modules/.bin/teardown"), ...args]);
    expect(await teardown("--version")).toContain(manifest.version);
    expect(await teardown("demo", "--out", "plan.json")).toMatch(/cloud reports [1-9]\d* resources? gone/);
    await teardown("graph", "plan.json", "--out", "plan.html");
    expect(readFileSync(join(project, "plan.html"), "utf8")).toMatch(/<style>.*worker-3-trunk.*<script>/s);
  });

  test("a strict TypeScript program compiles against every entry point, and runs with every provider", async () => {
    const nodeTypes = { types: ["node"], typeRoots: [join(ROOT, "node_modules/@types")] };
    const compilerOptions = { strict: true, module: "nodenext", target: "es2023", lib: ["es2023"], ...nodeTypes };
    writeFileSync(join(project, "program.ts"), PROGRAM);
    writeFileSync(join(project, "tsconfig.json"), JSON.stringify({ compilerOptions, files: ["program.ts"] }));
    await run(project, [join(ROOT, "node_modules/.bin/tsc")]);
    expect(await run(project, [process.execPath, "program.js"])).toBe(
      "aws Done\nopenstack Done\nkubernetes Done\njuju Done\n",
    );
  });
});
