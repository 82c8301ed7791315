import type { z } from "zod";

/** Undefined if it is not what it should be. Either parser's message could quote a secret. */
export function parseJson<T>(text: string, schema: z.ZodType<T>): T | undefined {
  try {
    return schema.parse(JSON.parse(text));
  } catch {
    return undefined;
  }
}
