// The one call that we make to Cloud Control, whose own SDK does not fit in the install. SQS speaks the same protocol, so
// its client does the work under Cloud Control's names.
import { SQSClient, type SQSClientConfig } from "@aws-sdk/client-sqs";
import { partition } from "@aws-sdk/core/client";
import { Command } from "@smithy/core/client";
import { getEndpointPlugin } from "@smithy/core/endpoints";
import type { StaticOperationSchema, StaticStructureSchema } from "@smithy/types";

const NAMESPACE = "com.amazonaws.cloudcontrol";
const TEXT = 0;

interface Input {
  readonly TypeName: string;
  readonly Identifier: string;
}

interface Output {
  /** `Properties` is JSON, and may hold secrets. */
  readonly ResourceDescription?: { readonly Properties?: string };
  readonly $metadata: object;
}

const endpointProvider: SQSClientConfig["endpointProvider"] = ({ Endpoint, Region = "", UseFIPS, UseDualStack }) => {
  const suffix = partition(Region)[UseDualStack ? "dualStackDnsSuffix" : "dnsSuffix"];
  return { url: new URL(Endpoint ?? `https://cloudcontrolapi${UseFIPS ? "-fips" : ""}.${Region}.${suffix}`) };
};

export class CloudControlClient extends SQSClient {
  constructor(config: SQSClientConfig) {
    const protocolSettings = { defaultNamespace: NAMESPACE, serviceTarget: "CloudApiService" };
    const own = { serviceId: "CloudControl", signingName: "cloudcontrolapi", endpointProvider, protocolSettings };
    super({ ...config, ...own });
  }
}

function structure(name: string, members: Record<string, StaticStructureSchema[5][number]>): StaticStructureSchema {
  return [3, NAMESPACE, name, 0, Object.keys(members), Object.values(members)];
}

const GET_RESOURCE: StaticOperationSchema = [
  9,
  NAMESPACE,
  "GetResource",
  0,
  () => structure("GetResourceInput", { TypeName: TEXT, Identifier: TEXT }),
  () =>
    structure("GetResourceOutput", {
      ResourceDescription: () => structure("ResourceDescription", { Properties: TEXT }),
    }),
];

export const GetResourceCommand = Command.classBuilder<Input, Output, SQSClient["config"], Input, Output>()
  .ep({
    Endpoint: { type: "builtInParams", name: "endpoint" },
    Region: { type: "builtInParams", name: "region" },
    UseFIPS: { type: "builtInParams", name: "useFipsEndpoint" },
    UseDualStack: { type: "builtInParams", name: "useDualstackEndpoint" },
  })
  .m((command, _, config) => [getEndpointPlugin(config, command.getEndpointParameterInstructions())])
  .s("CloudApiService", "GetResource", {})
  .n("CloudControlClient", "GetResourceCommand")
  .sc(GET_RESOURCE)
  .build();
