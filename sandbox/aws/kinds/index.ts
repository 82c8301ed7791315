// The services that the sandbox speaks, and the plain kinds of each. Write a row from AWS's documentation and API
// models, and never from the provider's declarations, so that the two cannot share a mistake.
import type { PlainKind, ServiceTable } from "../plain/kind.ts";
import { cloudFormation } from "./cloudformation.ts";
import { ec2 } from "./ec2.ts";
import { efs } from "./efs.ts";
import { eks } from "./eks.ts";
import { eventBridge } from "./eventbridge.ts";
import { iam } from "./iam.ts";
import { lambda } from "./lambda.ts";
import { logs } from "./logs.ts";
import { rds } from "./rds.ts";
import { route53 } from "./route53.ts";
import { s3 } from "./s3.ts";
import { sqs } from "./sqs.ts";
import { tagging } from "./tagging.ts";

export const SERVICE_TABLES: readonly ServiceTable[] = [
  ec2,
  iam,
  lambda,
  logs,
  route53,
  cloudFormation,
  efs,
  eks,
  eventBridge,
  rds,
  s3,
  sqs,
  tagging,
  { sdk: "cloudcontrol", protocol: "bare-json", knownAs: "cloudcontrolapi" },
  { sdk: "sts", protocol: "query", knownAs: "2011-06-15" },
  { sdk: "elastic-load-balancing", protocol: "query", knownAs: "2012-06-01" },
  { sdk: "elastic-load-balancing-v2", protocol: "query", knownAs: "2015-12-01" },
  { sdk: "auto-scaling", protocol: "query", knownAs: "2011-01-01" },
];

export const PLAIN_KINDS: ReadonlyMap<string, PlainKind> = new Map(
  SERVICE_TABLES.flatMap(({ kinds = [] }) => kinds.map((row) => [row.kind, row])),
);
