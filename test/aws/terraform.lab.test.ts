import { execFile } from "node:child_process";
import { mkdirSync, mkdtempSync, readFileSync, symlinkSync } from "node:fs";
import { join } from "node:path";
import { promisify } from "node:util";
import { EC2 } from "@aws-sdk/client-ec2";
import { expect, it, onTestFinished } from "vitest";
import { BIN, ROOT } from "../support/cli.ts";

const MACHINES = process.env.TEARDOWN_TERRAFORM_MACHINES ?? "3";
const PORT = "16567";

// Terraform's script empties the account that it uses, so it gets a moto of its own.
it.runIf(process.env.TEARDOWN_LAB_LARGE === "1")("a stack made by Terraform goes through its state file", async () => {
  const labs = process.env.TEARDOWN_LAB_DIR ?? "/tmp/teardown-lab";
  const dir = mkdtempSync(join(process.env.HOME!, "terraform-"));
  const script = (path: string, env: object, ...args: string[]) =>
    promisify(execFile)(join(ROOT, path), args, { env: { ...process.env, ...env }, maxBuffer: 2 ** 26 });
  await script("bench/peers/terraform-baseline.sh", { HOME: process.env.TEARDOWN_REAL_HOME }, "install");
  for (const lab of ["moto", "terraform"]) {
    mkdirSync(join(dir, lab));
    symlinkSync(join(labs, lab, "tools"), join(dir, lab, "tools"));
  }
  const own = {
    TEARDOWN_MOTO_DIR: join(dir, "moto"),
    TEARDOWN_TERRAFORM_DIR: join(dir, "terraform"),
    TEARDOWN_MOTO_PORT: PORT,
  };
  const baseline = async (...args: string[]) =>
    JSON.parse((await script("bench/peers/terraform-baseline.sh", own, ...args)).stdout);
  onTestFinished(async () => void (await script("test/lab/moto.sh", own, "down")));

  const { vpcId, state } = await baseline("create", MACHINES);
  const ec2 = new EC2({ region: "us-east-1", endpoint: `http://127.0.0.1:${PORT}` });
  const Filters = [{ Name: "vpc-id", Values: [vpcId] }];
  await ec2.createNetworkInterface({ SubnetId: (await ec2.describeSubnets({ Filters })).Subnets![0]!.SubnetId });
  const written = readFileSync(state, "utf8");

  const apply = ["apply", "--from-terraform", state, "--yes", "--state-dir", join(dir, "runs")];
  const { left, ...cost } = await baseline("measure", process.execPath, BIN, ...apply);
  console.info(JSON.stringify(cost));
  expect(Object.values(left)).toEqual(Array(9).fill(0));
  expect((await ec2.describeNetworkInterfaces({ Filters })).NetworkInterfaces).toEqual([]);
  expect(readFileSync(state, "utf8")).toBe(written);
});
