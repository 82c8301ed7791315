import { readdirSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { beforeAll, describe, expect, test } from "vitest";
import { entryPoints, manifest } from "../../scripts/modules.ts";
import { ROOT } from "../support/cli.ts";
import { installer, run } from "./install.ts";

const PROGRAM = `
${entryPoints.map(({ specifier }, at) => `export * as entry${at} from "${specifier}";`).join("\n")}
import { createTeardown, type Plan } from "${manifest.name}";
import { aws } from "${manifest.name}/aws";
import { juju } from "${manifest.name}/juju";
import { kubernetes } from "${manifest.name}/kubernetes";
import { openstack } from "${manifest.name}/openstack";
import { connectInProcess, MemoryJournals, scenarios, VirtualClock, World } from "${manifest.name}/testing";

for (const scenario of scenarios.filter(({ name }) => /^(machine|ec2-machine|dead-node|juju-offers)$/.test(name))) {
  const clock = new VirtualClock();
  const world = new World(clock);
  const { clouds, request } = scenario.build(world);
  const providers = [aws(), openstack(), kubernetes(), juju()];
  const teardown = createTeardown({ providers, journals: new MemoryJournals(), ...connectInProcess(world, clouds) });
  const plan: Plan = await clock.run(teardown.plan(request));
  // @ts-expect-error The types are real ones, and not any.
  plan.stepz;
  console.log(scenario.name, (await clock.run(teardown.apply(plan))).outcome);
  world.stop();
}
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

  test("the command runs the demo, and draws its plan", async () => {
    const teardown = (...args: string[]) => run(project, [join(project, "node_modules/.bin/teardown"), ...args]);
    expect(await teardown("--version")).toContain(manifest.version);
    expect(await teardown("demo", "--out", "plan.json")).toMatch(/own account: [1-9]\d* vanished/);
    await teardown("graph", "plan.json", "--out", "plan.html");
    expect(readFileSync(join(project, "plan.html"), "utf8")).toMatch(/<style>.*worker-3-trunk.*<script>/s);
  });

  test("a strict TypeScript program compiles against every entry point, and runs with every provider", async () => {
    const compilerOptions = { strict: true, module: "nodenext", target: "es2023", lib: ["es2023"], types: ["node"] };
    writeFileSync(join(project, "program.ts"), PROGRAM);
    writeFileSync(join(project, "tsconfig.json"), JSON.stringify({ compilerOptions, files: ["program.ts"] }));
    await run(project, [join(ROOT, "node_modules/.bin/tsc")]);
    expect(await run(project, [process.execPath, "program.js"])).toBe(
      "machine done\nec2-machine done\ndead-node done\njuju-offers done\n",
    );
  });
});
