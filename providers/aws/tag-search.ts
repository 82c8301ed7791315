// Searches that go by EC2's one list of all tags, whatever they are on.
import { hasClass, type TagFilter, type Tags } from "../../src/model/index.ts";
import type { AwsContext } from "./client/client.ts";
import { kindOfId } from "./native.ts";
import { literal } from "./query.ts";

const MAX_PAGES = 5;

/** True if EC2 shows that nothing of this type has the filter's first key. It spares a list that may be refused. */
export async function noneIsTagged(prefix: string, filter: TagFilter, { client }: AwsContext): Promise<boolean> {
  const Filters = [
    { Name: "resource-id", Values: [`${prefix}-*`] },
    { Name: "key", Values: Object.keys(filter).slice(0, 1).map(literal) },
  ];
  try {
    const { Tags = [], NextToken } = await client.send("ec2", "DescribeTags", { Filters, MaxResults: 5 });
    return Tags.length === 0 && !NextToken;
  } catch (error) {
    if (hasClass(error, "forbidden", "fatal")) return false;
    throw error;
  }
}

export async function tagsInUse(
  keys: readonly string[],
  kinds: readonly string[],
  { client }: AwsContext,
): Promise<Tags[]> {
  // A filter minds the letter case, so each letter becomes a wildcard.
  const Filters = [{ Name: "key", Values: keys.map((key) => literal(key).replace(/\p{L}/gu, "?")) }];
  const wanted = new Set(keys.map((key) => key.toLowerCase()));
  const found: Tags[] = [];
  let NextToken: string | undefined;
  for (let pages = 0; pages === 0 || (NextToken && pages < MAX_PAGES); pages++) {
    const page = await client.send("ec2", "DescribeTags", { Filters, MaxResults: 1000, NextToken });
    for (const { Key = "", Value = "", ResourceId = "" } of page.Tags ?? []) {
      if (wanted.has(Key.toLowerCase()) && kinds.includes(kindOfId(ResourceId) ?? "")) found.push({ [Key]: Value });
    }
    NextToken = page.NextToken;
  }
  return found;
}
