import type { Clouds } from "../access/clouds.ts";
import { viewOf } from "../access/view.ts";
import { type Address, parseAddress } from "../model/address.ts";
import type { Found } from "../model/api.ts";
import { uniqueBy } from "../model/collections.ts";
import { InputError } from "../model/errors.ts";
import { optionsOf } from "../model/request.ts";
import { isSeen, type Seen } from "../model/seen.ts";
import { printable } from "../model/text.ts";

export const PLAIN_VIEW = viewOf(optionsOf({ targets: [] }), [], "check");

export async function readExisting(clouds: Clouds, addresses: readonly Address[]): Promise<Seen[]> {
  const partial = addresses.find((address) => !parseAddress(address).scope || !parseAddress(address).id);
  if (partial !== undefined) {
    const message = `"${partial}" needs a scope, a kind and an id, as in aws@eu-west-1:instance/i-0123456789abcdef0.`;
    throw new InputError("bad-address", printable(message));
  }
  return [...(await clouds.readAll(addresses, PLAIN_VIEW)).values()].filter(isSeen);
}

export async function read(clouds: Clouds, addresses: readonly Address[], withNeighbours = false): Promise<Found[]> {
  const found = await readExisting(clouds, addresses);
  const neighboursOf = async ({ address, resource }: Seen): Promise<Seen[]> => {
    const { cloud, kind } = await clouds.place(address);
    return (await cloud.inspect(kind, [resource], PLAIN_VIEW)).get(resource.id)?.neighbours ?? [];
  };
  const neighbours = withNeighbours ? (await Promise.all(found.map(neighboursOf))).flat() : [];
  return uniqueBy([...found, ...neighbours], ({ address }) => address).map(
    ({ address, resource: { kind, id, name, status, tags, createdAt, raw } }) => ({
      address,
      kind,
      id,
      name,
      status,
      tags,
      createdAt,
      raw,
    }),
  );
}
