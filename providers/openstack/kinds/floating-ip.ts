import { isIP } from "node:net";
import { defineKind, type Fact, type Resource } from "../../../src/model/index.ts";
import type { Client } from "../api/client.ts";
import { byEach, inProject, type Look } from "../api/readers.ts";
import { FLOATING_IPS, type FloatingIp } from "../api/records.ts";
import { whyNoIdOrAddress } from "../ids.ts";
import { reachedThrough } from "../network/port-holders.ts";
import { deletion, lastChange, neutronReads, resourceOf, withEvidence } from "../resource.ts";
import { associationsOf } from "./floating-ip-association.ts";
import { forwardingsOf } from "./port-forwarding.ts";

export function floatingIpResource(record: FloatingIp, look: Look): Resource<FloatingIp> {
  const extra = look.address("floating-ip", record.id);
  const facts: Fact[] = [];
  if (record.port_id) {
    const owner = look.address("port", record.port_id);
    facts.push({ type: "extra", extra, owner, include: "addresses", reason: "a floating IP outlives its port" });
  }
  return { ...resourceOf("floating-ip", FLOATING_IPS, record, look), name: record.floating_ip_address, facts };
}

/** The links that lead from a floating IP to a fixed address. */
export function mappingsOf(record: FloatingIp, look: Look): { link: Resource; to: string | null | undefined }[] {
  return [
    ...associationsOf(record, look).map((link) => ({ link, to: record.fixed_ip_address })),
    ...forwardingsOf(record, look).map((link) => ({ link, to: link.raw.internal_ip_address })),
  ];
}

export function byAddresses(addresses: readonly string[], look: Look): Promise<FloatingIp[]> {
  const filters = addresses.map((address) => ({ floating_ip_address: address }));
  return byEach(look, FLOATING_IPS, filters);
}

export const floatingIp = defineKind<Client, FloatingIp>({
  name: "floating-ip",
  summary: "A floating IP, by id or by address",
  testedOn: "real",
  category: "addresses",
  ...neutronReads(FLOATING_IPS, floatingIpResource),
  named: async (names, look) =>
    (await byAddresses(names.filter(isIP), look)).map((record) => floatingIpResource(record, look)),
  whyNoSuchId: whyNoIdOrAddress,
  inspect: async (addresses, look) => [
    ...addresses.map(({ id, raw }) => ({ about: id, resources: mappingsOf(raw, look).map(({ link }) => link) })),
    ...(await reachedThrough(addresses, look)),
  ],
  leaked: async (look) =>
    (await inProject(look, FLOATING_IPS)).flatMap((record) => {
      const isLoose = !record.port_id && !record.port_forwardings?.length;
      return withEvidence(
        { ...floatingIpResource(record, look), idle: true },
        isLoose && "associated with nothing",
        lastChange(record),
      );
    }),
  goals: { deleted: deletion(FLOATING_IPS, "floating ip") },
});
