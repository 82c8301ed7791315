import { describe } from "vitest";
import { connectInProcess } from "../../sandbox/core/in-process.ts";
import type { VirtualClock } from "../../sandbox/core/virtual-clock.ts";
import { JUJU_VERSIONS, JujuSandbox } from "../../sandbox/juju/index.ts";
import { virtualWorld } from "../support/engine.ts";
import { type JujuSubject, jujuCases } from "./juju-cases.ts";

describe.each(JUJU_VERSIONS)("the Juju sandbox, as %s", (version) => {
  const world = virtualWorld();
  const juju = new JujuSandbox(world, { version });
  const [offerer, consumer] = [juju.addModel("maas", "offerer"), juju.addModel("edge", "consumer")];
  offerer.deploy("easyrsa");
  consumer.deploy("etcd", { peers: true });
  consumer.consume(offerer.offer("easyrsa"));
  consumer.relate("etcd", "easyrsa");
  const subject: JujuSubject = {
    offerer: { controller: "maas", model: "offerer" },
    consumer: { controller: "edge", model: "consumer" },
    environment: connectInProcess(world, [juju]),
    run: (work) => (world.clock as VirtualClock).run(work),
  };
  jujuCases(() => subject);
});
