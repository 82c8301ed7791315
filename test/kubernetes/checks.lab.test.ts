// What happens between a plan and a change, on the real API server. The engine runs in this process, behind a
// transport that can drop what a watch delivers.
import { setTimeout as sleep } from "node:timers/promises";
import { expect, it } from "vitest";
import { kubernetes } from "../../providers/kubernetes/index.ts";
import { MemoryJournals } from "../../sandbox/core/memory-journals.ts";
import { createTeardown } from "../../src/index.ts";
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
