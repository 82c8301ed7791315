import type { Listing } from "../../kit/index.ts";
import type { AwsClient, AwsContext } from "../api/client.ts";
import { type Ec2Listing, isIdOf } from "./ec2-listing.ts";
import { idsOf } from "./kind.ts";

/** The two halves of a link's id, such as `vol-1/i-2`. */
function endsOf(id: string): [string, string] {
  const slash = id.indexOf("/");
  return slash < 0 ? ["", ""] : [id.slice(0, slash), id.slice(slash + 1)];
}

/**
 * Lists links, which the records of another type show. A link's id starts with that record's, unless `own` gives the
 * prefix of its own id, and the filter that finds the record by it.
 */
export function linksIn<Holder, Item extends { readonly id: string }>(
  holders: Ec2Listing<Holder>,
  linksOf: (records: readonly Holder[], context: AwsContext) => readonly Item[] | Promise<readonly Item[]>,
  own?: readonly [prefix: string, filter: string],
): Listing<AwsClient, Item> & { readonly prefix?: string } {
  return {
    prefix: own?.[0],
    id: ({ id }) => id,
    all: async (context) => linksOf(await holders.all(context), context),
    where: async (filter, values, context) => linksOf(await holders.where(filter, values, context), context),
    async byIds(refs, context) {
      const ids = idsOf(refs);
      const records = own
        ? await holders.where(
            own[1],
            ids.filter((id) => isIdOf(own[0], id)),
            context,
          )
        : (
            await holders.find(
              ids.map((id) => endsOf(id)[0]),
              context,
            )
          ).values();
      return linksOf([...records], context);
    },
  };
}
