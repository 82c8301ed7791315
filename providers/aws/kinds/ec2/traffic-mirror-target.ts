import type { Address, Fact } from "../../../../src/model/index.ts";
import { partOf } from "../../../kit/index.ts";
import { byId, ec2Kind } from "../../declaring/ec2-kind.ts";
import { elbIdOf } from "../../declaring/elb-kind.ts";
import { onlyIfTagged } from "../../declaring/tag-search.ts";
import { MIRROR_TARGETS } from "../../network/mirroring.ts";
import { ec2 } from "../../services/ec2.ts";

function facts(self: Address, receiver: Address): Fact[] {
  return partOf(self, receiver, { when: "before", reason: "a mirror target is of no use without its receiver" });
}

export const trafficMirrorTarget = ec2Kind(onlyIfTagged(MIRROR_TARGETS), {
  name: "traffic-mirror-target",
  summary: "A traffic mirror target, with the sessions that send to it",
  testedOn: "sandbox",
  ifUnlisted: "warn",
  terraform: ["aws_ec2_traffic_mirror_target"],
  refs: {
    "network-interface": { ids: ({ NetworkInterfaceId }) => NetworkInterfaceId, facts },
    "load-balancer": { ids: ({ NetworkLoadBalancerArn }) => elbIdOf(NetworkLoadBalancerArn), facts },
    "vpc-endpoint": { ids: ({ GatewayLoadBalancerEndpointId }) => GatewayLoadBalancerEndpointId, facts },
  },
  delete: byId(ec2.action("DeleteTrafficMirrorTarget"), "TrafficMirrorTargetId", "tmt"),
});
