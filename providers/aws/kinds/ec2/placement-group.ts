import type { DescribePlacementGroupsResult, PlacementGroup } from "@aws-sdk/client-ec2";
import { ec2Kind, whyForeign } from "../../declaring/ec2-kind.ts";
import { ec2Listing, madeUp, optionalListing } from "../../declaring/ec2-listing.ts";
import { onlyIfTagged } from "../../declaring/tag-search.ts";
import { ec2 } from "../../services/ec2.ts";

const shape = {
  input: {},
  items: (page: DescribePlacementGroupsResult) => page.PlacementGroups,
  id: (each: PlacementGroup) => each.GroupId,
  prefix: "pg",
  nameFilter: "group-name",
};
const describeGroups = () => ec2.action("DescribePlacementGroups");
const GROUPS = ec2Listing(describeGroups(), shape);
// Some servers that speak EC2's API cannot list placement groups, and so have none for a search to find.
const listing = { ...onlyIfTagged(GROUPS), all: optionalListing(describeGroups, shape).all };

export const placementGroup = ec2Kind(listing, {
  name: "placement-group",
  summary: "A placement group",
  testedOn: "sandbox",
  namedByArn: /^placement-group\/./,
  terraform: { aws_placement_group: (read) => read("placement_group_id") ?? read("id") },
  gone: ({ State }) => State === "deleted",
  describe: ({ GroupName, GroupArn, State, Operator }, _, context) => ({
    name: GroupName,
    aliases: [GroupArn ?? context.client.arn("ec2", `placement-group/${GroupName}`)],
    status: State,
    foreignBecause: whyForeign({ OwnerId: GroupArn?.split(":")[4], Operator }, context),
  }),
  busy: ["deleting"],
  delete: ec2
    .action("DeletePlacementGroup")
    .goal(({ name }) => ({ GroupName: name }), { GroupName: madeUp("teardown-dry-run") }),
});
