import { setTimeout as pause } from "node:timers/promises";
import { describe, it } from "vitest";
import { labEnv } from "../support/lab.ts";
import { cases } from "./openstack/cases.ts";
import { Probe, type Subject } from "./openstack/probe.ts";

const env = labEnv("openstack");

const lab: Subject = {
  authUrl: env.OS_AUTH_URL!,
  password: env.OS_PASSWORD!,
  users: { member: "lab", other: "lab-other", admin: "lab-admin" },
  stock: "lab",
  async http({ url, ...request }) {
    const response = await fetch(url, { ...request, redirect: "manual" });
    return { status: response.status, headers: Object.fromEntries(response.headers), body: await response.text() };
  },
  pause: () => pause(750),
  async breakDriver(probe, { path }, step) {
    const metadata = `${path}/metadata`;
    await probe.expect(`POST ${metadata}`, 200, { body: { metadata: { [`lab-fail-${step}`]: "true" } } });
    const cure = () => probe.call(`DELETE ${metadata}/lab-fail-${step}`);
    probe.afterwards(cure);
    return cure;
  },
};

describe("a real OpenStack", () => {
  for (const [name, steps] of cases) it(name, () => new Probe(lab).run(steps));
});
