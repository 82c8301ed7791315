// Each engine has journals of its own, so a second one has lost the first one's.
import { expect } from "vitest";
import { juju as provider } from "../../providers/juju/index.ts";
import type { SimulatedCloud } from "../../sandbox/core/cloud.ts";
import type { Infrastructure } from "../../sandbox/core/infrastructure.ts";
import type { World } from "../../sandbox/core/world.ts";
import { JujuSandbox, type JujuVersion } from "../../sandbox/juju/index.ts";
import type { Provider, TeardownRequest } from "../../src/index.ts";
import { engineOn, virtualWorld } from "../support/engine.ts";

type Sandbox = new (world: World) => SimulatedCloud & { infrastructure: Infrastructure };

export const SHOP = "juju@maas:model/admin/shop";
export const forcing = (target: string): TeardownRequest => ({
  ...{ targets: [target], include: ["machines"] },
  ...{ force: true, forceAfter: "30s" },
});

/** The cloud will not let Juju stop the instance of `db`. */
export function stubbornMachine(Cloud: Sandbox, cloudProvider: () => Provider, version?: JujuVersion) {
  const world = virtualWorld();
  const cloud = new Cloud(world);
  const { infrastructure } = cloud;
  const juju = new JujuSandbox(world, { infrastructure, version, controllers: ["maas"] });
  const model = juju.addModel("maas", "shop");
  for (const name of ["db", "web"]) model.deploy(name);
  const machine = Object.assign(model.state.machines.get("0")!, { cloudRefuses: true });
  const engine = () => engineOn(world, [juju, cloud], [provider(), cloudProvider()]);
  const instance = () => infrastructure.machineState(machine.instanceId);
  /** The run ends as Juju accepts the forced removal, which then drops the machine. */
  async function killed(request: TeardownRequest) {
    const first = engine();
    const kill = new AbortController();
    juju.onExchange = ({ params }) => params?.force && "machine-tags" in params && kill.abort();
    await first.run(request, { signal: kill.signal });
    await first.clock.advance(60_000);
    expect([model.state.machines.has("0"), instance()]).toEqual([false, "running"]);
    return first;
  }
  return { world, juju, cloud, model, infrastructure, engine, instance, killed };
}
