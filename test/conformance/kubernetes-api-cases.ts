import { expect } from "vitest";
import { attachmentManifest, named } from "../../sandbox/kubernetes/manifests.ts";
import { JSON_PATCH, pathOf } from "../support/kubernetes-api.ts";
import type { Cases, Subject } from "./kubernetes-subject.ts";

const HOLD = "example.com/hold";
const OTHER_UID = "00000000-0000-4000-8000-000000000000";
const names = (list: any) => list.items.map((item: any) => item.metadata.name);

async function configMap(subject: Subject, metadata: object = {}) {
  const built = await subject.object("configmaps", {
    metadata: { name: "a", namespace: await subject.namespace(), ...metadata },
  });
  return { ...built, path: pathOf("configmaps", built.key) };
}

/** Leases, because a new namespace has none of its own. */
async function leases(subject: Subject, labelled: Record<string, object>) {
  const namespace = await subject.namespace();
  for (const [name, labels] of Object.entries(labelled)) {
    await subject.object("leases", { metadata: { name, namespace, labels } });
  }
  return { namespace, path: pathOf("leases", `${namespace}/`) };
}

export const apiCases: Cases = {
  async "discovery lists groups, resources and the version"({ api }) {
    expect((await api.send("GET", "/version")).body).toMatchObject({ major: "1", minor: "34" });
    expect((await api.send("GET", "/api")).body.versions).toEqual(["v1"]);
    const { groups } = (await api.send("GET", "/apis")).body;
    expect(groups.find((group: any) => group.name === "policy").preferredVersion.groupVersion).toBe("policy/v1");
    const { resources } = (await api.send("GET", "/api/v1")).body;
    const entry = (name: string) => resources.find((each: any) => each.name === name);
    expect(entry("pods")).toMatchObject({ kind: "Pod", namespaced: true, verbs: expect.arrayContaining(["watch"]) });
    expect(entry("pods/eviction")).toMatchObject({ kind: "Eviction", group: "policy", verbs: ["create"] });
    expect(entry("nodes").namespaced).toBe(false);
  },

  async "only the 404 of a missing object names it"({ api, unique }) {
    const name = unique("absent");
    expect((await api.send("GET", pathOf("volumeattachments", name))).body).toEqual({
      kind: "Status",
      apiVersion: "v1",
      metadata: {},
      status: "Failure",
      message: `volumeattachments.storage.k8s.io "${name}" not found`,
      reason: "NotFound",
      details: { name, group: "storage.k8s.io", kind: "volumeattachments" },
      code: 404,
    });
    const unknownResource = await api.send("GET", "/apis/apps/v1/widgets/a");
    expect([unknownResource.status, unknownResource.body.details]).toEqual([404, {}]);
    expect(await api.send("GET", "/apis/absent.example.com/v1/widgets/a")).toMatchObject({
      status: 404,
      body: "404 page not found\n",
    });
    expect(names((await api.send("GET", pathOf("pods", `${name}/`))).body)).toEqual([]);
  },

  async "a create needs a free name and a namespace"(subject) {
    const { key } = await configMap(subject);
    const post = (namespace: string) =>
      subject.api.send("POST", pathOf("configmaps", `${namespace}/`), { metadata: { name: "a" } });
    expect((await post(named(key).namespace)).body).toMatchObject({ code: 409, reason: "AlreadyExists" });
    expect((await post(subject.unique("absent"))).body).toMatchObject({ code: 404, details: { kind: "namespaces" } });
  },

  async "status is dropped on create, and written only through its subresource"({ api, unique }) {
    const csi = { driver: "other.example.com", volumeHandle: unique("disk") };
    const manifest = attachmentManifest(unique("pv"), csi, unique("node"), { finalizers: [] });
    const made = await api.create("volumeattachments", { ...manifest, status: { attached: true } });
    const { name } = made.metadata;
    expect([made.status, made.metadata.finalizers]).toEqual([{ attached: false }, undefined]);
    expect((await api.patch("volumeattachments", name, { status: { attached: true } })).status.attached).toBe(false);
    expect((await api.patchStatus("volumeattachments", name, { attached: true })).status.attached).toBe(true);
    expect((await api.delete("volumeattachments", name)).kind).toBe("VolumeAttachment");
  },

  async "a delete checks its preconditions"(subject) {
    const { path, uid } = await configMap(subject);
    const remove = async (preconditions: object) => (await subject.api.send("DELETE", path, { preconditions })).body;
    expect(await remove({ uid: OTHER_UID })).toMatchObject({ code: 409, reason: "Conflict" });
    expect(await remove({ resourceVersion: "1" })).toMatchObject({ code: 409, reason: "Conflict" });
    expect(await remove({ uid })).toMatchObject({ kind: "Status", status: "Success", details: { name: "a", uid } });
    expect(await remove({ uid })).toMatchObject({ code: 404 });
  },

  async "a dry run in the query is ignored when the delete has a body"(subject) {
    const { api } = subject;
    const { path, key } = await configMap(subject);
    await api.send("DELETE", `${path}?dryRun=All`);
    await api.send("DELETE", path, { dryRun: ["All"] });
    expect(await api.get("configmaps", key)).toBeDefined();
    await api.send("DELETE", `${path}?dryRun=All`, {});
    expect(await api.get("configmaps", key)).toBeUndefined();
  },

  async "a finalizer holds a deleted object, and none can be added"(subject) {
    const { api } = subject;
    const { path, key } = await configMap(subject, { finalizers: [HOLD] });
    expect((await api.delete("configmaps", key, { gracePeriodSeconds: 0 })).metadata.deletionTimestamp).toBeDefined();
    expect((await api.send("PATCH", path, { metadata: { finalizers: [HOLD, `${HOLD}-2`] } })).status).toBe(422);
    expect((await api.send("PATCH", path, { metadata: { finalizers: [] } })).status).toBe(200);
    expect(await api.get("configmaps", key)).toBeUndefined();
  },

  async "patches are guarded by tests, the uid and the resourceVersion"(subject) {
    const { api } = subject;
    const { path, uid } = await configMap(subject, { finalizers: [HOLD], labels: { "a/b": "1", c: "2" } });
    const jsonPatch = (...operations: object[]) => api.send("PATCH", path, operations, { "content-type": JSON_PATCH });
    const drop = { op: "remove", path: "/metadata/finalizers/0" };
    expect((await jsonPatch({ op: "test", path: "/metadata/uid", value: OTHER_UID }, drop)).status).toBe(422);
    expect((await jsonPatch({ op: "remove", path: "/metadata/finalizers/1" })).status).toBe(422);
    expect((await jsonPatch({ op: "add", path: "/metadata/annotations/a", value: "1" })).status).toBe(422);
    expect((await jsonPatch({ op: "test", path: "/metadata/annotations", value: null })).status).toBe(200);
    expect((await jsonPatch({ op: "replace", path: "/metadata/annotations", value: { a: "1" } })).status).toBe(200);
    expect((await api.send("PATCH", path, { metadata: { uid: OTHER_UID } })).status).toBe(422);
    expect((await api.send("PATCH", path, { metadata: { resourceVersion: "1" } })).status).toBe(409);
    expect((await api.send("PATCH", path, {}, { "content-type": "application/json" })).status).toBe(415);
    const { body } = await jsonPatch({ op: "test", path: "/metadata/uid", value: uid }, drop, {
      op: "remove",
      path: "/metadata/labels/a~1b",
    });
    expect([body.metadata.finalizers, body.metadata.labels]).toEqual([undefined, { c: "2" }]);
    expect((await api.send("PATCH", path, { metadata: { labels: { c: "2" } } })).body.metadata).toEqual(body.metadata);
    expect((await api.send("PATCH", path, { metadata: { labels: { c: null } } })).body.metadata.labels).toBeUndefined();
  },

  async "an update from an old version conflicts"(subject) {
    const { api } = subject;
    const { key, path } = await configMap(subject);
    const read = await api.get("configmaps", key);
    expect((await api.send("PUT", path, { ...read, data: { holder: "one" } })).status).toBe(200);
    expect((await api.send("PUT", path, { ...read, data: { holder: "two" } })).body.reason).toBe("Conflict");
  },

  async "pages come from one snapshot"(subject) {
    const { api } = subject;
    const { namespace, path } = await leases(subject, { c: {}, a: {}, b: {} });
    const first = (await api.send("GET", `${path}?limit=2`)).body;
    await api.delete("leases", `${namespace}/c`);
    await api.create("leases", { metadata: { name: "d", namespace } });
    const second = (await api.send("GET", `${path}?limit=2&continue=${first.metadata.continue}`)).body;
    expect([names(first), names(second)]).toEqual([["a", "b"], ["c"]]);
    expect(second.metadata).toEqual({ resourceVersion: first.metadata.resourceVersion });
    expect([first.kind, first.items[0].kind]).toEqual(["LeaseList", undefined]);
    expect(names((await api.send("GET", `${path}?limit=1&resourceVersion=0`)).body).length).toBeGreaterThan(1);
    expect((await api.send("GET", `${path}?continue=nonsense`)).status).toBe(400);
  },

  async "a list can give metadata alone"(subject) {
    const { path } = await leases(subject, { a: {} });
    const accept = "application/json;as=PartialObjectMetadataList;g=meta.k8s.io;v=v1";
    const { body } = await subject.api.send("GET", path, undefined, { accept });
    expect([body.kind, names(body), body.items[0].spec]).toEqual(["PartialObjectMetadataList", ["a"], undefined]);
  },

  async "selectors match labels, and only some fields"(subject) {
    const { api } = subject;
    const { path } = await leases(subject, { a: { tier: "db" }, b: { tier: "web", x: "" }, c: {} });
    const found = async (query: Record<string, string>) =>
      names((await api.send("GET", `${path}?${new URLSearchParams(query)}`)).body).join("");
    const expected = {
      "tier=db": "a",
      "tier!=db": "bc",
      "tier in (db, web),!x": "a",
      "tier notin (web)": "ac",
      x: "b",
    };
    for (const [labelSelector, result] of Object.entries(expected)) expect(await found({ labelSelector })).toBe(result);
    expect(await found({ fieldSelector: "metadata.name!=b" })).toBe("ac");
    const status = async (type: string, field: string) =>
      (await api.send("GET", `${pathOf(type)}?fieldSelector=${field}=x`)).status;
    expect(await status("pods", "spec.nodeName")).toBe(200);
    expect(await status("events", "involvedObject.name")).toBe(200);
    expect(await status("volumeattachments", "spec.nodeName")).toBe(400);
    expect(await status("nodes", "spec.providerID")).toBe(400);
    expect((await api.send("GET", `${path}?labelSelector=a%20b`)).status).toBe(400);
  },

  async "a watch replays what followed a list, as its selector sees it"(subject) {
    const { api } = subject;
    const { namespace, path } = await leases(subject, { a: { on: "1" }, b: {} });
    const { resourceVersion } = (await api.send("GET", path)).body.metadata;
    await api.patch("leases", `${namespace}/b`, { metadata: { labels: { on: "1" } } });
    await api.patch("leases", `${namespace}/b`, { spec: { holderIdentity: "me" } });
    await api.delete("leases", `${namespace}/a`);
    const seen = async (query: string) => {
      const events: string[] = [];
      for await (const { type, object } of api.watch(`${path}?watch=true&timeoutSeconds=1&${query}`)) {
        events.push(`${type} ${object.kind} ${object.metadata.name}`);
      }
      return events;
    };
    expect(await seen(`labelSelector=on&resourceVersion=${resourceVersion}`)).toEqual([
      "ADDED Lease b",
      "MODIFIED Lease b",
      "DELETED Lease a",
    ]);
    expect(await seen("")).toEqual(["ADDED Lease b"]);
  },

  async "reviews say who we are and what we may do"({ api }) {
    const spec = { resourceAttributes: { verb: "delete", resource: "nodes" } };
    const access = await api.send("POST", "/apis/authorization.k8s.io/v1/selfsubjectaccessreviews", { spec });
    expect(access).toMatchObject({ status: 201, body: { status: { allowed: true } } });
    const self = await api.send("POST", "/apis/authentication.k8s.io/v1/selfsubjectreviews", {});
    expect(self.body.status.userInfo.username).toMatch(/admin/);
    expect(self.headers["audit-id"]).toMatch(/^[0-9a-f-]{36}$/);
  },

  async "a custom resource has a status, a generation and no strategic merge"(subject) {
    const { api } = subject;
    const group = `${subject.unique("group")}.example.com`;
    const schema = { openAPIV3Schema: { type: "object", "x-kubernetes-preserve-unknown-fields": true } };
    const versions = [{ name: "v1", served: true, storage: true, schema, subresources: { status: {} } }];
    await subject.object("customresourcedefinitions", {
      metadata: { name: `widgets.${group}` },
      spec: { group, scope: "Namespaced", names: { plural: "widgets", kind: "Widget" }, versions },
    });
    const type = `${group}/v1/widgets`;
    await subject.until("it is served", async () => (await api.send("GET", pathOf(type))).status === 200);
    const metadata = { name: "a", namespace: await subject.namespace() };
    const key = `${metadata.namespace}/a`;
    await api.create(type, { apiVersion: `${group}/v1`, kind: "Widget", metadata, spec: { size: 1 } });
    expect((await api.patchStatus(type, key, { phase: "Up" })).metadata.generation).toBe(1);
    expect((await api.patch(type, key, { spec: { size: 2 } })).metadata.generation).toBe(2);
    expect(await api.list(type)).toMatchObject([{ kind: "Widget", spec: { size: 2 }, status: { phase: "Up" } }]);
    const strategic = { "content-type": "application/strategic-merge-patch+json" };
    expect((await api.send("PATCH", pathOf(type, key), {}, strategic)).status).toBe(415);
  },
};
