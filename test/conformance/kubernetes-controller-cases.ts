import { expect } from "vitest";
import { named } from "../../sandbox/kubernetes/manifests.ts";
import { pathOf } from "../support/kubernetes-api.ts";
import type { Cases, Subject } from "./kubernetes-subject.ts";

const OUT_OF_SERVICE = { key: "node.kubernetes.io/out-of-service", value: "nodeshutdown", effect: "NoExecute" };
const FORCE = { gracePeriodSeconds: 0 };

const gone = ({ api, until }: Subject, type: string, key: string) =>
  until(`${key} is gone`, async () => !(await api.get(type, key)));

const evict = ({ api }: Subject, key: string, deleteOptions?: object) =>
  api.send("POST", `${pathOf("pods", key)}/eviction`, {
    apiVersion: "policy/v1",
    kind: "Eviction",
    metadata: named(key),
    deleteOptions,
  });

/** A running pod with one volume, on a node of its own. */
async function database(subject: Subject) {
  const namespace = await subject.namespace();
  const { key: node } = await subject.node(subject.unique("node"));
  const { key: claim, volume } = await subject.claim(`${namespace}/data`, { reclaimPolicy: "Retain" });
  const { key: pod, attachments } = await subject.pod(`${namespace}/db`, {
    node,
    claims: ["data"],
    labels: { app: "db" },
  });
  return { namespace, node, claim, volume: volume.key, pod, attachment: attachments[0]!.key };
}

async function taint({ api, until }: Subject, node: string) {
  await until("the taint is written", async () => {
    const { metadata, spec } = await api.get("nodes", node);
    const patch = {
      metadata: { resourceVersion: metadata.resourceVersion },
      spec: { taints: [...(spec.taints ?? []), OUT_OF_SERVICE] },
    };
    return (await api.send("PATCH", pathOf("nodes", node), patch)).status === 200;
  });
}

export const controllerCases: Cases = {
  async "an evicted pod goes, and then its attachment"(subject) {
    const { node, pod, attachment } = await database(subject);
    const { volumesInUse, volumesAttached } = (await subject.api.get("nodes", node)).status;
    expect(volumesInUse[0]).toMatch(/^kubernetes.io\/csi\/ebs.csi.aws.com\^vol-/);
    expect(volumesAttached).toEqual([{ name: volumesInUse[0], devicePath: "" }]);
    expect((await evict(subject, pod, { preconditions: { uid: "another" } })).status).toBe(409);
    expect(await evict(subject, pod)).toMatchObject({ status: 201, body: { status: "Success" } });
    await gone(subject, "volumeattachments", attachment);
    await gone(subject, "pods", pod);
    expect((await evict(subject, pod)).status).toBe(404);
  },

  async "a budget refuses an eviction, two are an error, and a delete ignores them"(subject) {
    const { namespace, pod } = await database(subject);
    await subject.budget(`${namespace}/one`, { app: "db" }, { minAvailable: 1 });
    const counted = { currentHealthy: 1, desiredHealthy: 1, disruptionsAllowed: 0, expectedPods: 1 };
    await subject.pause();
    expect((await subject.api.get("poddisruptionbudgets", `${namespace}/one`)).status).toMatchObject(counted);
    for (const options of [undefined, FORCE, { dryRun: ["All"] }]) {
      const { status, headers, body } = await evict(subject, pod, options);
      expect([status, headers["retry-after"]]).toEqual([429, undefined]);
      expect(body.details.causes).toEqual([
        { reason: "DisruptionBudget", message: "The disruption budget one needs 1 healthy pods and has 1 currently" },
      ]);
    }
    await subject.budget(`${namespace}/two`, { app: "db" }, { minAvailable: 0 });
    expect((await evict(subject, pod)).status).toBe(500);
    await subject.api.delete("pods", pod);
    await gone(subject, "pods", pod);
  },

  async "on a dead node nothing moves until the out-of-service taint"(subject) {
    const { api } = subject;
    const { node, pod, attachment } = await database(subject);
    await subject.makeUnreachable(node);
    expect((await api.delete("pods", pod)).metadata.deletionGracePeriodSeconds).toBe(30);
    await subject.pause();
    expect((await api.get("pods", pod)).status.phase).toBe("Running");
    await api.delete("pods", pod, FORCE);
    await subject.pause();
    expect(await api.get("pods", pod)).toBeUndefined();
    expect((await api.get("volumeattachments", attachment)).metadata.deletionTimestamp).toBeUndefined();
    await taint(subject, node);
    await gone(subject, "volumeattachments", attachment);
    const { volumesInUse, volumesAttached } = (await api.get("nodes", node)).status;
    expect([volumesInUse.length, volumesAttached]).toEqual([1, undefined]);
  },

  async "the taint alone has a dead node's pods collected"(subject) {
    const { node, pod, attachment } = await database(subject);
    await subject.makeUnreachable(node);
    await taint(subject, node);
    await gone(subject, "volumeattachments", attachment);
    expect(await subject.api.get("pods", pod)).toBeUndefined();
  },

  async "the taint frees a volume in use on a Ready node too"(subject) {
    const { node, pod, attachment } = await database(subject);
    subject.killKubelet(node);
    await taint(subject, node);
    await subject.api.delete("pods", pod, FORCE);
    await gone(subject, "volumeattachments", attachment);
    expect((await subject.api.get("nodes", node)).status.conditions).toMatchObject([{ type: "Ready", status: "True" }]);
  },

  async "deleting a Node takes its Lease, and leaves its pods and attachments for now"(subject) {
    const { api } = subject;
    const { node, pod, attachment } = await database(subject);
    await subject.makeUnreachable(node);
    expect((await api.delete("nodes", node)).kind).toBe("Status");
    await gone(subject, "leases", `kube-node-lease/${node}`);
    expect(await api.get("pods", pod)).toBeDefined();
    expect((await api.get("volumeattachments", attachment)).status.attached).toBe(true);
  },

  async "a cordon becomes a taint"(subject) {
    const { api } = subject;
    const { key } = await subject.node(subject.unique("node"));
    const isTainted = async () =>
      (await api.get("nodes", key)).spec.taints?.some((each: any) => each.key === "node.kubernetes.io/unschedulable");
    await api.patch("nodes", key, { spec: { unschedulable: true } });
    await subject.until("it is tainted", isTainted);
    expect((await api.patch("nodes", key, { spec: { unschedulable: false } })).spec.unschedulable).toBeUndefined();
    await subject.until("it is not", async () => !(await isTainted()));
  },

  async "a second pod gets a Multi-Attach error until the first has gone"(subject) {
    const { api } = subject;
    const { namespace, pod, volume } = await database(subject);
    const { key: node } = await subject.node(subject.unique("node"));
    const { key, uid } = await subject.pod(`${namespace}/next`, { node, claims: ["data"], phase: "Pending" });
    const query = `fieldSelector=involvedObject.uid=${uid},reason=FailedAttachVolume`;
    const event = await subject.until("there is an event", async () => (await api.list("events", query))[0]);
    expect(event.message).toBe(`Multi-Attach error for volume "${volume}" Volume is already used by pod(s) db`);
    await api.delete("pods", pod);
    await subject.until("it runs", async () => (await api.get("pods", key)).status.phase === "Running");
  },

  async "a forgotten attachment stays, and once deleted waits for the attacher"(subject) {
    const { api } = subject;
    const { volume } = await subject.claim(`${await subject.namespace()}/data`);
    const { key } = await subject.attachment(volume.key, subject.unique("absent"));
    subject.switch("attacher", "off");
    await subject.pause();
    expect((await api.get("volumeattachments", key)).metadata.deletionTimestamp).toBeUndefined();
    await api.delete("volumeattachments", key, FORCE);
    await subject.pause();
    expect(await api.get("volumeattachments", key)).toMatchObject({
      metadata: { finalizers: ["external-attacher/ebs-csi-aws-com"] },
      status: { attached: true },
    });
    subject.switch("attacher", "on");
    await gone(subject, "volumeattachments", key);
  },

  async "a claim waits for its pod, and a volume for its claim"(subject) {
    const { api } = subject;
    const { pod, claim, volume } = await database(subject);
    await api.delete("persistentvolumes", volume);
    await api.delete("persistentvolumeclaims", claim);
    await subject.pause();
    expect((await api.get("persistentvolumeclaims", claim)).metadata.finalizers).toEqual([
      "kubernetes.io/pvc-protection",
    ]);
    expect((await api.get("persistentvolumes", volume)).metadata.finalizers).toEqual(["kubernetes.io/pv-protection"]);
    await api.delete("pods", pod);
    await gone(subject, "persistentvolumes", volume);
    expect(await api.get("persistentvolumeclaims", claim)).toBeUndefined();
  },

  async "a retained volume is Released, and still names its claim"(subject) {
    const { api } = subject;
    const { key, uid, volume } = await subject.claim(`${await subject.namespace()}/data`, { reclaimPolicy: "Retain" });
    await api.delete("persistentvolumeclaims", key);
    await subject.until(
      "it is released",
      async () => (await api.get("persistentvolumes", volume.key)).status.phase === "Released",
    );
    expect((await api.get("persistentvolumes", volume.key)).spec.claimRef).toMatchObject({ ...named(key), uid });
  },

  async "a pod tolerates a lost node for five minutes, and goes at once if it has none"(subject) {
    const { key } = await subject.pod(`${await subject.namespace()}/unplaced`);
    const { spec, status } = await subject.api.delete("pods", key);
    expect(status.phase).toBe("Pending");
    expect(spec.tolerations).toContainEqual({
      key: "node.kubernetes.io/unreachable",
      operator: "Exists",
      effect: "NoExecute",
      tolerationSeconds: 300,
    });
    expect(await subject.api.get("pods", key)).toBeUndefined();
  },

  async "a Terminating namespace takes nothing new, and names what holds it"(subject) {
    const { api } = subject;
    const namespace = await subject.namespace();
    const held = await subject.object("configmaps", {
      metadata: { name: "held", namespace, finalizers: ["example.com/hold"] },
    });
    const loose = await subject.object("secrets", { metadata: { name: "loose", namespace } });
    expect((await api.delete("namespaces", namespace)).status.phase).toBe("Terminating");
    const problems = await subject.until("it says why", async () =>
      (await api.get("namespaces", namespace)).status.conditions?.filter((each: any) => each.status === "True"),
    );
    expect(problems.map(({ type, reason, message }: any) => `${type} ${reason} ${message}`)).toEqual([
      "NamespaceContentRemaining SomeResourcesRemain Some resources are remaining: configmaps. has 1 resource instances",
      "NamespaceFinalizersRemaining SomeFinalizersRemain Some content in the namespace has finalizers remaining: example.com/hold in 1 resource instances",
    ]);
    expect(await api.get("secrets", loose.key)).toBeUndefined();
    expect((await api.send("POST", pathOf("secrets", `${namespace}/`), { metadata: { name: "late" } })).status).toBe(
      403,
    );
    const eviction = await evict(subject, `${namespace}/any`);
    expect(eviction.body).toMatchObject({ code: 403, details: { causes: [{ reason: "NamespaceTerminating" }] } });
    expect((await api.send("DELETE", pathOf("namespaces", namespace))).status).toBe(200);
    await api.patch("configmaps", held.key, { metadata: { finalizers: null } });
    await gone(subject, "namespaces", namespace);
  },
};
