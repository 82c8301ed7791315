import { type AwsOptions, aws } from "../../providers/aws/index.ts";
import { AwsSandbox } from "../../sandbox/aws/index.ts";
import { connectInProcess } from "../../sandbox/core/in-process.ts";
import type { WorldOptions } from "../../sandbox/core/world.ts";
import type { Plan, TeardownOptions, TeardownRequest } from "../../src/index.ts";
import type { HttpRequest, HttpResponse } from "../../src/model/index.ts";
import { cleanRun } from "../support/clean-run.ts";
import { engineOn, virtualWorld } from "../support/engine.ts";

/** An empty account in the strict sandbox, with the real engine and provider on it. */
export function account(options: Partial<TeardownOptions> = {}, worldOptions?: WorldOptions) {
  const world = virtualWorld(worldOptions);
  const cloud = new AwsSandbox(world);
  const engine = engineOn(world, [cloud], [aws()], options);
  return {
    ...engine,
    world,
    cloud,
    build: cloud.build,
    at: (id: string) => cloud.addressOf(id),
    exists: (id: string) =>
      engine.addresses().some((address) => address.endsWith(`:${cloud.state.tableOf(id)?.kind}/${id}`)),
    calls: (action: string) => world.wire.log.filter((call) => call.action === action),
    writes: () => world.wire.log.filter((call) => call.write),
    tearDown: (request: TeardownRequest) => cleanRun(engine, cloud, request),
  };
}

export const holdersIn = (plan: Plan) => [...new Set(plan.blockers.map(({ heldBy }) => heldBy))].sort();

/** The sandbox, reached with only these variables and files, whatever host a request is for. */
export function configured(
  env: Record<string, string>,
  files: Record<string, string> = {},
  answer: (request: HttpRequest) => HttpResponse | undefined = () => undefined,
  options: AwsOptions = {},
) {
  const world = virtualWorld();
  const cloud = new AwsSandbox(world);
  const sent: HttpRequest[] = [];
  const http = async (request: HttpRequest) => {
    sent.push(request);
    return answer(request) ?? cloud.endpoints[0]!.http!(request);
  };
  const transport = { ...connectInProcess(world, [cloud]).transport, http };
  const readFile = (path: string) => files[path];
  const engine = engineOn(world, [cloud], [aws(options)], { env: { HOME: "/home", ...env }, readFile, transport });
  return {
    ...engine,
    cloud,
    world,
    sent,
    identify: (name = "aws") => engine.clock.run(engine.teardown.identify(name)),
  };
}
