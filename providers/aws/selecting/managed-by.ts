// From a resource to the stack or node group that made it, by the tags that those put on it. What has none costs no read.
import {
  type Address,
  CloudError,
  type Fact,
  type Finding,
  formatAddress,
  type Resource,
} from "../../../src/model/index.ts";
import type { WayBack } from "../../kit/index.ts";
import type { AwsClient, AwsContext } from "../api/client.ts";
import type { AnyService } from "../api/service.ts";
import { madeByEks } from "../clusters/eks.ts";
import { NODE_GROUP_TAGS, SCALING_GROUP_TAG } from "../compute/managers.ts";
import type { AwsKind } from "../declaring/kind.ts";
import { whyUnsearched } from "../declaring/unsearched.ts";
import { cloudFormation } from "../services/cloudformation.ts";
import { eks } from "../services/eks.ts";
import { driftOf, leftToItsStack, memberFacts, STACK_TAGS, type StackWithMembers } from "../stacks/stacks.ts";

interface Managers {
  readonly service: AnyService;
  /** The manager that its tags name. They may have outlived it, or have been copied. */
  named(resource: Resource, context: AwsContext): Address | undefined;
  facts(resource: Resource, self: Address, manager: Resource, address: Address): Fact[];
}

const STACKS: Managers = {
  service: cloudFormation,
  named({ tags = {} }) {
    const [, scope, id] =
      /^arn:[^:]*:cloudformation:([a-z0-9-]+):\d+:stack\/([^/]+)/.exec(tags[STACK_TAGS.id] ?? "") ?? [];
    // An Auto Scaling group hands its stack's tags on to its instances.
    return id && !tags[SCALING_GROUP_TAG] ? formatAddress({ provider: "aws", scope, kind: "stack", id }) : undefined;
  },
  facts({ kind, id, name, aliases = [] }, self, { raw }, stack) {
    const member = (raw as StackWithMembers).members.find(
      ({ place }) => place.kind === kind && [id, name, ...aliases].includes(place.id),
    );
    if (!member) return [];
    return [
      ...(member.isRetained ? [leftToItsStack(self, stack)] : memberFacts(member, self, stack)),
      driftOf(self, stack),
    ];
  },
};

const NODE_GROUPS: Managers = {
  service: eks,
  named({ kind, tags = {} }, context) {
    const [cluster, name] = [tags[NODE_GROUP_TAGS.cluster], tags[NODE_GROUP_TAGS.name]];
    const mayBeItsOwn = ["auto-scaling-group", "launch-template", "security-group"].includes(kind);
    return mayBeItsOwn && cluster && name ? context.address("eks-node-group", `${cluster}/${name}`) : undefined;
  },
  // The node group's own record names its Auto Scaling group and its security group.
  facts: ({ kind }, self, { facts = [] }, group) => [
    ...facts,
    ...(kind === "launch-template" ? madeByEks(self, group) : []),
  ],
};

/** What was named still goes, as it did under a policy that knows neither service. */
function unknownManager(address: Address, manager: Address, service: AnyService): Fact[] {
  const reason = `its tags say that it belongs to ${manager}, which these credentials may not read`;
  const remedy = `Allow that read, or name ${address} as a target.`;
  return [
    { type: "blocks", address, code: "unchecked", reason, remedy, passing: true, unlessNamed: true },
    { type: "warns", address, code: "not-searched", message: whyUnsearched(service), once: true },
  ];
}

async function managersOf(resources: readonly Resource[], managers: Managers, context: AwsContext): Promise<Finding[]> {
  const tagged = resources.flatMap((resource) => {
    const manager = managers.named(resource, context);
    return manager ? { resource, manager } : [];
  });
  const answers = tagged.length > 0 ? await context.lookup(tagged.map(({ manager }) => manager)) : [];
  return tagged.map(({ resource, manager }, index) => {
    const [answer, self] = [answers[index], context.address(resource.kind, resource.id)];
    if (answer?.state === "found")
      return { about: resource.id, facts: managers.facts(resource, self, answer.resource, manager) };
    if (answer?.state === "unknown" && answer.passing) throw new CloudError("transient", answer.why);
    return {
      about: resource.id,
      facts: answer?.state === "unknown" ? unknownManager(self, manager, managers.service) : [],
    };
  });
}

/** A plan records a resource's manager, so the check before a change need not search for it. */
export function toManagers({ name: from }: AwsKind): WayBack<AwsClient> {
  return {
    from,
    async search(resources, context) {
      if (context.phase !== "plan") return [];
      return (
        await Promise.all([STACKS, NODE_GROUPS].map((managers) => managersOf(resources, managers, context)))
      ).flat();
    },
  };
}
