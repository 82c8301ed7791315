// What happens between a plan and a change, on the real API server. The engine runs in this process, behind a
// transport that can drop what a watch delivers.
import { setTimeout as sleep } from "node:timers/promises";
import { expect, it, onTestFinished } from "vitest";
import { ApiClient } from "../../providers/kubernetes/api/client.ts";
import type { ClusterAccess } from "../../providers/kubernetes/api/kubeconfig.ts";
import { WatchedList } from "../../providers/kubernetes/cluster/watched-list.ts";
import { kubernetes } from "../../providers/kubernetes/index.ts";
import { SERVICES } from "../../providers/kubernetes/objects/resource-types.ts";
import { MemoryJournals } from "../../sandbox/core/memory-journals.ts";
import { createTeardown } from "../../src/index.ts";
import { type Runtime, systemClock } from "../../src/model/index.ts";
import type { HttpRequest } from "../../src/model/transport.ts";
import { labOn } from "./lab.ts";
import { codes } from "./support.ts";

const PROTECT = { metadata: { labels: { "teardown-protect": "true" } } };
// Longer than a check may be behind.
const LONG_ENOUGH_MS = 3500;

async function podWithClaim() {
  const { lab, at } = labOn();
  const ns = await lab.namespace();
  const { key: node } = await lab.node(lab.unique("worker"));
  const claim = await lab.claim(`${ns}/data`, { reclaimPolicy: "Delete" });
  const wire = { silent: false, before: async (_: HttpRequest): Promise<unknown> => undefined };
  async function* unlessSilent(body: AsyncIterable<string> | string) {
    for await (const chunk of body) if (!wire.silent) yield chunk;
  }
  const http = async (request: HttpRequest) => {
    await wire.before(request);
    const { pathname, search } = new URL(request.url);
    const response = await lab.api.http({ ...request, url: pathname + search });
    return search.includes("watch=true") && pathname.includes("persistentvolume")
      ? { ...response, body: unlessSilent(response.body) }
      : response;
  };
  const transport = { http, socket: () => Promise.reject(new Error("no sockets")) };
  const teardown = createTeardown({
    providers: [kubernetes()],
    journals: new MemoryJournals(),
    env: lab.env,
    transport,
  });
  const run = async (...targets: string[]) =>
    teardown.apply(await teardown.plan({ targets: targets.map(at) }), { timeoutMs: 45_000 });
  return { lab, ns, node, claim, wire, run };
}

it.for([
  ["namespaces", false],
  ["persistentvolumeclaims", true],
  ["persistentvolumes", true],
] as const)(
  "a claim stays when one of the %s is protected before its turn (silent watch: %s)",
  async ([type, silent]) => {
    const { lab, ns, node, claim, wire, run } = await podWithClaim();
    const pod = await lab.pod(`${ns}/db-0`, { node, claims: ["data"], finalizers: ["example.com/slow"] });
    const running = run(...(silent ? [`namespace/${ns}`] : [`pod/${pod.key}`, `pvc/${claim.key}`]));
    await lab.until("the pod is evicted", async () => (await lab.api.get("pods", pod.key)).metadata.deletionTimestamp);
    wire.silent = silent;
    await lab.api.patch(
      type,
      { namespaces: ns, persistentvolumeclaims: claim.key, persistentvolumes: claim.volume.key }[type],
      PROTECT,
    );
    await sleep(LONG_ENOUGH_MS);
    await lab.api.patch("pods", pod.key, { metadata: { finalizers: null } });
    expect(codes((await running).stuck)).toContain("now-protected");
    expect((await lab.api.get("persistentvolumeclaims", claim.key)).metadata).not.toHaveProperty("deletionTimestamp");
  },
);

it("a node stays for its first dependent of a resource, which comes during the drain", async () => {
  const { lab, ns, node, run } = await podWithClaim();
  const pod = await lab.pod(`${ns}/slow`, { node, finalizers: ["example.com/slow"] });
  const running = run(`node/${node}`, `pod/${pod.key}`);
  await lab.until("the pod is evicted", async () => (await lab.api.get("pods", pod.key)).metadata.deletionTimestamp);
  const { uid } = (await lab.api.get("nodes", node)).metadata;
  const ownerReferences = [{ apiVersion: "v1", kind: "Node", name: node, uid }];
  await lab.api.create("secrets", { metadata: { ...PROTECT.metadata, namespace: ns, name: "late", ownerReferences } });
  await sleep(LONG_ENOUGH_MS);
  await lab.api.patch("pods", pod.key, { metadata: { finalizers: null } });
  expect((await running).outcome).toBe("left");
  expect([await lab.api.get("nodes", node), await lab.api.get("secrets", `${ns}/late`)]).not.toContain(undefined);
});

it.for([false, true])("a long list is read again only if the server's cache has stalled: %s", async (hasStalled) => {
  const { lab } = labOn();
  const namespace = await lab.namespace();
  const make = (name: string) => lab.api.create("secrets", { metadata: { namespace, name } });
  await Promise.all(Array.from({ length: 21 }, (_, n) => make(`s-${n}`)));
  let [lists, beats] = [0, 0];
  // Such a cache goes on sending bookmarks, of the version that it has stopped at.
  async function* stalled(body: AsyncIterable<string> | string, resourceVersion: string | null) {
    const bookmark = `${JSON.stringify({ type: "BOOKMARK", object: { metadata: { resourceVersion } } })}\n`;
    for await (const chunk of body) if (chunk.includes("BOOKMARK")) yield bookmark;
  }
  const http = async (request: HttpRequest) => {
    const { pathname, search, searchParams } = new URL(request.url);
    if (searchParams.get("limit") === "1000") lists++;
    const response = await lab.api.http({ ...request, url: pathname + search });
    // The lab's etcd reports no progress, so only a change brings the cache of a resource up to date.
    if (searchParams.get("limit") === "1")
      await lab.api.patch("secrets", `${namespace}/s-0`, { metadata: { labels: { beat: `${++beats}` } } });
    const isStalled = hasStalled && searchParams.has("watch");
    return isStalled ? { ...response, body: stalled(response.body, searchParams.get("resourceVersion")) } : response;
  };
  const attempt = { signal: new AbortController().signal, setRequestId() {}, setDate() {} };
  const call = (_: unknown, send: (given: typeof attempt) => unknown) => send(attempt);
  const runtime = { clock: systemClock, transport: { http }, call, changed() {} } as unknown as Runtime;
  const api = new ApiClient(
    { server: new URL("https://lab.invalid"), cluster: {}, user: {} } as ClusterAccess,
    runtime,
  );
  const type = { ...SERVICES, plural: "secrets", isBulky: true, isSteady: true, metadataOnly: true };
  const secrets = new WatchedList(api, runtime, type, { namespace });
  onTestFinished(() => secrets.close());
  secrets.followOnceUseful(() => {});
  await secrets.proveCurrent();
  await make("late");
  await sleep(2 * LONG_ENOUGH_MS);
  await secrets.proveCurrent();
  expect([secrets.all().length, lists]).toEqual([22, hasStalled ? 2 : 1]);
});

it("an eviction is refused for a pod that was protected on its way, and not for one that merely keeps changing", async () => {
  const { lab, ns, node, wire, run } = await podWithClaim();
  const [saved, busy] = await Promise.all([lab.pod(`${ns}/saved`, { node }), lab.pod(`${ns}/busy`, { node })]);
  let beats = 0;
  wire.before = async ({ url }) => {
    if (url.endsWith("/saved/eviction")) await lab.api.patch("pods", saved.key, PROTECT);
    if (url.endsWith("/busy/eviction")) await lab.api.patchStatus("pods", busy.key, { message: `beat ${++beats}` });
  };
  expect(codes((await run(`pod/${saved.key}`, `pod/${busy.key}`)).stuck)).toEqual(["now-protected"]);
  expect((await lab.api.get("pods", saved.key)).metadata).not.toHaveProperty("deletionTimestamp");
  expect([await lab.api.get("pods", busy.key), beats]).toEqual([undefined, 3]);
});
