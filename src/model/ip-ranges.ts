import { BlockList, isIP, isIPv6 } from "node:net";

const familyOf = (address: string): "ipv6" | "ipv4" => (isIPv6(address) ? "ipv6" : "ipv4");

function partsOf(cidr: string): { network: string; bits: number } | undefined {
  const [, network = "", bits] = /^(.+)\/(\d{1,3})$/.exec(cidr) ?? [];
  return isIP(network) ? { network, bits: Number(bits) } : undefined;
}

/** Such as `10.0.0.0/24`. */
export function isAddressRange(text: string): boolean {
  return partsOf(text) !== undefined;
}

/** False too if either is missing, or is not what it should be. */
export function inRange(ip: string | null | undefined, cidr = ""): boolean {
  const { network, bits = 0 } = partsOf(cidr) ?? {};
  if (!ip || !isIP(ip) || !network || bits > (isIPv6(network) ? 128 : 32)) return false;
  const range = new BlockList();
  range.addSubnet(network, bits, familyOf(network));
  return range.check(ip, familyOf(ip));
}
