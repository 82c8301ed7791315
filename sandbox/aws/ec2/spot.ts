import type { EC2 } from "@aws-sdk/client-ec2";
import type { Actions } from "../action.ts";
import { required } from "../errors.ts";
import { terminateInstance } from "../lifecycle.ts";
import { tagList } from "../listing.ts";
import { MachineBuilder } from "../machine-builder.ts";
import type { Instance, SpotRequest } from "../records.ts";
import type { Region } from "../region.ts";
import { byId, describe, type Listing } from "./describe.ts";

const listing: Listing<SpotRequest> = { filters: { "spot-instance-request-id": byId } };

/** Once its instance has terminated, a one-time request closes, and a persistent one launches another. */
export function reactToSpotEnding(region: Region, instance: Instance): void {
  const request = region.spotRequests.get(instance.spotRequestId);
  if (instance.state !== "terminated" || request?.state !== "active") return;
  if (request.type === "one-time") {
    region.spotRequests.update(request, { state: "closed", endedAt: region.now });
    return;
  }
  region.spotRequests.update(request, { state: "open", instanceId: undefined });
  region.operate("replace-instance", instance.id, () => {
    if (request.state !== "open" || !region.subnets.get(request.subnetId)) return;
    const instanceId = new MachineBuilder(region).instance({ subnet: request.subnetId });
    region.instances.update(region.instances.need(instanceId), { spotRequestId: request.id });
    region.spotRequests.update(request, { state: "active", instanceId });
  });
}

export const spotActions: Actions<EC2> = {
  DescribeSpotInstanceRequests(region, input, distortion) {
    const { rows, next } = describe(
      region,
      region.spotRequests,
      listing,
      input.SpotInstanceRequestIds,
      input,
      distortion,
    );
    const SpotInstanceRequests = rows.map((row) => ({
      SpotInstanceRequestId: row.id,
      Type: row.type,
      State:
        row.state === "active" && region.instances.get(row.instanceId)?.state === "stopped"
          ? ("disabled" as const)
          : row.state,
      InstanceId: row.instanceId,
      CreateTime: new Date(row.createdAt),
      Tags: tagList(row),
    }));
    return { SpotInstanceRequests, NextToken: next };
  },

  // A running instance is left running, and a stopped one is terminated.
  CancelSpotInstanceRequests(region, { SpotInstanceRequestIds }) {
    const rows = required(SpotInstanceRequestIds, "SpotInstanceRequestId").map((id) => region.spotRequests.own(id));
    for (const row of rows) {
      region.spotRequests.update(row, { state: "cancelled", endedAt: region.now });
      const instance = region.instances.get(row.instanceId);
      if (instance?.state === "stopped") terminateInstance(region, instance);
    }
    return { CancelledSpotInstanceRequests: rows.map(({ id }) => ({ SpotInstanceRequestId: id, State: "cancelled" })) };
  },
};
