import { InputError } from "./errors.ts";

/** Parses the list that a request has under `key`. An InputError gets the path of the entry that caused it. */
export function parseEach<T>(key: string, texts: readonly string[] | undefined, parse: (text: string) => T): T[] {
  return (texts ?? []).map((text, index) => {
    try {
      return parse(text);
    } catch (error) {
      throw error instanceof InputError ? new InputError(error.code, error.message, [key, index]) : error;
    }
  });
}
