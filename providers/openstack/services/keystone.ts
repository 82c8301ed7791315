import { recordIn } from "../../../src/model/json.ts";
import type { Service } from "../api/service.ts";

/** Keystone's answer to a login that has only some of the factors that its user must give. */
export const RECEIPT = "AuthReceipt";

/** Its endpoint is `auth_url`, and never the catalog's. */
export const keystone: Service = {
  name: "identity",
  title: "Keystone",
  types: [],
  version: "v3",
  faultOf: (text) =>
    recordIn(text)?.required_auth_methods ? { type: RECEIPT, message: "a factor is missing" } : undefined,
};
