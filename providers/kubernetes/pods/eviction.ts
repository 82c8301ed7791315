import { CloudError, command, type Hold, hasClass } from "../../../src/model/index.ts";
import { hasReason, unlessForbidden, WEBHOOK_DENIED } from "../api/errors.ts";
import { objectPath } from "../api/paths.ts";
import type { KubernetesContext } from "../cluster/cluster.ts";
import { type Index, PODS, WEBHOOK_CONFIGURATIONS } from "../objects/resource-types.ts";
import type { KubeObject, Pod } from "../objects/shapes.ts";
import { deleteObject, unlessChanged } from "../objects/writing.ts";

interface WebhookConfiguration extends KubeObject {
  readonly webhooks?: readonly { readonly rules?: readonly { readonly resources?: readonly string[] }[] }[];
}

const ASK_AGAIN_MS = 5000;
const COVERS_EVICTIONS = /^(pods|\*)\/(eviction|\*)$/;

const EVICTION_WEBHOOKS = WEBHOOK_CONFIGURATIONS.map(
  (type): Index<WebhookConfiguration> => ({
    name: "evictions",
    type,
    keysOf({ webhooks = [] }) {
      const resources = webhooks.flatMap(({ rules = [] }) => rules.flatMap((rule) => rule.resources ?? []));
      return resources.some((resource) => COVERS_EVICTIONS.test(resource)) ? ["evictions"] : [];
    },
  }),
);

/** KubeVirt and Strimzi move a pod when their webhook sees its eviction, which a budget of zero then refuses. */
export async function hasEvictionWebhook(context: KubernetesContext): Promise<boolean> {
  const found = await unlessForbidden(
    Promise.all(EVICTION_WEBHOOKS.map((each) => context.client.find(context, each, ["evictions"]))),
  );
  // A refused eviction does no harm.
  return found?.some((configurations) => configurations.get("evictions")?.length) ?? true;
}

function refusalHold({ code, message }: CloudError, { scope }: KubernetesContext, namespace = ""): Hold {
  if (code === WEBHOOK_DENIED) {
    const remedy = "wait for that webhook's operator to move the pod, or see its logs, and run the same command again";
    return { code: "eviction-denied", reason: message, remedy };
  }
  const list = command("kubectl", "--context", scope, "-n", namespace, "get", "poddisruptionbudgets");
  return { code: "disruption-budget", reason: message, remedy: `wait, or relax the budget; see ${list}` };
}

export async function evict({ metadata }: Pod, context: KubernetesContext): Promise<void> {
  const { name, namespace } = metadata;
  const body = { apiVersion: "policy/v1", kind: "Eviction", metadata: { name, namespace } };
  const path = `${objectPath(PODS, metadata)}/eviction`;
  try {
    await unlessChanged(context, PODS, { metadata }, (preconditions) =>
      context.client.api.request({ method: "POST", path, name, body: { ...body, deleteOptions: { preconditions } } }),
    );
  } catch (error) {
    // A terminating namespace takes no eviction, and its controller asks no budget either.
    if (hasReason(error, "NamespaceTerminating")) return deleteObject(context, PODS, { metadata });
    if (!hasClass(error, "blocked")) throw error;
    const hold = refusalHold(error, context, namespace);
    throw new CloudError("blocked", error.message, { code: error.code, hold, retryAfterMs: ASK_AGAIN_MS });
  }
}
