import type { Statement } from "../providers/aws/api/service.ts";
import "../providers/aws/index.ts";
import { KINDS } from "../providers/aws/kinds/index.ts";
import { cloudControl } from "../providers/aws/services/cloud-control.ts";
import { tagging } from "../providers/aws/services/tagging.ts";

/** In the order of the policy, each with its condition. docs/aws.md says which of them a user can leave out. */
const CONDITIONS: Readonly<Record<Statement, object | undefined>> = {
  Plan: undefined,
  Delete: undefined,
  Mark: { "ForAllValues:StringLike": { "aws:TagKeys": ["teardown-*"] } },
  KeepAndUnlock: undefined,
  SnapshotFirst: undefined,
  SnapshotFirstTag: { StringEquals: { "ec2:CreateAction": "CreateSnapshot" } },
  StopForKubernetes: undefined,
};

/** Allows every action that is declared on a service. Logging in needs no permission. */
export function iamPolicy(): string {
  const services = new Set([...KINDS.map(({ service }) => service), cloudControl, tagging]);
  const actions = [...services].flatMap((service) => service.actions);
  const statements = Object.entries(CONDITIONS).map(([Sid, Condition]) => {
    const permissions = actions.filter(({ statement }) => statement === Sid).map(({ permission }) => permission);
    return { Sid, Effect: "Allow", Action: [...new Set(permissions)].sort(), Resource: "*", Condition };
  });
  return `${JSON.stringify({ Version: "2012-10-17", Statement: statements }, undefined, 2)}\n`;
}
