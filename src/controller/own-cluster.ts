import PQueue from "p-queue";
import { ApiClient, accessTo, currentContext } from "../../providers/kubernetes/operator/index.ts";
import { CloudError } from "../index.ts";
import { unlessAborted } from "../model/abort.ts";
import { systemClock } from "../model/clock.ts";
import { readConfigFile } from "../model/config-file.ts";
import type { Attempt, Call, Runtime } from "../model/provider.ts";
import type { ControllerOptions } from "./options.ts";

const CONCURRENCY = 16;

export interface OwnCluster {
  readonly api: ApiClient;
  readonly context: string;
}

/** A client, with a queue of its own, for the cluster that the operator runs in. Its callers retry; it never does. */
export function openOwnCluster(engine: ControllerOptions["engine"], deadlineMs: number): OwnCluster {
  const { clock = systemClock, random = Math.random, env = process.env, readFile = readConfigFile, transport } = engine;
  const queue = new PQueue({ concurrency: CONCURRENCY });

  async function attempt<T>({ describe }: Call, send: (attempt: Attempt) => Promise<T>): Promise<T> {
    const deadline = new AbortController();
    const giveUp = (): void => deadline.abort(new CloudError("transient", `${describe} was not answered in time.`));
    const timer = clock.setTimeout(giveUp, deadlineMs);
    try {
      return await unlessAborted(
        send({ signal: deadline.signal, setRequestId: () => {}, setDate: () => {} }),
        deadline.signal,
      );
    } finally {
      clock.clearTimeout(timer);
    }
  }

  const runtime: Runtime = {
    clock,
    random,
    transport,
    env,
    readFile,
    io: (work) => clock.hold?.(work) ?? work,
    mayWatch: true,
    changed: () => {},
    call: (call, send) => queue.add(() => attempt(call, send)),
  };
  const context = currentContext(runtime);
  return { api: new ApiClient(accessTo(context, runtime), runtime), context };
}
