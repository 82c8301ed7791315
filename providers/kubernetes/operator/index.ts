// The provider's second entry point, which is not published: what the operator needs to talk to its own cluster.
export { ApiClient } from "../api/client.ts";
export { hasReason } from "../api/errors.ts";
export { accessTo, currentContext } from "../api/kubeconfig.ts";
export { type ApiResource, collectionPath, objectPath, qualifiedName } from "../api/paths.ts";
export { outageOf } from "../nodes/health.ts";
export { controlPlaneMarkOf, isPaused, pausedCondition } from "../nodes/machine-traits.ts";
export { ATTACHMENTS, NODES } from "../objects/resource-types.ts";
export type { Condition, KubeObject, Node } from "../objects/shapes.ts";
export { contextInSecret, workloadProvider } from "./workload.ts";
