import type { KeyPairInfo } from "@aws-sdk/client-ec2";
import { defineKind, type Resource } from "../../../src/model/index.ts";
import type { AwsClient, AwsContext } from "../client/client.ts";
import { byIdCall } from "../goals.ts";
import { KEY_PAIRS } from "../listings.ts";
import { basics, each, ec2Records } from "../records.ts";

function toKeyPair(key: KeyPairInfo, context: AwsContext): Resource<KeyPairInfo> {
  return { ...basics("key-pair", key.KeyPairId, key, context), name: key.KeyName, raw: key };
}

export const keyPair = defineKind<AwsClient, KeyPairInfo>({
  name: "key-pair",
  summary: "An SSH key pair",
  testedOn: "moto",
  ...ec2Records(KEY_PAIRS, each(toKeyPair), "key-name"),
  goals: { deleted: byIdCall("DeleteKeyPair", "KeyPairId", "key") },
});
