import { AwsSandbox } from "../../../sandbox/aws/index.ts";
import type { Item, SimulatedCloud } from "../../../sandbox/core/cloud.ts";
import type { World } from "../../../sandbox/core/world.ts";
import { type Built, KubernetesSandbox } from "../../../sandbox/kubernetes/index.ts";
import { isDeleting } from "../../../sandbox/kubernetes/objects.ts";
import { OpenStackSandbox } from "../../../sandbox/openstack/index.ts";
import { parseAddress } from "../../../src/model/address.ts";
import { Fates } from "./fates.ts";

export const PROTECTED = { "teardown-protect": "true" };
const LINKS = ["volumeattachment", "volume-attachment", "network-interface-attachment", "floating-ip-association"];

export const uidsOf = (items: readonly Item[]) => items.map(({ uid }) => uid);
export const kindOf = ({ address }: Item) => parseAddress(address).kind!;

/** A cluster on either cloud, with a healthy node, a database and a balancer that no request is about. */
export class Site extends Fates {
  readonly cluster: KubernetesSandbox;
  readonly cloud: AwsSandbox | OpenStackSandbox;
  readonly clouds: SimulatedCloud[];

  constructor(world: World) {
    super(world);
    this.cloud = this.chance(0.3) ? new AwsSandbox(world) : new OpenStackSandbox(world);
    const maxPageSize = this.pick([2, 500]);
    this.cluster = new KubernetesSandbox(world, { infrastructure: this.cloud.infrastructure, maxPageSize });
    this.clouds = [this.cluster, this.cloud];
    const { add } = this.cluster;
    add.node("steady");
    add.pod("other/db-0", { node: "steady", claims: [add.claim("other/data").key], controller: "StatefulSet" });
    add.loadBalancer("other/web");
  }

  times(least: number, most: number) {
    return [...Array(least + this.below(most - least + 1)).keys()];
  }

  /** Links may go; whatever is not of a kind in `except` must. */
  doom(items: readonly Item[], except: readonly string[] = []) {
    for (const item of items.filter((each) => !except.includes(kindOf(each)))) {
      (LINKS.includes(kindOf(item)) ? this.mayGo : this.mustGo).add(item.uid);
    }
  }

  spare(items: readonly Item[]) {
    for (const { uid } of items) for (const set of [this.mustGo, this.mayGo, this.left]) set.delete(uid);
  }

  /** It is still the object that was built, and nobody has begun to delete it. */
  isUntouched(type: string, { key, uid }: Built) {
    const object = this.cluster.get(type, key);
    return object?.metadata.uid === uid && !isDeleting(object);
  }

  someoneDeletes(type: string, built: Built) {
    const happen = () => {
      if (this.mustGo.has(built.uid) && this.isUntouched(type, built)) this.cluster.delete(type, built.key);
    };
    this.meddling.push({ name: `someone deletes ${type} ${built.key}`, happen });
  }

  /** That blocks the request, unless `keeps` says what is kept instead while the rest goes ahead. */
  someoneProtects(type: string, built: Built, keeps?: readonly string[]) {
    const happen = () => {
      if (!this.isUntouched(type, built)) return;
      // The sandbox's controllers copy a pod's labels to its replacement, which a real template would not have.
      const field = type === "pods" ? "annotations" : "labels";
      this.cluster.edit(type, built.key, ({ metadata }) => {
        metadata[field] = { ...metadata[field], ...PROTECTED };
      });
      this.excuse(keeps ?? []);
      return { spared: [built.uid], obstacle: keeps ? undefined : built.uid };
    };
    this.meddling.push({ name: `someone protects ${type} ${built.key}`, type, happen });
  }

  /** A disk or a machine. What is in `keeps` may then stay. */
  someoneProtectsInCloud(id: string, keeps: readonly string[], blocks = false) {
    const happen = () => {
      if (!this.protectInCloud(id)) return;
      this.excuse(keeps);
      return { spared: [id], obstacle: blocks ? id : undefined };
    };
    this.meddling.push({ name: `someone protects ${id}`, happen });
  }

  /** False if it has gone. */
  protectInCloud(id: string) {
    const { cloud } = this;
    if (!cloud.items().some(({ uid }) => uid === id)) return false;
    if (cloud instanceof AwsSandbox) cloud.build.tag(id, PROTECTED);
    else
      cloud.tag(
        [cloud.state.servers, cloud.state.volumes, cloud.state.snapshots].find((table) => table.has(id))!.get(id)!,
        PROTECTED,
      );
    return true;
  }
}
