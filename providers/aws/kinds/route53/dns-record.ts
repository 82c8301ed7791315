import type { HostedZone, ResourceRecordSet } from "@aws-sdk/client-route-53";
import { digest } from "../../../../src/model/digest.ts";
import type { Address, Fact, Finding, Resource, ResourceRef } from "../../../../src/model/index.ts";
import { indexBy } from "../../../common/collections.ts";
import { addressesOf, type Describe, goesBefore, idsIn, links, partOf, type Reference } from "../../../kit/index.ts";
import type { AwsClient, AwsContext } from "../../api/client.ts";
import { eachThatExists } from "../../api/reading.ts";
import { awsKind, idsOf } from "../../declaring/kind.ts";
import { unlessOldPolicy } from "../../declaring/unsearched.ts";
import { type Pointer, pointersIn } from "../../dns/pointers.ts";
import {
  allZones,
  dnsName,
  recordIdOf,
  recordSetsOf,
  valuesOf,
  whyManaged,
  zoneById,
  zoneIdOf,
} from "../../dns/zones.ts";
import { route53 } from "../../services/route53.ts";

interface Entry {
  readonly zone: HostedZone;
  readonly set: ResourceRecordSet;
  readonly pointer: Pointer | undefined;
}
type Describer = Describe<Entry, Entry>;

/** A batch may hold 1,000 values, and a record several. One that is too large is refused, and then halved. */
const MAX_BATCH = 100;
const APEX_RECORDS = 2;
const changeRecords = route53.action("ChangeResourceRecordSets");

const idOf = ({ zone, set }: Pick<Entry, "zone" | "set">): string => recordIdOf(zone, set);

async function entriesIn(zones: readonly HostedZone[], context: AwsContext): Promise<Entry[]> {
  const inOne = async (zone: HostedZone): Promise<Entry[]> => {
    const sets = await recordSetsOf(zone, context);
    const pointers = pointersIn(sets);
    return sets.map((set) => ({ zone, set, pointer: pointers.get(set) }));
  };
  return (await Promise.all(zones.map(inOne))).flat();
}

async function inZones(ids: readonly (string | undefined)[], context: AwsContext): Promise<Entry[]> {
  return entriesIn(await eachThatExists(idsIn(ids), async (id) => (await zoneById(id, context))?.HostedZone), context);
}

/** It costs a read for each zone. A record can be pointed anywhere without a sign in the list of zones, so none is spared. */
function nearBalancers(context: AwsContext): Promise<Entry[]> {
  return context.once("records near balancers", async () => {
    const zones = (await allZones(context)).filter(({ ResourceRecordSetCount: count }) => count !== APEX_RECORDS);
    return (await entriesIn(zones, context)).filter(({ pointer }) => pointer);
  });
}

const byIds = (refs: readonly ResourceRef[], context: AwsContext): Promise<Entry[]> =>
  inZones(
    idsOf(refs).map((id) => id.split("/")[0]),
    context,
  );

function pointerFact(entry: Entry, balancer: Address, context: AwsContext): Fact {
  const [link, certainty] = [context.address("dns-record", idOf(entry)), entry.pointer?.certainty];
  if (certainty === "doubtful") {
    const message = `${link} may be external-dns's ownership record for a name of this load balancer. Its name does not prove that, so it stays. Name it as a target to delete it.`;
    return { type: "warns", address: balancer, code: "ownership-record-stays", message, unless: link };
  }
  const reason = "a record must not be left pointing at a deleted load balancer";
  // What is inferred from a zone's other records can change as those are deleted.
  return { type: "link", link, end: balancer, when: "before", volatile: certainty === "inferred" || undefined, reason };
}

async function pointingAt(
  balancers: readonly Resource<{ readonly DNSName?: string }>[],
  context: AwsContext,
  describe: Describer,
): Promise<Finding[]> {
  const pointing = indexBy(await nearBalancers(context), ({ pointer }) => [pointer?.host]);
  return eachThatExists(balancers, async ({ kind, id, raw }) => {
    const entries = pointing(dnsName(raw.DNSName));
    return {
      about: id,
      resources: await describe(entries.filter(({ pointer }) => pointer?.certainty !== "doubtful")),
      facts: entries.map((entry) => pointerFact(entry, context.address(kind, id), context)),
    };
  });
}

/** The NS and DS records by which other zones of the account hand a name to these name servers. */
async function delegationsTo(zone: HostedZone, context: AwsContext): Promise<Entry[]> {
  const name = dnsName(zone.Name);
  const servers = (await zoneById(zoneIdOf(zone), context))?.DelegationSet?.NameServers?.map(dnsName) ?? [];
  const parents = (await allZones(context)).filter(({ Name }) => name.endsWith(`.${dnsName(Name)}`));
  const atName = (await entriesIn(parents, context)).filter(({ set }) => dnsName(set.Name) === name);
  const isOurs = ({ set }: Entry): boolean =>
    set.Type === "NS" && valuesOf(set).every((each) => servers.includes(dnsName(each)));
  return atName
    .filter(isOurs)
    .flatMap((ns) => [...atName.filter(({ zone, set }) => zone === ns.zone && set.Type === "DS"), ns]);
}

function delegating(
  zones: readonly Resource<HostedZone>[],
  context: AwsContext,
  describe: Describer,
): Promise<Finding[]> {
  const reason = "anyone could take over a name that is still delegated to a deleted zone";
  const published = zones.filter(({ raw }) => !raw.Config?.PrivateZone);
  return eachThatExists(published, async ({ kind, id, name, raw }) => {
    const address = context.address(kind, id);
    const resources = await describe(await delegationsTo(raw, context));
    const ofType = (type: string): Address[] =>
      addressesOf(context, "dns-record", idsOf(resources.filter((each) => each.raw.set.Type === type)));
    const message = `No zone in this account delegates ${name}. If a registrar or another account does, remove that first: ${reason}.`;
    const facts: Fact[] = [
      ...[...ofType("NS"), ...ofType("DS")].flatMap((record) => links(record, address, "before", reason)),
      ...goesBefore(
        ofType("DS"),
        ofType("NS"),
        "after an interruption, a later run can find the DS record only through the NS record",
      ),
    ];
    return {
      about: id,
      resources,
      facts: facts.length > 0 ? facts : [{ type: "warns", address, code: "delegation-unseen", message }],
    };
  });
}

const IN_ZONE: Reference<AwsClient, Entry> = {
  ids: ({ zone }) => zoneIdOf(zone),
  facts: (self, zone) => partOf(self, zone, { when: "before", reason: "a zone cannot be deleted until it is empty" }),
  search: (zones, context) => inZones(idsOf(zones), context),
  ifUnlisted: "gap",
};

/** A deletion must repeat the record exactly, so one that has changed since it was read is left alone. */
function act({ raw: { zone, set } }: Resource<Entry>, context: AwsContext): Promise<void> {
  const HostedZoneId = zoneIdOf(zone);
  return context.client.batcher.add(`records of ${HostedZoneId}`, JSON.stringify(set), MAX_BATCH, async (sets) => {
    const Changes = sets.map((each) => ({ Action: "DELETE" as const, ResourceRecordSet: JSON.parse(each) }));
    return void (await changeRecords.send(context, { HostedZoneId, ChangeBatch: { Changes } }));
  });
}

export const dnsRecord = awsKind<Entry, Entry>(
  route53,
  { id: idOf, all: async (context) => entriesIn(await allZones(context), context), byIds },
  {
    name: "dns-record",
    plural: "DNS records",
    summary: "A Route 53 record set. Its id is ZONE/NAME./TYPE, and then its set identifier if it has one",
    testedOn: "moto",
    ifUnlisted: "warn",
    searchedInChecks: true,
    holdsIfUnsearched: (from, ...rest) => from === "hosted-zone" || unlessOldPolicy(from, ...rest),
    terraform: {
      aws_route53_record: (read) => {
        const name = read("fqdn");
        return [read("zone_id"), name && dnsName(name), read("type"), ...idsIn(read("set_identifier"))];
      },
    },
    whyNoSuchId: (id) =>
      /^\w+\/[^/A-Z]+\.\/(?!SOA)[A-Z]+(\/.+)?$/s.test(id)
        ? undefined
        : "its id is written as in Z0123/www.example.com./A, and a zone's own SOA and NS records are deleted only with the zone",
    describe: ({ zone, set, pointer }, self, context) => ({
      // One that has been pointed elsewhere since the plan is no longer the record that was planned.
      uid: digest([set, ...(pointer?.owns ?? [])].flatMap(valuesOf).sort()),
      name: `${dnsName(set.Name)} ${set.Type}`,
      foreignBecause: set.TrafficPolicyInstanceId ? "a traffic policy manages it" : whyManaged(zone),
      facts: goesBefore(
        self,
        addressesOf(
          context,
          "dns-record",
          [...(pointer?.owns ?? []), ...(pointer?.witnesses ?? [])].map((owned) => idOf({ zone, set: owned })),
        ),
        "after an interruption, a later run can find an ownership record only through the record that it describes",
      ),
    }),
    refs: { "hosted-zone": IN_ZONE },
    foundFrom: { "load-balancer": pointingAt, "classic-load-balancer": pointingAt, "hosted-zone": delegating },
    delete: { act, typicalMs: 500 },
  },
);
