// Only one half of a cross-model relation leads to the other, and either may go first. So before a removal each model
// gets a note of the other's half, which leads a later run there even if the journal is lost.

import { z } from "zod";
import { type Address, type Fact, printable, type Tags } from "../../../src/model/index.ts";
import { jsonIn } from "../../../src/model/json.ts";
import type { JujuContext } from "../api/client.ts";
import { applicationsOf, type ModelContents, saasOf } from "../contents/contents.ts";
import { modelAnnotations } from "../models/annotations.ts";
import { isProtected } from "../models/guards.ts";
import { addressIn, addressOf, labelOf, type Model } from "../models/model.ts";
import { consumerOf, contentsByUuid, hasUrlOf, offeredEndpoint, whyNotFound } from "./far-side.ts";
import type { ConsumerHalf } from "./halves.ts";

// These stay in models between runs, so their form must not change.
const KEY = /^teardown-relation:(\d+):(\d+)$/;
const keyOf = (near: number, far: number): string => `teardown-relation:${near}:${far}`;
const noted = z.object({
  /** The far model's uuid, and what its controller was called. */
  model: z.uuid(),
  controller: z.string(),
  /** The ends of the near half. */
  applications: z.array(z.string()),
  offer: z.string().optional(),
});

type Note = z.infer<typeof noted> & { readonly near: number; readonly far: number };

type Lead =
  | { readonly state: "gone" }
  /** It has a near half again, and so is not ours to follow. */
  | { readonly state: "paired" }
  | { readonly state: "left"; readonly half: Address }
  | { readonly state: "unknown"; readonly why: string };

function parseNote(key: string, value: string): Note[] {
  const [, near, far] = KEY.exec(key) ?? [];
  const note = near && noted.safeParse(jsonIn(value)).data;
  return note ? [{ ...note, near: Number(near), far: Number(far) }] : [];
}

/** The notes of relations whose near half has gone. A model never reuses a relation's id. */
function notesLeftIn(context: JujuContext, contents: ModelContents): Promise<Note[]> {
  return context.once(`notes in ${contents.model.uuid}`, async () => {
    const present = new Set(
      [...contents.relations, ...contents.offers.flatMap((each) => each.connections)].map(({ id }) => id),
    );
    const annotations = Object.entries(await modelAnnotations(context, contents.model));
    return annotations.flatMap(([key, value]) => parseNote(key, value)).filter(({ near }) => !present.has(near));
  });
}

/** Anyone may write an annotation, so the far half must itself show that it was tied to this model. */
async function follow(context: JujuContext, contents: ModelContents, note: Note): Promise<Lead> {
  const found = await contentsByUuid(context, note.model, note.controller);
  if (found.state === "missing") return { state: "gone" };
  if (found.state !== "found") return { state: "unknown", why: `model ${note.model} ${whyNotFound(found)}` };
  const far = found.contents;
  const left = { state: "left", half: addressIn(far.model, "relation", note.far) } as const;
  if (note.offer === undefined) {
    for (const offer of far.offers) {
      const connection = offer.connections.find(({ id }) => id === note.far);
      if (connection?.consumerUuid !== contents.model.uuid) continue;
      const consumer = await consumerOf(context, far, offer, connection);
      return consumer.state === "found" && consumer.relations.length === 0 ? left : { state: "paired" };
    }
    // A list that was cut short proves nothing.
    return { state: far.offers.some((offer) => offer.unlisted > 0) ? "paired" : "gone" };
  }
  const relation = far.relations.find(({ id }) => id === note.far);
  const saas = relation && saasOf(far, relation);
  if (!saas || !hasUrlOf(saas, contents, note.offer)) return { state: "gone" };
  const connections = contents.offers.find(({ name }) => name === note.offer)?.connections ?? [];
  const endpoint = offeredEndpoint(relation, saas);
  const isPaired = connections.some((each) => each.consumerUuid === note.model && each.endpoint === endpoint);
  return isPaired ? { state: "paired" } : left;
}

function endsOf(model: Model, { near, applications, offer }: Note): Address[] {
  return [
    addressOf(model),
    addressIn(model, "relation", near),
    ...applications.map((name) => addressIn(model, "application", name)),
    ...(offer === undefined ? [] : [addressIn(model, "offer", offer)]),
  ];
}

/** Ties to `end` the far halves that an earlier run left of its relations. */
export async function trailFacts(context: JujuContext, contents: ModelContents, end: Address): Promise<Fact[]> {
  const notes = (await notesLeftIn(context, contents)).filter((note) => endsOf(contents.model, note).includes(end));
  const facts = notes.map(async (note): Promise<Fact[]> => {
    const lead = await follow(context, contents, note);
    const reason = "an earlier run began to remove this relation, and only one side has dropped it";
    // The consumer's half always comes first, so that reads made a moment apart cannot give opposite orders.
    const when =
      note.offer === undefined && end === addressIn(contents.model, "relation", note.near) ? "after" : "before";
    if (lead.state === "left") return [{ type: "link", link: lead.half, end, when, reason }];
    // A half that this very run is removing has a step of its own to answer for it.
    if (lead.state !== "unknown" || context.phase !== "plan") return [];
    const what = `the other half of relation ${note.near} of ${labelOf(contents.model)}`;
    const why = printable(`an earlier run began to remove it, and it may be left, but ${lead.why}`);
    return [{ type: "gap", address: end, what, reason: why }];
  });
  return (await Promise.all(facts)).flat();
}

/** The annotations for one model. */
export type Notes = readonly [model: Model, notes: Tags];

/** A model outlives its relations, so each new note clears those that lead nowhere any more. */
async function withClearing(context: JujuContext, contents: ModelContents, added: readonly Note[]): Promise<Notes> {
  const cleared = (await notesLeftIn(context, contents)).map(async (note) =>
    (await follow(context, contents, note)).state === "gone" ? [[keyOf(note.near, note.far), ""]] : [],
  );
  const written = added.map(({ near, far, ...note }) => [keyOf(near, far), JSON.stringify(note)]);
  return [contents.model, Object.fromEntries([...(await Promise.all(cleared)).flat(), ...written])];
}

/** What to write before the consumer's half is removed. */
export async function notesFor(context: JujuContext, contents: ModelContents, half: ConsumerHalf): Promise<Notes[]> {
  const { relation, far, connections } = half;
  if (far.state !== "found" || connections.length === 0) return [];
  const whereIs = ({ model }: ModelContents): Pick<Note, "model" | "controller"> => ({
    model: model.uuid,
    controller: model.controller.name,
  });
  const applications = applicationsOf(contents, relation);
  const offered = { applications: [far.offer.application], offer: far.offer.name };
  const here = connections.map(({ id }) => ({ near: relation.id, far: id, ...whereIs(far.contents), applications }));
  const there = connections.map(({ id }) => ({ near: id, far: relation.id, ...whereIs(contents), ...offered }));
  const [own, theirs, guarded] = await Promise.all([
    withClearing(context, contents, here),
    withClearing(context, far.contents, there),
    isProtected(context, far.contents.model),
  ]);
  // A protected offerer is left as it is. Nothing in it can be the target, so no run will start from there.
  return guarded ? [own] : [own, theirs];
}
