import type { KeyPairInfo } from "@aws-sdk/client-ec2";
import { defineKind, type Resource } from "../../../src/model/index.ts";
import type { AwsClient, AwsContext } from "../client/client.ts";
import { byEc2Call, madeUp } from "../goals.ts";
import { launchedWith } from "../launch-needs.ts";
import { KEY_PAIRS } from "../listings.ts";
import { basics, each, ec2Records } from "../records.ts";

function toKeyPair(key: KeyPairInfo, context: AwsContext): Resource<KeyPairInfo> {
  const aliases = [context.client.arn("ec2", `key-pair/${key.KeyName}`)];
  return { ...basics("key-pair", key.KeyPairId, key, context), name: key.KeyName, aliases, raw: key };
}

export const keyPair = defineKind<AwsClient, KeyPairInfo>({
  name: "key-pair",
  summary: "An SSH key pair",
  testedOn: "moto",
  ...ec2Records(KEY_PAIRS, each(toKeyPair), "key-name"),
  inspect: (resources, context) => launchedWith(resources, context),
  goals: {
    deleted: byEc2Call("DeleteKeyPair", ({ name }) => ({ KeyName: name }), { KeyName: madeUp("teardown-dry-run") }),
  },
});
