import type { PlacementGroup } from "@aws-sdk/client-ec2";
import { defineKind, hasClass, type Sighting } from "../../../src/model/index.ts";
import type { AwsClient, AwsContext } from "../client/client.ts";
import { uses } from "../facts.ts";
import { byEc2Call, madeUp, unless } from "../goals.ts";
import { INSTANCES, PLACEMENT_GROUPS } from "../listings.ts";
import { where } from "../query.ts";
import { basics, each, ec2Records, indexBy, living } from "../records.ts";
import { toInstance } from "./instance.ts";

function toPlacementGroup(group: PlacementGroup, context: AwsContext): Sighting<PlacementGroup> {
  const OwnerId = group.GroupArn?.split(":")[4];
  const own = basics("placement-group", group.GroupId, { ...group, OwnerId }, context);
  if (group.State === "deleted") return { id: own.id, gone: true };
  return {
    ...own,
    name: group.GroupName,
    aliases: [group.GroupArn ?? context.client.arn("ec2", `placement-group/${group.GroupName}`)],
    status: group.State,
    raw: group,
  };
}

/** Some servers that speak EC2's API cannot list placement groups. That must not spoil a search that has none to find. */
async function noneIsTagged({ client }: AwsContext): Promise<boolean> {
  const Filters = [{ Name: "resource-type", Values: ["placement-group"] }];
  try {
    const { Tags = [], NextToken } = await client.send("ec2", "DescribeTags", { Filters, MaxResults: 5 });
    return Tags.length === 0 && !NextToken;
  } catch (error) {
    if (hasClass(error, "forbidden", "fatal")) return false;
    throw error;
  }
}

const records = ec2Records(PLACEMENT_GROUPS, each(toPlacementGroup), "group-name");

export const placementGroup = defineKind<AwsClient, PlacementGroup>({
  name: "placement-group",
  summary: "A placement group",
  testedOn: "sandbox",
  ...records,
  tagged: async (filter, context) => ((await noneIsTagged(context)) ? [] : records.tagged(filter, context)),
  inspect: async (groups, context) => {
    const names = groups.map(({ name }) => name);
    const found = await each(toInstance)(await where(INSTANCES, context, "placement-group-name", names), context);
    const membersOf = indexBy(living(found), ({ raw }) => [raw.Placement?.GroupName]);
    return groups.map(({ kind, id, name = "" }) => ({
      about: id,
      resources: membersOf(name),
      facts: membersOf(name).flatMap((member) =>
        uses(
          context.address("instance", member.id),
          [context.address(kind, id)],
          "the instance is in this placement group",
        ),
      ),
    }));
  },
  goals: {
    deleted: {
      ...byEc2Call("DeletePlacementGroup", ({ name }) => ({ GroupName: name }), {
        GroupName: madeUp("teardown-dry-run"),
      }),
      observe: unless("deleting"),
    },
  },
});
