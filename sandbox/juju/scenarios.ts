import type { Scenario } from "../core/scenario.ts";
import { JujuSandbox, type ModelBuilder } from "./index.ts";

const OFFERED = ["easyrsa", "etcd", "kubeapi-load-balancer", "kubernetes-master"];

/** A control plane on `maas` whose four offers, as its relations 23 to 26, serve a model of workers on `edge`. */
export function addSplitCluster(juju: JujuSandbox): { offerer: ModelBuilder; consumer: ModelBuilder } {
  const offerer = juju.addModel("maas", "default");
  for (const name of OFFERED) offerer.deploy(name, name === "etcd" ? { peers: true } : {});
  offerer.relate("kubernetes-master", "etcd");
  offerer.state.next.relation = 23;
  const consumer = juju.addModel("edge", "k8s-worker");
  consumer.deploy("kubernetes-worker", { units: 2 });
  for (const name of OFFERED) {
    consumer.consume(offerer.offer(name));
    consumer.relate("kubernetes-worker", name);
  }
  return { offerer, consumer };
}

export const scenarios: Scenario[] = [
  {
    name: "juju-offers",
    summary:
      "Destroys two Juju models on different controllers, one of which consumes four offers from the other. Each " +
      "relation must be removed on both sides first. The offering side never hears of one removal, so teardown " +
      "forces only that relation.",
    build(world) {
      const juju = new JujuSandbox(world);
      addSplitCluster(juju);
      juju.removal.losesMessage = (relation) => relation.twin?.id === 24;
      const targets = ["juju@edge:model/admin/k8s-worker", "juju@maas:model/admin/default"];
      return { clouds: [juju], request: { targets, forceAfter: "45s" } };
    },
  },
];
