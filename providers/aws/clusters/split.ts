// The markers have no namespace, so two clusters of Cluster API may share them. Only their instances show that.
import type { Instance } from "@aws-sdk/client-ec2";
import { type Fact, printable, type Resource } from "../../../src/model/index.ts";
import { UNTRACED } from "../../../src/model/plan.ts";
import { uniqueBy } from "../../common/collections.ts";
import type { AwsContext } from "../api/client.ts";

type Sign = readonly [says: string, read: (instance: Resource) => string | undefined];

const SIGNS: readonly Sign[] = [
  ["were made for Machines in different namespaces", ({ tags }) => /^([^/]+)\//.exec(tags?.MachineName ?? "")?.[1]],
  ["are in different VPCs", ({ raw }) => (raw as Instance).VpcId],
];

/** Blockers, if the instances suggest that two clusters have this name. */
export function splitAmong(members: readonly Resource[], name: string, context: AwsContext): Fact[] {
  const instances = members.filter(({ kind }) => kind === "instance");
  return SIGNS.flatMap(([says, read]): Fact[] => {
    const showing = instances.filter(read);
    const samples = uniqueBy(showing, (each) => read(each) ?? "");
    return showing.flatMap((instance): Fact[] => {
      const other = samples.find((each) => read(each) !== read(instance));
      if (!other) return [];
      const [address, heldBy] = [context.address("instance", instance.id), context.address("instance", other.id)];
      const blocks = {
        type: "blocks",
        address,
        code: UNTRACED,
        reason: printable(`two clusters may be called ${name}, since it and ${other.id} ${says}`),
        remedy:
          "If they are of one cluster, name each blocked instance as a target too. Otherwise the markers cannot tell the two " +
          "clusters' resources apart, so leave out the cluster target, and name the resources that you mean.",
      } as const;
      // Keeping one cluster's instances would not spare its load balancers and disks.
      return [
        { ...blocks, unlessNamed: true },
        { ...blocks, heldBy, unlessHolderGoes: true },
      ];
    });
  });
}
