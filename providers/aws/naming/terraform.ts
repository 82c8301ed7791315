import { type JsonObject, type TerraformReading, type TerraformSupport, textAt } from "../../../src/model/index.ts";
import { indexBy } from "../../common/collections.ts";
import { isRegion, regionOfZone } from "../api/regions.ts";
import type { AwsKind, TerraformId } from "../declaring/kind.ts";
import { KINDS } from "../kinds/index.ts";
import { accountIn } from "./native.ts";

type Read = Parameters<TerraformId>[0];

function typesOf({ name: kind, terraform = [] }: AwsKind): { type: string; kind: string; idOf: TerraformId }[] {
  if (Array.isArray(terraform)) return terraform.map((type) => ({ type, kind, idOf: (read) => read("id") }));
  return Object.entries(terraform).map(([type, idOf]) => ({ type, kind, idOf }));
}

const kindsOfType = indexBy(KINDS.flatMap(typesOf), ({ type }) => [type]);
/** Types that go with another resource, and the attribute that names it. A tag may be on any kind. */
const PARTS = [
  ...KINDS.flatMap(({ terraformParts = [] }) => terraformParts),
  [/^aws_ec2_tag$/, "resource_id"] as const,
];

function regionOf(read: Read): string | undefined {
  // Before version 6, Terraform's AWS provider records no region. An elastic IP has its border group and host name.
  const host = /\.([a-z0-9-]+)\.compute\.amazonaws\.com|\.(compute-1)\.amazonaws\.com/.exec(read("public_dns") ?? "");
  const told = [
    read("region"),
    read("arn")?.split(":")[3],
    regionOfZone(read("availability_zone") ?? read("network_border_group") ?? ""),
    host?.[2] ? "us-east-1" : host?.[1],
  ];
  return told.find((region) => region !== undefined && isRegion(region));
}

/** Terraform leaves these volumes attached, so it could not delete them while their instances stay. */
function volumesLeftAttached(all: (type: string) => readonly JsonObject[]): Set<unknown> {
  const going = new Set([
    ...all("aws_instance").map(({ id }) => id),
    ...all("aws_spot_instance_request").map(({ spot_instance_id }) => spot_instance_id),
  ]);
  const staying = all("aws_volume_attachment").filter(
    (each) => each.skip_destroy === true && !going.has(each.instance_id),
  );
  return new Set(staying.map(({ volume_id }) => volume_id));
}

function whyRetained(type: string, attributes: JsonObject, leftAttached: ReadonlySet<unknown>): string | undefined {
  if (attributes.skip_destroy === true) return "it has skip_destroy";
  if (type === "aws_ebs_volume" && leftAttached.has(attributes.id)) {
    return "skip_destroy leaves it attached to an instance that is not in the state";
  }
  // Terraform would then leave the fleet's instances running, and here they go with their fleet.
  const endsInstances =
    attributes.terminate_instances ??
    textAt(attributes, "terminate_instances_on_delete") ??
    attributes.terminate_instances_with_expiration;
  if (/^aws_(ec2_fleet|spot_fleet_request)$/.test(type) && String(endsInstances) !== "true")
    return "it is not set to terminate its instances, and deleting it would terminate them";
  const isAdopted = /^aws_default_(vpc|subnet|vpc_dhcp_options)$/.test(type) && attributes.force_destroy !== true;
  return isAdopted ? "Terraform only adopted this default, and would not delete it either" : undefined;
}

function wantsFinalSnapshot(type: string, attributes: JsonObject): boolean {
  if (type === "aws_ebs_volume") return attributes.final_snapshot === true;
  // RDS takes no final snapshot of a replica.
  const isSource = /^aws_(db_instance|rds_cluster)$/.test(type) && !textAt(attributes, "replicate_source_db");
  return isSource && attributes.skip_final_snapshot !== true;
}

function targetsOf(type: string, read: Read): TerraformReading["targets"] {
  const kinds = kindsOfType(type);
  if (kinds.length === 0) return undefined;
  return kinds.flatMap(({ kind, idOf }) => {
    const parts = [idOf(read)].flat();
    return parts.every(Boolean) ? [{ provider: "aws", kind, id: parts.join("/") }] : [];
  });
}

function readResource(type: string, attributes: JsonObject, leftAttached: ReadonlySet<unknown>): TerraformReading {
  const read: Read = (name) => textAt(attributes, name);
  const parent = PARTS.find(([types]) => types.test(type))?.[1];
  const goesWith = parent === undefined ? undefined : [read(parent) ?? ""];
  const targets = targetsOf(type, read);
  // Other services' ARNs may name another account or region than the one that the resource was made through.
  const isPlaced = targets !== undefined || goesWith !== undefined || /^arn:[^:]*:(ec2|iam):/.test(read("arn") ?? "");
  const account = accountIn(read("arn") ?? "") ?? /^\d{12}$/.exec(read("owner_id") ?? "")?.[0];
  return {
    targets,
    goesWith,
    retainedBecause: whyRetained(type, attributes, leftAttached),
    finalSnapshot: wantsFinalSnapshot(type, attributes),
    finalSnapshotName: read("final_snapshot_identifier"),
    ...(isPlaced && { account, region: regionOf(read) }),
  };
}

export const terraform: TerraformSupport = {
  prefix: "aws_",
  scopeIsRegion: true,
  reader(all) {
    const leftAttached = volumesLeftAttached(all);
    return (type, attributes) => readResource(type, attributes, leftAttached);
  },
};
