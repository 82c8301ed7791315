// `openstack:cluster/NAME`: all that OpenShift, Cluster API and a cluster's own controllers have marked as its own.
import {
  type Address,
  type Diagnosis,
  defineKind,
  type Fact,
  InputError,
  type Kind,
  type Member,
  type Membership,
  printable,
} from "../../../src/model/index.ts";
import { goesBefore } from "../../kit/index.ts";
import type { OpenStackClient, OpenStackContext } from "../api/client.ts";
import type { CloudRecord } from "../api/records.ts";
import { lookingInto, type OpenStackKind } from "../declaring/kind.ts";
import type { LinkItem } from "../declaring/link-kind.ts";
import { readProject, unheardOf } from "../projects/records.ts";
import { doubtfulIn } from "./doubts.ts";
import { demandShownServices, type Holdings, readHoldings } from "./holdings.ts";
import { diagnoseClusters } from "./leftovers.ts";
import {
  broughtPortsOf,
  takeAssociations,
  takePorts,
  takeRoutes,
  takeServerGroups,
  takeServers,
  takeUnusedDisks,
} from "./machines.ts";
import { Roll } from "./roll.ts";
import { takeServices } from "./services.ts";
import { unconfirmedIn } from "./unconfirmed.ts";

const MAY_BE_REBUILT =
  "Cluster API made some of these resources. If a management cluster still has this cluster's Cluster object, Cluster API " +
  "will build them again. Delete that object instead, or pause it first.";

/** What needs no second sign. */
function takeMarked(roll: Roll): void {
  const { holdings, names } = roll;
  const isGoneWithHolder = ({ raw }: Member["resource"]): boolean => roll.has((raw as LinkItem<CloudRecord>).holder.id);
  // The tags come last, since one on the cluster's own network needs no step.
  for (const resource of holdings.all.toSorted(
    (a, b) => Number(a.kind === "installer-tag") - Number(b.kind === "installer-tag"),
  )) {
    const marks = holdings.marksOn(resource).filter(({ form }) => form !== "setting");
    const mark = marks.find((each) => each.form !== "port" && roll.fits(each));
    const possible = marks.find(({ cluster }) => names.possible.includes(cluster));
    const isJudgedByUse = resource.kind === "floating-ip";
    if (mark) {
      if (!isJudgedByUse && !(resource.kind === "installer-tag" && isGoneWithHolder(resource)))
        roll.takeFor(resource, mark);
    } else if (possible) {
      const why = `teardown cannot tell which part of that name is the namespace. If you mean that cluster, write cluster/${possible.cluster}`;
      roll.doubt(resource, "untraced", possible, why);
    }
  }
}

const STAGES = [
  takeMarked,
  takePorts,
  takeServers,
  takeServices,
  takeServerGroups,
  takeUnusedDisks,
  takeRoutes,
  takeAssociations,
];

async function gather(holdings: Holdings, name: string): Promise<Roll> {
  const roll = await Roll.for(holdings, name);
  for (const stage of STAGES) await stage(roll);
  return roll;
}

function factsWithin(roll: Roll): Fact[] {
  const ofKind = (kind: string): Address[] => roll.of(kind).map((each) => roll.addressOf(each));
  const isClusterApis = ({ resource }: Member): boolean =>
    roll.holdings.marksOn(resource).some(({ form }) => form === "qualified" || form === "port");
  const members = [...roll.members.values()];
  const warnOnce = (about: readonly Member[], code: string, message: string): Fact[] =>
    about.map(({ resource }) => ({ type: "warns", address: roll.addressOf(resource), code, message, once: true }));
  return [
    ...goesBefore(
      ofKind("server"),
      [...ofKind("load-balancer"), ...ofKind("floating-ip")],
      "a controller on that server would recreate the load balancer or floating IP",
    ),
    ...unconfirmedIn(roll),
    ...warnOnce(members.filter(isClusterApis), "may-be-rebuilt", MAY_BE_REBUILT),
    ...roll.holdings.refusals.flatMap((refusal) => warnOnce(members, "not-searched", refusal)),
  ];
}

/** `NAME@PROJECT` is a cluster of another project than the login's own. */
async function holdingsAround(
  project: string | undefined,
  kinds: readonly OpenStackKind[],
  context: OpenStackContext,
  isForPlan: boolean,
): Promise<Holdings> {
  const own = context.client.project;
  if (project === undefined || project === own.id) return readHoldings(kinds, context, isForPlan);
  const [record] = await readProject(project, context);
  if (!record) {
    const message = `Cannot look into project "${project}" from project ${own.name} (${own.id}). Log in as an administrator, and put the project's id after the @.`;
    throw new InputError("other-project", printable(message));
  }
  const holdings = await readHoldings(kinds, lookingInto(project, context), isForPlan);
  if (record.isDeleted && holdings.all.length === 0) throw new InputError("other-project", unheardOf(project));
  return holdings;
}

async function membersOf(
  id: string,
  kinds: readonly OpenStackKind[],
  context: OpenStackContext,
  isForPlan: boolean,
): Promise<Membership> {
  const [, name = id, project] = /^(.+)@([^@]*)$/.exec(id) ?? [];
  const holdings = await holdingsAround(project, kinds, context, isForPlan);
  if (isForPlan) demandShownServices(holdings);
  const roll = await gather(holdings, name);
  const withBorrowed = <Each extends Member>(member: Each): Each =>
    member.resource.kind === "server"
      ? { ...member, borrowed: broughtPortsOf(member.resource, roll).map((port) => roll.addressOf(port)) }
      : member;
  const doubtful = await doubtfulIn(roll, id.slice(name.length), (short) => gather(holdings, short));
  return {
    members: [...roll.members.values()].map(withBorrowed),
    doubtful: doubtful.map(withBorrowed),
    facts: factsWithin(roll),
    incomplete: holdings.incomplete,
  };
}

export function clusterOf(kinds: readonly OpenStackKind[]): Kind<OpenStackClient> {
  return defineKind<OpenStackClient, Diagnosis | undefined>({
    name: "cluster",
    summary: "Everything that belongs to an OpenShift or Cluster API cluster, by its infra id or its name",
    testedOn: "real",
    members: (id, context) => membersOf(id, kinds, context, true),
    whyNoSuchId: (id) =>
      /^[^\s/]+(\/[^\s/]+)?$/.test(id) ? undefined : "a cluster is given as NAME or NAMESPACE/NAME, with no space",
    async read(refs, context) {
      const exists = async (id: string): Promise<boolean> =>
        (await membersOf(id, kinds, context, false)).members.length > 0;
      return Promise.all(
        refs.map(async ({ id }) =>
          (await exists(id)) ? { kind: "cluster", id, name: id, raw: undefined } : { id, gone: true as const },
        ),
      );
    },
    list: async (_, context) =>
      (await diagnoseClusters(kinds, context)).map((raw) => ({
        kind: "cluster",
        id: raw.about,
        name: raw.about,
        raw,
      })),
    diagnose: async (clusters) => clusters.flatMap(({ raw }) => raw ?? []),
    goals: {},
  });
}
