import type { Address } from "./address.ts";

/** The name says something that the address does not. */
export function isNameApart(address: Address, name: string | undefined): name is string {
  return !!name && !address.endsWith(`/${name}`);
}
