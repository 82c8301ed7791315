// Runs only when told which controllers to use. It adds two models to them, each with one machine, and destroys both.
import { execFileSync } from "node:child_process";
import { randomUUID } from "node:crypto";
import { existsSync, readFileSync } from "node:fs";
import { beforeAll, describe, vi } from "vitest";
import { sleep, systemClock } from "../../src/model/clock.ts";
import { type JujuSubject, jujuCases } from "./juju-cases.ts";

const { TEARDOWN_JUJU_DATA, TEARDOWN_JUJU_CONTROLLERS, TEARDOWN_REAL_HOME } = process.env;
const live = TEARDOWN_JUJU_DATA && TEARDOWN_JUJU_CONTROLLERS;
if (!live)
  console.warn("Juju conformance: skipped, because TEARDOWN_JUJU_DATA and TEARDOWN_JUJU_CONTROLLERS are not set");

const PATIENCE_MS = 45 * 60_000;
vi.setConfig({ testTimeout: PATIENCE_MS, hookTimeout: PATIENCE_MS });

describe.skipIf(!live)("a live Juju controller", () => {
  const [first = "", second = first] = TEARDOWN_JUJU_CONTROLLERS?.split(",") ?? [];
  const suffix = randomUUID().slice(0, 8);
  const env = { ...process.env, HOME: TEARDOWN_REAL_HOME, JUJU_DATA: TEARDOWN_JUJU_DATA };
  const subject: JujuSubject = {
    offerer: { controller: first, model: `teardown-offerer-${suffix}` },
    consumer: { controller: second, model: `teardown-consumer-${suffix}` },
    environment: {
      ...{ clock: systemClock, random: Math.random, transport: undefined, env },
      readFile: (path) => (existsSync(path) ? readFileSync(path, "utf8") : undefined),
    },
    run: (work) => work,
  };

  beforeAll(async () => {
    const juju = (...words: string[]) => execFileSync("juju", words, { env, encoding: "utf8" });
    const [offerer, consumer] = [`${first}:${subject.offerer.model}`, `${second}:${subject.consumer.model}`];
    for (const { controller, model } of [subject.offerer, subject.consumer])
      juju("add-model", "--no-switch", "-c", controller, model);
    juju("deploy", "-m", offerer, "easyrsa");
    juju("deploy", "-m", consumer, "etcd");
    juju("offer", "-c", first, `${subject.offerer.model}.easyrsa:client`);
    juju("consume", "-m", consumer, `${offerer}.easyrsa`);
    juju("relate", "-m", consumer, "etcd", "easyrsa");
    const etcd = () => JSON.parse(juju("status", "-m", consumer, "--format=json")).applications.etcd;
    while (etcd()["application-status"].current !== "active") await sleep(systemClock, 10_000);
  });

  jujuCases(() => subject);
});
