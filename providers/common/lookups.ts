import type { Address, Lookup, Reader } from "../../src/model/index.ts";

export type Found = Lookup & { readonly state: "found" };

export const isFound = (lookup: Lookup): lookup is Found => lookup.state === "found";

/** The cloud's answers, by the address asked. */
export async function lookUp(
  reader: Reader,
  addresses: readonly (Address | undefined)[],
): Promise<Map<Address, Lookup>> {
  const asked = [...new Set(addresses)].filter((address) => address !== undefined);
  const answers = asked.length > 0 ? await reader.lookup(asked) : [];
  return new Map(answers.map((answer, index) => [asked[index] ?? answer.address, answer]));
}
