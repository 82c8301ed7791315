// An application or a SAAS entry has no id but its name. The numbers of its units and relations are never reused, so a
// namesake that has any shows as a newcomer. One that has none shows only in its status, which is no older than itself.
import type { Fact, JsonObject, ResourceRef } from "../../../src/model/index.ts";
import type { JujuContext } from "../api/client.ts";
import { addressIn } from "../models/model.ts";
import type { ModelContents } from "./contents.ts";

type Named = "application" | "saas";

interface Appearance {
  /** Its charm, or its offer's URL. */
  readonly source: string;
  readonly since: number | undefined;
  /** It has no unit or relation that tells it from a namesake. */
  readonly isBare: boolean;
  readonly seenAt: number;
}

/** How each was first seen in this run. What the run itself does to a status later on is no sign of a namesake. */
export interface FirstSeen {
  readonly lastReadAt: number;
  readonly appearances: ReadonlyMap<string, Appearance>;
}

/** A model that went unread for longer may have had something replaced. */
const WATCHED_GAP_MS = 30_000;
/** How long a plan holds for an application whose status has no time, as on Juju 4 until it has had a unit. */
const UNDATED_FOR_MS = 120_000;

function appearancesIn(
  { model, applications, saas, units, relations }: ModelContents,
  seenAt: number,
): Map<string, Appearance> {
  const told = new Set([
    ...relations.flatMap(({ endpoints }) => endpoints.map((end) => end.application)),
    // On Kubernetes a namesake's units have the same names as before.
    ...(model.summary.type === "caas" ? [] : units.map((unit) => unit.application)),
  ]);
  const entry = (kind: Named, name: string, source: string, since?: number): [string, Appearance] => [
    `${kind}/${name}`,
    { source, since, seenAt, isBare: !told.has(name) },
  ];
  return new Map([
    ...applications.map(({ name, charm, since }) => entry("application", name, charm, since)),
    ...saas.map(({ name, url, since }) => entry("saas", name, url, since)),
  ]);
}

export function noteAppearances(context: JujuContext, contents: ModelContents): void {
  const { firstSeen, asked } = context.client;
  const [{ uuid }, now] = [contents.model, context.clock.now()];
  const earlier = context.phase === "plan" ? undefined : firstSeen.get(uuid);
  const isFollowed =
    earlier && (now - earlier.lastReadAt <= WATCHED_GAP_MS || [...asked].some((uid) => uid.startsWith(uuid)));
  const appearances = appearancesIn(contents, context.cloudTime());
  for (const [key, first] of isFollowed ? earlier.appearances : [])
    if (appearances.has(key)) appearances.set(key, first);
  if (context.phase === "plan") firstSeen.delete(uuid);
  else firstSeen.set(uuid, { lastReadAt: now, appearances });
}

function doubtOf({ source, since, isBare, seenAt }: Appearance, planned: JsonObject): string | undefined {
  // Older plans recorded none of this.
  if (!isBare || planned.source === undefined) return undefined;
  if (source !== planned.source) return "its charm or offer differs from the one in the plan";
  if (since !== undefined) return since <= Number(planned.since) ? undefined : "its status has been set since the plan";
  return seenAt - Number(planned.seenAt) <= UNDATED_FOR_MS ? undefined : "Juju gives no time for its status";
}

/** What a plan records to know it again. */
export async function identityOf(
  context: JujuContext,
  contents: ModelContents,
  kind: Named,
  name: string,
): Promise<JsonObject> {
  const all = await context.once(`appearances in ${contents.model.uuid}`, async () =>
    appearancesIn(contents, context.cloudTime()),
  );
  const { source, since, isBare, seenAt } = all.get(`${kind}/${name}`) ?? {};
  return { source, ...(since === undefined ? isBare && { seenAt } : { since }) };
}

/** Stops a step whose resource may no longer be the one that was planned. */
export function namesakeFacts(
  context: JujuContext,
  { model }: ModelContents,
  kind: Named,
  name: string,
  { planned }: ResourceRef,
): Fact[] {
  const first = context.client.firstSeen.get(model.uuid)?.appearances.get(`${kind}/${name}`);
  const doubt = first && planned && context.phase !== "plan" && doubtOf(first, planned);
  if (!doubt) return [];
  const reason = `it may have been removed and made again: ${doubt}, and it has no unit or relation that would identify it`;
  const remedy = "Plan again, to see it as it is now.";
  return [{ type: "blocks", address: addressIn(model, kind, name), code: "namesake", reason, remedy }];
}
