// The security groups that Juju deletes.
import type { Instance } from "@aws-sdk/client-ec2";
import type { Address, JujuNetworks, Resource } from "../../../src/model/index.ts";
import { lookUp } from "../../common/lookups.ts";

export const jujuNetworks: JujuNetworks = {
  // Once an instance has terminated, Juju tries to delete each of its groups but the model's, whoever made that group.
  async ofMachines(machines, { uuid, kindAt }, reader) {
    const groupsOf = ({ raw }: Resource): Address[] =>
      ((raw as Instance).SecurityGroups ?? [])
        .filter(({ GroupName }) => GroupName !== `juju-${uuid}` && GroupName !== "default")
        .map(({ GroupId }) => `${kindAt("security-group")}/${GroupId}`);
    const groups = machines.map(({ instance }) => groupsOf(instance));
    const lookups = await lookUp(reader, groups.flat());
    return groups.map((addresses) => addresses.flatMap((address) => lookups.get(address) ?? []));
  },
  ofModel: ({ tags, kindAt }, reader) => reader.lookupTagged(kindAt("security-group"), tags),
};
