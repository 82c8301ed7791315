import type { PlacementGroup } from "@aws-sdk/client-ec2";
import { defineKind, type Sighting } from "../../../src/model/index.ts";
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
  return { ...own, name: group.GroupName, status: group.State, raw: group };
}

export const placementGroup = defineKind<AwsClient, PlacementGroup>({
  name: "placement-group",
  summary: "A placement group",
  testedOn: "sandbox",
  ...ec2Records(PLACEMENT_GROUPS, each(toPlacementGroup), "group-name"),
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
