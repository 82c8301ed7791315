// CI runs this on the oldest Node that is supported, and again on the newest.
import { tmpdir } from "node:os";
import { join } from "node:path";
import { EKS } from "@aws-sdk/client-eks";
import { IAM } from "@aws-sdk/client-iam";
import { expect, onTestFinished, test } from "vitest";
import { motoRegion, unique } from "../aws/moto.ts";
import { installer, run } from "./install.ts";

const install = installer();

const INSTALLS = {
  "globally from a tarball": async () => install.globally(await install.tarball()),
  // It takes minutes, and the slow suite also installs from a git URL.
  ...(process.env.TEARDOWN_LAB_LARGE && {
    "in a project from a git URL": async () =>
      join(await install.inProject(await install.gitUrl()), "node_modules/.bin/teardown"),
  }),
};

test.each(Object.entries(INSTALLS))(
  "installed %s, the command runs the demo, and deletes an EKS cluster on moto but not the one beside it",
  async (_, installed) => {
    const command = await installed();
    const moto = await motoRegion("sa-east-1");
    onTestFinished(moto.close);
    const teardown = (...args: string[]) => run(tmpdir(), [command, ...args], moto.env);
    expect(await teardown("demo")).toMatch(/reports [1-9]\d* resources? gone/);

    const [eks, iam] = [new EKS(moto.config), new IAM(moto.config)];
    const inventory = async () => [...(await moto.inventory()), ...(await eks.listClusters({})).clusters!];
    const cluster = async () => {
      const name = unique("blue");
      const mark = { Key: `kubernetes.io/cluster/${name}`, Value: "owned" };
      const owned = { [mark.Key]: mark.Value };
      const { VpcId, subnets } = await moto.network(owned);
      const { instance, data } = await moto.machine(subnets[0], undefined, false);
      await moto.tag([instance, data], owned);
      const Statement = [{ Effect: "Allow", Principal: { Service: "eks.amazonaws.com" }, Action: "sts:AssumeRole" }];
      const AssumeRolePolicyDocument = JSON.stringify({ Version: "2012-10-17", Statement });
      const { Role } = await iam.createRole({ RoleName: name, AssumeRolePolicyDocument, Tags: [mark] });
      await eks.createCluster({ name, roleArn: Role!.Arn, resourcesVpcConfig: { subnetIds: subnets } });
      expect(await inventory()).toEqual(expect.arrayContaining([VpcId, instance, name]));
      return name;
    };
    const apply = (name: string) => teardown("apply", `aws:cluster/${name}`, "--include", "data", "--yes");

    const atFirst = await inventory();
    const neighbour = await cluster();
    const withNeighbour = await inventory();
    const doomed = await cluster();
    await apply(doomed);
    expect(await inventory()).toEqual(withNeighbour);
    await expect(iam.getRole({ RoleName: doomed })).rejects.toThrow(/not found/);
    await apply(neighbour);
    expect(await inventory()).toEqual(atFirst);
  },
);
