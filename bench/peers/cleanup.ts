import assert from "node:assert/strict";
import { existsSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { type LabProject, labProject } from "../../test/openstack/lab.ts";
import { ROOT } from "../../test/support/cli.ts";
import { timed } from "../process.ts";
import { type Part, seconds, times } from "../row.ts";
import { describeTurn, LABS, labCpuMs, ourTurn, type Turn } from "./labs.ts";

const MACHINES = 20;
const LAB = process.env.TEARDOWN_OPENSTACK_DIR ?? join(LABS, "openstack");
// The lab's own openstacksdk is years older than the one that people use.
const SDK = join(LABS, "openstacksdk/tools");
const PYTHON = join(SDK, "bin/python");
/** By the start of their programs' names. Neutron is one process, so no turn can be shorter than its CPU time. */
const SERVICES = { Neutron: "neutron", Nova: "nova", Cinder: "cinder", MariaDB: "mariadb" };

interface ProfiledTurn extends Turn {
  cpuByService: string;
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

/** Runs a turn, notes where the lab's CPU time went, and only then counts what is left. */
async function profiled<T extends Omit<Turn, "left" | "labCpuMs">>(
  script: Script,
  turn: () => Promise<T>,
): Promise<T & ProfiledTurn> {
  const sample = (): number[] => ["", ...Object.values(SERVICES)].map((prefix) => labCpuMs(LAB, prefix));
  const before = sample();
  const result = await turn();
  const [total = 0, ...used] = sample().map((ms, index) => ms - before[index]!);
  const rest = used.reduce((left, ms) => left - ms, total);
  const shares = Object.keys(SERVICES).map((title, index) => `${title} ${seconds(used[index]!)}`);
  const cpuByService = [...shares, `the rest ${seconds(rest)}`].join(", ");
  return { ...result, labCpuMs: total, cpuByService, left: (await script("seed", "count")).total };
}

const describe = (turn: ProfiledTurn): string => `${describeTurn(turn)} (${turn.cpuByService})`;

export const run: Part = async () => {
  if (!existsSync(PYTHON)) await timed(["micromamba", "create", "-yqp", SDK, "-c", "conda-forge", "openstacksdk=4.10"]);
  // One project at a time, so that both turns meet a cloud of the same size.
  const ours = await inSeededProject((project, script) =>
    profiled(script, () => ourTurn([`openstack@lab:project/${project.name}`], project.env, LAB)),
  );
  assert.equal(ours.left, 0);
  const peer = await inSeededProject(async (_, script) => {
    const { total } = await script("seed", "count");
    return { total, ...(await profiled<Turn & { openstacksdk: string }>(script, () => script("baseline"))) };
  });
  return [
    {
      measure: `${MACHINES} machines (${peer.total} resources) on the OpenStack lab, against \`project_cleanup\` of openstacksdk ${peer.openstacksdk}`,
      ours: `${times(ours.ms / peer.ms)} its time, ${times(ours.reads / peer.reads)} its reads: ${describe(ours)}`,
      beside: describe(peer),
      goal: {
        text: "≤ 1.1× the time, ≤ 1.5× the reads, nothing left",
        met: ours.ms <= 1.1 * peer.ms && ours.reads <= 1.5 * peer.reads,
      },
    },
  ];
};
