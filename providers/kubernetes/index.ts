import { defineProvider, type Provider } from "../../src/model/index.ts";
import { heeding } from "../common/heeded-flags.ts";
import type { PluginTerminal } from "./api/exec-plugin.ts";
import { currentContext } from "./api/kubeconfig.ts";
import { Logins } from "./api/logins.ts";
import { connect } from "./cluster/session.ts";
import { cluster } from "./kinds/cluster.ts";
import { machine } from "./kinds/machine.ts";
import { namespace } from "./kinds/namespace.ts";
import { node } from "./kinds/node.ts";
import { nodePool } from "./kinds/nodepool.ts";
import { object } from "./kinds/object.ts";
import { pod } from "./kinds/pod.ts";
import { pv } from "./kinds/pv.ts";
import { pvc } from "./kinds/pvc.ts";
import { service } from "./kinds/service.ts";
import { volumeAttachment } from "./kinds/volumeattachment.ts";
import { volumeSnapshotContent } from "./kinds/volumesnapshotcontent.ts";
import { HEEDED_FLAGS, takingNoMachine, takingNoNode } from "./objects/heeded-flags.ts";

export type { PluginTerminal };

export interface KubernetesOptions {
  /** The context for addresses that name none. Default: the kubeconfig's current one, or the pod's own account. */
  readonly context?: string;
  /** Where a credential plugin may prompt. Default: nowhere, and what it says is quoted only if it fails. */
  readonly terminal?: PluginTerminal;
}

export function kubernetes({ context, terminal }: KubernetesOptions = {}): Provider {
  const logins = new Logins(terminal);
  return defineProvider({
    name: "kubernetes",
    kinds: heeding(HEEDED_FLAGS, [
      node,
      ...[pod, volumeAttachment, pvc, pv, volumeSnapshotContent, service].map(takingNoMachine),
      ...[namespace, object].map(takingNoNode),
      machine,
      takingNoMachine(nodePool),
      cluster,
    ]),
    tagCaveat: "In Kubernetes, a filter selects only nodes, namespaces, PVCs, PVs and Services.",
    defaultScope: (runtime) => context ?? currentContext(runtime),
    connect: (scope, runtime) => connect(scope, runtime, logins),
    // The name that a provisioner gives a volume, as a Multi-Attach error prints it.
    parseNative: (id) =>
      /^pvc-[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}$/.test(id)
        ? { provider: "kubernetes", kind: "pv", id }
        : undefined,
    hosting: { juju: { cloudType: "kubernetes", kinds: { volume: "pv", namespace: "namespace" } } },
  });
}
