// What must become of a cluster is what its builder noted while making it. No planner is asked.
import { buildBlue, type Extra, type Store } from "../../../sandbox/aws/clusters/index.ts";
import { AwsSandbox } from "../../../sandbox/aws/index.ts";
import { terminateInstance } from "../../../sandbox/aws/lifecycle.ts";
import type { World } from "../../../sandbox/core/world.ts";
import { PROTECT_TAG } from "../../../src/model/resource.ts";
import type { Meddling, WorldGenerator } from "../world.ts";
import { Fates } from "./fates.ts";

const STORES: Store[] = ["disk", "file-system", "database", "bucket", "logs"];
const EXTRAS: Extra[] = ["karpenter", "ingress", "fargate"];
const OWNED = { "kubernetes.io/cluster/blue": "owned" };

// Each seed has only a few of a cluster's features, which keeps it cheap.
class Blue extends Fates {
  readonly cloud: AwsSandbox;
  readonly clouds: AwsSandbox[];
  readonly withData = this.chance(0.5);
  readonly neighbour = this.pick(["similar", "namesake"] as const);
  readonly cluster;

  constructor(world: World) {
    super(world);
    this.cloud = new AwsSandbox(world);
    this.clouds = [this.cloud];
    this.cluster = buildBlue(this.cloud, {
      maker: this.weighted({ eksctl: 4, openshift: 1, kops: 1 }),
      broughtVpc: this.chance(0.6),
      neighbours: [this.neighbour],
      stores: STORES.filter(() => this.chance(0.3)),
      extras: EXTRAS.filter(() => this.chance(0.35)),
    });
    const { parts, data } = this.cluster;
    for (const uid of [...parts, ...(this.withData ? data : [])]) this.mustGo.add(uid);
    // Nothing leads from these to the cluster once their balancer or database has gone.
    for (const { id, description } of this.cloud.state.interfaces.all())
      if (this.mustGo.has(id) && /^(ELB |RDS)/.test(description)) this.handedOver.add(id);
  }

  /** What lives, and nobody has begun to delete. */
  whole(kind: string, id: string) {
    const found = this.cloud.state.find(kind, id);
    return found && !Reflect.get(found.record, "deleting") ? found : undefined;
  }

  /** It is then kept with whatever it needs. Which parts those are is for the rule on trespass to judge. */
  protecting(kind: string, id: string): Meddling {
    return {
      name: `someone protects the ${kind} ${id}`,
      happen: () => {
        const { state } = this.cloud;
        const [found, uid] = [this.whole(kind, id), state.uidOf(kind, id)];
        if (!found || !uid || !this.mustGo.has(uid)) return;
        found.table.update(found.record, { tags: { ...found.record.tags, [PROTECT_TAG]: "" } });
        const isLeaf = kind === "bucket" || kind === "log-group";
        this.excuse(isLeaf ? [uid] : this.mustGo);
        return { spared: [uid], obstacle: isLeaf ? undefined : uid };
      },
    };
  }
}

function meddleWith(blue: Blue) {
  const { cloud, cluster } = blue;
  const { state, build } = cloud;
  const node = cluster.instances.at(-1)!;
  const isRunning = () => state.instances.get(node)?.state === "running";
  blue.meddling.push(
    blue.protecting("bucket", `blue-registry-${cloud.region}`),
    blue.protecting("log-group", "/aws/eks/blue/cluster"),
    blue.protecting("eks-cluster", "blue"),
    blue.protecting("auto-scaling-group", "node.blue"),
    {
      name: "the CSI driver makes a disk for another claim",
      happen() {
        const tags = { ...OWNED, "kubernetes.io/created-for/pvc/name": "late" };
        if (isRunning() && blue.withData) blue.latecomer(() => build.volume({ tags }));
        else if (isRunning()) build.volume({ tags });
      },
    },
    {
      name: "someone launches an instance of their own in the cluster's subnet",
      happen() {
        const subnet = cluster.network.privateSubnets[0]!;
        if (!isRunning()) return;
        const id = build.instance({ name: "stranger", subnet });
        if (!blue.mustGo.has(subnet)) return;
        // A plan may refuse, or leave the network to it.
        blue.excuse(blue.mustGo);
        return { spared: [id], obstacle: id };
      },
    },
    {
      name: "someone deletes the node group's stack",
      happen() {
        const StackName = "eksctl-blue-nodegroup-system";
        if (blue.whole("stack", StackName)) state.ask("cloudformation", "DeleteStack", { StackName });
      },
    },
    {
      name: "someone terminates a node that nothing replaces",
      happen() {
        const instance = state.instances.need(node);
        if (!isRunning() || instance.tags.Name !== "blue-worker-0") return;
        // Until teardown has marked the role, only this machine shows that it is not the namesake's.
        if (blue.neighbour === "namesake" && !blue.whole("iam-role", "blue-worker")?.record.tags["teardown-region"])
          return;
        const { rootVolume, primaryInterface } = build.partsOf(node);
        for (const id of [rootVolume, primaryInterface]) blue.handedOver.add(id);
        terminateInstance(state, instance);
      },
    },
  );
}

export const wholeCluster: WorldGenerator = (world) => {
  const blue = new Blue(world);
  const { cloud, cluster, withData } = blue;
  const request = { targets: ["aws:cluster/blue"], ...(withData && { include: ["data" as const] }) };
  if (cluster.isHeldByData && !withData) return blue.refusing(request);
  if (blue.chance(0.1)) {
    const id = cloud.build.plain("foreign-resource", { name: "blue-cache", tags: OWNED });
    blue.left.add(cloud.state.uidOf("foreign-resource", id)!);
  }
  meddleWith(blue);
  return blue.asking(withData ? blue.withCopies(request) : request);
};
