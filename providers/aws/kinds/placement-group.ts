import type { PlacementGroup } from "@aws-sdk/client-ec2";
import { defineKind, type Finding, type Resource, type Sighting } from "../../../src/model/index.ts";
import type { AwsClient, AwsContext } from "../client/client.ts";
import { orGap, together, uses } from "../facts.ts";
import { byEc2Call, madeUp, unless } from "../goals.ts";
import { INSTANCES, PLACEMENT_GROUPS } from "../listings.ts";
import { where } from "../query.ts";
import { basics, each, ec2Records, indexBy, living } from "../records.ts";
import { noneIsTagged } from "../tag-search.ts";
import { allScalingGroups } from "./auto-scaling-group.ts";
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

/** A finding for each group, with those of the candidates that name it. */
function usersOf<Raw>(
  groups: readonly Resource[],
  candidates: readonly Resource<Raw>[],
  groupNameOf: (raw: Raw) => string | undefined,
  context: AwsContext,
): Finding[] {
  const naming = indexBy(candidates, ({ raw }) => [groupNameOf(raw)]);
  return groups.map(({ kind, id, name = "" }) => ({
    about: id,
    resources: naming(name),
    facts: naming(name).flatMap((user) =>
      uses(context.address(user.kind, user.id), [context.address(kind, id)], "it runs in this placement group"),
    ),
  }));
}

const records = ec2Records(PLACEMENT_GROUPS, each(toPlacementGroup), "group-name");

export const placementGroup = defineKind<AwsClient, PlacementGroup>({
  name: "placement-group",
  summary: "A placement group",
  testedOn: "sandbox",
  ...records,
  // Some servers that speak EC2's API cannot list placement groups. That must not spoil a search that has none to find.
  tagged: async (filter, context) =>
    (await noneIsTagged("pg", filter, context)) ? [] : records.tagged(filter, context),
  inspect: async (groups, context) => {
    const names = groups.map(({ name }) => name);
    const found = await each(toInstance)(await where(INSTANCES, context, "placement-group-name", names), context);
    const scalers = allScalingGroups(context).then((all) => usersOf(groups, all, (raw) => raw.PlacementGroup, context));
    return together(
      usersOf(groups, living(found), (raw) => raw.Placement?.GroupName, context),
      orGap("Auto Scaling groups", groups, context, scalers),
    );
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
