import { openstack } from "../../providers/openstack/index.ts";
import type { Plan, RunEvent, Step } from "../../src/index.ts";

export const providers = [openstack()];
export const HOSTILE = `</script><img src=x onerror="alert(1)">'\`&amp;\\N]|%%{\n\x1b[31m\u202e\uffff`;

export const at = (path: string) => `openstack@prod:${path}`;

export function step(path: string, after: [Step, string][] = [], more: Partial<Step> = {}): Step {
  const { goal = "deleted" } = more;
  return {
    ...{ id: `${goal}:${at(path)}`, address: at(path), goal, origin: "part", reason: "it is a part" },
    after: after.map(([first, reason]) => ({ step: first.id, reason })),
    ...more,
  };
}

export const planOf = (steps: Step[], more: Partial<Plan> = {}): Plan => ({
  version: 1,
  request: { targets: [at("project/shop")] },
  clouds: [{ provider: "openstack", scope: "prod", id: "1", label: "project shop" }],
  ...{ steps, kept: [], blockers: [], warnings: [], incomplete: [], absent: [] },
  ...more,
});

/** Machines of nine steps and a mark each, and the network that waits for them all. */
export function fleet(machines: number): Plan {
  const project = { via: at("project/shop") };
  const steps: Step[] = [];
  const ports: Step[] = [];
  for (let n = 1; n <= machines; n++) {
    const name = `worker-${n}`;
    const part = { via: at(`server/${name}`) };
    const mark = step(`port/${name}-a`, [], { ...part, goal: "marked" });
    const stop = step(`server/${name}`, [], { ...project, goal: "stopped" });
    const detach = step(`volume-attachment/${name}-data`, [[stop, "a running server may still write to it"]], {
      ...part,
      changes: [at(`volume/${name}-data`)],
    });
    const unbind = step(`floating-ip-association/${name}`, [], part);
    const server = step(
      `server/${name}`,
      [
        [mark, "marked first"],
        [detach, "its volumes are detached first"],
      ],
      project,
    );
    const root = step(`volume/${name}-root`, [[server, "it boots the server"]], { ...part, sizeGiB: 40 });
    const trunk = step(`trunk/${name}`, [[server, "a bound trunk cannot be deleted"]], part);
    const a = step(
      `port/${name}-a`,
      [
        [trunk, "it is the trunk's parent"],
        [unbind, "it has a floating IP"],
      ],
      part,
    );
    const b = step(`port/${name}-b`, [[trunk, "it is a subport"]], part);
    const ip = step(`floating-ip/${name}`, [[unbind, "it is in use"]], part);
    steps.push(mark, stop, detach, unbind, server, root, trunk, a, b, ip);
    ports.push(a, b);
  }
  const subnet = step(
    "subnet/cluster",
    ports.map((port) => [port, "the port has an address in it"]),
    project,
  );
  const kept = Array.from({ length: machines }, (_, n) => {
    return { address: at(`volume/worker-${n + 1}-data`), sizeGiB: 100, reason: "it holds data" };
  });
  return planOf([...steps, subnet, step("network/cluster", [[subnet, "it is in the network"]], project)], { kept });
}

/** Steps of many kinds that wait for one, too many to stand side by side on a page. */
export function fan(kinds: number): Plan {
  const first = step("server/first");
  const rest = Array.from({ length: kinds }, (_, n) => step(`kind-${n}/x`, [[first, "it is in use"]]));
  const last = step(
    "network/last",
    rest.map((each) => [each, "it is on the network"]),
  );
  return planOf([first, ...rest, last]);
}

/** A run in which each step starts once it may and takes `lengthOf` milliseconds. A step in `stuck` fails. */
export function runOf(plan: Plan, lengthOf: (step: Step, index: number) => number, stuck: string[] = []): RunEvent[] {
  const ends = new Map<string, number>();
  const events: RunEvent[] = [];
  for (const [index, each] of plan.steps.entries()) {
    if (!each.after.every((edge) => ends.has(edge.step))) continue;
    const start = Math.max(0, ...each.after.map((edge) => ends.get(edge.step)!));
    const end = start + lengthOf(each, index);
    const about = { step: each.id, address: each.address, goal: each.goal };
    events.push({ type: "step-started", at: start, ...about });
    events.push({ type: "step-acting", at: start + (end - start) / 5, attempt: 1, ...about });
    const hold = { code: "locked", reason: "it is locked", remedy: "unlock it" };
    if (stuck.includes(each.id)) events.push({ type: "step-stuck", at: end, hold, ...about });
    else events.push({ type: "step-done", at: end, acted: true, ...about });
    if (!stuck.includes(each.id)) ends.set(each.id, end);
  }
  events.sort((a, b) => a.at - b.at);
  return [{ type: "started", at: 0, runId: "run-1", steps: plan.steps.length }, ...events];
}

/** Has the text wherever a plan or a run can have any. */
export function everywhere(text: string) {
  const named = { name: text, reason: text };
  const server = step(`server/${text}`, [], { ...named, escalations: [text] });
  const port = step(`port/${text}`, [[server, text]], { ...named, via: server.address, goal: text });
  const plan = planOf([server, port], {
    clouds: [{ provider: "openstack", scope: "prod", id: "1", label: text }],
    kept: [{ address: at(`volume/${text}`), ...named }],
    blockers: [{ address: server.address, code: text, remedy: text, ...named }],
    warnings: [{ code: text, message: text, address: server.address }],
    incomplete: [{ what: text, reason: text }],
  });
  return { plan, events: runOf(plan, () => 1000), providers };
}
