// The jobs that users bring, at any size, for the real providers on the sandbox.
import { aws } from "../../providers/aws/index.ts";
import { juju } from "../../providers/juju/index.ts";
import { kubernetes } from "../../providers/kubernetes/index.ts";
import { openstack } from "../../providers/openstack/index.ts";
import { buildBlue } from "../../sandbox/aws/clusters/index.ts";
import { AwsSandbox } from "../../sandbox/aws/index.ts";
import type { World } from "../../sandbox/core/world.ts";
import { JujuSandbox } from "../../sandbox/juju/index.ts";
import { KubernetesSandbox } from "../../sandbox/kubernetes/index.ts";
import { OpenStackSandbox } from "../../sandbox/openstack/index.ts";
import { cluster as machinesInVpc } from "../sandbox/aws-worlds.ts";
import { drain } from "../sandbox/cluster-worlds.ts";
import type { Stage } from "../sandbox/trial.ts";

const WORKLOADS_PER_NODE = 50;
const OPERATOR_PERIOD_MS = 2000;

export type Work = Omit<Stage, "jobs">;

export interface Shape {
  /** Ends a phrase that begins with the size. */
  readonly unit: string;
  /** The smaller of the two sizes. */
  readonly size: number;
  build(world: World, size: number): Work;
}

const range = (length: number): number[] => Array.from({ length }, (_, index) => index);

function awsCluster(world: World, size: number): Work {
  const cloud = new AwsSandbox(world);
  const { parts, network, group } = buildBlue(cloud, { size: 3, extras: ["karpenter", "ingress"], neighbours: [] });
  const survivors = cloud.items().length - parts.size;
  const tags = { "kubernetes.io/cluster/blue": "owned" };
  for (const index of range(size)) {
    const subnet = network.privateSubnets[index % network.privateSubnets.length]!;
    cloud.build.volume({ instance: cloud.build.instance({ subnet, groups: [group], tags }), tags, mounted: true });
  }
  return {
    clouds: [cloud],
    providers: [aws()],
    request: { targets: ["aws:cluster/blue"], include: ["data"] },
    survivors,
  };
}

function bucket(world: World, objects: number): Work {
  const cloud = new AwsSandbox(world);
  cloud.build.plain("bucket", { name: "logs", objects, versions: 2 });
  return { clouds: [cloud], providers: [aws()], request: { targets: ["aws:bucket/logs"] }, survivors: 0 };
}

/** Any of the workloads might be the custom resources' operator, so every one must outlive them all. */
function namespace(world: World, size: number): Work {
  const cluster = new KubernetesSandbox(world);
  const type = cluster.add.definition("example.com/v1", "Widget");
  for (const index of range(Math.ceil(size / WORKLOADS_PER_NODE))) cluster.add.node(`worker${index}`);
  const survivors = cluster.items().length;
  for (const index of range(size)) {
    const node = `worker${Math.floor(index / WORKLOADS_PER_NODE)}`;
    cluster.add.pod(`shop/app${index}-0`, { node, controller: "ReplicaSet" });
    const metadata = { name: `widget${index}`, namespace: "shop", finalizers: ["example.com/clean-up"] };
    cluster.add.object(type, { metadata });
  }
  const finalize = (): void => {
    for (const { metadata } of cluster.list(type).filter(({ metadata }) => metadata.deletionTimestamp)) {
      cluster.edit(type, `shop/${metadata.name}`, (draft) => {
        draft.metadata.finalizers = [];
      });
    }
    world.after(OPERATOR_PERIOD_MS, finalize);
  };
  finalize();
  return {
    clouds: [cluster],
    providers: [kubernetes()],
    request: { targets: ["kubernetes:namespace/shop"], include: ["hidden"] },
    survivors,
  };
}

function project(world: World, size: number): Work {
  const cloud = new OpenStackSandbox(world);
  const survivors = cloud.items().length;
  const network = cloud.build.network({ cidr: "10.0.0.0/16" });
  cloud.build.router({ networks: [network] });
  const securityGroups = [cloud.build.securityGroup({ name: "nodes" })];
  for (const index of range(size)) cloud.build.machine(`worker-${index}`, { network, securityGroups });
  return { clouds: [cloud], providers: [openstack()], request: { targets: ["openstack:project/sandbox"] }, survivors };
}

function jujuModel(world: World, size: number): Work {
  const sandbox = new JujuSandbox(world);
  const survivors = sandbox.items().length;
  const model = sandbox.addModel("maas", "shop");
  model.deploy("database");
  for (const index of range(size)) {
    model.deploy(`app${index}`);
    model.relate(`app${index}`, "database");
  }
  return { clouds: [sandbox], providers: [juju()], request: { targets: ["juju@maas:model/admin/shop"] }, survivors };
}

/** Every other environment has expired, and half of each sort are in one VPC that they share. */
function sweep(world: World, size: number): Work {
  const cloud = new AwsSandbox(world);
  const builders = [cloud.build, cloud.buildIn("us-east-1")];
  const shared = builders.map((build) => build.vpc());
  const add = (expires: string): void => {
    for (const index of range(size / 2)) {
      const [build, tags] = [builders[index % 2]!, { env: `${expires}-${index}`, expires }];
      const vpc = index % 4 < 2 ? shared[index % 2]! : build.vpc({ tags });
      build.instance({ subnet: build.subnet({ vpc, tags }), groups: [build.securityGroup({ vpc, tags })], tags });
    }
  };
  add("2031-01-01");
  const survivors = cloud.items().length;
  add("2029-12-01");
  const request = { targets: ["aws@*"], selectors: ["env"], expired: "expires" };
  return { clouds: [cloud], providers: [aws()], request, survivors };
}

export const SHAPES: Readonly<Record<string, Shape>> = {
  vpc: { unit: "machines and their VPC", size: 50, build: machinesInVpc },
  cluster: { unit: "nodes and their EKS cluster", size: 50, build: awsCluster },
  bucket: { unit: "objects in a bucket, two versions of each", size: 5000, build: bucket },
  namespace: { unit: "workloads and as many custom resources in a namespace", size: 120, build: namespace },
  pool: { unit: "nodes of a pool, five pods on each", size: 50, build: drain },
  project: { unit: "machines in an OpenStack project", size: 50, build: project },
  model: { unit: "related applications in a Juju model", size: 50, build: jujuModel },
  sweep: { unit: "environments in two regions, half of them expired", size: 60, build: sweep },
};
