// Preview environments in two regions, of which a nightly sweep must take exactly the expired ones.
import type { AwsBuilder } from "../../../sandbox/aws/builder.ts";
import { AwsSandbox } from "../../../sandbox/aws/index.ts";
import type { World } from "../../../sandbox/core/world.ts";
import type { GeneratedWorld } from "../world.ts";
import { Fates } from "./fates.ts";
import { uidsOf } from "./site.ts";

const [PAST, FUTURE] = ["2029-12-01", "2031-01-01"];
const NOT_DUE = [FUTURE, "2030-01-01", "03/04/2027", "30d"];

class Previews extends Fates {
  readonly cloud: AwsSandbox;
  readonly clouds: AwsSandbox[];

  constructor(world: World) {
    super(world);
    this.cloud = new AwsSandbox(world);
    this.clouds = [this.cloud];
  }

  environment(build: AwsBuilder, shared: string, env: string, expires: string) {
    const tags = { env, expires };
    return this.tracking(() => {
      const vpc = this.chance(0.5) ? shared : build.vpc({ tags });
      const [subnet, group] = [build.subnet({ vpc, tags }), build.securityGroup({ vpc, tags })];
      const instance = build.instance({ subnet, groups: [group], tags });
      if (this.chance(0.4)) build.networkInterface({ instance });
      if (this.chance(0.4)) build.volume({ instance, mounted: true });
      return { instance };
    });
  }
}

export function expiredPreviews(world: World): GeneratedWorld {
  const site = new Previews(world);
  const { cloud } = site;
  for (const build of [cloud.build, cloud.buildIn("us-east-1")]) {
    const shared = build.vpc({ tags: site.pick<Record<string, string>>([{}, { env: "shared", expires: PAST }]) });
    site.environment(build, shared, "live", site.pick(NOT_DUE));
    build.instance({ subnet: build.subnet({ vpc: shared }), tags: { expires: FUTURE } });
    for (let index = site.below(3); index >= 0; index--) {
      const { instance, items } = site.environment(build, shared, `pr-${index}`, PAST);
      const save = (): void =>
        build.tag(instance, site.pick<Record<string, string>>([{ keep: "true" }, { expires: FUTURE }]));
      if (site.chance(0.2)) {
        save();
        continue;
      }
      for (const { uid, address } of items) (address.includes("-attachment/") ? site.mayGo : site.mustGo).add(uid);
      const happen = () => {
        if (!site.mustGo.has(instance) || !cloud.items().some(({ uid }) => uid === instance)) return undefined;
        save();
        site.excuse(uidsOf(items));
        return { spared: [instance] };
      };
      site.meddling.push({ name: `someone saves ${instance}`, happen });
    }
  }
  return site.asking({
    targets: ["aws@*"],
    selectors: ["env"],
    expired: "expires",
    except: ["keep=true"],
    include: ["volumes"],
  });
}
