// Traffic Mirroring. Deleting a target's receiver only stops the mirroring, and leaves the target behind.
import type * as sdk from "@aws-sdk/client-ec2";
import { balancingArn } from "../arns.ts";
import { doesNotExist } from "../errors.ts";
import { tagList } from "../listing.ts";
import { optional, type PlainKind, rowsFor } from "../plain/kind.ts";

const row = rowsFor<sdk.EC2>();

export const mirroringKinds: readonly PlainKind[] = [
  row({
    kind: "traffic-mirror-target",
    id: "tmt",
    idParameters: ["TrafficMirrorTargetId", "TrafficMirrorTargetIds"],
    notFound: doesNotExist("InvalidTrafficMirrorTargetId.NotFound", "traffic mirror target"),
    fields: { networkInterface: optional(), balancer: optional() },
    refs: [
      { field: "networkInterface", to: ["network-interface"] },
      { field: "balancer", to: ["load-balancer"] },
    ],
    view: (target, { region }): sdk.TrafficMirrorTarget => ({
      TrafficMirrorTargetId: target.id,
      OwnerId: target.ownerId,
      NetworkInterfaceId: target.networkInterface,
      NetworkLoadBalancerArn: target.balancer && balancingArn(region, "loadbalancer", target.balancer),
      Tags: tagList(target),
    }),
    list: { action: "DescribeTrafficMirrorTargets", items: "TrafficMirrorTargets" },
    delete: { action: "DeleteTrafficMirrorTarget" },
  }),

  row({
    kind: "traffic-mirror-session",
    id: "tms",
    idParameters: ["TrafficMirrorSessionId", "TrafficMirrorSessionIds"],
    notFound: doesNotExist("InvalidTrafficMirrorSessionId.NotFound", "traffic mirror session"),
    fields: { source: "", target: "" },
    refs: [
      { field: "source", to: ["network-interface"], vanishesAfterMs: 0 },
      {
        field: "target",
        to: ["traffic-mirror-target"],
        refuses: { DeleteTrafficMirrorTarget: ["TrafficMirrorTargetInUse", "The target {id} is used by a session."] },
      },
    ],
    view: (session): sdk.TrafficMirrorSession => ({
      TrafficMirrorSessionId: session.id,
      TrafficMirrorTargetId: session.target,
      NetworkInterfaceId: session.source,
      OwnerId: session.ownerId,
      Tags: tagList(session),
    }),
    list: { action: "DescribeTrafficMirrorSessions", items: "TrafficMirrorSessions" },
    delete: { action: "DeleteTrafficMirrorSession" },
  }),
];
