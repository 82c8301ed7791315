import { AwsSandbox } from "../aws/index.ts";
import type { Scenario } from "../core/scenario.ts";
import type { World } from "../core/world.ts";
import { KubernetesSandbox } from "./index.ts";

const STALE_ATTACHMENTS = { targets: ["kubernetes:volumeattachment"], stale: true };
const NODES = 52;
const ATTACHMENTS_PER_NODE = 25;

function clusterOnAws(world: World, nodes: readonly string[]): [KubernetesSandbox, AwsSandbox] {
  const aws = new AwsSandbox(world);
  const cluster = new KubernetesSandbox(world, { infrastructure: aws.infrastructure });
  for (const node of nodes) cluster.add.node(node);
  return [cluster, aws];
}

const staleAttachment: Scenario = {
  name: "stale-attachment",
  summary:
    "Frees two pods that cannot start because of a Multi-Attach error. One volume is still attached to a deleted " +
    "node whose machine is off, and the other to a node that no longer uses it. A third attachment is in use and " +
    "stays, as does every PVC and disk.",
  build(world) {
    const clouds = clusterOnAws(world, ["worker01", "worker02", "worker03"]);
    const [cluster] = clouds;
    const { add } = cluster;
    for (const [app, oldNode] of Object.entries({ postgres: "worker03", redis: "worker02" })) {
      const claim = add.claim(`shop/${app}-data`);
      add.attachment(claim.volume.key, oldNode);
      add.pod(`shop/${app}-0`, { node: "worker01", claims: [claim.key], controller: "StatefulSet", phase: "Pending" });
    }
    cluster.powerOff("worker03");
    cluster.delete("nodes", "worker03");
    add.pod("shop/kafka-0", {
      node: "worker02",
      claims: [add.claim("shop/kafka-data").key],
      controller: "StatefulSet",
    });
    return { clouds, request: STALE_ATTACHMENTS };
  },
};

const deadNode: Scenario = {
  name: "dead-node",
  summary:
    "Removes a node whose kubelet has hung while its MySQL pod still runs. Deleting the Node alone would give the " +
    "volume a second writer, so teardown first stops the machine and confirms that it is off.",
  build(world) {
    const clouds = clusterOnAws(world, ["worker01", "worker02"]);
    const [cluster] = clouds;
    const claims = [cluster.add.claim("db/mysql-data").key];
    const mysql = cluster.add.pod("db/mysql-0", { node: "worker01", claims, controller: "StatefulSet" });
    cluster.makeUnreachable("worker01");
    cluster.delete("pods", mysql.key);
    return { clouds, request: { targets: ["kubernetes:node/worker01"] } };
  },
};

const manyAttachments: Scenario = {
  name: "many-attachments",
  summary:
    "Deletes 1,300 VolumeAttachments on 52 nodes whose pods are gone. teardown reads them in bulk, because one " +
    "request for each would be throttled and would take minutes.",
  build(world) {
    const nodes = Array.from({ length: NODES }, (_, index) => `worker${String(index + 1).padStart(2, "0")}`);
    const clouds = clusterOnAws(world, nodes);
    const [{ add }] = clouds;
    for (const node of nodes) {
      for (let index = 0; index < ATTACHMENTS_PER_NODE; index++) {
        add.attachment(add.claim(`batch/${node}-scratch-${index}`).volume.key, node);
      }
    }
    return { clouds, request: STALE_ATTACHMENTS };
  },
};

export const scenarios: Scenario[] = [staleAttachment, deadNode, manyAttachments];
