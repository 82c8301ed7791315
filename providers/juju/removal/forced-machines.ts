// Force can drop a machine's record, with its marks, and leave its instance running. So before that, the model gets a
// note of both, which leads a later run to the instance even if the journal is lost.

import { z } from "zod";
import { type Address, type Fact, type Hold, type Options, PROTECT_TAG, type Tags } from "../../../src/model/index.ts";
import { jsonIn } from "../../../src/model/json.ts";
import { OWN_TAG_PREFIX } from "../../../src/model/mark-keys.ts";
import { lookUp } from "../../common/lookups.ts";
import type { JujuContext } from "../api/client.ts";
import type { Machine, ModelContents } from "../contents/contents.ts";
import type { Placed } from "../contents/define-kind.ts";
import { annotate, annotationsOf, modelAnnotations, noteOnModel } from "../models/annotations.ts";
import { inCloud, MODEL_TAG } from "../models/cloud.ts";
import { addressIn, addressOf, type Model, tagOf } from "../models/model.ts";
import { isProvedGone, unconfirmedHold, watchInstance } from "./left-instances.ts";
import { demandSafeMachines } from "./safe-deletion.ts";

// These stay in models between runs, so their form must not change.
const NOTE_PREFIX = "teardown-machine:";
const KEY = new RegExp(`^${NOTE_PREFIX}(\\d+)$`);
const keyOf = (machine: string): string => `${NOTE_PREFIX}${machine}`;
const noted = z.object({
  instance: z.string().regex(/^[\w./:-]+$/),
  marks: z.record(z.string(), z.string()),
  unseen: z.boolean().default(false),
  stuck: z.boolean().default(false),
});

const isMark = ([key]: readonly [string, string]): boolean =>
  key.startsWith(OWN_TAG_PREFIX) && key.toLowerCase() !== PROTECT_TAG;

/** Notes each machine that forcing `forced` would take. It throws if one of their instances cannot safely be deleted. */
export async function noteInstances(
  context: JujuContext,
  { contents, structure }: Placed,
  forced: Address,
): Promise<void> {
  const { model } = contents;
  const taken = new Set(structure.withParts(forced));
  const machineAddress = ({ name }: Machine): Address => addressIn(model, "machine", name);
  const all = contents.machines.filter((each) => taken.has(machineAddress(each)));
  await demandSafeMachines(context, model, all);
  const forcings = await Promise.all(
    all.map((each) => watchInstance(context, model, each, machineAddress(each) === forced)),
  );
  const machines = all.flatMap((machine, index) => (forcings[index] ? [{ ...machine, ...forcings[index] }] : []));
  const tags = machines.map(({ name }) => tagOf("machine", name));
  const annotations = await annotationsOf(context, model, tags);
  const notes = machines.map(({ name, instanceId: instance, unseen, stuck }) => {
    const marks = Object.entries(annotations.get(tagOf("machine", name)) ?? {}).filter(isMark);
    return [keyOf(name), JSON.stringify({ instance, marks: Object.fromEntries(marks), unseen, stuck })];
  });
  await noteOnModel(model, Object.fromEntries(notes));
}

/** The user has vouched that its instance is gone. */
export function forgetMachine(model: Model, name: string): Promise<void> {
  return annotate(model, tagOf("model", model.uuid), { [keyOf(name)]: "" });
}

/** Why only the user can say that an instance is gone. */
export interface Doubt {
  readonly hold: Hold;
  /** Juju was never seen to fail at it, so the orderly end of its model would do as proof. */
  readonly endsWithModel: boolean;
}

interface DroppedMachine extends Machine {
  readonly marks: Tags;
  readonly doubt?: Doubt;
}

async function findDropped(context: JujuContext, { model, machines }: ModelContents): Promise<DroppedMachine[]> {
  const known = new Set(machines.flatMap(({ name, instanceId }) => [name, instanceId]));
  const notes = Object.entries(await modelAnnotations(context, model)).flatMap(([key, value]) => {
    const name = KEY.exec(key)?.[1];
    const note = name && noted.safeParse(jsonIn(value)).data;
    if (!note || known.has(name) || known.has(note.instance)) return [];
    return [{ ...note, name, address: inCloud(context, model, "machine", note.instance) }];
  });
  const lookups = await lookUp(
    context,
    notes.map(({ address }) => address),
  );
  const { force, include, assumeFenced } = context.options;
  return notes.flatMap(({ name, instance, address, marks, unseen, stuck }): DroppedMachine[] => {
    const lookup = lookups.get(address ?? "");
    const state = { status: "gone from Juju", dying: true, dropped: true };
    const machine = { ...state, name, marks, instanceId: instance, host: undefined, trouble: undefined };
    // Anyone may write an annotation, so the instance must itself show that it was this model's.
    if (lookup?.state === "found") return lookup.resource.tags?.[MODEL_TAG] === model.uuid ? [machine] : [];
    if (isProvedGone(lookup, unseen)) return [];
    // The credentials that saw it then can settle this now.
    if (lookup && !unseen && !assumeFenced) return force || include.includes("machines") ? [machine] : [];
    return [{ ...machine, doubt: { hold: unconfirmedHold(model, machine, lookup), endsWithModel: !stuck } }];
  });
}

/**
 * The forced machines whose instance may be left. They only lead a plan to it, and after that are simply gone, except
 * that one which the user vouches for is there until its note has been cleared.
 */
export async function droppedMachines(context: JujuContext, contents: ModelContents): Promise<DroppedMachine[]> {
  const { phase, options } = context;
  if (phase !== "plan" && !options.assumeFenced) return [];
  const dropped = await context.once(`dropped machines of ${contents.model.uuid}`, () =>
    findDropped(context, contents),
  );
  return dropped.filter(({ doubt }) => phase === "plan" || doubt);
}

/** Holds a machine that is in doubt, or else its model, which has the note, until the user vouches for it. */
export function doubtFacts({ address, contents }: Placed, { hold, endsWithModel }: Doubt, options: Options): Fact[] {
  if (options.assumeFenced) {
    const message = `The instance of ${address} is taken to be gone, on your word (--assume-fenced).`;
    return [{ type: "warns", address, code: hold.code, message }];
  }
  const [model, blocks] = [addressOf(contents.model), { type: "blocks", ...hold, leaves: true } as const];
  return [
    { ...blocks, address, heldBy: model, unlessHolderGoes: true },
    ...(endsWithModel ? [] : [{ ...blocks, address: model }]),
  ];
}
