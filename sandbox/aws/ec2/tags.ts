import type { EC2, ResourceType, Tag } from "@aws-sdk/client-ec2";
import type { Actions } from "../action.ts";
import { ec2TypeOf } from "../arns.ts";
import { ApiError, NotFound, required } from "../errors.ts";
import { ec2 } from "../kinds/ec2.ts";
import { tagList, tagsFrom, withoutTags } from "../listing.ts";
import type { Row, Tags } from "../records.ts";
import type { Region } from "../region.ts";
import type { Table } from "../table.ts";
import { checkBatch, patternOf } from "./describe.ts";

const MAX_TAGS = 50;
const MAX_KEY_LENGTH = 128;
const MAX_VALUE_LENGTH = 256;

const TAG_FILTERS: Readonly<Record<string, "Key" | "Value" | "ResourceId">> = {
  key: "Key",
  value: "Value",
  "resource-id": "ResourceId",
};

const isReserved = (key: string): boolean => key.startsWith("aws:");

function tableFor(region: Region, id: string): Table<Row> {
  // A prefix may have a dash of its own, and so may the rest of a fleet's id.
  const kind = KIND_BY_PREFIX[id.replace(/-[^-]*$/, "")] ?? KIND_BY_PREFIX[id.split("-")[0] ?? ""];
  const table = region.tableOf(id) ?? region.tables.find((each) => each.kind === kind);
  if (!table) throw new NotFound("InvalidID", `The ID '${id}' is not valid`);
  return table;
}

const KIND_BY_PREFIX: Readonly<Record<string, string>> = {
  i: "instance",
  sir: "spot-request",
  fleet: "fleet",
  sfr: "fleet",
  eni: "network-interface",
  vol: "volume",
  snap: "snapshot",
  ami: "image",
  eipalloc: "address",
  vpc: "vpc",
  subnet: "subnet",
  sg: "security-group",
  sgr: "security-group-rule",
  rtb: "route-table",
  acl: "network-acl",
  igw: "internet-gateway",
  nat: "nat-gateway",
  vpce: "vpc-endpoint",
  pcx: "vpc-peering-connection",
  ...Object.fromEntries((ec2.kinds ?? []).map(({ id, kind }) => [id, kind])),
};

const EC2_KINDS = new Set(Object.values(KIND_BY_PREFIX));

/** Undefined for what is not EC2's. A type that is not simulated has its name in its ARN. */
function resourceTypeOf(kind: string, row: Row & { readonly arn?: string }): ResourceType | undefined {
  return (EC2_KINDS.has(kind) ? ec2TypeOf(kind, row.id) : /^arn:aws:ec2:.*:([a-z-]+)\//.exec(row.arn ?? "")?.[1]) as
    | ResourceType
    | undefined;
}

/** All or nothing: one unknown id, or one resource with too many tags, fails the call. */
function retag(region: Region, ids: string[] | undefined, given: readonly Tag[], change: (tags: Tags) => Tags): object {
  checkBatch(required(ids, "ResourceId"));
  for (const { Key = "", Value = "" } of given) {
    if (Key === "" || isReserved(Key) || Key.length > MAX_KEY_LENGTH || Value.length > MAX_VALUE_LENGTH) {
      throw new ApiError("InvalidParameterValue", `The tag '${Key}' is reserved, empty or too long.`);
    }
  }
  const changes = (ids ?? []).map((id) => {
    const table = tableFor(region, id);
    const row = table.need(id);
    const tags = change(row.tags);
    if (Object.keys(tags).filter((key) => !isReserved(key)).length > MAX_TAGS) {
      throw new ApiError("TagLimitExceeded", `${id} would have more than ${MAX_TAGS} tags.`);
    }
    return { table, row, tags };
  });
  for (const { table, row, tags } of changes) table.update(row, { tags });
  return {};
}

export const tagActions: Actions<EC2> = {
  // It is never cut into pages here.
  DescribeTags(region, { Filters = [] }) {
    const tests = Filters.map(({ Name = "", Values = [] }) => {
      const field = TAG_FILTERS[Name];
      if (!field) throw new ApiError("InvalidParameterValue", `The filter '${Name}' is invalid`);
      return { field, patterns: Values.map(patternOf) };
    });
    const Tags = region.tables
      .flatMap((table) => table.all().map((row) => ({ row, ResourceType: resourceTypeOf(table.kind, row) })))
      .flatMap(({ row, ResourceType }) =>
        ResourceType ? tagList(row).map((tag) => ({ ...tag, ResourceId: row.id, ResourceType })) : [],
      )
      .filter((tag) => tests.every(({ field, patterns }) => patterns.some((pattern) => pattern.test(tag[field]))));
    return { Tags };
  },

  CreateTags: (region, { Resources, Tags }) =>
    retag(region, Resources, required(Tags, "Tag"), (tags) => ({ ...tags, ...tagsFrom(Tags) })),

  // Naming no tag removes all of the user's.
  DeleteTags: (region, { Resources, Tags }) =>
    retag(region, Resources, Tags ?? [], (tags) =>
      withoutTags(tags, Tags ?? Object.keys(tags).flatMap((Key) => (isReserved(Key) ? [] : [{ Key }]))),
    ),
};
