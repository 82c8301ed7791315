import { InputError } from "./errors.ts";
import { printable, suggest } from "./text.ts";

/** `more` are further sentences of advice. */
export function unknownProvider(name: string, names: readonly string[], ...more: readonly string[]): InputError {
  const sentences = [`There is no provider "${printable(name)}".`, suggest(name, names), ...more];
  return new InputError("unknown-provider", sentences.join(" "));
}
