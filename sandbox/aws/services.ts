import { addTo } from "../../src/model/collections.ts";
import { identityActions, regionActions } from "./account.ts";
import type { Handler, Input, Operation } from "./action.ts";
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
import { networkActions } from "./ec2/networks.ts";
import { routeActions } from "./ec2/routes.ts";
import { spotActions } from "./ec2/spot.ts";
import { tagActions } from "./ec2/tags.ts";
import { volumeActions } from "./ec2/volumes.ts";
import { SERVICE_TABLES } from "./kinds/index.ts";
import { listenerActions } from "./listeners.ts";
import type { ServiceTable } from "./plain/kind.ts";
import { plainOperations } from "./plain/operations.ts";
import { checkHolders } from "./plain/references.ts";
import type { Region } from "./region.ts";
import { cloudControlActions, registryActions } from "./stacks/registry.ts";
import { taggingActions } from "./tagging.ts";
import { targetsOf } from "./targets.ts";

export interface Service extends ServiceTable {
  /** By action. The first answers, unless another claims the call. */
  readonly operations: ReadonlyMap<string, readonly Operation[]>;
}

/** The calls of the kinds that have a life cycle of their own, by SDK. */
const HAND_WRITTEN: Readonly<Record<string, readonly object[]>> = {
  ec2: [
    addressActions,
    connectionActions,
    fleetActions,
    gatewayActions,
    groupActions,
    imageActions,
    instanceActions,
    interfaceActions,
    networkActions,
    regionActions,
    routeActions,
    spotActions,
    tagActions,
    volumeActions,
    machineCreation,
    networkCreation,
  ],
  sts: [identityActions],
  cloudformation: [registryActions],
  cloudcontrol: [cloudControlActions],
  "elastic-load-balancing": [classicActions, classicCreation],
  "elastic-load-balancing-v2": [balancerActions, balancerCreation, listenerActions],
  "resource-groups-tagging-api": [taggingActions],
  "auto-scaling": [autoScalingActions, autoScalingCreation],
};

function handWritten(action: string, handler: Handler): Operation {
  return {
    targets: (region, input) => targetsOf(region, action, input),
    perform(region, input, distortion) {
      checkHolders(region, action, () => targetsOf(region, action, input));
      return handler(region, input, distortion);
    },
  };
}

function serviceOf(table: ServiceTable): Service {
  const operations = new Map<string, Operation[]>();
  for (const actions of HAND_WRITTEN[table.sdk] ?? []) {
    for (const [action, handler] of Object.entries(actions)) addTo(operations, action, handWritten(action, handler));
  }
  for (const kind of table.kinds ?? []) {
    for (const [action, operation] of plainOperations(kind, table)) addTo(operations, action, operation);
  }
  return { ...table, operations };
}

/** By `knownAs`. */
export const SERVICES: ReadonlyMap<string, Service> = new Map(
  SERVICE_TABLES.map((table) => [table.knownAs, serviceOf(table)]),
);

export function operationFor(operations: readonly Operation[], region: Region, input: Input): Operation | undefined {
  return operations.slice(1).find((each) => each.claims?.(region, input)) ?? operations[0];
}

/** A call that one service makes on another. */
export function perform(from: Region, sdk: string, action: string, input: Input): object {
  const service = [...SERVICES.values()].find((each) => each.sdk === sdk);
  const region = service?.global ? from.global : from;
  const operation = operationFor(service?.operations.get(action) ?? [], region, input);
  if (!operation) throw new Error(`The sandbox has no action ${action} in ${sdk}.`);
  return operation.perform(region, input);
}
