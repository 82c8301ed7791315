import { defineProvider, InputError, type Provider, printable } from "../../src/model/index.ts";
import { UNSEARCHED_SERVICES } from "./caveats.ts";
import { AwsClient } from "./client/client.ts";
import { type AwsOptions, Settings } from "./client/settings.ts";
import { KINDS } from "./kinds/index.ts";
import { isRegion, parseNative, regionOfZone } from "./native.ts";
import { tagsInUse } from "./tag-search.ts";
import { terraform } from "./terraform.ts";

export type { AwsCredentials, AwsOptions } from "./client/settings.ts";

/** EC2, Elastic Load Balancing and Auto Scaling. A scope is a region. */
export function aws(options: AwsOptions = {}): Provider {
  return defineProvider<AwsClient>({
    name: "aws",
    kinds: KINDS,
    defaultScope: (runtime) => {
      const { region } = new Settings(options, runtime);
      if (region) return region;
      throw new InputError(
        "no-region",
        "No AWS region is set. Set AWS_REGION, or put one in the address, as in aws@eu-west-1:instance/i-0abc.",
      );
    },
    connect: async (region, runtime) => {
      // The region becomes part of a host name that is sent our signature.
      if (!isRegion(region)) {
        const example = regionOfZone(region.toLowerCase()) ?? "eu-west-1";
        throw new InputError("bad-region", `"${printable(region)}" is not an AWS region, such as ${example}.`);
      }
      const client = new AwsClient(region, options, runtime);
      try {
        return { client, identity: await client.logIn(), tagsInUse, release: () => client.release() };
      } catch (error) {
        await client.release();
        throw error;
      }
    },
    ignores: ["--assume-fenced", "--fence-command", "--volume", "--include machines"],
    parseNative,
    terraform,
    tagCaveat: `Not searched on AWS: ${UNSEARCHED_SERVICES}.`,
  });
}
