import { defineProvider, InputError, type Provider, type Session, splitLogin } from "../../src/model/index.ts";
import { heeding } from "../common/heeded-flags.ts";
import { assembleKinds } from "../kit/index.ts";
import { AwsClient } from "./api/client.ts";
import { type AwsOptions, Settings } from "./api/settings.ts";
import { clusterOf } from "./clusters/cluster.ts";
import { tagsInUse } from "./declaring/tag-search.ts";
import { hosting } from "./hosting.ts";
import { KINDS } from "./kinds/index.ts";
import { whyNoSuchId } from "./naming/impossible-ids.ts";
import { kindOfId, parseNative } from "./naming/native.ts";
import { terraform } from "./naming/terraform.ts";
import { everyRegion } from "./selecting/every-region.ts";
import { HEEDED_FLAGS } from "./selecting/heeded-flags.ts";
import { toManagers } from "./selecting/managed-by.ts";
import { other, otherGlobal, parseOtherArn } from "./selecting/other.ts";

export type { AwsCredentials, AwsOptions, AwsRole } from "./api/settings.ts";

const kinds = assembleKinds(
  heeding(HEEDED_FLAGS, [
    ...KINDS.map((kind) => ({ ...kind, whyNoSuchId: (id: string) => whyNoSuchId(kind, id) })),
    other,
    otherGlobal,
    clusterOf([...KINDS, other, otherGlobal]),
  ]),
  KINDS.map(toManagers),
);

const nearMisses: Session<AwsClient>["tagsInUse"] = (keys, wanted, context) =>
  tagsInUse(keys, (id) => wanted.includes(kindOfId(id)?.name ?? ""), context);

/** A scope is a region, or `<profile>+<region>`. docs/kinds.md lists what it deletes. */
export function aws(options: AwsOptions = {}): Provider {
  return defineProvider<AwsClient>({
    name: "aws",
    kinds,
    defaultScope: (runtime) => {
      const { region } = new Settings(options, runtime);
      if (region) return region;
      throw new InputError(
        "no-region",
        "No AWS region is set. Set AWS_REGION, or put one in the address, as in aws@eu-west-1:instance/i-0abc.",
      );
    },
    hasLogins: true,
    everyScope: async (_, global) => everyRegion(await global()),
    connect: async (scope, runtime) => {
      const { login: profile, place } = splitLogin(scope);
      const client = new AwsClient(place, profile ? { ...options, profile, credentials: undefined } : options, runtime);
      try {
        return { client, identity: await client.logIn(), tagsInUse: nearMisses, release: () => client.release() };
      } catch (error) {
        await client.release();
        throw error;
      }
    },
    ignores: [
      "--drop-finalizer",
      "--max-unavailable",
      "--assume-fenced",
      "--fence-command",
      "--volume",
      "--include machines",
      "--include pods",
    ],
    parseNative: (text) => parseNative(text) ?? parseOtherArn(text),
    hosting,
    terraform,
  });
}
