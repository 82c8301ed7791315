import type * as CloudControl from "../api/cloud-control.ts";
import { Service } from "../api/service.ts";

export const cloudControl = new Service<typeof CloudControl>({
  name: "cloudcontrol",
  title: "Cloud Control",
  iam: "cloudformation",
  load: () => import("../api/cloud-control.ts"),
  client: "CloudControlClient",
  // Neither says anything about the resource, and neither passes.
  classify: (code) => (/^(TypeNotFound|Handler(Internal)?Failure)Exception$/.test(code) ? "fatal" : undefined),
});
