import { expect, onTestFinished, test } from "vitest";
import { EVERYTHING, motoRegion } from "../aws/moto.ts";
import { installer, run } from "./install.ts";

const install = installer();

test("installed globally, the command deletes a VPC with a machine on moto, and not the VPC beside it", async () => {
  const moto = await motoRegion("sa-east-1");
  onTestFinished(moto.close);
  const { prefix, teardown } = await install.globally(await install.tarball());
  const apply = (vpc: string) => run(prefix, [teardown, "apply", `aws:vpc/${vpc}`, ...EVERYTHING, "--yes"], moto.env);

  const atFirst = await moto.inventory();
  const neighbour = await moto.network();
  const withNeighbour = await moto.inventory();
  const { VpcId, subnets } = await moto.network();
  const { instance } = await moto.machine(subnets[0]);
  expect(await moto.inventory()).toEqual(expect.arrayContaining([VpcId, instance]));

  await apply(VpcId);
  expect(await moto.inventory()).toEqual(withNeighbour);
  await apply(neighbour.VpcId);
  expect(await moto.inventory()).toEqual(atFirst);
});
