import { readFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { aws } from "../../providers/aws/index.ts";
import { terraformTargets } from "../../src/cli/input/terraform.ts";
import { samplesDir } from "../support/lab.ts";
import { emptyAws, fileWith } from "./harness.ts";

const SECRET = "hunter2-secret";
type Resource = readonly [mode: string, type: string, attributes: object];

const FORMATS = {
  state: (resources: Resource[]) => ({
    version: 4,
    outputs: { password: { value: SECRET } },
    resources: resources.map(([mode, type, attributes]) => ({ mode, type, instances: [{ attributes }] })),
  }),
  "show -json": (resources: Resource[]) => {
    const [first, ...nested] = resources.map(([mode, type, values]) => ({ mode, type, values }));
    const child_modules = [{ child_modules: [{ resources: nested }] }];
    return { format_version: "1.0", values: { root_module: { resources: [first], child_modules } } };
  },
};

test.each(Object.entries(FORMATS))("a %s deletes what it manages, and leaks no secret", async (_, format) => {
  const { run, cloud, names, journals } = emptyAws();
  const volume = (name: string) => ({ id: cloud.build.volume({ name }), user_data: SECRET });
  const text = JSON.stringify(
    format([
      ["managed", "aws_ebs_volume", volume("ours")],
      ["managed", "aws_ebs_volume", volume("ours-in-a-module")],
      ["data", "aws_ebs_volume", volume("only-read")],
      ["data", "aws_ami_ids", { id: "1" }],
      ["managed", "aws_db_instance", { id: "db-1", password: SECRET }],
    ]),
  );
  const path = fileWith(text, "state.json");
  const { code, stdout, stderr } = await run(["apply", "--from-terraform", path, "--yes", "--debug"]);
  expect([code, names()]).toEqual([0, ["only-read"]]);
  expect(stdout).toContain("Terraform types: aws_db_instance (1).");
  expect([stdout, stderr, ...journals.texts.values()].join()).not.toContain(SECRET);
  expect(readFileSync(path, "utf8")).toBe(text);
});

test.each([
  [`{\n"password": ${SECRET}}`, ":2: this is not valid JSON"],
  ['{"version": 3, "modules": []}', "format 4"],
  ['{"format_version": "1.2", "planned_values": {}}', "a Terraform plan, not a state"],
  ['{"encrypted_data": "x"}', "encrypted"],
  ['{"format_version": "1.0"}', "names no resources"],
  ['{"version": 4, "resources": {}}', "not a list"],
  [JSON.stringify(FORMATS.state([["managed", "random_id", {}]])), "handles none of its types: random_id (1)"],
])("%.40s is refused without being quoted", async (stdin, message) => {
  const { code, stderr } = await emptyAws().run("plan --from-terraform -", { stdin });
  expect([code, stderr]).toEqual([2, expect.stringContaining(message)]);
  expect(stderr).not.toContain("hunter");
});

const samples = samplesDir("Terraform states");
test.skipIf(!samples)("a state that Terraform wrote, and its show -json, name the same things", () => {
  const [state, shown] = ["stack-3.tfstate", "stack-3.show.json"].map((name) =>
    terraformTargets({ name, text: readFileSync(join(samples!, "terraform", name), "utf8") }, [aws()]),
  );
  expect(shown).toEqual(state);
  expect(state!.warnings).toEqual([]);
  expect(state!.targets.filter((target) => target.startsWith("aws@us-east-1:instance/i-"))).toHaveLength(3);
});
