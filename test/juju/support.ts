import { juju as provider } from "../../providers/juju/index.ts";
import { kubernetes } from "../../providers/kubernetes/index.ts";
import { JujuSandbox, type JujuSandboxOptions } from "../../sandbox/juju/index.ts";
import { addSplitCluster } from "../../sandbox/juju/scenarios.ts";
import { KubernetesSandbox } from "../../sandbox/kubernetes/index.ts";
import type { Plan, TeardownOptions } from "../../src/index.ts";
import { engineOn, virtualWorld } from "../support/engine.ts";

export const OFFERER = "juju@maas:model/admin/default";
export const CONSUMER = "juju@edge:model/admin/k8s-worker";
export const MODEL = "juju@maas:model/admin/shop";
export const at = (kind: string, id: string | number) => `juju@maas:${kind}/admin/shop/${id}`;
export const connection = (id: number) => `juju@maas:relation/admin/default/${id}`;

export function emptyJuju(options: JujuSandboxOptions = {}, seed = 1) {
  const world = virtualWorld({ seed });
  const juju = new JujuSandbox(world, { login: { edge: "cookie" }, ...options });
  /** Each forced removal that reached a controller, as `<method> <what it named>`. */
  const forced: string[] = [];
  juju.onExchange = ({ request, params }) => {
    const text = JSON.stringify(params ?? {});
    if (!text.includes('"force":true')) return;
    forced.push(`${request} ${/"(?:relation-id|[a-z]+-tags?|offer-urls|tag)":\[?"?([^",\]]+)/.exec(text)?.[1]}`);
  };
  return {
    world,
    juju,
    forced,
    /** Made late, so that a test can change what the client's files will say. */
    engine: (engineOptions: Partial<TeardownOptions> = {}) => engineOn(world, [juju], [provider()], engineOptions),
    /** Without the controllers' own models. */
    left: () =>
      juju
        .items()
        .map((item) => item.address)
        .filter((address) => !address.includes("/admin/controller"))
        .sort(),
    writes: () => world.wire.log.filter((call) => call.write),
  };
}

/** A Kubernetes model named shop, with an engine that reaches its cluster. */
export function kubernetesModel() {
  const lab = emptyJuju();
  const cluster = new KubernetesSandbox(lab.world);
  const model = lab.juju.addModel("maas", "shop", { type: "caas", cluster });
  return { ...lab, model, ...engineOn(lab.world, [lab.juju, cluster], [provider(), kubernetes()]) };
}

export function splitCluster(options: JujuSandboxOptions = {}, seed = 1) {
  const lab = emptyJuju(options, seed);
  return { ...lab, ...addSplitCluster(lab.juju) };
}

/** The consumer has gone, and the offerer still shows 23, 24 and 26 as joined. */
export function orphanedCluster(options: JujuSandboxOptions = {}) {
  const lab = splitCluster(options);
  lab.juju.controller("edge").models.delete(lab.consumer.state.uid);
  lab.offerer.state.relations.delete(25);
  return lab;
}

export const blockersOf = (plan: Plan) => plan.blockers.map(({ code, address }) => `${code} ${address}`).sort();

/** Names both models, losing word of the removals that the seed picks. */
export async function runWithLoss(seed: number, versions: JujuSandboxOptions["version"]) {
  const lab = splitCluster({ version: versions }, seed);
  const lost = seed % 2 === 0 ? [] : [23, 24, 25, 26].filter(() => lab.world.random() < 0.5);
  lab.juju.removal.losesMessage = (relation) => lost.includes(relation.twin!.id);
  const engine = lab.engine();
  const { result } = await engine.run({ targets: [CONSUMER, OFFERER], force: true });
  return {
    seen: {
      outcome: result.outcome,
      left: lab.left(),
      forced: lab.forced.sort(),
      refused: engine.refusedCalls(),
      harm: lab.juju.harm,
    },
    wanted: { outcome: "done", left: [], forced: lost.map((id) => `DestroyRelation ${id}`), refused: [], harm: [] },
    lost,
  };
}

/** The consumer's half of one relation does not go until `recoverSoon`. */
export function withSlowConsumer() {
  const lab = splitCluster({ controllers: ["maas", "edge", "far"] });
  const slow = [[...lab.consumer.state.relations.values()][0]!.uid];
  lab.world.stalled = (name, id) => name === "juju:leave-relation" && slow.includes(id);
  const recoverSoon = () =>
    lab.world.after(200_000, () => {
      lab.world.stalled = undefined;
    });
  return { ...lab, slow, recoverSoon };
}
