import { type Case, outcome, where } from "./account.ts";

const UNKNOWN = "vol-0123456789abcdef0";

export const readingCases: Case[] = [
  {
    name: "an unknown id fails a read by ids, and is just absent from a read by filter",
    async run(account) {
      const id = await account.volume();
      return {
        byIds: await outcome(account.ec2.describeVolumes({ VolumeIds: [id, UNKNOWN] })),
        byFilter: (await account.ec2.describeVolumes(where("volume-id", id, UNKNOWN))).Volumes!.length,
      };
    },
    aws: { byIds: "InvalidVolume.NotFound", byFilter: 1 },
  },
  {
    name: "a filter must be known, and takes at most 200 values",
    async run({ ec2 }) {
      const values = (length: number) => Array.from({ length }, (_, at) => `vol-${at}`);
      return {
        unknown: await outcome(ec2.describeVolumes(where("colour", "blue"))),
        atCap: await outcome(ec2.describeVolumes(where("volume-id", ...values(200)))),
        overCap: await outcome(ec2.describeVolumes(where("volume-id", ...values(201)))),
      };
    },
    aws: { unknown: "InvalidParameterValue", atCap: "ok", overCap: "FilterLimitExceeded" },
    motoLenient: { unknown: "ok", overCap: "ok" },
  },
  {
    name: "a tag filter has wildcards, which a backslash escapes, and tags keep markup as text",
    async run(account) {
      const { ec2, name: Key } = account;
      for (const Value of ["a*", "ab", "<b>&\"'"])
        await ec2.createTags({ Resources: [await account.volume()], Tags: [{ Key, Value }] });
      const matching = async (value: string) =>
        (await ec2.describeVolumes(where(`tag:${Key}`, value))).Volumes!.map((volume) => volume.Tags![0]!.Value).sort();
      return { wild: await matching("a*"), escaped: await matching("a\\*"), markup: await matching("<*") };
    },
    aws: { wild: ["a*", "ab"], escaped: ["a*"], markup: ["<b>&\"'"] },
    motoDiffers: { escaped: [] },
  },
  {
    name: "instances are found by their volume and their interface",
    async run(account) {
      const { id, root, primary } = await account.instance();
      const finds = (filter: string, value: string) => {
        const call = account.ec2.describeInstances(where(filter, value));
        return call.then(
          ({ Reservations }) => Reservations!.map((each) => each.Instances![0]!.InstanceId === id),
          () => outcome(call),
        );
      };
      return {
        byVolume: await finds("block-device-mapping.volume-id", root),
        byInterface: await finds("network-interface.network-interface-id", primary),
      };
    },
    aws: { byVolume: [true], byInterface: [true] },
    motoDiffers: { byVolume: "HTTP 500", byInterface: "HTTP 500" },
  },
  {
    name: "lists come in pages, whose size is bounded and cannot be given with ids",
    async run(account) {
      const { ec2 } = account;
      const vpc = await account.vpc();
      for (let count = 0; count < 7; count++) await account.subnet(vpc);
      const pages: number[] = [];
      let NextToken: string | undefined;
      do {
        const page = await ec2.describeSubnets({ ...where("vpc-id", vpc), MaxResults: 5, NextToken });
        pages.push(page.Subnets!.length);
        NextToken = page.NextToken;
      } while (NextToken);
      return {
        pages,
        withIds: await outcome(ec2.describeInstances({ InstanceIds: ["i-0123456789abcdef0"], MaxResults: 5 })),
        tooMany: await outcome(ec2.describeRouteTables({ ...where("vpc-id", vpc), MaxResults: 101 })),
      };
    },
    aws: { pages: [5, 2], withIds: "InvalidParameterCombination", tooMany: "InvalidParameterValue" },
    motoLenient: { pages: [7], tooMany: "ok" },
  },
  {
    name: "a dry run says yes with an error, and changes nothing",
    async run(account) {
      const { ec2 } = account;
      const [VolumeId, SubnetId] = [await account.volume(), await account.subnet()];
      return {
        volume: await outcome(ec2.deleteVolume({ VolumeId, DryRun: true })),
        volumeAfter: await account.volumeState(VolumeId),
        subnet: await outcome(ec2.deleteSubnet({ SubnetId, DryRun: true })),
        subnetAfter: await outcome(ec2.describeSubnets({ SubnetIds: [SubnetId] })),
      };
    },
    aws: { volume: "DryRunOperation", volumeAfter: "available", subnet: "DryRunOperation", subnetAfter: "ok" },
    motoDiffers: { subnet: "ok", subnetAfter: "InvalidSubnetID.NotFound" },
  },
];
