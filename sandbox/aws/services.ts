import type { STS } from "@aws-sdk/client-sts";
import type { Distortion } from "../core/wire.ts";
import type { Actions } from "./action.ts";
import { autoScalingActions } from "./auto-scaling.ts";
import { balancerActions, classicActions } from "./balancers.ts";
import {
  autoScalingCreation,
  balancerCreation,
  classicCreation,
  machineCreation,
  networkCreation,
} from "./creation.ts";
import { addressActions } from "./ec2/addresses.ts";
import { connectionActions } from "./ec2/connections.ts";
import { fleetActions } from "./ec2/fleets.ts";
import { gatewayActions } from "./ec2/gateways.ts";
import { groupActions } from "./ec2/groups.ts";
import { imageActions } from "./ec2/images.ts";
import { instanceActions } from "./ec2/instances.ts";
import { interfaceActions } from "./ec2/interfaces.ts";
import { launchSettingActions } from "./ec2/launch-settings.ts";
import { networkActions } from "./ec2/networks.ts";
import { routeActions } from "./ec2/routes.ts";
import { spotActions } from "./ec2/spot.ts";
import { tagActions } from "./ec2/tags.ts";
import { volumeActions } from "./ec2/volumes.ts";
import type { Region } from "./region.ts";

export type Handler = (region: Region, input: object, distortion?: Distortion) => object;

export interface Service {
  /** The package whose schemas describe it. */
  readonly sdk: string;
  readonly dialect: "ec2" | "query";
  readonly handlers: ReadonlyMap<string, Handler>;
}

const identityActions: Actions<STS> = {
  GetCallerIdentity: ({ account }) => ({
    Account: account,
    Arn: `arn:aws:iam::${account}:user/sandbox`,
    UserId: "AIDASANDBOX",
  }),
};

function service(client: string, ...actions: object[]): Service {
  const handlers = new Map<string, Handler>(actions.flatMap((each) => Object.entries(each)));
  return { sdk: `@aws-sdk/client-${client}`, dialect: client === "ec2" ? "ec2" : "query", handlers };
}

/** By API version, which is how a request says whom it is for. */
export const SERVICES: ReadonlyMap<string, Service> = new Map([
  [
    "2016-11-15",
    service(
      "ec2",
      addressActions,
      connectionActions,
      fleetActions,
      gatewayActions,
      groupActions,
      imageActions,
      instanceActions,
      interfaceActions,
      launchSettingActions,
      networkActions,
      routeActions,
      spotActions,
      tagActions,
      volumeActions,
      machineCreation,
      networkCreation,
    ),
  ],
  ["2011-06-15", service("sts", identityActions)],
  ["2012-06-01", service("elastic-load-balancing", classicActions, classicCreation)],
  ["2015-12-01", service("elastic-load-balancing-v2", balancerActions, balancerCreation)],
  ["2011-01-01", service("auto-scaling", autoScalingActions, autoScalingCreation)],
]);
