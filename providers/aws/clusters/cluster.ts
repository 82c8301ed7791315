// `aws:cluster/NAME`: all that bears one of a cluster's marks, and all that EKS says is the cluster's.
import type { Cluster } from "@aws-sdk/client-eks";
import {
  type Address,
  type Doubtful,
  defineKind,
  type Fact,
  hasClass,
  isLive,
  type Kind,
  listTwice,
  type Member,
  type Membership,
  type Resource,
} from "../../../src/model/index.ts";
import { diagnoseLeftovers } from "../../common/clusters.ts";
import { groupBy, uniqueBy } from "../../common/collections.ts";
import type { AwsClient, AwsContext } from "../api/client.ts";
import type { AwsKind } from "../declaring/kind.ts";
import { keptAsOnlyLead, whyUnsearched } from "../declaring/unsearched.ts";
import { iam } from "../services/iam.ts";
import { FARGATE_PROFILES, isEksName, issuerOf, NODE_GROUPS } from "./eks.ts";
import { leftoversByCluster } from "./leftovers.ts";
import { logGroupsOf } from "./log-groups.ts";
import { hasEksMark, marksIn, marksOf, rivalOf } from "./marks.ts";
import { keepWitnesses, type SortedGlobals, sortOutGlobals } from "./namesakes.ts";
import { factsWithin } from "./order.ts";
import { splitAmong } from "./split.ts";
import { identitiesOf } from "./traces.ts";

const IDENTITY_KINDS = ["iam-role", "instance-profile"];

/** One search for a cluster's members. A service that does not answer is noted, and the others go on. */
class Search {
  readonly gaps = new Map<string, string>();
  /** The kinds that could not be listed or read. */
  readonly unread = new Set<string>();
  readonly #kinds: readonly AwsKind[];
  readonly #name: string;
  readonly #context: AwsContext;

  constructor(kinds: readonly AwsKind[], name: string, context: AwsContext) {
    this.#kinds = kinds;
    this.#name = name;
    this.#context = context;
  }

  /** One list can leave something out. That matters most for a stack, which would seem to stay while its parts go. */
  async marked(): Promise<Member[]> {
    const isStack = ({ name }: AwsKind): boolean => name === "stack";
    const lists = await listTwice<AwsContext, Member[]>(this.#context, (look, first) =>
      this.markedAmong(first ? isStack : () => true, look),
    );
    return distinct(lists.flat());
  }

  async markedAmong(isMeant: (kind: AwsKind) => boolean, context: AwsContext): Promise<Member[]> {
    const searched = this.#kinds.filter((kind) => kind.selectedBy?.includes("tag") && isMeant(kind));
    const found = await Promise.all(
      searched.map((kind) => this.#list(kind, () => kind.withAnyTag(marksOf(this.#name), context))),
    );
    return found.flat().flatMap((resource) => {
      const marks = marksIn(resource.tags).filter(({ cluster }) => cluster === this.#name);
      const [first] = marks;
      if (!first) return [];
      const reason = `it has ${first.key}=${first.value}, the ownership marker of ${first.maker}`;
      return { resource, reason, matched: Object.fromEntries(marks.map(({ key, value }) => [key, value])) };
    });
  }

  async reported(): Promise<Member[]> {
    const [name, context] = [this.#name, this.#context];
    if (!isEksName(name)) return [];
    const [clusters, logs] = await Promise.all([
      this.#read("eks-cluster", async () => [name], "EKS has a cluster of this name"),
      this.#read(
        "log-group",
        async () => logGroupsOf(name),
        "EKS or Container Insights writes this cluster's logs there",
      ),
    ]);
    const cluster = clusters[0]?.resource.raw as Cluster | undefined;
    if (!cluster) return logs;
    const [listed, issuer] = ["EKS lists it as part of this cluster", issuerOf(cluster)];
    const parts = await Promise.all([
      this.#read("eks-node-group", async () => (await NODE_GROUPS.of([name], context)).map(NODE_GROUPS.id), listed),
      this.#read(
        "eks-fargate-profile",
        async () => (await FARGATE_PROFILES.of([name], context)).map(FARGATE_PROFILES.id),
        listed,
      ),
      this.#read("oidc-provider", async () => (issuer ? [issuer] : []), "EKS names it as this cluster's issuer"),
    ]);
    return [...clusters, ...logs, ...parts.flat()];
  }

  async #read(kindName: string, ids: () => Promise<string[]>, reason: string): Promise<Member[]> {
    const kind = this.#kinds.find(({ name }) => name === kindName);
    if (!kind) return [];
    const read = async (): Promise<Resource[]> => {
      const refs = (await ids()).map((id) => ({ id }));
      return refs.length > 0 ? (await kind.read(refs, this.#context)).filter(isLive) : [];
    };
    return (await this.#list(kind, read)).map((resource) => ({ resource, reason }));
  }

  async #list(
    { name, service, ifForbidden }: AwsKind,
    list: () => Promise<readonly Resource[]>,
  ): Promise<readonly Resource[]> {
    try {
      return await list();
    } catch (error) {
      if (!hasClass(error, "forbidden", "transient", "fatal")) throw error;
      if (name === "eks-cluster" && error.errorClass !== "forbidden") throw error;
      this.unread.add(name);
      const what = `what cluster ${this.#name} has in ${service.declaration.title}`;
      const refusal = ifForbidden?.(this.#context.options) ?? whyUnsearched(service);
      this.gaps.set(what, error.errorClass === "forbidden" ? refusal : error.message);
      return [];
    }
  }
}

async function recordsOf(
  members: readonly Resource[],
  kinds: readonly AwsKind[],
  context: AwsContext,
): Promise<Address[]> {
  const ways = kinds.find(({ name }) => name === "dns-record")?.waysBack ?? [];
  const searches = ways
    .filter(({ from }) => from.endsWith("load-balancer"))
    .map((way) => {
      const balancers = members.filter(({ kind }) => kind === way.from);
      return balancers.length > 0 ? way.search(balancers, context) : [];
    });
  const records = (await Promise.all(searches)).flat().flatMap(({ resources = [] }) => resources);
  return records.map(({ kind, id }) => context.address(kind, id));
}

/** Only the EKS cluster can say that all its members are protected. Their marks show that there is one. */
function unreadProtection(members: readonly Resource[], context: AwsContext): Fact[] {
  const reason =
    "it belongs to an EKS cluster that these credentials may not read, so teardown cannot tell whether that cluster is protected";
  const remedy = "Allow eks:ListClusters and eks:DescribeCluster.";
  return members
    .filter(({ tags }) => hasEksMark(tags))
    .map(({ kind, id }) => ({ type: "blocks", address: context.address(kind, id), code: "unchecked", reason, remedy }));
}

const keyOf = ({ resource: { kind, id } }: Member): string => `${kind}/${id}`;
const distinct = (all: readonly Member[]): Member[] => uniqueBy(all, keyOf);

async function membersOf(kinds: readonly AwsKind[], name: string, context: AwsContext): Promise<Membership> {
  const search = new Search(kinds, name, context);
  const [reported, all] = await Promise.all([search.reported(), search.marked()]);
  const known = new Set(reported.map(keyOf));
  const globalKinds = new Set(kinds.flatMap((kind) => (kind.global ? kind.name : [])));
  const sorted = groupBy(
    all.filter((member) => !known.has(keyOf(member))),
    ({ resource }) => (rivalOf(name, resource) ? "contested" : globalKinds.has(resource.kind) ? "global" : "regional"),
  );
  const regionals = sorted.get("regional") ?? [];
  const globals = sorted.get("global") ?? [];
  const isUndisputed = (member: Member): boolean => !known.has(keyOf(member)) && !rivalOf(name, member.resource);
  const [first, last = first] = await listTwice<AwsContext, SortedGlobals>(
    context,
    async (look, earlier) => {
      const more = earlier ? await search.markedAmong(({ global }) => global === true, look) : [];
      return sortOutGlobals(name, distinct([...globals, ...more.filter(isUndisputed)]), regionals, look);
    },
    // Once the machines have gone, nothing would show whose a role is that these lists have left out.
    (found) =>
      found.own.some(({ witnesses }) => witnesses) || found.doubtful.some(({ standing }) => standing === "untraced"),
  );
  const own = distinct([...first.own, ...last.own]);
  const owned = new Set(own.map(keyOf));
  const doubtful = last.doubtful.filter((member) => !owned.has(keyOf(member)));
  const contested = (sorted.get("contested") ?? []).map(
    (member): Doubtful => ({
      ...member,
      standing: "contested",
      reason: `${member.reason}, but its tags or its name say that it belongs to cluster ${rivalOf(name, member.resource)} too`,
    }),
  );
  const members = [...reported, ...regionals, ...own];
  const resources = members.map(({ resource }) => resource);
  const head = resources.some(({ kind }) => kind === "eks-cluster") ? context.address("eks-cluster", name) : undefined;
  return {
    members,
    head,
    doubtful: [...doubtful, ...contested],
    facts: [
      ...factsWithin(resources, await recordsOf(resources, kinds, context), context),
      ...splitAmong(resources, name, context),
      ...(IDENTITY_KINDS.some((kind) => search.unread.has(kind)) ? await keepWitnesses(name, resources, context) : []),
      ...(search.unread.has("eks-cluster") ? unreadProtection(resources, context) : []),
      ...(head && search.unread.has("oidc-provider")
        ? keptAsOnlyLead(head, "OIDC providers", iam, context.options)
        : []),
    ],
    incomplete: [...search.gaps].map(([what, reason]) => ({ what, reason })),
  };
}

export function clusterOf(kinds: readonly AwsKind[]): Kind<AwsClient> {
  return defineKind<AwsClient, unknown>({
    name: "cluster",
    summary: "Everything that belongs to a cluster of EKS, eksctl, Karpenter, kops, Cluster API or OpenShift",
    testedOn: "moto",
    members: (name, context) => membersOf(kinds, name, context),
    whyNoSuchId: (id) => (/[\s/]/.test(id) ? "a cluster's name has no space or slash in it" : undefined),
    read: (refs, context) =>
      Promise.all(
        refs.map(async ({ id }) => {
          const raw = await identitiesOf(id, context);
          return raw ? { kind: "cluster", id, name: id, raw } : { id, gone: true as const };
        }),
      ),
    list: async (_, context) =>
      [...(await leftoversByCluster(kinds, context))].map(([id, raw]) => ({ kind: "cluster", id, name: id, raw })),
    diagnose: async (clusters) =>
      clusters.map(({ id, raw }) => {
        const leftovers = raw as Resource[];
        const hasNodes = leftovers.some(({ kind }) => kind === "instance");
        return diagnoseLeftovers(id, `${hasNodes ? "" : "no instance and "}no control plane in EKS`, leftovers);
      }),
    ifForbidden: () =>
      "teardown did not search for clusters. To let it, allow ec2:DescribeTags, cloudformation:DescribeStacks and eks:DescribeCluster.",
    goals: {},
  });
}
