import { optionalListing } from "../declaring/ec2-listing.ts";
import { ec2 } from "../services/ec2.ts";

/** With those that other accounts share with us. */
export const MIRROR_TARGETS = optionalListing(() => ec2.action("DescribeTrafficMirrorTargets"), {
  items: (page) => page.TrafficMirrorTargets,
  id: (each) => each.TrafficMirrorTargetId,
  prefix: "tmt",
});
