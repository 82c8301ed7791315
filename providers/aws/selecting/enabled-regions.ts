import type { AwsContext } from "../api/client.ts";
import { ec2 } from "../services/ec2.ts";

const describeRegions = ec2.action("DescribeRegions");

export async function regionsOf(
  { client }: AwsContext,
  input: { AllRegions?: true },
): Promise<Record<"enabled" | "disabled", string[]>> {
  const { Regions = [] } = await describeRegions.send({ client: client.inRegion(client.region) }, input);
  const named = (isEnabled: boolean): string[] =>
    Regions.flatMap(({ RegionName = [], OptInStatus }) =>
      (OptInStatus !== "not-opted-in") === isEnabled ? RegionName : [],
    );
  return { enabled: named(true), disabled: named(false) };
}

export function enabledRegions(context: AwsContext): Promise<string[]> {
  return context.once("regions", async () => (await regionsOf(context, {})).enabled);
}
