import type { SimulatedCloud } from "../../../sandbox/core/cloud.ts";
import type { World } from "../../../sandbox/core/world.ts";
import type { TeardownRequest } from "../../../src/model/request.ts";
import { Dice } from "../dice.ts";
import type { GeneratedWorld, Meddling } from "../world.ts";

/** What a generator notes down as it builds a world. */
export abstract class Fates extends Dice {
  abstract readonly clouds: SimulatedCloud[];
  readonly mustGo = new Set<string>();
  readonly mayGo = new Set<string>();
  readonly handedOver = new Set<string>();
  readonly left = new Set<string>();
  readonly keep: string[] = [];
  readonly meddling: Meddling[] = [];

  constructor(world: World) {
    super(world.random);
  }

  /** After meddling, these may or may not be reached. */
  excuse(uids: Iterable<string>) {
    for (const uid of [...uids]) if (this.mustGo.delete(uid)) this.mayGo.add(uid);
  }

  /** Builds something, and says what appeared with it in any of the clouds. */
  tracking<T extends object>(build: () => T) {
    const all = () => this.clouds.flatMap((cloud) => cloud.items());
    const before = new Set(all().map(({ uid }) => uid));
    return { ...build(), items: all().filter(({ uid }) => !before.has(uid)) };
  }

  /** Builds what a stored plan must stop short of, and what a command that plans afresh may take. */
  latecomer(build: () => unknown) {
    for (const { uid } of this.tracking(() => ({ built: build() })).items) this.mayGo.add(uid);
  }

  someIncludes() {
    return (["volumes", "addresses", "snapshots"] as const).filter(() => this.chance(0.5));
  }

  /** Sometimes asks for a copy of each disk first. */
  withCopies(request: TeardownRequest): TeardownRequest {
    return this.chance(0.15) ? { ...request, snapshotFirst: true } : request;
  }

  asking(request: TeardownRequest): GeneratedWorld {
    const { clouds, mustGo, mayGo, handedOver, left, keep, meddling } = this;
    return {
      clouds,
      request: { ...request, ...(keep.length > 0 && { keep }) },
      mustGo,
      mayGo,
      handedOver,
      left,
      meddling,
    };
  }

  refusing(request: TeardownRequest): GeneratedWorld {
    return { ...this.asking(request), mustGo: new Set(), mayGo: new Set(), meddling: [], refused: true };
  }
}
