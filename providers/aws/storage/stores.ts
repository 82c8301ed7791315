export { asData, UNCOPIED_STORE, withoutCopy } from "../../common/stores.ts";

export const AFTER_ITS_WRITER =
  "a resource that still writes to the log group would create it again, or lose its last logs";
