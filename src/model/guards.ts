import type { Guards } from "./api.ts";

/** The list of the configuration that rules this account out, if one does. */
export function listAgainst({ allow, forbid }: Guards, provider: string, id: string): "forbid" | "allow" | undefined {
  if (forbid?.[provider]?.includes(id)) return "forbid";
  return allow?.[provider] && !allow[provider].includes(id) ? "allow" : undefined;
}
