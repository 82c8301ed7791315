// The fixture holds two Machines and two Teardowns as b5f8a6f left them on the real API server. It was killed after
// it had deleted each one's server and before their ports, whose tags the fixture has too. Never write it again.
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { setTimeout as pause } from "node:timers/promises";
import { expect, it, onTestFinished } from "vitest";
import { parseReconcileState } from "../../src/operations/reconcile-state.ts";
import { labProject } from "../openstack/lab.ts";
import { ROOT } from "../support/cli.ts";
import { samplesDir } from "../support/lab.ts";
import { operatorLab } from "./lab.ts";
import { GROUP, noteOn, packed, unpacked } from "./machines.ts";

const samples = samplesDir("The operator's upgrade");
const fixture = JSON.parse(readFileSync(join(ROOT, "test/fixtures/v1/operator-mid-run.json"), "utf8"));

it.skipIf(!samples)("finishes the Teardowns and Machines that b5f8a6f stored mid-run", async () => {
  const files = ["cluster-api", "openshift"].map((name) => join(samples!, "kubernetes", `${name}-machines.crd.yaml`));
  const [site, project] = await Promise.all([
    operatorLab(files, { machines: ["*"], allow: ["openstack"] }),
    labProject(),
  ]);
  onTestFinished(() => project.close().finally(site.close), 300_000);
  const { network } = await project.probe.network();
  const bystander = await project.probe.create("neutron/ports", { name: "bystander", network_id: network.id });
  const ids = new Map([
    [fixture.project, project.id],
    [fixture.network, network.id],
  ]);
  for (const { id, name, tags } of fixture.ports) {
    const port = await project.probe.create("neutron/ports", { name, network_id: network.id });
    await project.probe.expect(`PUT ${port.path}/tags`, 200, { body: { tags } });
    ids.set(id, port.id);
  }
  const here = (state: string) => [...ids].reduce((text, [then, now]) => text.replaceAll(then, now), unpacked(state));

  const reads: (() => Promise<any>)[] = [];
  for (const { apiVersion, kind, metadata, spec, status } of fixture.objects) {
    const { name, labels, annotations, finalizers } = metadata;
    const type = `${apiVersion}/${kind.toLowerCase()}s`;
    const namespace = metadata.namespace && site.namespace;
    if (kind === "Machine") annotations[`${GROUP}/state`] = packed(here(annotations[`${GROUP}/state`]));
    else {
      // A plan's id covers the ids of its resources.
      const state = JSON.parse(here(status.state));
      const { planId } = parseReconcileState(state);
      Object.assign(status, { planId, state: packed(JSON.stringify({ ...state, planId })) });
      spec.approvedPlan &&= planId;
    }
    const own = { name, namespace, labels, annotations, finalizers };
    const { key } = await site.lab.object(type, { apiVersion, kind, metadata: own, spec, status });
    if (metadata.deletionTimestamp) await site.api.delete(type, key);
    reads.push(() => site.api.get(type, key));
  }

  const operator = await site.start([], project.env);
  const phases = async () =>
    (await Promise.all(reads.map((read) => read()))).map((each) => noteOn(each, "phase") ?? each.status.phase);
  await site.until("all are done", async () => (await phases()).every((phase) => phase === "Done") || pause(500));
  await operator.stop();
  expect((await project.contents()).filter((address) => address.includes(":port/"))).toEqual([
    project.at("port", bystander),
  ]);
});
