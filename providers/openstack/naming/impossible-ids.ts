// Targets that cannot exist, and would otherwise read as already gone.

import { isIP } from "node:net";
import { isAddressRange } from "../../../src/model/ip-ranges.ts";
import { isWrittenUuid } from "../api/records.ts";

const SHAPE = "an OpenStack id has 32 hexadecimal digits, in groups of 8-4-4-4-12";

/** For a kind that has names too, which may be any text. Only what was plainly meant as an id is refused. */
export function whyNoIdOrName(text: string): string | undefined {
  if (isAddressRange(text)) return "it is found by its id or its name, not by its address range";
  const isMostlyDigits = /^[0-9a-f-]{28,40}$/i.test(text);
  const isCutShort = /^[0-9a-f]{8}(-[0-9a-f]{4}){2}[0-9a-f-]*(…|\.\.\.)?$/i.test(text);
  const isMistyped = /^\w{8}(-\w{4}){3}-\w{12}$/.test(text) && text.replace(/[0-9a-f-]/gi, "").length <= 2;
  return isMostlyDigits || isCutShort || isMistyped ? whyNoId(text) : undefined;
}

/** For a server or a port, which people often know by its address. */
export function whyNoHost(text: string): string | undefined {
  return isIP(text) ? "it is found by its id or its name, not by its IP address" : whyNoIdOrName(text);
}

export function whyNoId(text: string): string | undefined {
  return isWrittenUuid(text) ? undefined : SHAPE;
}

export function whyNoIdOrAddress(text: string): string | undefined {
  return isIP(text) || isWrittenUuid(text) ? undefined : `it is not an IP address, and ${SHAPE}`;
}

/** A link has no name but its id. */
export function whyNoLink(parts: readonly string[], id: string): string | undefined {
  const pieces = id.split("/");
  const fits = (part: string, at: number): boolean => !part.endsWith(" id") || isWrittenUuid(pieces[at] ?? "");
  if (pieces.length === parts.length && parts.every(fits)) return undefined;
  return `it is not an id of this kind. Write it as ${parts.map((part) => `<${part}>`).join("/")}`;
}
