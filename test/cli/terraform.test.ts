import { readFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { aws } from "../../providers/aws/index.ts";
import { selectFromState } from "../../src/cli/input/terraform.ts";
import { samplesDir } from "../support/lab.ts";
import { emptyAws, fileWith, twoMachines } from "./harness.ts";

const SECRET = "hunter2-secret";
type Resource = readonly [mode: string, type: string, attributes: object, alias?: string];

const FORMATS = {
  state: (resources: Resource[]) => ({
    version: 4,
    outputs: { password: { value: SECRET } },
    resources: resources.map(([mode, type, attributes, alias = ""], at) => ({
      mode,
      type,
      name: `r${at}`,
      provider: `provider["aws"]${alias}`,
      instances: [{ attributes }],
    })),
  }),
  "show -json": (resources: Resource[]) => {
    const [first, ...nested] = resources.map(([mode, type, values], at) => ({
      address: `${type}.r${at}`,
      mode,
      type,
      values,
    }));
    const child_modules = [{ child_modules: [{ resources: nested }] }];
    return { format_version: "1.0", values: { root_module: { resources: [first], child_modules } } };
  },
};

test.each(Object.entries(FORMATS))("a %s deletes what it manages, and leaks no secret", async (_, format) => {
  const { run, cloud, names, journals } = emptyAws();
  const volume = (name: string) => ({
    id: cloud.build.volume({ name }),
    availability_zone: "eu-west-1a",
    user_data: SECRET,
  });
  const text = JSON.stringify(
    format([
      ["managed", "aws_ebs_volume", volume("ours")],
      ["managed", "aws_ebs_volume", volume("ours-in-a-module")],
      ["data", "aws_ebs_volume", volume("only-read")],
      ["data", "aws_ami_ids", { id: "1" }],
      ["managed", "aws_redshift_cluster", { id: "db-1", password: SECRET }],
    ]),
  );
  const path = fileWith(text, "state.json");
  const { code, stdout, stderr } = await run(["apply", "--from-terraform", path, "--yes", "--debug"]);
  expect([code, names()]).toEqual([0, ["only-read"]]);
  expect(stdout).toContain("does not handle their Terraform type: aws_redshift_cluster.r4.");
  expect([stdout, stderr, ...journals.texts.values()].join()).not.toContain(SECRET);
  expect(readFileSync(path, "utf8")).toBe(text);
});

test.each([
  [`{\n"password": ${SECRET}}`, ":2: this is not valid JSON"],
  ['{"version": 3, "modules": []}', "format 4"],
  ['{"format_version": "1.2", "planned_values": {}}', "a Terraform plan, not a state"],
  ['{"encrypted_data": "x"}', "encrypted"],
  ['{"format_version": "1.0"}', "the state has no resources"],
  ['{"version": 4, "resources": {}}', "not a list"],
  [
    JSON.stringify(FORMATS.state([["managed", "random_id", {}]])),
    "would delete none of the state's resources: random_id.r0",
  ],
])("%.40s is refused without being quoted", async (stdin, message) => {
  const { code, stderr } = await emptyAws().run("plan --from-terraform -", { stdin });
  expect([code, stderr]).toEqual([2, expect.stringContaining(message)]);
  expect(stderr).not.toContain("hunter");
});

const arn = (path: string, region = "eu-west-1", account = "123456789012") =>
  `arn:aws:ec2:${region}:${account}:${path}`;
const managed = (type: string, attributes: object, alias?: string): Resource => ["managed", type, attributes, alias];
const applying = (cli: Pick<ReturnType<typeof emptyAws>, "run">, state: object, ...flags: string[]) =>
  cli.run(["apply", "--from-terraform", "-", "--yes", ...flags], { stdin: JSON.stringify(state) });

test.each(Object.entries(FORMATS))("a %s of another account is refused", async (_, format) => {
  const aws = emptyAws();
  const id = "vpc-0123456789abcdef0";
  const { code, stderr } = await applying(
    aws,
    format([managed("aws_vpc", { id, arn: arn(`vpc/${id}`, "eu-west-1", "210987654321") })]),
  );
  expect([code, stderr]).toEqual([4, expect.stringMatching(/belongs to 210987654321.*account 123456789012/)]);
});

test.each(Object.entries(FORMATS))(
  "a %s gives the region of what has no ARN, whatever the shell's",
  async (_, format) => {
    const aws = emptyAws();
    const build = aws.cloud.buildIn("us-east-2");
    const vpc = build.vpc();
    const table = build.defaultsOf(vpc).routeTable;
    build.route(table, "10.9.0.0/16", "tgw-0123456789abcdef0");
    const [group, ip] = [build.securityGroup({ vpc, name: "doomed" }), build.address({ name: "ip" })];
    const state = format([
      managed("aws_security_group", { id: group, arn: arn(`security-group/${group}`, "us-east-2") }),
      managed("aws_eip", { id: ip, network_border_group: "us-east-2" }),
      managed("aws_default_route_table", { id: table, vpc_id: vpc, arn: arn(`route-table/${table}`, "us-east-2") }),
      managed("aws_route", { route_table_id: table, destination_cidr_block: "10.9.0.0/16" }),
    ]);
    expect([(await applying(aws, state)).code, aws.names()]).toEqual([0, ["default"]]);
    expect(aws.writes().map(({ action }) => action)).toContain("DeleteRoute");
  },
);

test("a resource takes the region of its own provider block, and else the region is asked for", async () => {
  const aws = emptyAws();
  const build = aws.cloud.buildIn("us-east-2");
  const [key, ip] = [build.keyPair({ name: "key" }), build.address({ name: "ip" })];
  const witness = managed("aws_key_pair", { key_pair_id: key, arn: arn("key-pair/key", "us-east-2") });
  const [beside, aliased] = [managed("aws_eip", { id: ip }), managed("aws_eip", { id: ip }, ".far")];
  for (const state of [FORMATS.state([witness, aliased]), FORMATS["show -json"]([witness, beside])]) {
    const { code, stderr } = await applying(aws, state);
    expect([code, stderr]).toEqual([2, expect.stringMatching(/aws_eip.r1.*--state-scope aws@REGION/)]);
  }
  const plan = (state: object, flags = "") =>
    aws.run(`plan --from-terraform - --json${flags}`, { stdin: JSON.stringify(state) });
  const told = await plan(FORMATS.state([witness, aliased]), " --state-scope aws@us-east-2");
  expect(told.stdout).toContain(`deleted:aws@us-east-2:address/${ip}`);
  expect([(await applying(aws, FORMATS.state([witness, beside]))).code, aws.names()]).toEqual([0, []]);
});

test("skip_destroy and final_snapshot are honoured, and all that stays is named", async () => {
  const aws = emptyAws();
  const { build, state } = aws.cloud;
  const instance = build.instance();
  const [attached, copied, plain] = [build.volume({ instance }), build.volume(), build.volume()];
  const volume = (id: string, final_snapshot = false) =>
    managed("aws_ebs_volume", { id, arn: arn(`volume/${id}`), final_snapshot });
  const { code, stdout } = await applying(
    aws,
    FORMATS.state([
      volume(attached),
      managed("aws_volume_attachment", { volume_id: attached, instance_id: instance, skip_destroy: true }),
      volume(copied, true),
      volume(plain),
      managed("aws_lb_listener", { load_balancer_arn: "someone-else's" }),
      managed("aws_security_group_rule", { security_group_id: "sg-01234567", security_group_rule_id: "" }),
      managed("aws_ec2_tag", { resource_id: plain }),
    ]),
  );
  expect(code).toBe(0);
  expect([attached, copied, plain].map((id) => state.volumes.get(id)?.attachments.length)).toEqual([
    1,
    undefined,
    undefined,
  ]);
  expect(state.snapshots.all()).toMatchObject([{ volumeId: copied, state: "completed" }]);
  expect(stdout.match(/(?<=aws_\w+\.)r\d/g)?.sort()).toEqual(["r0", "r1", "r4", "r5"]);
});

test.each([
  [{ tenant_id: "another-project" }, /belongs to another-project/],
  [{ region: "RegionTwo" }, /region RegionTwo/],
  [{}, /does not say which account or project.*--state-scope openstack@/],
])("an OpenStack state that may be of another place is refused (%j)", async (place, message) => {
  const id = "6a1c4f0e-7c7b-4c61-9a55-0d3f1b2a9e10";
  const { code, stderr } = await applying(
    twoMachines(),
    FORMATS.state([managed("openstack_networking_port_v2", { id, ...place })]),
  );
  expect([code, stderr]).toEqual([4, expect.stringMatching(message)]);
});

test("a state that names no account is done once that place is confirmed", async () => {
  const state = FORMATS.state([managed("aws_eip", { id: "eipalloc-01234567", region: "eu-west-1" })]);
  expect((await applying(emptyAws(), state)).code).toBe(4);
  expect((await applying(emptyAws(), state, "--state-scope", "aws@eu-west-1")).code).toBe(0);
});

test("--state-scope does not pass for a way to narrow a state", async () => {
  const aws = emptyAws();
  const id = aws.cloud.build.volume();
  const state = FORMATS.state([managed("aws_ebs_volume", { id, arn: arn(`volume/${id}`) })]);
  expect([(await applying(aws, state, "--state-scope", "aws@us-east-2")).code, aws.writes()]).toEqual([2, []]);
});

test("a key pair of the same name is neither the state's, nor a sign of the right cloud", async () => {
  const site = twoMachines();
  const { name, fingerprint } = site.cloud.build.keyPair("deployer");
  const stateWith = (key: object, id: string) =>
    FORMATS.state([
      managed("openstack_compute_keypair_v2", { name, ...key }),
      managed("openstack_compute_instance_v2", { id }),
    ]);
  const elsewhere = stateWith({ fingerprint }, "6a1c4f0e-7c7b-4c61-9a55-0d3f1b2a9e10");
  expect([(await applying(site, elsewhere)).code, site.writes()]).toEqual([4, []]);
  const keys = () => site.cloud.items().filter(({ address }) => address.includes(":key-pair/")).length;
  expect([(await applying(site, stateWith({ fingerprint: "00:11" }, site.worker.server.id))).code, keys()]).toEqual([
    0, 1,
  ]);
  const next = site.cloud.build.machine("worker-5").server.id;
  expect([(await applying(site, stateWith({ fingerprint }, next))).code, keys()]).toEqual([0, 0]);
});

test("a fleet goes only if Terraform would terminate its instances", async () => {
  const aws = emptyAws();
  const [ended, spared] = ["ended", "spared"].map((name) => aws.cloud.build.fleet({ name }));
  const fleet = (id = "", terminate_instances = true) =>
    managed("aws_ec2_fleet", { id, arn: arn(`fleet/${id}`), terminate_instances });
  expect((await applying(aws, FORMATS.state([fleet(ended), fleet(spared, false)]))).code).toBe(0);
  expect(aws.names().filter((name) => /ended|spared/.test(name))).toEqual(["spared"]);
});

const samples = samplesDir("Terraform states");
test.skipIf(!samples)("a state that Terraform wrote, and its show -json, name the same things", () => {
  const [state, shown] = ["stack-3.tfstate", "stack-3.show.json"].map((name) =>
    selectFromState({ name, text: readFileSync(join(samples!, "terraform", name), "utf8") }, [aws()]),
  );
  expect(shown).toEqual(state);
  expect(state!.warnings).toEqual([]);
  expect(state!.targets.filter((target) => target.startsWith("aws@us-east-1:instance/i-"))).toHaveLength(3);
});
