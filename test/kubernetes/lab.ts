import { mkdtempSync } from "node:fs";
import { join } from "node:path";
import { EC2 } from "@aws-sdk/client-ec2";
import { expect, onTestFinished } from "vitest";
import { STOCK_IMAGE } from "../aws/moto.ts";
import { labProject } from "../openstack/lab.ts";
import { runCli } from "../support/cli.ts";
import { KubernetesLab } from "../support/kubernetes-lab.ts";
import { labEnv } from "../support/lab.ts";

/** The cloud beneath the lab's cluster, by its own API. */
export interface LabCloud {
  name: "aws" | "openstack";
  env: Record<string, string>;
  machine(): Promise<{ id: string; providerID: string }>;
  disk(): Promise<string>;
  attach(disk: string, machine: string): Promise<unknown>;
  detach(disk: string, machine: string): Promise<unknown>;
  /** Resolves once it is off. */
  stop(machine: string): Promise<unknown>;
  stateOf(machine: string): Promise<string>;
  /** Undefined if the disk is gone. */
  attachedTo(disk: string): Promise<string[] | undefined>;
  close(): Promise<unknown>;
}

export async function onMoto(): Promise<LabCloud> {
  // AWS_REGION stays us-east-1: the region must come from the cluster.
  const env = labEnv("moto");
  const credentials = { accessKeyId: "testing", secretAccessKey: "testing" };
  const ec2 = new EC2({ region: "us-west-2", endpoint: env.AWS_ENDPOINT_URL, credentials });
  const AvailabilityZone = "us-west-2a";
  const made = { machines: [] as string[], disks: [] as string[] };
  const device = (disk: string) => `/dev/xvdb${String.fromCharCode(97 + made.disks.indexOf(disk))}`;
  return {
    name: "aws",
    env,
    async machine() {
      const spec = { ImageId: STOCK_IMAGE, MinCount: 1, MaxCount: 1, Placement: { AvailabilityZone } };
      const id = (await ec2.runInstances(spec)).Instances![0]!.InstanceId!;
      made.machines.push(id);
      return { id, providerID: `aws:///${AvailabilityZone}/${id}` };
    },
    async disk() {
      const { VolumeId } = await ec2.createVolume({ AvailabilityZone, Size: 1 });
      made.disks.push(VolumeId!);
      return VolumeId!;
    },
    attach: (VolumeId, InstanceId) => ec2.attachVolume({ VolumeId, InstanceId, Device: device(VolumeId) }),
    detach: (VolumeId, InstanceId) => ec2.detachVolume({ VolumeId, InstanceId, Device: device(VolumeId) }),
    stop: (id) => ec2.stopInstances({ InstanceIds: [id] }),
    async stateOf(id) {
      const state = (await ec2.describeInstances({ InstanceIds: [id] })).Reservations![0]!.Instances![0]!.State!.Name!;
      return state === "terminated" ? "gone" : state;
    },
    async attachedTo(id) {
      const { Volumes } = await ec2.describeVolumes({ Filters: [{ Name: "volume-id", Values: [id] }] });
      return Volumes![0] && (Volumes![0].Attachments ?? []).map(({ InstanceId }) => InstanceId!);
    },
    async close() {
      await Promise.allSettled(made.machines.map((id) => ec2.terminateInstances({ InstanceIds: [id] })));
      await Promise.allSettled(made.disks.map((VolumeId) => ec2.deleteVolume({ VolumeId })));
    },
  };
}

export async function onOpenStack(): Promise<LabCloud> {
  const project = await labProject();
  const { probe } = project;
  const { network } = await probe.network();
  const volumeAt = (id: string) => `cinder/volumes/${id}`;
  return {
    name: "openstack",
    env: project.env,
    async machine() {
      const { id } = await probe.server({ networks: [{ uuid: network.id }] });
      return { id, providerID: `openstack:///${id}` };
    },
    disk: async () => (await probe.volume()).id,
    attach: (id, machine) => project.attach({ id, path: volumeAt(id) }, { path: `nova/servers/${machine}` }),
    async detach(id, machine) {
      await probe.expect(`DELETE nova/servers/${machine}/os-volume_attachments/${id}`, 202);
      await probe.until(volumeAt(id), "available");
    },
    async stop(id) {
      await probe.expect(`POST nova/servers/${id}/action`, 202, { body: { "os-stop": null } });
      await probe.until(`nova/servers/${id}`, "SHUTOFF");
    },
    async stateOf(id) {
      const { status, body } = await probe.call(`GET nova/servers/${id}`);
      return status === 404
        ? "gone"
        : ({ ACTIVE: "running", SHUTOFF: "stopped" }[body.server.status as string] ?? "other");
    },
    async attachedTo(id) {
      const { body } = await probe.call(`GET ${volumeAt(id)}`);
      return body.volume?.attachments.map((each: any) => each.server_id);
    },
    close: () => project.close(),
  };
}

/** One test's share of the real control plane, and the built CLI pointed at it. */
export function labOn(cloud?: LabCloud) {
  const lab = new KubernetesLab({ cloud: cloud?.name, attach: cloud?.attach, detach: cloud?.detach });
  onTestFinished(() => lab.cleanUp());
  const env = { ...lab.env, ...cloud?.env };
  async function cli(args: string[], code: number, more: Record<string, string> = {}) {
    const finished = await runCli([...args, "--json"], { ...env, ...more });
    expect(finished.code, finished.stderr.slice(-2000) + finished.stdout.slice(-3000)).toBe(code);
    return finished;
  }
  return {
    lab,
    at: (rest: string) => `kubernetes@${lab.context}:${rest}`,
    read: async (args: string[], code = 0) => JSON.parse((await cli(args, code)).stdout),
    async apply(args: string[], code = 0, more?: Record<string, string>) {
      const stateDir = mkdtempSync(join(process.env.HOME!, "state-"));
      const { stdout, stderr } = await cli(
        ["apply", "--timeout", "4m", ...args, "--yes", "--state-dir", stateDir],
        code,
        more,
      );
      const events: any[] = stdout
        .trim()
        .split("\n")
        .map((line) => JSON.parse(line));
      return { events, stderr, summary: events.at(-1), requests: events.filter(({ type }) => type === "request") };
    },
  };
}
