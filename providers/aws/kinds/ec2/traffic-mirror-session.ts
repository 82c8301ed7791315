import { links, warns } from "../../../kit/index.ts";
import { byId, ec2Kind } from "../../declaring/ec2-kind.ts";
import { optionalListing } from "../../declaring/ec2-listing.ts";
import { onlyIfTagged } from "../../declaring/tag-search.ts";
import { MIRROR_TARGETS } from "../../network/mirroring.ts";
import { ec2 } from "../../services/ec2.ts";

const SESSIONS = optionalListing(() => ec2.action("DescribeTrafficMirrorSessions"), {
  items: (page) => page.TrafficMirrorSessions,
  id: (each) => each.TrafficMirrorSessionId,
  prefix: "tms",
});

export const trafficMirrorSession = ec2Kind(onlyIfTagged(SESSIONS), {
  name: "traffic-mirror-session",
  summary: "A traffic mirror session. Its filter stays",
  testedOn: "sandbox",
  ifUnlisted: "warn",
  terraform: ["aws_ec2_traffic_mirror_session"],
  refs: {
    "traffic-mirror-target": {
      ids: ({ TrafficMirrorTargetId }) => TrafficMirrorTargetId,
      facts: (self, target) => links(self, target, "before", "a mirror target cannot be deleted while it has sessions"),
      ifUnlisted: "gap",
    },
    "network-interface": {
      ids: ({ NetworkInterfaceId }) => NetworkInterfaceId,
      facts: (self, source) => [
        ...links(self, source, "after", "EC2 deletes a mirror session with its source"),
        ...warns(self, "mirroring-stops", `The traffic of ${source} will no longer be mirrored.`, source),
      ],
      // Every session has a target, and most regions have none.
      search: async (_, context) => ((await MIRROR_TARGETS.all(context)).length > 0 ? SESSIONS.all(context) : []),
    },
  },
  delete: byId(ec2.action("DeleteTrafficMirrorSession"), "TrafficMirrorSessionId", "tms"),
});
