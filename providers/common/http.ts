import type { Clock } from "../../src/model/index.ts";

/** Reads a Retry-After header, which holds either seconds or a date. */
export function retryAfterMs(header: string | undefined, clock: Clock): number | undefined {
  if (!header) return undefined;
  const delayMs = /^\d+(\.\d+)?$/.test(header.trim()) ? Number(header) * 1000 : Date.parse(header) - clock.now();
  return Number.isFinite(delayMs) ? Math.max(0, delayMs) : undefined;
}

/** The gist of a reply that is not the API's own, such as a proxy's page. */
export function excerpt(body: string): string {
  return body
    .slice(0, 2000)
    .replace(/<[^<>]*>/g, " ")
    .replace(/\s+/g, " ")
    .trim()
    .slice(0, 160);
}

export async function bodyText(body: string | AsyncIterable<string>): Promise<string> {
  if (typeof body === "string") return body;
  let text = "";
  for await (const chunk of body) text += chunk;
  return text;
}
