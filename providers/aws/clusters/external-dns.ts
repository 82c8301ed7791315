// Whether a cluster's external-dns writes to this account's Route 53, and which records there are its own.

import type { ResourceRecordSet } from "@aws-sdk/client-route-53";
import type { Address, DnsPublisher } from "../../../src/model/index.ts";
import { isInDomain } from "../../common/domains.ts";
import type { AwsContext } from "../api/client.ts";
import { ownershipsIn } from "../dns/ownership.ts";
import { allZones, dnsName, recordIdOf, recordSetsOf, valuesOf } from "../dns/zones.ts";

const ROLE = /^arn:[a-z-]+:iam::(\d{12}):role\//;

function ownerIdOf(set: ResourceRecordSet): string | undefined {
  return /external-dns\/owner=([^,"]*)/.exec(valuesOf(set)[0] ?? "")?.[1];
}

export async function recordsOf(publisher: DnsPublisher, context: AwsContext): Promise<Address[] | undefined> {
  const { provider, identities, ownerId = "default" } = publisher;
  const [account = context.client.account] = identities.flatMap((identity) => ROLE.exec(identity)?.[1] ?? []);
  if (provider !== "aws" || account !== context.client.account) return undefined;
  const [hostnames = [], domains = []] = [publisher.hostnames, publisher.domains].map((names) =>
    names.map((name) => dnsName(name)),
  );
  const names = [...hostnames, ...domains];
  const mayHoldSome = (zone: string): boolean =>
    names.length === 0 ||
    names.some((name) => isInDomain(name, zone)) ||
    domains.some((each) => isInDomain(zone, each));
  const zones = (await allZones(context)).filter(({ Name }) => mayHoldSome(dnsName(Name)));
  // Its keys or its pod identity must then be another account's.
  if (zones.length === 0 && names.length > 0) return undefined;
  const published = new Set(hostnames);
  const inZones = zones.map(async (zone) =>
    [...ownershipsIn(await recordSetsOf(zone, context))]
      .filter(([set]) => ownerIdOf(set) === ownerId)
      // Every external-dns that is given no ID has this one.
      .filter(([, { owns }]) => ownerId !== "default" || owns.some(({ Name }) => published.has(dnsName(Name))))
      .flatMap(([set, { owns }]) =>
        [set, ...owns].map((each) => context.address("dns-record", recordIdOf(zone, each))),
      ),
  );
  return [...new Set((await Promise.all(inZones)).flat())];
}
