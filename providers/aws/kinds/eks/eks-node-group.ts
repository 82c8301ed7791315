import type { AutoScalingGroup } from "@aws-sdk/client-auto-scaling";
import type { Nodegroup } from "@aws-sdk/client-eks";
import { deleted, type Finding, type Observation, type Resource, TERMINATING } from "../../../../src/model/index.ts";
import { addressesOf, REACHED, READY, readyUnless, uses } from "../../../kit/index.ts";
import type { AwsContext } from "../../api/client.ts";
import { groupNamesOf, inCluster, madeByEks, NODE_GROUPS, whyNotInCluster } from "../../clusters/eks.ts";
import { hasTerminated, INSTANCES } from "../../compute/instances.ts";
import { NODE_GROUP_TAGS, SCALING_GROUP_TAG } from "../../compute/managers.ts";
import { awsKind } from "../../declaring/kind.ts";
import { runsAs } from "../../identity/runs-as.ts";
import { eks } from "../../services/eks.ts";

interface Raw extends Nodegroup {
  /** It is being deleted, its last instance has terminated, and it will launch no other. */
  readonly isVacated: boolean;
}

const BUSY = ["updating", "deleting"];

async function isVacated(group: Nodegroup, context: AwsContext): Promise<boolean> {
  if (group.status !== "DELETING" || context.phase === "plan") return false;
  const instances = await INSTANCES.where(`tag:${SCALING_GROUP_TAG}`, groupNamesOf(group), context);
  if (!instances.every(hasTerminated)) return false;
  const launchesNoMore = ({ Status, DesiredCapacity, Instances = [] }: AutoScalingGroup): boolean =>
    Instances.length === 0 && (Status !== undefined || DesiredCapacity === 0);
  const answers = await context.lookup(addressesOf(context, "auto-scaling-group", groupNamesOf(group)));
  return answers.every(
    (each) =>
      each.state === "absent" || (each.state === "found" && launchesNoMore(each.resource.raw as AutoScalingGroup)),
  );
}

function complete(groups: readonly Nodegroup[], context: AwsContext): Promise<Raw[]> {
  return Promise.all(groups.map(async (group) => ({ ...group, isVacated: await isVacated(group, context) })));
}

/** EKS launches from its own copy of the group's template, which only its tags show. */
async function ownTemplates({ kind, id, raw }: Resource<Nodegroup>, context: AwsContext): Promise<Finding> {
  const tags = {
    [NODE_GROUP_TAGS.cluster]: [raw.clusterName ?? ""],
    [NODE_GROUP_TAGS.name]: [raw.nodegroupName ?? ""],
  };
  const self = context.address(kind, id);
  const found = await context.lookupTagged(context.address("launch-template", "*"), tags);
  return {
    about: id,
    facts: found.flatMap((each) => {
      if (each.state === "unknown") return { type: "gap", address: self, what: "launch templates", reason: each.why };
      return each.state === "found" && each.resource.id !== raw.launchTemplate?.id ? madeByEks(each.address, self) : [];
    }),
  };
}

const failureOf = ({ status, modifiedAt }: Nodegroup): string | undefined =>
  status === "DELETE_FAILED" ? String(modifiedAt?.toISOString()) : undefined;

/** A failure that the plan saw is tried again, since the plan may have cleared its cause. */
function observe({ raw, planned }: Resource<Nodegroup>): Observation {
  const failure = failureOf(raw);
  if (!failure || failure === planned?.failedAt) return READY;
  const issues = (raw.health?.issues ?? []).map(({ message, resourceIds = [] }) => [message, ...resourceIds].join(" "));
  const reason = `EKS could not delete it: ${issues.join("; ") || "it gives no reason"}`;
  const remedy =
    "Run the same command again. It plans the removal of whatever is in the way, and then retries the node group.";
  return { state: "stuck", hold: { code: "delete-failed", reason, remedy } };
}

function observeVacating(group: Resource<Raw>): Observation {
  if (group.raw.isVacated) return REACHED;
  const observed = readyUnless(BUSY, group);
  return observed === READY ? observe(group) : observed;
}

const deletion = {
  ...eks
    .action("DeleteNodegroup")
    .goal<Nodegroup>(({ raw: { clusterName, nodegroupName } }) => ({ clusterName, nodegroupName })),
  observe,
  patienceMs: 3_600_000,
};

const listing = { ...NODE_GROUPS, complete };

export const eksNodeGroup = awsKind<Nodegroup, Raw>(eks, listing, {
  name: "eks-node-group",
  plural: "EKS node groups",
  summary: "A managed node group, with its Auto Scaling group and instances",
  testedOn: "moto",
  selectedBy: ["tag"],
  idInArn: /^nodegroup\/([^/]+\/[^/]+)/,
  terraform: { aws_eks_node_group: (read) => [read("cluster_name"), read("node_group_name")] },
  whyNoSuchId: whyNotInCluster,
  createdAt: ({ createdAt }) => createdAt,
  describe(raw, self, context) {
    const made = [
      ...addressesOf(context, "auto-scaling-group", groupNamesOf(raw)),
      ...addressesOf(context, "security-group", raw.resources?.remoteAccessSecurityGroup),
    ];
    const failedAt = failureOf(raw);
    return {
      uid: raw.nodegroupArn,
      name: raw.nodegroupName,
      status: raw.status?.toLowerCase(),
      tags: raw.tags,
      facts: [
        {
          type: "requires",
          step: deleted(self),
          first: { address: self, goal: TERMINATING },
          optional: true,
          reason: "EKS drains and terminates the nodes before it deletes their group",
        },
        ...madeByEks(made, self),
        // EKS puts the node role in a profile of its own, which has no tag.
        ...madeByEks(context.address("instance-profile", `eks-${raw.nodegroupArn?.split("/").at(-1)}`), self),
        ...uses(self, made, "the node group cannot work without it"),
        ...uses(self, addressesOf(context, "subnet", raw.subnets), "the node group launches in this subnet"),
        ...uses(
          self,
          addressesOf(context, "launch-template", raw.launchTemplate?.id),
          "the node group launches instances from this template",
        ),
      ],
      data: failedAt ? { failedAt } : undefined,
    };
  },
  refs: { "eks-cluster": inCluster(NODE_GROUPS), "iam-role": runsAs(({ nodeRole }) => nodeRole) },
  inspect: (groups, context) => Promise.all(groups.map((each) => ownTemplates(each, context))),
  busy: BUSY,
  delete: { ...deletion, typicalMs: 30_000 },
  goals: { [TERMINATING]: { ...deletion, observe: observeVacating, servesDeletion: true, typicalMs: 150_000 } },
});
