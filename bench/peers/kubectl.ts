import assert from "node:assert/strict";
import { join } from "node:path";
import PQueue from "p-queue";
import { KubernetesLab } from "../../test/support/kubernetes-lab.ts";
import { timed } from "../process.ts";
import { count, type Part, times } from "../row.ts";
import { describeTurn, labCpuMs, ourTurn, type Turn, withOwnLab } from "./labs.ts";

const ATTACHMENTS = 1300;
const NODES = 52;

async function kubectlTurn(lab: KubernetesLab, dir: string): Promise<Omit<Turn, "left">> {
  const cpuBefore = labCpuMs(dir);
  const flags = ["--cache-dir", join(dir, "kubectl-cache"), "-v=6"];
  const { ms, stderr } = await timed([lab.env.KUBECTL!, "delete", "volumeattachments", "--all", ...flags], lab.env);
  const calls = stderr.split("\n").filter((line) => line.includes('"Response" verb='));
  const writes = calls.filter((line) => !line.includes('verb="GET"'));
  assert.notEqual(writes.length, 0, "kubectl's log shows no request: its format may have changed");
  const refused = writes.filter((line) => !/status="(2|404)/.test(line)).length;
  return {
    ms,
    reads: calls.length - writes.length,
    writes: writes.length,
    refused,
    labCpuMs: labCpuMs(dir) - cpuBefore,
  };
}

export const run: Part = () =>
  withOwnLab("kubernetes", 16643, async ({ dir, env }) => {
    Object.assign(process.env, env);
    const lab = new KubernetesLab();
    const each = <T>(make: (index: number) => Promise<T>): Promise<T[]> =>
      new PQueue({ concurrency: 16 }).addAll(Array.from({ length: ATTACHMENTS }, (_, index) => () => make(index)));
    try {
      const volumes = await each(() => lab.volume());
      // The nodes are gone, and the fake attacher removes each finalizer once its attachment is deleted.
      const nodes = Array.from({ length: NODES }, () => lab.unique("worker"));
      const turn = async (tool: () => Promise<Omit<Turn, "left">>): Promise<Turn> => {
        await each((index) => lab.attachment(volumes[index]!.key, nodes[index % NODES]!));
        return { ...(await tool()), left: (await lab.api.list("volumeattachments")).length };
      };
      const peer = await turn(() => kubectlTurn(lab, dir));
      const stale = ["kubernetes:volumeattachment", "--stale", "--stale-after", "0", "--assume-fenced"];
      const ours = await turn(() => ourTurn(stale, lab.env, dir));
      assert.deepEqual([ours.left, (await lab.api.list("persistentvolumes")).length], [0, ATTACHMENTS]);
      return [
        {
          measure: `${count(ATTACHMENTS)} attachments on the Kubernetes lab, against \`kubectl delete --all\``,
          ours: `${times(peer.ms / ours.ms)} as fast: ${describeTurn(ours)}`,
          beside: describeTurn(peer),
          goal: { text: "10× as fast", met: peer.ms >= 10 * ours.ms },
        },
      ];
    } finally {
      await lab.cleanUp();
    }
  });
