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
    "Two pods cannot start, with a Multi-Attach error: one volume is still tied to a node that is gone and off, and one to " +
    "a node that no longer uses it. A third attachment is in use, and must stay, as must every claim and disk.",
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
    "A node's kubelet has hung, but its MySQL still runs and holds its data files. Deleting the Node would hand " +
    "the volume to a second writer, so the machine must be seen to be off before anything is freed.",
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
    "1,300 attachments on 52 nodes have outlived their pods. Asking after each one separately gets a client " +
    "throttled, and turns seconds into minutes.",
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
