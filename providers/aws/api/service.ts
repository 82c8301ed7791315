// A service is declared once. A call can be made only through an action that was declared on it, so the IAM policy
// can be generated from those.
import type { CloudError, Goal, Resource } from "../../../src/model/index.ts";
import { allPages } from "../../kit/index.ts";
import { ApiCall, type ServiceDeclaration } from "./call.ts";
import { awsCommand } from "./cli.ts";
import type { AwsClient, AwsContext } from "./client.ts";
import { refusal } from "./errors.ts";

export type AwsGoal<Raw> = Goal<AwsClient, Raw>;

/** The statement of deploy/iam-policy.json that allows a call. */
export type Statement =
  "Plan" | "Delete" | "Mark" | "KeepAndUnlock" | "SnapshotFirst" | "SnapshotFirstTag" | "StopForKubernetes";

/** For a change that AWS has made by the time it answers. */
export const AT_ONCE_MS = 200;
type ActionName<Sdk> = keyof Sdk extends infer Key ? (Key extends `${infer Name}Command` ? Name : never) : never;
type ActionOf<Command> = Command extends new (
  input: never,
) => { input: infer In; resolveMiddleware(...args: never[]): (...args: never[]) => Promise<{ output: infer Out }> }
  ? Action<In & object, Out>
  : never;

export class Action<In extends object = object, Out = unknown> extends ApiCall {
  readonly statement: Statement;

  constructor(service: ServiceDeclaration, name: string, statement?: Statement) {
    super(service, name);
    this.statement = statement ?? (this.isRead ? "Plan" : "Delete");
  }

  send({ client }: Pick<AwsContext, "client">, input: In): Promise<Out> {
    return client.send(this, input) as Promise<Out>;
  }

  /** The items of every page. */
  list<Item>(
    context: Pick<AwsContext, "client">,
    input: In,
    itemsOf: (page: Out) => readonly Item[] | undefined,
  ): Promise<Item[]> {
    const { request, reply } = this.service.paging ?? { request: "NextToken", reply: "NextToken" };
    return allPages(async (token) => {
      const page = await this.send(context, { ...input, [request]: token });
      return [itemsOf(page), (page as Record<string, string | undefined>)[reply]];
    });
  }

  /** Throws for a failure that a call reports inside a successful reply, if there is one. */
  failOn(failure: { readonly Code?: string; readonly Message?: string } | undefined): void {
    if (failure) throw this.failure(failure);
  }

  failure({ Code = "Unsuccessful", Message = "" }: { readonly Code?: string; readonly Message?: string }): CloudError {
    return refusal(this, Code, Message);
  }

  /** The same call with the AWS CLI. */
  cli(input: In, scope: string): string[] {
    return awsCommand(this.service.name, this.name, input, scope);
  }

  /** A goal that this one call reaches. `probe` is the call for made-up ids, where the service has dry runs. */
  goal<Raw>(inputFor: (resource: Resource<Raw>) => In, probe?: In): AwsGoal<Raw> {
    return {
      typicalMs: AT_ONCE_MS,
      act: async (resource, context) => void (await this.send(context, inputFor(resource))),
      native: (resource, scope) => this.cli(inputFor(resource), scope),
      checkPermission: probe && ((_, { client }) => client.dryRun(this, probe)),
    };
  }
}

export type AnyService = Pick<Service<object>, "declaration" | "actions">;

export class Service<Sdk extends object> {
  readonly declaration: ServiceDeclaration;
  readonly actions: Action[] = [];

  constructor(declaration: ServiceDeclaration<Sdk>) {
    this.declaration = declaration;
  }

  /** Declare an action where its module is loaded, and not inside a function, or the policy will lack it. */
  action<Name extends ActionName<Sdk> & string>(
    name: Name,
    statement?: Statement,
  ): ActionOf<Sdk[`${Name}Command` & keyof Sdk]> {
    const action = new Action(this.declaration, name, statement);
    this.actions.push(action);
    return action as ActionOf<Sdk[`${Name}Command` & keyof Sdk]>;
  }
}
