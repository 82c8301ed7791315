// The hook tags on a Machine's instance. An OpenShift Machine needs none, because its cluster can have no twin.
import { clusterOf } from "../clusters/shape.ts";
import type { Engine } from "../engines.ts";
import { rivalryOver } from "../hook-tags.ts";
import { unlessRefused } from "../objects.ts";
import type { Machine } from "./hooks.ts";
import type { MachineContext } from "./instance.ts";
import { type Objection, ofRival } from "./ownership.ts";

/** For an instance that is this Machine's by every other sign. That of a live Machine gets its own tag too. */
export async function objectionOfRivals(
  machine: Machine,
  address: string,
  engine: Engine,
  { objects, hookTags }: MachineContext,
  signal: AbortSignal,
): Promise<Objection | undefined> {
  if (!machine.spec?.clusterName) return undefined;
  const [found, cluster] = await Promise.all([
    engine.read([address], { signal }),
    unlessRefused(clusterOf(machine, objects)),
  ]);
  const isLive = !machine.metadata.deletionTimestamp;
  // A paused copy manages nothing, so it must not hold up its original. A move makes such a copy.
  if (isLive && cluster?.spec?.paused) return undefined;
  // The tag is written even beside a rival's: neither can tell who is right, so both must stop.
  const failure = isLive ? await hookTags.write(found, [machine, cluster], engine, signal) : undefined;
  const rivalry = rivalryOver(found, [machine, cluster]);
  return rivalry ? ofRival(rivalry) : failure;
}
