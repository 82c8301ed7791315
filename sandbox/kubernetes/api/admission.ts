import type { KubeObject, Toleration } from "../objects.ts";

export const CLAIM_PROTECTION = "kubernetes.io/pvc-protection";
export const VOLUME_PROTECTION = "kubernetes.io/pv-protection";

function defaultTolerations(own: readonly Toleration[]): Toleration[] {
  return ["node.kubernetes.io/not-ready", "node.kubernetes.io/unreachable"]
    .filter(
      (key) => !own.some((each) => (!each.key || each.key === key) && (each.effect ?? "NoExecute") === "NoExecute"),
    )
    .map((key) => ({ key, operator: "Exists", effect: "NoExecute", tolerationSeconds: 300 }));
}

/** What the API server adds to a new object. */
export function admit(type: string, object: KubeObject): KubeObject {
  const { metadata, spec, status } = object;
  switch (type) {
    case "namespaces": {
      const labels = { ...metadata.labels, "kubernetes.io/metadata.name": metadata.name };
      const defaults = { spec: { finalizers: ["kubernetes"] }, status: { phase: "Active" } };
      return { ...object, metadata: { ...metadata, labels }, ...defaults };
    }
    case "pods": {
      const tolerations = [...(spec?.tolerations ?? []), ...defaultTolerations(spec?.tolerations ?? [])];
      const defaulted = { terminationGracePeriodSeconds: 30, restartPolicy: "Always", ...spec, tolerations };
      return { ...object, spec: defaulted, status: status ?? { phase: "Pending" } };
    }
    case "persistentvolumes":
    case "persistentvolumeclaims": {
      const protection = type === "persistentvolumes" ? VOLUME_PROTECTION : CLAIM_PROTECTION;
      const finalizers = [...new Set([...(metadata.finalizers ?? []), protection])];
      return { ...object, metadata: { ...metadata, finalizers }, status: status ?? { phase: "Pending" } };
    }
    case "volumeattachments":
      return { ...object, status: status ?? { attached: false } };
    case "services":
      return { ...object, spec: { type: "ClusterIP", ...spec }, status: status ?? { loadBalancer: {} } };
    case "nodes":
      return { ...object, spec: spec ?? {}, status: status ?? {} };
    case "customresourcedefinitions":
      return { ...object, status: { conditions: [{ type: "Established", status: "True" }] } };
    default:
      return object;
  }
}
