import type { Clouds } from "../access/clouds.ts";
import type { Address } from "../model/address.ts";
import { backoffMs } from "../model/backoff.ts";
import { sleep } from "../model/clock.ts";
import { hasClass, unlessGone } from "../model/cloud-error.ts";
import { InputError } from "../model/errors.ts";
import { OWN_TAG_PREFIX } from "../model/mark-keys.ts";
import type { Tags } from "../model/resource.ts";
import type { Seen } from "../model/seen.ts";
import { printable } from "../model/text.ts";
import { PLAIN_VIEW, readExisting } from "./read.ts";

const MOST_THROTTLED_MS = 30_000;
const BACKOFF_CAP_MS = 3000;

export async function tag(
  clouds: Clouds,
  addresses: readonly Address[],
  tags: Tags,
  signal: AbortSignal | undefined,
): Promise<void> {
  const foreign = Object.keys(tags).find((key) => !key.startsWith(OWN_TAG_PREFIX));
  if (foreign !== undefined)
    throw new InputError("bad-tag", printable(`The key of the tag "${foreign}" must begin with ${OWN_TAG_PREFIX}.`));
  const found = await readExisting(clouds, addresses);
  const untaggable = found.find(({ kind }) => !kind.mark);
  if (untaggable)
    throw new InputError("bad-address", printable(`teardown cannot tag ${untaggable.address}, so it tagged nothing.`));
  const { clock, random } = clouds.settings;
  const giveUpAt = clock.now() + MOST_THROTTLED_MS;
  const tagOne = async ({ address, kind, resource }: Seen): Promise<void> => {
    const { cloud } = await clouds.place(address);
    for (let failures = 1; ; failures++) {
      try {
        return await kind.mark?.(resource, tags, cloud.context(PLAIN_VIEW));
      } catch (error) {
        if (!hasClass(error, "throttled") || clock.now() > giveUpAt) return unlessGone(error);
        await sleep(clock, backoffMs(failures, BACKOFF_CAP_MS, random, error.retryAfterMs), signal);
      }
    }
  };
  signal?.throwIfAborted();
  await Promise.all(found.map(tagOne));
}
