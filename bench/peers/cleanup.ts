import assert from "node:assert/strict";
import { existsSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { type LabProject, labProject } from "../../test/openstack/lab.ts";
import { ROOT } from "../../test/support/cli.ts";
import { timed } from "../process.ts";
import { type Part, type Row, seconds, times } from "../row.ts";
import { describeTurn, LABS, labCpuMs, ourTurn, type Turn } from "./labs.ts";

const MACHINES = 20;
const LAB = process.env.TEARDOWN_OPENSTACK_DIR ?? join(LABS, "openstack");
// The lab's own openstacksdk is years older than the one that people use.
const SDK = join(LABS, "openstacksdk/tools");
const PYTHON = join(SDK, "bin/python");
/** By the start of their programs' names. Neutron is one process, so no turn can be shorter than its CPU time. */
const SERVICES = { Neutron: "neutron", Nova: "nova", Cinder: "cinder", MariaDB: "mariadb" };

interface Profile {
  totalMs: number;
  text: string;
}

type Script = (name: string, ...args: string[]) => Promise<any>;

/** Seeds a new project for one tool's turn, and removes the project afterwards. */
async function inSeededProject<T>(turn: (project: LabProject, script: Script) => Promise<T>): Promise<T> {
  const project = await labProject();
  try {
    // The scripts take the cloud named `lab` from the folder that they are given.
    const auth = { ...project.clouds.lab.auth, user_domain_id: "default", project_domain_id: "default" };
    const dir = project.stateDir();
    writeFileSync(join(dir, "clouds.yaml"), JSON.stringify({ clouds: { lab: { auth } } }));
    const script: Script = async (name, ...args) => {
      const path = join(ROOT, `bench/peers/openstack-${name}.py`);
      return JSON.parse((await timed([PYTHON, path, ...args], { TEARDOWN_OPENSTACK_DIR: dir })).stdout);
    };
    await script("seed", "seed", `${MACHINES}`);
    return await turn(project, script);
  } finally {
    await project.close();
  }
}

/** Starts a profile. The function returned gives the CPU time of each service since. */
function profileLab(): () => Profile {
  const start = new Map(Object.entries(SERVICES).map(([title, prefix]) => [title, labCpuMs(LAB, prefix)]));
  const totalAtStart = labCpuMs(LAB);
  return () => {
    const used = Object.entries(SERVICES).map(([title, prefix]) => ({
      title,
      ms: labCpuMs(LAB, prefix) - start.get(title)!,
    }));
    const totalMs = labCpuMs(LAB) - totalAtStart;
    const rest = { title: "the rest", ms: totalMs - used.reduce((sum, { ms }) => sum + ms, 0) };
    return { totalMs, text: [...used, rest].map(({ title, ms }) => `${title} ${seconds(ms)}`).join(", ") };
  };
}

async function compare(project: LabProject, script: Script, peerScript: Script): Promise<Row> {
  const ourProfile = profileLab();
  const turn = await ourTurn([`openstack@lab:project/${project.name}`], project.env, LAB);
  const ourCpu = ourProfile();
  const ours = { ...turn, left: (await script("seed", "count")).total };
  assert.equal(ours.left, 0);

  // Counting is not the peer's work, so it stays out of the profile.
  const before = await peerScript("seed", "count");
  const peerProfile = profileLab();
  const { openstacksdk, ms, reads, writes, refused } = await peerScript("baseline");
  const peerCpu = peerProfile();
  const left = (await peerScript("seed", "count")).total;
  const peer: Turn = { ms, reads, writes, refused, left, labCpuMs: peerCpu.totalMs };
  return {
    measure: `${MACHINES} machines (${before.total} resources) on the OpenStack lab, against \`project_cleanup\` of openstacksdk ${openstacksdk}`,
    ours: `${times(ours.ms / peer.ms)} its time: ${describeTurn(ours)} (${ourCpu.text})`,
    beside: `${describeTurn(peer)} (${peerCpu.text})`,
    goal: { text: "≤ 1.1×, nothing left", met: ours.ms <= 1.1 * peer.ms },
  };
}

export const run: Part = async () => {
  if (!existsSync(PYTHON)) await timed(["micromamba", "create", "-yqp", SDK, "-c", "conda-forge", "openstacksdk=4.10"]);
  // Both are seeded first, so that one turn follows the other at once.
  return [await inSeededProject((project, script) => inSeededProject((_, other) => compare(project, script, other)))];
};
