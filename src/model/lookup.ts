import type { Address } from "./address.ts";
import type { Resource, TagFilter } from "./resource.ts";

export type Lookup =
  | { readonly state: "found"; readonly address: Address; readonly resource: Resource }
  /** The account that we reached does not have it. That may be the wrong account. */
  | { readonly state: "absent"; readonly address: Address; readonly poweredOff: boolean }
  /** No such provider, no credentials, or no answer. */
  | {
      readonly state: "unknown";
      readonly address: Address;
      readonly why: string;
      /** It was asked, and may answer a later try. */
      readonly passing?: boolean;
      /** The run has credentials for that cloud, but they are wrong or have expired. */
      readonly loginFailed?: boolean;
    };

/** The part of a `Context` that reads beyond its own cloud. */
export interface Reader {
  /** Shares one read among all the kinds in this look. The next look reads afresh. */
  once<T>(key: string, load: () => Promise<T>): Promise<T>;
  /** Reads resources of other providers or scopes, in bulk. The answers are in the order asked. */
  lookup(addresses: readonly Address[]): Promise<Lookup[]>;
  /** The same by tag, for a kind such as `aws@eu-west-1:target-group`: each match, or one `unknown`. No filter lists all. */
  lookupTagged(kind: Address, filter?: TagFilter): Promise<Lookup[]>;
}
