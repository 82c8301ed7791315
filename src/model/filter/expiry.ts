// What an expiry tag may say. Anything that could be read in two ways is not read at all.
import { DURATION_PATTERN, parseDuration } from "../duration.ts";

/** A moment in milliseconds since 1970, or a time to live. */
export type Expiry = { readonly at: number } | { readonly afterMs: number };

const DAY_MS = 86_400_000;
// A Kubernetes label cannot hold a colon, so the separators are optional, as they are in ISO 8601.
const MOMENT =
  /^(\d{4})(-?)(\d\d)\2(\d\d)(?:[T ](\d\d)(:?)(\d\d)(?:\6(\d\d)(?:\.\d{1,9})?)?(?:Z|([+-])([01]\d)(?::?([0-5]\d))?)?)?$/i;
const ISO_DURATION =
  /^P(?=\d|T\d)(?:(\d{1,6})W)?(?:(\d{1,6})D)?(?:T(?=\d)(?:(\d{1,6})H)?(?:(\d{1,6})M)?(?:(\d{1,9})S)?)?$/;
const ISO_UNITS_MS = [7 * DAY_MS, DAY_MS, 3_600_000, 60_000, 1000];
// Programs write 0001-01-01 or 1970-01-01 for a time that was never set.
const FIRST_YEAR = 2000;

/** In milliseconds since 1970. A date alone lasts to the end of that day, and a time without a zone is in UTC. */
export function parseMoment(text: string): number | undefined {
  const [, year, , month, day, hour, , minute = "00", second = "00", sign, zoneHours = 0, zoneMinutes = 0] =
    MOMENT.exec(text) ?? [];
  const iso = `${year}-${month}-${day}T${hour ?? "00"}:${minute}:${second}.000Z`;
  const at = Date.parse(iso);
  // Date takes 30 February for a day in March.
  if (Number.isNaN(at) || Number(year) < FIRST_YEAR || new Date(at).toISOString() !== iso) return undefined;
  if (hour === undefined) return at + DAY_MS;
  return at - (sign === "-" ? -1 : 1) * (Number(zoneHours) * 60 + Number(zoneMinutes)) * 60_000;
}

function parseLifetime(text: string): number | undefined {
  if (DURATION_PATTERN.test(text)) return parseDuration(text);
  const amounts = ISO_DURATION.exec(text.replace(/^(\d+)w$/, "P$1W"))?.slice(1);
  return amounts && ISO_UNITS_MS.reduce((total, unitMs, at) => total + unitMs * Number(amounts[at] ?? 0), 0);
}

export function parseExpiry(value: string): Expiry | undefined {
  const text = value.trim();
  const at = parseMoment(text);
  if (at !== undefined) return { at };
  // Many tools take a time to live of zero to mean "for ever".
  const afterMs = parseLifetime(text);
  return afterMs ? { afterMs } : undefined;
}
