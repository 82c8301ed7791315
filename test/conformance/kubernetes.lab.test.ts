import { expect, test } from "vitest";
import { KubernetesLab } from "../support/kubernetes-lab.ts";
import { apiCases } from "./kubernetes-api-cases.ts";
import { controllerCases } from "./kubernetes-controller-cases.ts";

const PAUSE_MS = 1500;

for (const [name, run] of Object.entries({ ...controllerCases, ...apiCases })) {
  test.concurrent(name, async () => {
    const lab = new KubernetesLab();
    const pause = () => new Promise((resolve) => setTimeout(resolve, PAUSE_MS));
    try {
      await run(Object.assign(lab, { pause, unique: lab.unique.bind(lab), until: lab.until.bind(lab) }));
    } finally {
      await lab.cleanUp();
    }
  });
}

test("the fake attacher attaches and detaches in the cloud, before Kubernetes hears of it", async () => {
  const attached = new Set<string>();
  const lab = new KubernetesLab({
    attach: async (disk, machine) => attached.add(`${disk} ${machine}`),
    detach: async (disk, machine) => attached.delete(`${disk} ${machine}`),
  });
  try {
    const namespace = await lab.namespace();
    const { key: node } = await lab.node(lab.unique("node"), { providerID: "aws:///eu-west-1a/i-0abc" });
    const { diskId } = await lab.claim(`${namespace}/data`);
    const pod = await lab.pod(`${namespace}/db`, { node, claims: ["data"] });
    expect([...attached]).toEqual([`${diskId} i-0abc`]);
    await lab.api.delete("pods", pod.key);
    await lab.until("it is detached", async () => !(await lab.api.get("volumeattachments", pod.attachments[0]!.key)));
    expect([...attached]).toEqual([]);
  } finally {
    await lab.cleanUp();
  }
});
