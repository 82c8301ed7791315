// A role belongs to the whole account, so what runs as it may be in any region.
import {
  type Address,
  type Fact,
  type Finding,
  formatAddress,
  hasClass,
  messageOf,
  type Resource,
} from "../../../src/model/index.ts";
import { indexBy } from "../../common/collections.ts";
import type { WayBack } from "../../kit/index.ts";
import type { AwsClient, AwsContext } from "../api/client.ts";
import { isOutOfService } from "../api/errors.ts";
import { unchecked } from "../declaring/leaving.ts";
import { enabledRegions } from "../selecting/enabled-regions.ts";
import { runningAs } from "./runs-as.ts";

/** The kinds that things in any region may depend on. */
export const IDENTITIES = ["iam-role", "instance-profile", "oidc-provider", "hosted-zone"];
/** An organization's policy shuts a region for everyone. Any other refusal may concern our own credentials alone. */
const SHUT = /service control policy|OptInRequired/;

type Identity = Resource<{ readonly lastUsedIn?: string }>;

/** What one region said. `refusal` is why it did not say. */
interface Answer {
  readonly region: string;
  readonly factsAbout: (id: string) => readonly Fact[];
  readonly refusal?: string;
}

export function contextIn(scope: string, context: AwsContext): AwsContext {
  return {
    ...context,
    scope,
    client: context.client.inRegion(scope),
    address: (kind, id) =>
      IDENTITIES.includes(kind) ? context.address(kind, id) : formatAddress({ provider: "aws", scope, kind, id }),
    once: (key, load) => context.once(`in ${scope} ${key}`, load),
  };
}

function refused(region: string, error: unknown): Answer {
  if (!hasClass(error, "forbidden") && !isOutOfService(error)) throw error;
  return { region, factsAbout: () => [], refusal: messageOf(error) };
}

/** The users that a search finds are named in facts alone: an inspection can return only neighbours of its own scope. */
async function ask(way: WayBack<AwsClient>, identities: readonly Identity[], context: AwsContext): Promise<Answer> {
  const region = context.scope;
  const found = await way.search(identities, context);
  const gap = found.flatMap(({ facts = [] }) => facts).find((fact) => fact.type === "gap");
  const findingsOf = indexBy(found, ({ about }) => [about]);
  const factsAbout = (id: string): Fact[] =>
    findingsOf(id).flatMap(({ resources = [], facts = [] }) => [
      ...resources.flatMap((user) => runningAs(context.address(user.kind, user.id), context.address(way.from, id))),
      ...facts.filter(({ type }) => type === "blocks" || type === "requires" || (type === "warns" && !gap)),
    ]);
  return { region, factsAbout, refusal: gap?.reason };
}

/** Many accounts shut the regions that they do not use. That alone is no reason to leave every role behind. */
function doubtsAbout(address: Address, { raw }: Identity, what: string, answers: readonly Answer[]): Fact[] {
  const unread = answers.filter(({ refusal }) => refusal);
  const grave = unread.find(
    ({ region, refusal = "" }) => !SHUT.test(refusal) || region === raw.lastUsedIn || unread.length === answers.length,
  );
  if (grave) {
    return [unchecked(address, `teardown cannot tell whether ${what} in ${grave.region} use it: ${grave.refusal}`)];
  }
  if (unread.length === 0) return [];
  const regions = unread.map(({ region }) => region).sort();
  const message = `Your organization denies access to ${regions.join(", ")}, so teardown did not search there for resources that use a role, an instance profile or a hosted zone.`;
  return [{ type: "warns", address, code: "regions-not-searched", message, once: true }];
}

/** Makes a regional search for the users of an identity cover every enabled region. `what` is in the plural. */
export function inEveryRegion(what: string, way: WayBack<AwsClient>): WayBack<AwsClient> {
  const askRegion = (region: string, identities: readonly Identity[], context: AwsContext): Promise<Answer> =>
    ask(way, identities, contextIn(region, context)).catch((error) => refused(region, error));
  return {
    from: way.from,
    async search(resources, context): Promise<Finding[]> {
      const identities = resources.filter(({ foreignBecause }) => !foreignBecause) as Identity[];
      if (identities.length === 0) return [];
      const answers = await enabledRegions(context).then(
        (regions) => Promise.all(regions.map((region) => askRegion(region, identities, context))),
        (error) => [refused("any region", error)],
      );
      return identities.map((each) => ({
        about: each.id,
        facts: [
          ...answers.flatMap(({ factsAbout }) => factsAbout(each.id)),
          ...doubtsAbout(context.address(each.kind, each.id), each, what, answers),
        ],
      }));
    },
  };
}
