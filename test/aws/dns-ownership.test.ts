import type { ResourceRecordSet } from "@aws-sdk/client-route-53";
import { expect, it } from "vitest";
import { ownershipsIn } from "../../providers/aws/dns/ownership.ts";

const PLAIN = '"heritage=external-dns,external-dns/owner=blue"';
const ENCRYPTED = `"${"aB3+".repeat(35)}=="`;
const record = (name: string, Type: ResourceRecordSet["Type"], Value: string): ResourceRecordSet => ({
  Name: `${name}${name && "."}example.`,
  Type,
  ResourceRecords: [{ Value }],
});
const ZONE = ["", "www", "www-old", "api.www", "\\052.apps"].map((name) => record(name, "A", "192.0.2.1"));

/** What the first of these TXT records speaks for. A question mark says that it is doubtful. */
function ownedBy(names: string, value = PLAIN): string | undefined {
  const sets = names.split(" ").map((name) => record(name, "TXT", value));
  const ownership = ownershipsIn([...ZONE, record("sub", "NS", "ns.example."), ...sets]).get(sets[0]!);
  return ownership && `${ownership.owns[0]!.Name}${ownership.certainty === "doubtful" ? "?" : ""}`;
}

it.each([
  "www",
  "a-www",
  "cname-www",
  "txt.cname-www",
  "bluecname-www",
  "txt.www",
  "blue-www blue-cname-www",
  "cname-www-blue",
  "cname-wwwtxt",
  "cname-www.blue",
  "www-blue cname-www-blue",
  "www-blue-cname",
  "blue-cname.www",
  "cname-blue-.www",
  "cname-extdns.www",
])("%s speaks for www", (names) => {
  expect(ownedBy(names)).toBe("www.example.");
});

it.each([
  ["cname-www-old", "www-old.example."],
  ["cname-api.www", "api.www.example."],
  ["cname-sub", "sub.example."],
  ["_extdns.cname", "example."],
  ["cname-\\052.apps", "\\052.apps.example."],
  ["cname-wildcard.apps", "\\052.apps.example."],
  ["cname-star-blue.apps", "\\052.apps.example."],
  ["cname-xyz.apps", "\\052.apps.example.?"],
  ["cname-gone", "example.?"],
  ["txt.cname-gone", "example.?"],
  ["www-blue", "www.example.?"],
  ["cname-www-gone cname-www", undefined],
  ["txt.mx-www", undefined],
])("%s speaks for %s", (names, owned) => {
  expect(ownedBy(names)).toBe(owned);
});

it("an encrypted one is known by the type in its name, and no other TXT record is taken for one", () => {
  expect([ownedBy("cname-www", ENCRYPTED), ownedBy("www", ENCRYPTED), ownedBy("cname-www", '"v=spf1 -all"')]).toEqual([
    "www.example.",
    undefined,
    undefined,
  ]);
});
