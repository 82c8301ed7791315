import { oidcProvider, policy } from "../iam/policies.ts";
import { instanceProfile, role } from "../iam/roles.ts";
import { user } from "../iam/users.ts";
import type { ServiceTable } from "../plain/kind.ts";
import { INTERNAL } from "../protocols/protocol.ts";

export const iam: ServiceTable = {
  sdk: "iam",
  protocol: "query",
  knownAs: "2010-05-08",
  global: true,
  faults: { "server-error": ["ServiceFailure", INTERNAL, 500] },
  paging: {
    token: "Marker",
    size: "MaxItems",
    next: "Marker",
    truncated: "IsTruncated",
    defaultSize: 100,
    maxSize: 1000,
    invalid: "ValidationError",
  },
  kinds: [role, instanceProfile, policy, oidcProvider, user],
};
