// Force drops a machine's record whether or not its instance has stopped, so that record's absence proves nothing.
// A machine or a model that this run forced counts as gone only once its instances are known to be.

import { applyCommand, type Hold, type Lookup, type Observation, printable } from "../../../src/model/index.ts";
import { obtain } from "../../common/collections.ts";
import type { JujuContext } from "../api/client.ts";
import type { Machine } from "../contents/contents.ts";
import { inCloud } from "../models/cloud.ts";
import type { Model } from "../models/model.ts";

interface ForcedMachine {
  readonly machine: Machine;
  /** The account that we reached had its instance when it was forced. */
  readonly wasFound: boolean;
  /** Juju itself had been seen to fail at removing it. */
  readonly wasStuck: boolean;
  droppedAt?: number;
}

/** What this session has forced in one model. */
export interface Forced {
  readonly model: Model;
  readonly machines: Map<string, ForcedMachine>;
}

/** Why a machine that Juju has dropped does not count as gone. */
export interface Left {
  readonly observation: Observation;
  /** Nothing shows that the instance is there, and the end of its model would prove that it is not. */
  readonly isOnlyUnseen: boolean;
}

/** How long an instance may take to go once Juju has dropped its machine. */
const STOPPING_MS = 120_000;

export function forcedIn({ client }: JujuContext, model: Model): Forced {
  return obtain(client.forced, model.uuid, () => ({ model, machines: new Map() }));
}

async function lookUpInstance(context: JujuContext, model: Model, machine: Machine): Promise<Lookup | undefined> {
  const address = inCloud(context, model, "machine", machine.instanceId);
  return address === undefined ? undefined : (await context.lookup([address]))[0];
}

/** What a later run must know about a forced machine. */
export interface Forcing {
  /** If the cloud lacks the instance, that proves nothing: this may be the wrong account. */
  readonly unseen: boolean;
  readonly stuck: boolean;
}

// An agent that still ran, on an instance that this account never had, means that the account is the wrong one.
const isUnseen = ({ machine, wasFound }: ForcedMachine): boolean => !wasFound && machine.status !== "down";

/** Call it just before force takes this machine. Undefined if no instance can be left, or the user vouches for it. */
export async function watchInstance(
  context: JujuContext,
  model: Model,
  machine: Machine,
  isStuck: boolean,
): Promise<Forcing | undefined> {
  const { name, instanceId } = machine;
  // Juju never stops a machine that was added by hand.
  if (!instanceId || instanceId.startsWith("manual:")) return undefined;
  const isFound = (await lookUpInstance(context, model, machine))?.state === "found";
  const { machines } = forcedIn(context, model);
  const { wasFound = false, wasStuck = false } = machines.get(name) ?? {};
  const forced = { machine, wasFound: wasFound || isFound, wasStuck: wasStuck || isStuck };
  if (context.options.assumeFenced && !forced.wasFound) return undefined;
  machines.set(name, forced);
  return { unseen: isUnseen(forced), stuck: forced.wasStuck };
}

export const isProvedGone = (lookup: Lookup | undefined, unseen: boolean): boolean =>
  lookup?.state === "absent" && (!unseen || lookup.poweredOff);

const droppedFromJuju = (name: string): string => `force has removed machine ${name} from Juju`;

/** For an instance that its cloud shows neither there nor gone. `lookup` is undefined if no provider knows that cloud. */
export function unconfirmedHold(
  { summary }: Model,
  { name, instanceId }: Pick<Machine, "name" | "instanceId">,
  lookup: Lookup | undefined,
): Hold {
  const unasked = lookup
    ? "the account that your credentials open never had that instance"
    : `teardown cannot query a cloud of type ${summary["provider-type"]}`;
  const why = lookup?.state === "unknown" ? lookup.why : unasked;
  return {
    code: "instance-unconfirmed",
    reason: printable(`${droppedFromJuju(name)}, and its instance ${instanceId} may still be running: ${why}`),
    remedy:
      "Look for the instance with the cloud's own tools, and delete it if it is there. Then run the same command with --assume-fenced, which tells teardown that the instance is gone.",
  };
}

async function whyLeft(context: JujuContext, model: Model, forced: ForcedMachine): Promise<Left | undefined> {
  const { machine, wasFound, wasStuck } = forced;
  const hasOwnStep = context.options.include.includes("machines") && wasFound;
  if (hasOwnStep) return undefined;
  const lookup = await lookUpInstance(context, model, machine);
  if (isProvedGone(lookup, isUnseen(forced))) return undefined;
  forced.droppedAt ??= context.clock.now();
  const state = wasFound && context.clock.now() - forced.droppedAt < STOPPING_MS ? "held" : "stuck";
  if (lookup?.state !== "found")
    return { observation: { state, hold: unconfirmedHold(model, machine, lookup) }, isOnlyUnseen: !wasStuck };
  const reason = `${droppedFromJuju(machine.name)}, but its instance ${lookup.address} is still there`;
  const hold = { code: "instance-left", reason, remedy: `Delete it: ${applyCommand(lookup.address)}` };
  return { observation: { state, hold }, isOnlyUnseen: false };
}

/** Stands in for a machine that Juju no longer has, while its instance may be left. */
export async function leftMachine(
  context: JujuContext,
  model: Model,
  name: string,
): Promise<(Machine & { left: Left }) | undefined> {
  const forced = context.phase === "plan" ? undefined : context.client.forced.get(model.uuid)?.machines.get(name);
  const left = forced && (await whyLeft(context, model, forced));
  return left && { ...forced.machine, status: "gone from Juju", left };
}

/** The same for a model. Juju dropped it only after deleting all that it had in its cloud, or on the user's word. */
export async function leftModel(
  context: JujuContext,
  uuid: string,
): Promise<(Model & { left: Observation }) | undefined> {
  const forced = context.phase === "plan" ? undefined : context.client.forced.get(uuid);
  if (!forced) return undefined;
  const { model, machines } = forced;
  const lefts = await Promise.all([...machines.values()].map((each) => whyLeft(context, model, each)));
  const left = lefts.find((each) => each && !each.isOnlyUnseen)?.observation;
  return left && { ...model, left };
}
