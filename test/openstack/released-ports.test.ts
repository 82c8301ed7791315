import { describe, expect, it } from "vitest";
import { at, sandbox } from "./sandbox.ts";

const CLUSTER_API = { description: "Created by cluster-api-provider-openstack cluster default-blue" };
const MACHINE_API = { tags: { "cluster-api-provider-openstack": "", "openshift-machine-api-blue": "" } };
const INSTALLER = { tags: { openshiftClusterID: "blue" } };

describe("a port that Nova has let go", () => {
  it.each([
    ["blue-md-1", "blue-md-1-0", CLUSTER_API, "ERROR"],
    ["blue-md-1", "blue-md-1-storage", CLUSTER_API, "BUILD"],
    ["blue-md-1", "blue-md-1", CLUSTER_API, "ERROR"],
    ["blue-md-1", "blue-md-1-reset", CLUSTER_API, "ACTIVE"],
    ["blue-worker-0-x7k2p", "blue-worker-0-x7k2p-1", MACHINE_API, "ERROR"],
    ["blue-master-2", "blue-master-port-2", INSTALLER, "ERROR"],
    ["blue-bootstrap", "blue-bootstrap-port", INSTALLER, "ERROR"],
  ])("goes with %s if its maker called it %s", async (name, portName, marks, status) => {
    const { build, clean } = sandbox();
    const port = build.port({ name: portName, ...marks });
    const trunk = build.trunk(port);
    const server = build.server({ name, status, ports: [] });
    const { vanished } = await clean({ targets: [`openstack:server/${name}`] });
    expect(vanished).toEqual([at("port", port), at("server", server), at("trunk", trunk)]);
  });

  it.each([
    ["is another machine's", "blue-md-10-0", CLUSTER_API, false],
    ["may be a longer-named machine's", "blue-md-1-a-0", CLUSTER_API, true],
    ["has no maker's mark", "blue-md-1-0", {}, true],
    ["has another cluster's tag", "blue-md-1-0", { ...CLUSTER_API, tags: { cluster: "green" } }, true],
    ["has another installer's tag", "blue-md-port-1", { tags: { openshiftClusterID: "green" } }, true],
  ])("stays if it %s", async (_, name, marks, isNamed) => {
    const { build, clean } = sandbox();
    const port = build.port({ name, ...marks });
    const server = build.server({ name: "blue-md-1", status: "ERROR", ports: [], tags: { cluster: "blue" } });
    const { vanished, plan } = await clean({ targets: [at("server", server)] });
    expect(vanished).toEqual([at("server", server)]);
    expect(plan.warnings.some(({ message }) => message.includes(at("port", port)))).toBe(isNamed);
  });

  it.each(["blue-md-1", "blue-md-1-0"])("stays if the server %s could claim it too", async (rival) => {
    const { build, clean } = sandbox();
    build.port({ name: "blue-md-1-0", ...CLUSTER_API });
    build.server({ name: rival, status: "BUILD", ports: [] });
    const server = build.server({ name: "blue-md-1", status: "ERROR", ports: [] });
    expect((await clean({ targets: [at("server", server)] })).vanished).toEqual([at("server", server)]);
  });
});
