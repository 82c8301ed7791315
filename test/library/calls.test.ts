import { SpanStatusCode, trace } from "@opentelemetry/api";
import { expect, it, onTestFinished } from "vitest";
import { aws } from "../../providers/aws/index.ts";
import { openstack } from "../../providers/openstack/index.ts";
import { AwsSandbox, OpenStackSandbox } from "../../sandbox/index.ts";
import { InputError, type Reconciled, type RunEvent } from "../../src/index.ts";
import { engineOn, virtualWorld } from "../support/engine.ts";

const request = { targets: ["openstack:server/worker"] };

function withWorker() {
  const world = virtualWorld();
  const cloud = new OpenStackSandbox(world);
  cloud.build.machine("worker");
  const { teardown, clock, ...engine } = engineOn(world, [cloud], [openstack()]);
  const reconcile = (...args: Parameters<typeof teardown.reconcile>) => clock.run(teardown.reconcile(...args));
  async function finish(from?: Reconciled) {
    for (let last = from; !last?.done; await clock.advance(last.requeueAfterMs ?? 0)) {
      last = await reconcile(request, last?.state);
    }
  }
  return { ...engine, world, clock, reconcile, finish };
}

it("an abort rejects with its reason, no change follows, and the same state finishes later", async () => {
  const { world, clock, reconcile, finish, addresses } = withWorker();
  const planned = await reconcile(request);
  const stop = new AbortController();
  const onEvent = ({ type }: RunEvent) => void (type === "step-acting" && stop.abort(new Error("enough")));
  await expect(reconcile(request, planned.state, { signal: stop.signal, onEvent })).rejects.toThrow("enough");
  await clock.advance(60_000);
  expect(world.wire.log.filter(({ write }) => write)).toEqual([]);
  await finish(planned);
  expect(addresses().filter((address) => /:(server|trunk)\//.test(address))).toEqual([]);
});

it("one caller's abort does not disturb another on the same instance", async () => {
  const world = virtualWorld();
  const cloud = new OpenStackSandbox(world);
  cloud.build.machine("worker");
  const { teardown, clock } = engineOn(world, [cloud], [openstack()]);
  const stop = new AbortController();
  clock.setTimeout(() => stop.abort(), 100);
  const calls = [teardown.reconcile(request, null, { signal: stop.signal }), teardown.reconcile(request)];
  expect(await clock.run(Promise.allSettled(calls))).toMatchObject([
    { status: "rejected" },
    { value: { status: { reason: "Planned" } } },
  ]);
});

it("calls that begin together share one check of their permissions, and a refusal reaches each", async () => {
  const world = virtualWorld();
  const account = new AwsSandbox(world);
  const requests = Array.from({ length: 5 }, () => ({ targets: [account.build.volume()] }));
  const { teardown, clock } = engineOn(world, [account], [aws()]);
  const planned = await clock.run(Promise.all(requests.map((each) => teardown.reconcile(each))));
  const begin = () =>
    clock.run(Promise.allSettled(requests.map((each, at) => teardown.reconcile(each, planned[at]!.state))));
  account.denied.add("DeleteVolume");
  expect(await begin()).toMatchObject(Array(5).fill({ reason: { code: "missing-permission" } }));
  account.denied.clear();
  world.wire.log.length = 0;
  await begin();
  const writes = world.wire.log.filter(({ action }) => action === "DeleteVolume").map(({ write }) => write);
  expect(writes).toEqual([false, true, true, true, true, true]);
});

it("a damaged state is bad input", async () => {
  await expect(withWorker().reconcile(request, { version: 2 } as never)).rejects.toBeInstanceOf(InputError);
});

it("each call is a span that ends, with its steps as children", async () => {
  const spans: any[] = [];
  const startSpan = (name: string, { attributes }: any, context?: any) => {
    const span: any = {
      name,
      attributes,
      parent: context && (trace.getSpan(context) as any)?.name,
      isRecording: () => true,
      addEvent: () => span,
      setStatus: (status: object) => Object.assign(span, { status }),
      end: () => Object.assign(span, { ended: true }),
    };
    spans.push(span);
    return span;
  };
  const startActiveSpan = (name: string, work: any) => work(startSpan(name, {}));
  trace.setGlobalTracerProvider({ getTracer: () => ({ startSpan, startActiveSpan }) as any });
  onTestFinished(() => trace.disable());
  const { finish, reconcile } = withWorker();
  await finish();
  await reconcile({ targets: [] }).catch(() => {});
  expect(spans.filter(({ ended }) => !ended)).toEqual([]);
  const attributes = { "teardown.address": expect.stringContaining(":server/"), "teardown.goal": "deleted" };
  expect(spans).toContainEqual(
    expect.objectContaining({ name: "teardown.step", parent: "teardown.reconcile", attributes }),
  );
  expect(spans.at(-1)).toMatchObject({ name: "teardown.reconcile", status: { code: SpanStatusCode.ERROR } });
});

it("tag adds only tags of teardown's own, skips what is gone, and waits its turn at the rate limit", async () => {
  const world = virtualWorld();
  const cloud = new OpenStackSandbox(world);
  const { teardown, clock } = engineOn(world, [cloud], [openstack()], { apiShare: 0.1 });
  const networks = Array.from({ length: 30 }, () => cloud.build.network({}));
  const addresses = networks.map(({ id }) => `openstack@sandbox:network/${id}`);
  const gone = "openstack@sandbox:network/0b0e7a0c-1111-4222-8333-944455556666";
  await expect(clock.run(teardown.tag(addresses, { team: "a" }))).rejects.toThrow("must begin with teardown-");
  await clock.run(teardown.tag([...addresses, gone], { "teardown-seen": "a" }));
  const found = await clock.run(teardown.read(addresses));
  expect(found.map(({ tags }) => tags)).toEqual(networks.map(() => ({ "teardown-seen": "a" })));
});
