// The Resource Groups Tagging API. It gives leads, and never proof.
import type { ResourceGroupsTaggingAPI, TagFilter } from "@aws-sdk/client-resource-groups-tagging-api";
import { FIRST_REGION } from "./account.ts";
import type { Actions } from "./action.ts";
import { arnOf } from "./arns.ts";
import { ApiError } from "./errors.ts";
import { pageOf, tagList } from "./listing.ts";
import type { Row } from "./records.ts";
import type { Region } from "./region.ts";

const INVALID = "InvalidParameterException";
const DEFAULT_PAGE = 50;
const MAX_PAGE = 100;
const MAX_KEYS = 50;
const MAX_VALUES = 20;
const NEVER_LISTED = ["iam-role", "iam-user", "auto-scaling-group"];

/** Each with its ARN for an id. What has gone is still here, with its last tags. */
export function taggedIn(region: Region): Row[] {
  const present = region.tables.flatMap((table) => table.all().map((row) => ({ kind: table.kind, row })));
  const byArn = new Map<string, Row>();
  for (const { kind, row } of [...region.departed.values(), ...present]) {
    if (NEVER_LISTED.includes(kind) || row.ownerId !== region.account) continue;
    const id = arnOf(region, kind, row);
    byArn.set(id, { ...row, id });
  }
  return [...byArn.values()].filter(({ tags }) => Object.keys(tags).length > 0);
}

function shownIn(region: Region): Row[] {
  return [region, ...(region.name === FIRST_REGION ? [region.global] : [])].flatMap(
    (each) => each.laggingTags ?? taggedIn(each),
  );
}

function hasTag({ tags }: Row, { Key = "", Values = [] }: TagFilter): boolean {
  return Object.hasOwn(tags, Key) && (Values.length === 0 || Values.includes(tags[Key] ?? ""));
}

/** A filter is a service, or `<service>:<type>`. */
function isOfType({ id }: Row, filter: string): boolean {
  const [, , service, , , resource = ""] = id.split(":");
  return filter === service || filter === `${service}:${service === "s3" ? "bucket" : resource.split("/")[0]}`;
}

export const taggingActions: Actions<ResourceGroupsTaggingAPI> = {
  // It is never cut into pages here.
  GetTagKeys: (region) => ({ TagKeys: [...new Set(shownIn(region).flatMap(({ tags }) => Object.keys(tags)))] }),

  GetResources(region, input) {
    const { TagFilters = [], ResourceTypeFilters = [], ResourceARNList, ResourcesPerPage: size = DEFAULT_PAGE } = input;
    if (size < 1 || size > MAX_PAGE) throw new ApiError(INVALID, `ResourcesPerPage must be from 1 to ${MAX_PAGE}.`);
    if (TagFilters.length > MAX_KEYS || TagFilters.some(({ Values = [] }) => Values.length > MAX_VALUES))
      throw new ApiError(INVALID, `A request may have ${MAX_KEYS} keys, with ${MAX_VALUES} values each.`);
    if (ResourceARNList && TagFilters.length + ResourceTypeFilters.length > 0)
      throw new ApiError(INVALID, "ResourceARNList cannot be used with a filter.");
    const wanted = shownIn(region)
      .filter((row) => TagFilters.every((filter) => hasTag(row, filter)))
      .filter((row) => ResourceTypeFilters.length === 0 || ResourceTypeFilters.some((type) => isOfType(row, type)))
      .filter((row) => ResourceARNList?.includes(row.id) ?? true);
    const page = { token: input.PaginationToken, size, byId: true, invalid: INVALID };
    // The last page has an empty token.
    const { rows, next = "" } = pageOf(region, wanted, page, undefined);
    return {
      ResourceTagMappingList: rows.map((row) => ({ ResourceARN: row.id, Tags: tagList(row) })),
      PaginationToken: next,
    };
  },
};
