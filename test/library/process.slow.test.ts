import { expect, it } from "vitest";
import { scenarios } from "../../sandbox/index.ts";
import { quickWorld, serve, startProgram } from "./program.ts";

const ONE_FOR_EACH_PROVIDER = ["machine", "ec2-machine", "stale-attachment", "juju-offers"];

const program = (request: object) => `
import { setTimeout as sleep } from "node:timers/promises";
const handlers = () => process.eventNames().filter((name) => /^(SIG|exit|uncaught|unhandled)/.test(String(name)));
const before = handlers();
process.exit = () => { throw new Error("process.exit was called"); };
const { createTeardown } = await import("teardown-orchestrator");
const names = ["aws", "openstack", "kubernetes", "juju"];
const providers = await Promise.all(names.map(async (name) => (await import("teardown-orchestrator/" + name))[name]()));
const teardown = createTeardown({ providers });
const lingering = new Set();
for (let result; !result?.done; ) {
  result = await teardown.reconcile(${JSON.stringify(request)}, result?.state);
  if (!["Planned", "Deleting", "Done"].includes(result.status.reason)) throw new Error(result.status.message);
  // A socket that was destroyed takes a turn or two to close.
  await sleep(200);
  await new Promise(setImmediate);
  for (const each of process.getActiveResourcesInfo()) if (/TCP|TLS|Timeout/.test(each)) lingering.add(each);
}
console.log(JSON.stringify({ lingering: [...lingering], handlers: handlers().filter((name) => !before.includes(name)) }));
`;

it.each(scenarios.filter(({ name }) => ONE_FOR_EACH_PROVIDER.includes(name)))(
  "a program that reconciles $name hears nothing, is left no handler, timer or socket, and ends by itself",
  async (scenario) => {
    const world = quickWorld();
    const { clouds, request } = scenario.build(world);
    const addresses = () => clouds.flatMap((cloud) => cloud.items().map(({ address }) => address));
    const before = addresses();
    const { finished } = startProgram(
      program({ ...request, forceAfter: request.forceAfter && "2s" }),
      await serve(world, [...clouds]),
    );
    expect(await finished).toEqual({ code: 0, stdout: '{"lingering":[],"handlers":[]}\n', stderr: "" });
    expect(addresses()).not.toEqual(expect.arrayContaining(before));
  },
);
