import type * as CloudFormation from "@aws-sdk/client-cloudformation";
import { Service } from "../api/service.ts";

export const cloudFormation = new Service<typeof CloudFormation>({
  name: "cloudformation",
  title: "CloudFormation",
  load: () => import("@aws-sdk/client-cloudformation"),
  client: "CloudFormationClient",
  // It has one code for nearly every refusal.
  classify(code, message) {
    if (code === "TypeNotFoundException") return "fatal";
    if (code !== "ValidationError") return undefined;
    if (/does not exist|is not imported/i.test(message)) return "gone";
    return /_IN_PROGRESS/.test(message) ? "blocked" : undefined;
  },
});
