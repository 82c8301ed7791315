// What is wrong with a node, and what `free` does about it.
import { command, type Diagnosis, freeCommand, plural } from "../../../src/model/index.ts";
import type { KubernetesContext } from "../cluster/cluster.ts";
import { idOf, isReady } from "../objects/shapes.ts";
import { holdsAnything, type NodeState } from "./emptying.ts";
import { readinessOf } from "./health.ts";
import { isBeingRemoved, lastClosedAt, ourClosures } from "./removal-marks.ts";

function stillClosed({ node, address }: NodeState, context: KubernetesContext): Diagnosis[] {
  if (!isBeingRemoved(node)) return [];
  const found = { about: idOf(node), trouble: "broken", since: lastClosedAt(node) } as const;
  const ours = ourClosures(node).join(" and ");
  if (ours) {
    const evidence = `it is Ready, but still has teardown's ${ours}`;
    return [
      {
        ...found,
        evidence,
        cure: "restored",
        onlyIfNamed: true,
        instead: `${freeCommand(address)} lifts teardown's cordon and taint`,
      },
    ];
  }
  const see = command("kubectl", "--context", context.scope, "describe", "node", idOf(node));
  const evidence =
    "it is Ready, and teardown began to remove it, but nothing shows that its cordon or taint is teardown's";
  return [
    {
      ...found,
      evidence,
      instead: `if the node is to stay, uncordon it and remove the taint with kubectl; see ${see}`,
    },
  ];
}

export function diagnoseNode(state: NodeState, context: KubernetesContext): Diagnosis[] {
  const { node, pods, attachments } = state;
  if (isReady(node)) return stillClosed(state, context);
  const since = Date.parse(readinessOf(node)?.lastTransitionTime ?? node.metadata.creationTimestamp ?? "");
  const ours = ourClosures(node).map((closure) => `; it has teardown's ${closure}`);
  const evidence = `it is not Ready, and has ${plural(pods.length, "pod")} and ${plural(attachments.length, "attached volume")}${ours.join("")}`;
  const found = { about: idOf(node), trouble: "broken", evidence, since } as const;
  // Whoever runs `free` has seen the trouble, however new it is. An empty node holds nothing up.
  if (context.options.action === "free") return holdsAnything(state) ? [{ ...found, cure: "emptied" }] : [];
  return context.cloudTime() - since < context.options.staleAfterMs ? [] : [found];
}
