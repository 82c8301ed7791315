import { readFileSync, statSync } from "node:fs";
import { decodeText } from "./encoding.ts";
import { InputError, messageOf } from "./errors.ts";

const MAX_CONFIG_BYTES = 32 * 2 ** 20;

/** The default for the option `readFile`. A file that does not exist is undefined. */
export function readConfigFile(path: string): string | undefined {
  try {
    if (statSync(path).size > MAX_CONFIG_BYTES) throw new Error("it is larger than 32 MiB");
    return decodeText(readFileSync(path));
  } catch (error) {
    const { code } = error as NodeJS.ErrnoException;
    if (code === "ENOENT" || code === "ENOTDIR") return undefined;
    throw new InputError("unreadable-file", `${path} cannot be read: ${messageOf(error)}.`);
  }
}
