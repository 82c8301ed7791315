import { expect, it } from "vitest";
import type { ApiClient } from "../../providers/kubernetes/api/client.ts";
import { PODS } from "../../providers/kubernetes/types.ts";
import { View } from "../../providers/kubernetes/view.ts";
import { VirtualClock } from "../../sandbox/core/virtual-clock.ts";
import type { Runtime } from "../../src/model/index.ts";

const pod = (resourceVersion: string) => ({ metadata: { namespace: "shop", name: "web", uid: "u", resourceVersion } });

/** A view of one pod at version 5, whose watch delivers only what the test gives it. */
async function watched() {
  const clock = new VirtualClock();
  const server = { version: "5", lists: 0, deliver: (_: string) => {} };
  async function* events() {
    for (;;) yield { type: "MODIFIED", object: pod(await new Promise((resolve) => (server.deliver = resolve))) };
  }
  const list = async () => {
    server.lists++;
    return { items: [pod(server.version)], resourceVersion: server.version };
  };
  const api = { list, watch: async () => events() } as unknown as ApiClient;
  const view = new View(api, { clock, changed: () => {} } as unknown as Runtime, PODS, {});
  void view.follow();
  await clock.advance(10_000);
  return { clock, server, view };
}

it.each([
  ["shown by the watch", true, true, 1],
  ["not shown", true, false, 2],
  ["refused", false, true, 2],
])("a write of ours spares a list only if it was accepted and seen: %s", async (_, accepted, shown, lists) => {
  const { clock, server, view } = await watched();
  const record = view.witness(pod("5"));
  if (accepted) record();
  if (shown) server.deliver("6");
  await clock.advance(1000);
  await view.proveCurrent();
  expect(server.lists).toBe(lists);
});

it("a lagging watch does not undo what a later list has shown", async () => {
  const { clock, server, view } = await watched();
  server.version = "9";
  await view.proveCurrent();
  server.deliver("7");
  await clock.advance(1);
  expect(view.all()[0]?.metadata.resourceVersion).toBe("9");
});
