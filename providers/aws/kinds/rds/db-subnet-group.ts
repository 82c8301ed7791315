import type { DBSubnetGroup } from "@aws-sdk/client-rds";
import { partOf } from "../../../kit/index.ts";
import { awsKind, tagsOf } from "../../declaring/kind.ts";
import { type Tagged, taggedListing } from "../../declaring/tagged-listing.ts";
import { unlessOldPolicy } from "../../declaring/unsearched.ts";
import { rds } from "../../services/rds.ts";

const [describeGroups, listTags] = [rds.action("DescribeDBSubnetGroups"), rds.action("ListTagsForResource")];

const GROUPS = taggedListing<DBSubnetGroup>("DB subnet groups", {
  id: ({ DBSubnetGroupName = "" }) => DBSubnetGroupName,
  all: (context) => describeGroups.list(context, {}, (page) => page.DBSubnetGroups),
  arn: ({ DBSubnetGroupArn }) => DBSubnetGroupArn,
  readTags: async ({ DBSubnetGroupArn: ResourceName }, context) =>
    tagsOf((await listTags.send(context, { ResourceName })).TagList),
});

export const dbSubnetGroup = awsKind<DBSubnetGroup, Tagged<DBSubnetGroup>>(rds, GROUPS, {
  name: "db-subnet-group",
  plural: "DB subnet groups",
  summary: "An RDS subnet group",
  testedOn: "moto",
  // It stays with its database, which is no failure.
  category: "data",
  selectedBy: ["tag"],
  ifUnlisted: "warn",
  holdsIfUnsearched: unlessOldPolicy,
  idInArn: /^subgrp:(.+)$/,
  terraform: ["aws_db_subnet_group"],
  describe: ({ DBSubnetGroupName: name, VpcId, tags }) => ({
    // It has neither an id nor an age, but it can never move to another VPC.
    uid: VpcId,
    name,
    tags,
    foreignBecause: name === "default" ? "RDS does not let its default subnet group be deleted" : undefined,
  }),
  refs: {
    vpc: {
      ids: ({ VpcId }) => VpcId,
      facts: (self, vpc) =>
        partOf(self, vpc, { when: "before", reason: "a subnet group would outlive its VPC, and be of no use" }),
    },
  },
  delete: rds.action("DeleteDBSubnetGroup").goal(({ id }) => ({ DBSubnetGroupName: id })),
});
