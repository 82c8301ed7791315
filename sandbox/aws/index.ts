// A simulated AWS account that speaks the wire protocols of the services in `kinds/index.ts`. It was written from AWS's
// documentation and has never been compared with AWS itself.
//
// It does not simulate:
// - signatures, IAM policies or roles: every key is accepted, and `denied` is the only permission;
// - the time that creation takes, or eventual consistency other than through the wire's faults;
// - every filter, attribute and action: one that it lacks is refused, as an unknown one would be;
// - malformed ids, which are just not found; address ranges, IPv6 addresses, secondary private addresses and quotas;
// - rate limits on any API but EC2;
// - spot interruptions, launch hooks, warm pools, standby, or the versions of a launch template;
// - registered targets, a rule's conditions, ACL entries, a transit gateway beyond its attachments, and the Recycle Bin;
// - EKS Auto Mode, what an access entry allows, Fargate's pods, or any controller in a cluster but Karpenter;
// - a stack's template and updates, or deleting its members side by side: they go one at a time, last to first;
// - a function's versions, automated backups, global databases, or the destination of a file system's replication;
// - what an object holds, a bucket's policy and lifecycle rules, or the messages in a queue;
// - limits on tags outside EC2;
// - who may see what: a resource of another account is listed with its tags, and only refuses changes.
import { obtain } from "../../src/model/collections.ts";
import type { ClientConfig, Endpoint, Item, SimulatedCloud } from "../core/cloud.ts";
import type { Infrastructure } from "../core/infrastructure.ts";
import type { Survey } from "../core/survey.ts";
import type { World } from "../core/world.ts";
import { Api } from "./api.ts";
import { reactToLeaving } from "./auto-scaling.ts";
import { AwsBuilder } from "./builder.ts";
import { reactToFleetLoss } from "./ec2/fleets.ts";
import { reactToSpotEnding } from "./ec2/spot.ts";
import { reactAsKarpenter } from "./eks/karpenter.ts";
import { infrastructureOf } from "./infrastructure.ts";
import { addressIn, itemsOf } from "./items.ts";
import { SERVICE_TABLES } from "./kinds/index.ts";
import type { Usage } from "./limits.ts";
import { Region } from "./region.ts";
import { perform } from "./services.ts";
import { surveyRegion } from "./survey.ts";
import { taggedIn } from "./tagging.ts";

export { type BucketLimit, ec2LimitOf } from "./limits.ts";
export { AWS_TIMINGS } from "./timings.ts";

const ENDPOINT = "aws";

export interface AwsSandboxOptions {
  /** Default: `eu-west-1`. */
  readonly region?: string;
  /** Default: `123456789012`. */
  readonly account?: string;
  /** EC2's published token buckets. Default: on. */
  readonly rateLimits?: boolean;
}

export class AwsSandbox implements SimulatedCloud {
  readonly endpoints: readonly Endpoint[];
  readonly harm: string[] = [];
  /** Actions that the caller has no permission for, such as `DeleteVolume`. A dry run reveals them. */
  readonly denied = new Set<string>();
  readonly region: string;
  readonly account: string;
  /** The records of the home region, such as `state.volumes.get(id)`. */
  readonly state: Region;
  /** Makes resources in the home region. */
  readonly build: AwsBuilder;
  readonly infrastructure: Infrastructure;
  readonly #world: World;
  readonly #regions = new Map<string, Region>();

  constructor(
    world: World,
    { region = "eu-west-1", account = "123456789012", rateLimits = true }: AwsSandboxOptions = {},
  ) {
    this.#world = world;
    this.region = region;
    this.account = account;
    this.state = this.#regionNamed(region);
    this.build = new AwsBuilder(this.state);
    this.infrastructure = infrastructureOf(this.state, this.build);
    const api = new Api(world, {
      regionNamed: (name) => this.#regionNamed(name ?? region),
      denied: this.denied,
      rateLimits,
    });
    this.endpoints = [{ name: ENDPOINT, http: (request) => api.answer(request) }];
  }

  /** Makes resources in another region. A request reaches the region that it is signed for, which starts empty. */
  buildIn(region: string): AwsBuilder {
    return this.stateIn(region).build;
  }

  /** The records of another region. */
  stateIn(region: string): Region {
    return this.#regionNamed(region);
  }

  /** The address of a resource that exists in the home region, or is global. */
  addressOf(id: string): string {
    const { region, table } = this.state.locate(id);
    return addressIn(region, table.kind, id);
  }

  /** Spends the tokens of one EC2 call, as another user of the account would. False means that it was throttled. */
  spend(action: string, usage?: Usage): boolean {
    return this.state.buckets.spend(action, usage);
  }

  /** The Tagging API sees no further change in the home region, until the returned function is called. */
  lagTags(): () => void {
    this.state.laggingTags = taggedIn(this.state);
    return () => {
      this.state.laggingTags = undefined;
    };
  }

  survey(into: Survey): void {
    for (const region of this.#regions.values()) surveyRegion(region, into);
  }

  items(): Item[] {
    return [...this.#regions.values()].flatMap(itemsOf);
  }

  clientConfig(originOf: (endpoint: string) => string, dir: string): ClientConfig {
    const [config, credentials] = [`${dir}/aws/config`, `${dir}/aws/credentials`];
    return {
      env: {
        AWS_ENDPOINT_URL: originOf(ENDPOINT),
        AWS_REGION: this.region,
        AWS_ACCESS_KEY_ID: "sandbox",
        AWS_SECRET_ACCESS_KEY: "sandbox-dummy-key",
        AWS_EC2_METADATA_DISABLED: "true",
        AWS_CONFIG_FILE: config,
        AWS_SHARED_CREDENTIALS_FILE: credentials,
        // These override what a caller's own shell may have set, each of which could lead to a real account.
        AWS_PROFILE: "",
        AWS_SESSION_TOKEN: "",
        AWS_IGNORE_CONFIGURED_ENDPOINT_URLS: "false",
        ...Object.fromEntries(
          SERVICE_TABLES.map(({ sdk }) => [`AWS_ENDPOINT_URL_${sdk.toUpperCase().replaceAll("-", "_")}`, ""]),
        ),
      },
      files: { [config]: "", [credentials]: "" },
    };
  }

  #regionNamed(name: string): Region {
    return obtain(this.#regions, name, () => {
      const region = new Region(this.#world, name, this.account, this.harm, {
        named: (other) => this.#regionNamed(other),
        all: () => [...this.#regions.values()],
        builderIn: (each) => new AwsBuilder(each),
        perform,
      });
      region.onInstanceLeaving = (instance) => {
        reactToLeaving(region, instance);
        reactToSpotEnding(region, instance);
        reactToFleetLoss(region, instance);
        reactAsKarpenter(region, instance);
      };
      return region;
    });
  }
}
