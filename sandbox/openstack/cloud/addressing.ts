const toNumber = (address: string): number => address.split(".").reduce((sum, part) => sum * 256 + Number(part), 0);

/** The IPv4 address that lies `offset` after the start of a range. */
export function addressIn(cidr: string, offset: number): string {
  const value = toNumber(cidr.split("/")[0] ?? "") + offset;
  return [24, 16, 8, 0].map((shift) => (value >>> shift) & 255).join(".");
}

export function contains(cidr: string, address: string): boolean {
  const [start = "", bits = "32"] = cidr.split("/");
  const offset = toNumber(address) - toNumber(start);
  return offset >= 0 && offset < 2 ** (32 - Number(bits));
}
