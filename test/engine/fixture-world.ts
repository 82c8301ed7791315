import { openstack } from "../../providers/openstack/index.ts";
import { OpenStackSandbox } from "../../sandbox/openstack/index.ts";
import { engineOn, virtualWorld } from "../support/engine.ts";

/** The world that test/fixtures/v1 was written in. */
export function fixtureWorld() {
  const world = virtualWorld({ seed: 1 });
  const cloud = new OpenStackSandbox(world);
  const network = cloud.build.network({ name: "cluster", cidr: "10.20.0.0/24" });
  const port = cloud.build.port({ name: "worker-eth0", network });
  const server = cloud.build.server({ name: "worker", ports: [port] });
  const volume = cloud.build.volume({ name: "worker-data" });
  cloud.build.attach(volume, server);
  const request = { targets: ["openstack:server/worker"], include: ["volumes" as const] };
  return { ...engineOn(world, [cloud], [openstack()]), cloud, request, server, port, volume };
}
