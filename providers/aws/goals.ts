import { applyCommand, CloudError, type Goal, type Observation, type Resource } from "../../src/model/index.ts";
import type { Action, Input, Service } from "./client/actions.ts";
import type { AwsClient, AwsContext } from "./client/client.ts";

export type AwsGoal<Raw> = Goal<AwsClient, Raw>;

export const READY: Observation = { state: "ready" };
export const REACHED: Observation = { state: "reached" };
/** For a change that EC2 has made by the time it answers. */
export const AT_ONCE_MS = 200;

export function moving(detail: string): Observation {
  return { state: "moving", detail };
}

/** Waits through the given statuses, and is ready in any other. */
export function unless(...statuses: readonly string[]): (resource: Resource) => Observation {
  return ({ status = "" }) => (statuses.includes(status) ? moving(status) : READY);
}

/** A well-formed id that names nothing, for dry runs. */
export function madeUp(prefix: string): string {
  return `${prefix}-00000000000000000`;
}

function kebab(name: string): string {
  return name.replace(/([a-z0-9])([A-Z])/g, "$1-$2").toLowerCase();
}

function optionWords(name: string, value: unknown): string[] {
  const option = `--${kebab(name)}`;
  if (value === undefined) return [];
  if (typeof value === "boolean") return [value ? option : `--no-${kebab(name)}`];
  if (typeof value === "string") return value.startsWith("-") ? [`${option}=${value}`] : [option, value];
  if (Array.isArray(value) && value.every((item) => typeof item === "string")) return [option, ...value];
  return [option, JSON.stringify(value)];
}

/** The same call with the AWS CLI, whose names follow from the API's. */
export function cli(service: string, action: string, input: unknown, region: string): string[] {
  const options = Object.entries(input as object).flatMap(([name, value]) => optionWords(name, value));
  return ["aws", service, kebab(action), ...options, "--region", region];
}

/** A goal that one call reaches. */
export function byCall<Raw, S extends Service, A extends Action<S>>(
  service: S,
  action: A,
  inputFor: (resource: Resource<Raw>) => Input<S, A>,
): AwsGoal<Raw> {
  return {
    typicalMs: AT_ONCE_MS,
    act: async (resource, { client }) => void (await client.send(service, action, inputFor(resource))),
    native: (resource, scope) => cli(service, action, inputFor(resource), scope),
  };
}

/** A goal that one call to EC2 reaches. `probe` is that call for made-up ids. */
export function byEc2Call<Raw, A extends Action<"ec2">>(
  action: A,
  inputFor: (resource: Resource<Raw>) => Input<"ec2", A>,
  probe: Input<"ec2", A>,
): AwsGoal<Raw> {
  return { ...byCall("ec2", action, inputFor), checkPermission: (_, { client }) => client.dryRun(action, probe) };
}

/** A goal that one call to EC2 reaches, given nothing but the resource's id. */
export function byIdCall<Raw, A extends Action<"ec2">>(
  action: A,
  field: keyof Input<"ec2", A>,
  prefix: string,
): AwsGoal<Raw> {
  const input = (id: string): Input<"ec2", A> => ({ [field]: id }) as Input<"ec2", A>;
  return byEc2Call(action, ({ id }) => input(id), input(madeUp(prefix)));
}

/** Only for a resource that was to be deleted: this command deletes it. */
export function applyUnlocking({ kind, id }: Resource, context: AwsContext): string {
  return applyCommand(context.address(kind, id), "--unlock");
}

/** Protection costs a read for each resource, so only planning reads it. Later, AWS's refusal tells. */
export function explainLock(error: unknown, lock: string, lift: string): unknown {
  const isLock = error instanceof CloudError && error.code === "OperationNotPermitted";
  if (!isLock || !/protect|disableApi/i.test(error.message)) return error;
  const remedy = `lift it with: ${lift}`;
  const { code, requestId } = error;
  return new CloudError("fatal", error.message, { code, requestId, hold: { code: "locked", reason: lock, remedy } });
}
