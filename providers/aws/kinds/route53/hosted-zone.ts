import type { HostedZone, ResourceRecordSet, VPCRegion } from "@aws-sdk/client-route-53";
import {
  type Address,
  type Fact,
  type Finding,
  formatAddress,
  matchesTags,
  type Resource,
  type Tags,
} from "../../../../src/model/index.ts";
import { inChunks } from "../../../common/collections.ts";
import { asData } from "../../../common/stores.ts";
import { allPages, idsIn } from "../../../kit/index.ts";
import type { AwsContext } from "../../api/client.ts";
import { eachThatExists } from "../../api/reading.ts";
import { awsKind, idsOf, tagsOf } from "../../declaring/kind.ts";
import type { Tagged } from "../../declaring/tagged-listing.ts";
import { isOwnershipRecord } from "../../dns/ownership.ts";
import { pointersIn, regionOfBalancer } from "../../dns/pointers.ts";
import { allZones, dnsName, recordSetsOf, whyManaged, zoneById, zoneIdOf } from "../../dns/zones.ts";
import { route53 } from "../../services/route53.ts";

type Raw = Tagged<HostedZone> & { readonly sets: readonly ResourceRecordSet[] };

const MAX_TAG_READS = 10;
const [listTags, listOfVpc] = [route53.action("ListTagsForResources"), route53.action("ListHostedZonesByVPC")];
const getSigning = route53.action("GetDNSSEC");

async function withTags(zones: readonly HostedZone[], context: AwsContext): Promise<Tagged<HostedZone>[]> {
  const read = (ResourceIds: string[]): Promise<[string | undefined, Tags][]> =>
    context.once(`zone tags ${ResourceIds}`, async () => {
      const { ResourceTagSets = [] } = await listTags.send(context, { ResourceType: "hostedzone", ResourceIds });
      return ResourceTagSets.map(({ ResourceId, Tags }) => [ResourceId, tagsOf(Tags)]);
    });
  const tags = new Map(await inChunks(context.phase === "wait" ? [] : zones.map(zoneIdOf), MAX_TAG_READS, read));
  return zones.map((zone) => ({ ...zone, tags: tags.get(zoneIdOf(zone)) ?? {} }));
}

async function complete(zones: readonly HostedZone[], context: AwsContext): Promise<Raw[]> {
  return eachThatExists(await withTags(zones, context), async (zone) => ({
    ...zone,
    sets: context.phase === "wait" ? [] : await recordSetsOf(zone, context),
  }));
}

function countOthers({ sets }: Raw): number {
  const pointers = pointersIn(sets);
  return sets.filter((set) => !pointers.has(set) && !isOwnershipRecord(set)).length;
}

/** Mail, verification and the like are set up by hand, and the world depends on them. A private zone serves only its VPCs. */
function recordsOfOthers(raw: Raw): Pick<Resource, "precious"> {
  const count = raw.Config?.PrivateZone ? 0 : countOthers(raw);
  if (count === 0) return {};
  return asData(
    `it is a public zone with ${count === 1 ? "a record that points" : `${count} records that point`} at no load balancer`,
  );
}

async function servedVpcs(zone: Raw, context: AwsContext): Promise<Address[]> {
  if (!zone.Config?.PrivateZone || countOthers(zone) === 0) return [];
  const { VPCs = [] } = (await zoneById(zoneIdOf(zone), context)) ?? {};
  return VPCs.map(({ VPCRegion: scope, VPCId: id }) => formatAddress({ provider: "aws", scope, kind: "vpc", id }));
}

/** A balancer that stays would lose its name, and a VPC that stays its private names. */
async function served(zone: Raw, address: Address, context: AwsContext): Promise<Fact[]> {
  const vpcs = await servedVpcs(zone, context);
  const hosts = idsIn([...pointersIn(zone.sets).values()].map(({ host }) => host));
  const balancers = hosts.flatMap((host) =>
    ["load-balancer", "classic-load-balancer"].map((kind) =>
      formatAddress({ provider: "aws", scope: regionOfBalancer(host), kind, id: host.slice(0, -1) }),
    ),
  );
  const candidates = [...balancers, ...vpcs];
  const found = (candidates.length > 0 ? await context.lookup(candidates) : []).filter(
    ({ state }) => state !== "absent",
  );
  return found.map(({ state, address: heldBy }) => ({
    type: "blocks",
    address,
    code: "in-use",
    reason: `${vpcs.includes(heldBy) ? "it has records for" : "one of its records points at"} ${heldBy}, which ${state === "found" ? "is not being deleted" : "cannot be read"}`,
    remedy: `Name ${address} as a target to delete it anyway, or pass --keep for it.`,
    ...{ heldBy, unlessHolderGoes: true, unlessNamed: true, leaves: true },
  }));
}

/** Route 53 would refuse only once the zone has been emptied. */
async function signing({ id, raw }: Resource<Raw>, address: Address, context: AwsContext): Promise<Fact[]> {
  if (raw.Config?.PrivateZone) return [];
  const { Status, KeySigningKeys = [] } = await getSigning.send(context, { HostedZoneId: id });
  const remedy = "Remove its DS record from the parent, turn DNSSEC signing off, and delete its key-signing keys.";
  const reason = "it is set up for DNSSEC";
  const isSigned = KeySigningKeys.length > 0 || Status?.ServeSignature === "SIGNING";
  return isSigned ? [{ type: "blocks", address, code: "dnssec", reason, remedy, leaves: true }] : [];
}

async function inspect(zone: Resource<Raw>, context: AwsContext): Promise<Finding> {
  const address = context.address(zone.kind, zone.id);
  const facts = await Promise.all([signing(zone, address, context), served(zone.raw, address, context)]);
  return { about: zone.id, facts: facts.flat() };
}

/** A private zone does not hold its VPC, and afterwards nothing leads to it. */
async function privateTo({ kind, id }: Resource, context: AwsContext): Promise<Finding> {
  const zones = await allPages(async (NextToken) => {
    const page = await listOfVpc.send(context, { VPCId: id, VPCRegion: context.scope as VPCRegion, NextToken });
    return [page.HostedZoneSummaries, page.NextToken];
  });
  const own = zones.filter(({ Owner }) => !Owner?.OwningService);
  const facts = own.map(({ HostedZoneId: Id, Name }): Fact => {
    const zone = context.address("hosted-zone", zoneIdOf({ Id }));
    const message = `The private zone ${Name} serves this VPC, and is not being deleted. To delete it, name ${zone} as a target too.`;
    return { type: "warns", address: context.address(kind, id), code: "private-zone-stays", message, unless: zone };
  });
  return { about: id, facts };
}

export const hostedZone = awsKind<HostedZone, Raw>(
  route53,
  {
    id: zoneIdOf,
    all: allZones,
    byIds: (refs, context) => eachThatExists(idsOf(refs), async (id) => (await zoneById(id, context))?.HostedZone),
    byNames: async (names, context) =>
      (await allZones(context)).filter(({ Name }) => names.map(dnsName).includes(dnsName(Name))),
    byTags: async (filter, context) =>
      (await withTags(await allZones(context), context)).filter(({ tags }) => matchesTags(tags, filter)),
    complete,
  },
  {
    name: "hosted-zone",
    summary: "A Route 53 zone, with its records and its delegation",
    testedOn: "moto",
    category: "data",
    selectedBy: ["name", "tag"],
    ifUnlisted: "warn",
    idInArn: /^hostedzone\/(\w+)$/,
    terraform: ["aws_route53_zone"],
    terraformParts: [[/^aws_route53_(record|zone_association)$/, "zone_id"]],
    describe: (raw) => ({
      name: dnsName(raw.Name).slice(0, -1),
      aliases: [dnsName(raw.Name)],
      tags: raw.tags,
      foreignBecause: whyManaged(raw),
      ...recordsOfOthers(raw),
    }),
    foundFrom: { vpc: (vpcs, context) => eachThatExists(vpcs, (vpc) => privateTo(vpc, context)) },
    inspect: (zones, context) => eachThatExists(zones, (zone) => inspect(zone, context)),
    delete: route53.action("DeleteHostedZone").goal(({ id }) => ({ Id: id })),
  },
);
