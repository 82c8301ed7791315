import type * as sdk from "@aws-sdk/client-iam";
import { rowsFor } from "../plain/kind.ts";
import { entity, iamTags } from "./entity.ts";

/** teardown has no kind for a user, and only names one or deletes it with its stack. */
export const user = rowsFor<sdk.IAM>()({
  kind: "iam-user",
  ...entity("user", "User"),
  idParameters: ["UserName"],
  fields: { path: "/" },
  view: ({ id, arn, path }) => ({ UserName: id, Arn: arn, Path: path }),
  tags: iamTags("User"),
  delete: { action: "DeleteUser" },
});
