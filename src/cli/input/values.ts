import { InputError } from "../../index.ts";
import { parseDuration } from "../../model/duration.ts";
import { messageOf } from "../../model/errors.ts";
import { SHARE_PATTERN } from "../../model/request.ts";

export function durationFlag(flag: string, text: string | undefined): number | undefined {
  try {
    return text === undefined ? undefined : parseDuration(text);
  } catch (error) {
    throw new InputError("bad-duration", `${flag}: ${messageOf(error)}`);
  }
}

export function countFlag(flag: string, text: string | undefined): number | undefined {
  if (text === undefined) return undefined;
  if (/^\d{1,15}$/.test(text)) return Number(text);
  throw new InputError("bad-flag", `${flag} takes a whole number, 0 or more, not "${text}".`);
}

export function fractionFlag(flag: string, text: string | undefined): number | undefined {
  if (text === undefined) return undefined;
  const fraction = /^\d*\.?\d+$/.test(text) ? Number(text) : 0;
  if (fraction > 0 && fraction <= 1) return fraction;
  throw new InputError("bad-flag", `${flag} takes a fraction above 0 and up to 1, such as 0.25, not "${text}".`);
}

/** Adds each `--tag` to a spec's tags. An empty half is most likely an unset shell variable, so it is an error. */
export function withTagFlags(
  tags: Readonly<Record<string, string>> | undefined,
  texts: readonly string[] = [],
): Record<string, string> | undefined {
  const all = new Map(Object.entries(tags ?? {}));
  for (const text of texts) {
    const bad = (why: string): InputError => new InputError("bad-tag", `--tag "${text}" ${why}`);
    const [key = "", ...rest] = text.split("=");
    const value = rest.join("=");
    if (key.trim() === "") throw bad("has no key. Write --tag KEY=VALUE.");
    if (rest.length > 0 && value === "") {
      throw bad(`has an empty value. Is a shell variable unset? For a plain tag with no value, write --tag ${key}.`);
    }
    if ((all.get(key) ?? value) !== value) {
      throw bad(`contradicts ${key}=${all.get(key)}. Every tag must match, so give each key once.`);
    }
    all.set(key, value);
  }
  return all.size > 0 ? Object.fromEntries(all) : undefined;
}

/** A count, or a share such as `25%`. */
export function shareFlag(flag: string, text: string | undefined): number | string | undefined {
  if (text === undefined || SHARE_PATTERN.test(text)) return text;
  if (/^[1-9]\d{0,8}$/.test(text)) return Number(text);
  throw new InputError("bad-flag", `${flag} takes a number from 1 up, or a share from 1% to 100%, such as 3 or 25%.`);
}

export function joined(...lists: readonly (readonly string[] | undefined)[]): string[] | undefined {
  const all = lists.flatMap((list) => list ?? []);
  return all.length > 0 ? all : undefined;
}
