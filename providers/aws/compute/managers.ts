import type { Instance } from "@aws-sdk/client-ec2";
import type { Address, Fact } from "../../../src/model/index.ts";
import { EKS_TAG } from "../clusters/marks.ts";
import { tagsOf } from "../declaring/kind.ts";

export const SCALING_GROUP_TAG = "aws:autoscaling:groupName";
export const NODE_GROUP_TAGS = { cluster: EKS_TAG, name: "eks:nodegroup-name" } as const;
export const FLEET_TAGS = ["aws:ec2:fleet-id", "aws:ec2spot:fleet-request-id"];

/** What launched an instance and may replace it, by the tags that only AWS can write. */
export function managerOf(instance: Instance): { readonly type: "group" | "fleet"; readonly id: string } | undefined {
  const tags = tagsOf(instance.Tags);
  const group = tags[SCALING_GROUP_TAG];
  if (group) return { type: "group", id: group };
  const fleet = FLEET_TAGS.map((key) => tags[key]).find(Boolean);
  return fleet ? { type: "fleet", id: fleet } : undefined;
}

export function replacedBy(name: string, manager: Address, instance: Address): Fact {
  const message = `${name} will replace this instance. To prevent that, name ${manager} as a target too.`;
  return { type: "warns", address: instance, code: "will-be-replaced", message, unless: manager };
}
