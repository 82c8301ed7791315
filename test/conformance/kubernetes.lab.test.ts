import { test } from "vitest";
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
