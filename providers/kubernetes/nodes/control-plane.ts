// The nodes that the cluster itself runs on.
import { type Address, type Blocks, deleted, type Fact, plural } from "../../../src/model/index.ts";
import { groupBy } from "../../common/collections.ts";
import type { KubernetesContext } from "../cluster/cluster.ts";
import { byNamespace, PODS } from "../objects/resource-types.ts";
import { idOf, isReady, type Node } from "../objects/shapes.ts";
import type { NodeState } from "./emptying.ts";

const ROLE = /^(control-?plane|master|etcd|api-server)$/;
const ROLE_IN_KEY = /^(?:node-role\.kubernetes\.io\/|node\.kubernetes\.io\/(?:microk8s-)?)(.*)$/;
const ROLE_IN_VALUE = ["kubernetes.io/role", "node.k0sproject.io/role", "juju-charm", "juju-application"];
const STATIC_PODS = ["etcd", "kube-apiserver"];

type Member = Pick<NodeState, "node" | "pods">;

/** Something that shows that a node runs the API server or etcd. */
interface Sign {
  readonly role: string;
  readonly evidence: string;
  /** It comes from kubeadm, which shows a local etcd as a pod, or from Charmed Kubernetes, whose etcd is elsewhere. */
  readonly wouldShowEtcd: boolean;
}

function signsIn(what: string, key: string, value = ""): Sign[] {
  const role = ROLE_IN_VALUE.includes(key)
    ? value.replace(/^kubernetes-/, "")
    : value !== "false" && ROLE_IN_KEY.exec(key)?.[1];
  const sign = { evidence: `it has the ${what} ${key}`, wouldShowEtcd: key.startsWith("juju-") };
  return role && ROLE.test(role) ? [{ ...sign, role }] : [];
}

function signsOf({ node, pods }: Member): Sign[] {
  return [
    ...Object.entries(node.metadata.labels ?? {}).flatMap(([key, value]) => signsIn("label", key, value)),
    ...(node.spec?.taints ?? []).flatMap(({ key, value }) => signsIn("taint", key, value)),
    ...pods.flatMap((pod) => {
      const { namespace, labels: { component: role = "" } = {} } = pod.metadata;
      const isStatic = namespace === "kube-system" && STATIC_PODS.includes(role);
      return isStatic ? [{ role, evidence: `it runs ${idOf(pod)}`, wouldShowEtcd: true }] : [];
    }),
  ];
}

export function isControlPlane(member: Member): boolean {
  return signsOf(member).length > 0;
}

export function controlPlaneLock(state: NodeState): Fact[] {
  const sign = signsOf(state)[0]?.evidence;
  if (!sign) return [];
  const { address } = state;
  const risk = "teardown does not remove etcd members, and the API server may stop with this node";
  return [
    { type: "lock", address, reason: `it is a control-plane or etcd node, since ${sign}; ${risk}` },
    {
      type: "warns",
      address,
      code: "control-plane-node",
      message: `${idOf(state.node)} is a control-plane node: ${risk}`,
    },
  ];
}

/** Keeps a control-plane node's machine for as long as the plan has other nodes to empty. */
export function afterOtherDrains(
  context: KubernetesContext,
  terminations: readonly Address[],
  cluster: readonly Node[],
): Fact[] {
  return terminations.flatMap((termination) =>
    cluster.map((other) => ({
      type: "order",
      step: deleted(termination),
      first: { address: context.address("node", idOf(other)), goal: "drained" },
      reason: "no node can be drained once the API server has stopped",
    })),
  );
}

export function majorityOf(members: readonly unknown[]): number {
  return Math.floor(members.length / 2) + 1;
}

/** `among` names the members, as in "its 3 etcd nodes". */
export function quorumBlocker(address: Address, quorum: NonNullable<Blocks["quorum"]>, among: string): Blocks {
  return {
    type: "blocks",
    address,
    quorum,
    code: "quorum",
    reason: `the cluster needs ${quorum.needs} of ${among}, and fewer than that would be left in good health`,
    remedy: "add or repair a control-plane node first, or select fewer of them. No flag overrides this",
  };
}

/** Where no node shows etcd, each is taken for a member, unless its installer would have shown that. */
function etcdAmong(members: readonly Member[]): Member[] {
  const shown = members.filter((member) => signsOf(member).some(({ role }) => role === "etcd"));
  return shown.length > 0 ? shown : members.filter((member) => !signsOf(member).some((sign) => sign.wouldShowEtcd));
}

/** What stops a control-plane node from being taken down: the loss of etcd's majority, or of the last API server. */
export async function quorumFacts(
  context: KubernetesContext,
  cluster: readonly Node[],
): Promise<(state: NodeState) => Fact[]> {
  const system = await context.client.find(context, byNamespace(PODS), ["kube-system"]);
  const podsOn = groupBy([...system.values()].flat(), ({ spec }) => spec?.nodeName);
  const members = cluster.map((node) => ({ node, pods: podsOn.get(idOf(node)) ?? [] })).filter(isControlPlane);
  const etcd = etcdAmong(members);
  const addressOf = (node: Node): Address => context.address("node", idOf(node));
  const groups = [
    { all: etcd, needs: majorityOf(etcd), what: "etcd" },
    {
      all: members.filter((member) => signsOf(member).some(({ role }) => role !== "etcd")),
      needs: 1,
      what: "API server",
    },
  ];
  return ({ address }) =>
    groups
      .filter(({ all }) => all.some(({ node }) => addressOf(node) === address))
      .map(({ all, needs, what }) => {
        const healthy = all.flatMap(({ node }) =>
          isReady(node) && addressOf(node) !== address ? addressOf(node) : [],
        );
        const quorum = { of: healthy, needs, unlessAllGo: cluster.map(addressOf) };
        return quorumBlocker(address, quorum, `its ${plural(all.length, `${what} node`)}`);
      });
}
