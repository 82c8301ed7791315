// Zones' records, as both kinds of Route 53 read them.

import type { GetHostedZoneResponse, HostedZone, ResourceRecordSet } from "@aws-sdk/client-route-53";
import { unlessGone } from "../../../src/model/index.ts";
import { allPages, idsIn } from "../../kit/index.ts";
import type { AwsContext } from "../api/client.ts";
import { route53 } from "../services/route53.ts";

const [listZones, getZone] = [route53.action("ListHostedZones"), route53.action("GetHostedZone")];
const listRecords = route53.action("ListResourceRecordSets");

export function zoneIdOf({ Id = "" }: Pick<Partial<HostedZone>, "Id">): string {
  return Id.replace("/hostedzone/", "");
}

/** In lower case, with its last dot, and with a wildcard as people write it. */
export function dnsName(name = ""): string {
  return name.toLowerCase().replaceAll("\\052", "*").replace(/\.?$/, ".");
}

export function valuesOf({ AliasTarget, ResourceRecords = [] }: ResourceRecordSet): string[] {
  return AliasTarget ? [AliasTarget.DNSName ?? ""] : ResourceRecords.map(({ Value = "" }) => Value);
}

export function recordIdOf(zone: HostedZone, set: ResourceRecordSet): string {
  return [zoneIdOf(zone), dnsName(set.Name), set.Type, ...idsIn(set.SetIdentifier)].join("/");
}

export function whyManaged({ LinkedService }: HostedZone): string | undefined {
  return LinkedService?.ServicePrincipal && `it is managed by ${LinkedService.ServicePrincipal}`;
}

export function allZones(context: AwsContext): Promise<HostedZone[]> {
  return context.once("hosted zones", () => listZones.list(context, {}, (page) => page.HostedZones));
}

/** With its name servers and its VPCs. */
export function zoneById(Id: string, context: AwsContext): Promise<GetHostedZoneResponse | undefined> {
  return context.once(`hosted zone ${Id}`, async () =>
    /^\w{1,32}$/.test(Id) ? getZone.send(context, { Id }).catch(unlessGone) : undefined,
  );
}

/** All but the two at its apex, which cannot be deleted and go with it. */
export function recordSetsOf(zone: HostedZone, context: AwsContext): Promise<ResourceRecordSet[]> {
  const HostedZoneId = zoneIdOf(zone);
  const isFixed = ({ Name, Type }: ResourceRecordSet): boolean =>
    (Type === "SOA" || Type === "NS") && dnsName(Name) === dnsName(zone.Name);
  return context.once(`records of ${HostedZoneId}`, async () => {
    const all = await allPages(async (start) => {
      const page = await listRecords.send(context, { HostedZoneId, ...(start && JSON.parse(start)) });
      const { NextRecordName: StartRecordName, NextRecordType: StartRecordType, NextRecordIdentifier } = page;
      const next = { StartRecordName, StartRecordType, StartRecordIdentifier: NextRecordIdentifier };
      return [page.ResourceRecordSets, page.IsTruncated ? JSON.stringify(next) : undefined];
    }).catch(unlessGone);
    return (all ?? []).filter((set) => !isFixed(set));
  });
}
