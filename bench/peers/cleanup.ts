import assert from "node:assert/strict";
import { existsSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { type LabProject, labProject } from "../../test/openstack/lab.ts";
import { ROOT } from "../../test/support/cli.ts";
import { timed } from "../process.ts";
import { type Part, type Row, times } from "../row.ts";
import { describeTurn, LABS, labCpuMs, ourTurn, type Turn } from "./labs.ts";

const MACHINES = 20;
const LAB = process.env.TEARDOWN_OPENSTACK_DIR ?? join(LABS, "openstack");
// The lab's own openstacksdk is years older than the one that people use.
const SDK = join(LABS, "openstacksdk/tools");
const PYTHON = join(SDK, "bin/python");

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

async function compare(project: LabProject, script: Script, peerScript: Script): Promise<Row> {
  const turn = await ourTurn([`openstack@lab:project/${project.name}`], project.env, LAB);
  const ours = { ...turn, left: (await script("seed", "count")).total };
  assert.equal(ours.left, 0);
  const cpuBefore = labCpuMs(LAB);
  const { openstacksdk, before, passes } = await peerScript("baseline");
  const [{ seconds, http_calls, by_method, refused, left }] = passes;
  const peer: Turn = {
    ...{ ms: seconds * 1000, reads: by_method.GET, writes: http_calls - by_method.GET, left: left.total },
    refused: Object.values<number>(refused).reduce((sum, each) => sum + each, 0),
    labCpuMs: labCpuMs(LAB) - cpuBefore,
  };
  return {
    measure: `${MACHINES} machines (${before.total} resources) on the OpenStack lab, against \`project_cleanup\` of openstacksdk ${openstacksdk}`,
    ours: `${times(ours.ms / peer.ms)} its time: ${describeTurn(ours)}`,
    beside: describeTurn(peer),
    goal: { text: "≤ 1.1×, nothing left", met: ours.ms <= 1.1 * peer.ms },
  };
}

export const run: Part = async () => {
  if (!existsSync(PYTHON)) await timed(["micromamba", "create", "-yqp", SDK, "-c", "conda-forge", "openstacksdk=4.10"]);
  // Both are seeded first, so that one turn follows the other at once.
  return [await inSeededProject((project, script) => inSeededProject((_, other) => compare(project, script, other)))];
};
