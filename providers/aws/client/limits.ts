import type { Call, RateLimit } from "../../../src/model/index.ts";
import { isRead, type Service } from "./actions.ts";

type Bucket = Pick<RateLimit, "burst" | "perSecond">;

// https://docs.aws.amazon.com/ec2/latest/devguide/ec2-api-throttling.html: EC2 has one bucket for each action.
const EC2_READ: Bucket = { burst: 100, perSecond: 20 };
const EC2_CHANGE: Bucket = { burst: 50, perSecond: 5 };
const EC2_INSTANCES: Bucket = { burst: 1000, perSecond: 20 };
const EC2_EXCEPTIONS: Readonly<Record<string, Bucket>> = {
  CreateTags: { burst: 100, perSecond: 10 },
  DeleteNatGateway: { burst: 10, perSecond: 1 },
  DeleteNetworkInterface: { burst: 100, perSecond: 5 },
  DeleteSnapshot: { burst: 100, perSecond: 5 },
  DeleteVolume: { burst: 100, perSecond: 5 },
  DeleteVpcEndpoints: { burst: 4, perSecond: 0.3 },
  DeregisterImage: { burst: 100, perSecond: 5 },
  ModifyNetworkInterfaceAttribute: { burst: 100, perSecond: 5 },
  TerminateInstances: { burst: 100, perSecond: 5 },
};

// The other services share a bucket among their actions. These are cautious guesses, not published figures.
const OTHER_READ: Bucket = { burst: 40, perSecond: 10 };
const OTHER_CHANGE: Bucket = { burst: 20, perSecond: 3 };

export function limitsFor(service: Service, action: string, input: object): Call["limits"] {
  if (service !== "ec2") {
    return [
      isRead(action) ? { name: `${service}:reads`, ...OTHER_READ } : { name: `${service}:changes`, ...OTHER_CHANGE },
    ];
  }
  const requests = { name: `ec2:${action}`, ...(isRead(action) ? EC2_READ : (EC2_EXCEPTIONS[action] ?? EC2_CHANGE)) };
  if (isRead(action) || !("InstanceIds" in input && Array.isArray(input.InstanceIds))) return [requests];
  return [requests, { name: `ec2:${action}:instances`, ...EC2_INSTANCES, cost: input.InstanceIds.length }];
}
