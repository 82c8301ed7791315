// EC2 Fleets and Spot Fleets: two APIs for one thing, told apart by the prefix of the id.
import type { FleetData, Instance, SpotFleetLaunchSpecification, SpotFleetRequestConfig } from "@aws-sdk/client-ec2";
import {
  type Address,
  type Fact,
  type Finding,
  parseAddress,
  type Resource,
  type TagFilter,
  unlessGone,
} from "../../../../src/model/index.ts";
import { inChunks, indexBy } from "../../../common/collections.ts";
import { addressesOf, type Describe, orUnlisted, partOf, uses } from "../../../kit/index.ts";
import type { AwsContext } from "../../api/client.ts";
import { AT_ONCE_MS } from "../../api/service.ts";
import { hasTerminated, INSTANCES } from "../../compute/instances.ts";
import {
  fromLaunchables,
  type Launchable,
  type LaunchSettings,
  launchedWith,
  launchersOf,
  namedIn,
  namedInTemplates,
} from "../../compute/launch-needs.ts";
import { FLEET_TAGS, managerOf, replacedBy } from "../../compute/managers.ts";
import { ec2Kind } from "../../declaring/ec2-kind.ts";
import { type Ec2Listing, ec2Listing } from "../../declaring/ec2-listing.ts";
import { idsOf } from "../../declaring/kind.ts";
import { onlyIfTagged } from "../../declaring/tag-search.ts";
import { groupIdsOf } from "../../network/interfaces.ts";
import { ec2 } from "../../services/ec2.ts";

interface Fleet extends FleetData {
  /** A Spot Fleet may have these in place of templates. */
  readonly specifications?: readonly SpotFleetLaunchSpecification[];
}
type Describer = Describe<Fleet, Fleet>;

const ID = /^(?:fleet|sfr)-[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12}$/;
const describeFleets = ec2.action("DescribeFleets");
const [deleteFleets, cancelRequests] = [ec2.action("DeleteFleets"), ec2.action("CancelSpotFleetRequests")];

function fromSpotFleet(request: SpotFleetRequestConfig): Fleet {
  const { SpotFleetRequestId: FleetId, SpotFleetRequestState, CreateTime, Tags } = request;
  const { Type, LaunchTemplateConfigs, LaunchSpecifications: specifications } = request.SpotFleetRequestConfig ?? {};
  const FleetState = SpotFleetRequestState as FleetData["FleetState"];
  return { FleetId, FleetState, CreateTime, Tags, Type, LaunchTemplateConfigs, specifications };
}

// EC2 leaves fleets of the type `instant`, such as Karpenter's, out of its list. Neither list can be filtered.
const FLEETS = ec2Listing(describeFleets, {
  items: (page): Fleet[] | undefined => page.Fleets,
  id: (each) => each.FleetId,
  prefix: "fleet",
});
const SPOT_FLEETS = ec2Listing(ec2.action("DescribeSpotFleetRequests"), {
  items: (page) => page.SpotFleetRequestConfigs?.map(fromSpotFleet),
  id: (each) => each.FleetId,
  prefix: "sfr",
});

const isSpot = (id: string): boolean => id.startsWith("sfr-");
/** The other types launch once. */
const replaces = ({ Type = "maintain" }: Fleet): boolean => Type === "maintain";

async function fromBoth(read: (api: typeof FLEETS) => Promise<Fleet[]>): Promise<Fleet[]> {
  return (await Promise.all([FLEETS, SPOT_FLEETS].map(read))).flat();
}

async function withId(id: string, context: AwsContext): Promise<readonly Fleet[]> {
  if (isSpot(id)) return SPOT_FLEETS.all(context);
  return (await describeFleets.send(context, { FleetIds: [id] }).catch(unlessGone))?.Fleets ?? [];
}

/** Most accounts have no fleet, so a policy without one of these reads is warned, and goes on working there. */
function amongFleets<Other extends Resource<object>>(
  search: (others: readonly Other[], fleets: readonly Resource<Fleet>[], context: AwsContext) => Promise<Finding[]>,
): (others: readonly Other[], context: AwsContext, describe: Describer) => Promise<Finding[]> {
  return async (others, context, describe) => {
    const found = Object.entries({ "EC2 Fleets": FLEETS, "Spot Fleets": SPOT_FLEETS }).map(([what, api]) => {
      const fleets = api.all(context).then((all) => describe(all.filter(replaces)));
      return orUnlisted(
        fleets.then((each) => search(others, each, context)),
        others,
        { what, policy: "warn" },
        context,
      );
    });
    return (await Promise.all(found)).flat();
  };
}

function settingsOf({
  LaunchTemplateConfigs = [],
  specifications = [],
}: Fleet): (LaunchSettings & { SubnetId?: string })[] {
  return [...LaunchTemplateConfigs.flatMap(({ Overrides = [] }) => Overrides), ...specifications];
}

function factsOf(fleet: Fleet, self: Address, context: AwsContext): Fact[] {
  const { LaunchTemplateConfigs = [], specifications = [] } = fleet;
  const templateIds = LaunchTemplateConfigs.map((config) => config.LaunchTemplateSpecification?.LaunchTemplateId);
  const interfaces = specifications.flatMap(({ NetworkInterfaces = [] }) => NetworkInterfaces);
  const groupIds = [
    ...specifications.flatMap(({ SecurityGroups: Groups }) => groupIdsOf({ Groups })),
    ...interfaces.flatMap(({ Groups = [] }) => Groups),
  ];
  const subnetIds = [...settingsOf(fleet), ...interfaces].flatMap(({ SubnetId }) =>
    SubnetId?.split(",").map((id) => id.trim()),
  );
  return [
    ...uses(
      self,
      addressesOf(context, "launch-template", templateIds),
      "the fleet launches instances from this template",
    ),
    ...uses(self, addressesOf(context, "subnet", subnetIds), "the fleet launches instances in this subnet"),
    ...uses(self, addressesOf(context, "security-group", groupIds), "the fleet launches instances in this group"),
  ];
}

/** A subnet that every override names replaces that of the template. */
async function namedInItsTemplates({ LaunchTemplateConfigs = [] }: Fleet, context: AwsContext): Promise<string[]> {
  const named = LaunchTemplateConfigs.map(async ({ LaunchTemplateSpecification: template, Overrides = [] }) => {
    const overridesSubnet = Overrides.length > 0 && Overrides.every(({ SubnetId }) => SubnetId);
    const all = await namedInTemplates(template ? [template] : [], context);
    return all.filter((each) => !overridesSubnet || !each.startsWith("subnet/"));
  });
  return (await Promise.all(named)).flat();
}

const launchingWith = amongFleets<Launchable>((resources, fleets, context) => {
  const needs = fleets.map((user) => {
    const used = (user.facts ?? []).flatMap((fact) => (fact.type === "uses" ? [parseAddress(fact.used)] : []));
    const own = [...used.map(({ kind, id }) => `${kind}/${id}`), ...settingsOf(user.raw).flatMap(namedIn)];
    return { user, own, more: namedInItsTemplates(user.raw, context) };
  });
  return launchedWith(resources, needs, context);
});

/** A fleet names a template by its id or by its name. */
const launchingFrom = amongFleets(async (templates, fleets, context) => {
  const naming = indexBy(fleets, ({ raw }) =>
    (raw.LaunchTemplateConfigs ?? []).map(
      ({ LaunchTemplateSpecification: one }) => one?.LaunchTemplateId ?? one?.LaunchTemplateName,
    ),
  );
  return templates.map((each) => launchersOf(each, [...naming(each.id), ...naming(each.name ?? "")], context));
});

function membership({ kind, id, raw }: Resource<Fleet>, instance: Instance, context: AwsContext): Fact[] {
  const [owner, part] = [context.address(kind, id), context.address("instance", instance.InstanceId ?? "")];
  const places = [
    ...addressesOf(context, "subnet", instance.SubnetId),
    ...addressesOf(context, "security-group", groupIdsOf({ Groups: instance.SecurityGroups })),
  ];
  return [
    ...partOf(part, owner, { when: "after", implicit: true, reason: "deleting a fleet terminates its instances" }),
    ...uses(owner, replaces(raw) ? places : [], "the fleet launches instances in it"),
  ];
}

function fleetIdOf(instance: Instance): string {
  const manager = managerOf(instance);
  return manager?.type === "fleet" ? manager.id : "";
}

/** The fleets that would replace these instances. */
function behind(
  instances: readonly Resource<Instance>[],
  context: AwsContext,
  describe: Describer,
): Promise<readonly Finding[]> {
  const members = instances.filter(({ raw }) => fleetIdOf(raw));
  const search = async (): Promise<Finding[]> => {
    const apis = new Set(members.map(({ raw }) => (isSpot(fleetIdOf(raw)) ? SPOT_FLEETS : FLEETS)));
    const fleets = await fromBoth(async (api) => (apis.has(api) ? api.all(context) : []));
    const replacing = indexBy(await describe(fleets.filter(replaces)), ({ id }) => [id]);
    return members.flatMap(({ kind, id, raw }) =>
      replacing(fleetIdOf(raw)).map((fleet) => {
        const warning = replacedBy(
          `Fleet ${fleet.id}`,
          context.address(fleet.kind, fleet.id),
          context.address(kind, id),
        );
        return { about: id, resources: [fleet], facts: [...membership(fleet, raw, context), warning] };
      }),
    );
  };
  return orUnlisted(search(), members, { what: "fleets, which may launch replacements" }, context);
}

async function membersOf(fleets: readonly Resource<Fleet>[], context: AwsContext): Promise<Finding[]> {
  const found = await Promise.all(FLEET_TAGS.map((key) => INSTANCES.where(`tag:${key}`, idsOf(fleets), context)));
  const launchedBy = indexBy(found.flat(), (each) => (hasTerminated(each) ? [] : [fleetIdOf(each)]));
  return fleets.map((fleet) => ({
    about: fleet.id,
    facts: launchedBy(fleet.id).flatMap((each) => membership(fleet, each, context)),
  }));
}

const deleting = (id: string) => ({ FleetIds: [id], TerminateInstances: true });
const cancelling = (id: string) => ({ SpotFleetRequestIds: [id], TerminateInstances: true });

function ifAnyIsTagged(filter: TagFilter, context: AwsContext): Promise<Fleet[]> {
  return fromBoth((api) => {
    const all: Ec2Listing<Fleet>["byTags"] = () => api.all(context);
    return onlyIfTagged({ ...api, byTags: all, byAnyTag: all }).byTags(filter, context);
  });
}

export const fleet = ec2Kind<Fleet, Fleet>(
  {
    id: FLEETS.id,
    all: (context) => fromBoth((api) => api.all(context)),
    byIds: (refs, context) =>
      inChunks(
        idsOf(refs).filter((id) => ID.test(id)),
        1,
        ([id = ""]) => withId(id, context),
      ),
    byTags: ifAnyIsTagged,
    byAnyTag: ifAnyIsTagged,
  },
  {
    name: "fleet",
    summary: "An EC2 Fleet or a Spot Fleet, with its instances",
    testedOn: "moto",
    prefixes: ["fleet", "sfr"],
    idShape: ID,
    terraform: ["aws_ec2_fleet", "aws_spot_fleet_request"],
    whyNoSuchId: (id) =>
      /^(fleet|sfr)-[0-9a-f]{8}-/.test(id) && !ID.test(id) ? "a fleet's id is its prefix and a whole UUID" : undefined,
    gone: ({ FleetState = "" }) => /^(deleted|cancelled|failed)/.test(FleetState),
    createdAt: ({ CreateTime }) => CreateTime,
    describe: (raw, self, context) => ({
      status: raw.FleetState,
      facts: replaces(raw) ? factsOf(raw, self, context) : [],
    }),
    foundFrom: {
      ...fromLaunchables(launchingWith),
      subnet: launchingWith,
      "launch-template": launchingFrom,
      instance: behind,
    },
    inspect: membersOf,
    delete: {
      // Both calls succeed as a whole, and give each fleet's failure in the reply.
      act: async ({ id }, context) =>
        isSpot(id)
          ? cancelRequests.failOn(
              (await cancelRequests.send(context, cancelling(id))).UnsuccessfulFleetRequests?.[0]?.Error,
            )
          : deleteFleets.failOn(
              (await deleteFleets.send(context, deleting(id))).UnsuccessfulFleetDeletions?.[0]?.Error,
            ),
      native: ({ id }, scope) =>
        isSpot(id) ? cancelRequests.cli(cancelling(id), scope) : deleteFleets.cli(deleting(id), scope),
      typicalMs: AT_ONCE_MS,
    },
  },
);
