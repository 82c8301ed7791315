import type { World } from "../../../sandbox/core/world.ts";
import { JUJU_LOGINS, JUJU_VERSIONS, JujuSandbox, type ModelBuilder } from "../../../sandbox/juju/index.ts";
import { exists, itemsOf, type Model } from "../../../sandbox/juju/state.ts";
import type { GeneratedWorld, WorldGenerator } from "../world.ts";

function dice(world: World) {
  const below = (count: number) => Math.floor(world.random() * count);
  return {
    below,
    chance: (odds: number) => world.random() < odds,
    pick: <T>(items: readonly T[]) => items[below(items.length)]!,
  };
}

/** Two controllers, each with a release and a login of its own. */
function controllers(world: World): JujuSandbox {
  const { chance, pick } = dice(world);
  // One pair of variables holds the client credentials, so only one controller can use them.
  const saved = JUJU_LOGINS.filter((login) => login !== "client-credentials");
  const juju = new JujuSandbox(world, {
    version: { maas: pick(JUJU_VERSIONS), edge: pick(JUJU_VERSIONS) },
    login: { maas: pick(JUJU_LOGINS), edge: pick(saved) },
  });
  for (const controller of ["maas", "edge"].map((name) => juju.controller(name))) {
    controller.superuser = chance(0.7);
    controller.hangsUpOnMissingModel = controller.version === "4.0.12" && chance(0.5);
  }
  return juju;
}

const addressOf = (model: Model) => itemsOf(model)[0]!.address;
const uidsOf = (model: Model) => itemsOf(model).map((item) => item.uid);

/** An offerer, a consumer and a bystander that consumes too. One or both of the first two are destroyed. */
export function crossModel(world: World): GeneratedWorld {
  const { below, chance, pick } = dice(world);
  const juju = controllers(world);
  const offerer = juju.addModel("maas", "default");
  const consumer = juju.addModel(pick(["maas", "edge", "edge"]), "workers");
  const bystander = juju.addModel("edge", "default");
  for (const model of [consumer, bystander]) model.deploy("app");
  for (const name of ["etcd", "vault"].slice(below(2))) {
    offerer.deploy(name, { peers: chance(0.3) });
    const offer = offerer.offer(name);
    for (const model of chance(0.4) ? [consumer, bystander] : [consumer]) {
      model.consume(offer);
      model.relate("app", name);
    }
  }
  const doomed = pick([[consumer], [offerer], [consumer, offerer]]).map(({ state }) => state);
  const force = chance(0.4);
  if (force) juju.removal.losesMessage = ({ id }) => id === 0;
  const twins = doomed.flatMap(({ relations }) => [...relations.values()].flatMap(({ twin }) => twin?.uid ?? []));
  const [first] = consumer.state.relations.values();
  return {
    clouds: [juju],
    request: { targets: doomed.map(addressOf), forceAfter: force ? "20s" : undefined },
    mustGo: new Set([...doomed.flatMap(uidsOf), ...twins]),
    mayGo: new Set(),
    meddling: [
      {
        name: "someone else removes a relation",
        anyTime: true,
        happen: () => void (consumer.state.relations.has(first!.id) && juju.removal.destroy(consumer.state, first!)),
      },
    ],
  };
}

function addShop(world: World, juju: JujuSandbox): ModelBuilder {
  const { below, chance } = dice(world);
  const model = juju.addModel("maas", "shop");
  model.deploy("db", { units: 1 + below(2), storageGiB: chance(0.6) ? 10 : undefined, peers: chance(0.5) });
  model.deploy("web", { to: chance(0.3) ? model.addMachine(model.addMachine().id).id : undefined });
  model.relate("web", "db");
  return model;
}

/** A model beside another owner's namesake. It may be blocked, protected, or hold storage that Juju 4 would destroy. */
function wholeModel(world: World): GeneratedWorld {
  const { chance, pick } = dice(world);
  const juju = controllers(world);
  const { version } = juju.controller("maas");
  const model = addShop(world, juju);
  const { state } = model;
  juju.addModel("maas", "shop", { owner: "ops" }).deploy("db");
  const [blocked, unlock, guarded, volumes, keeps] = [chance(0.3), chance(0.7), chance(0.1), chance(0.6), chance(0.1)];
  if (blocked) state.blocks.set(pick(["BlockDestroy", "BlockRemove"] as const), "freeze");
  if (guarded) state.config["teardown-protect"] = "true";
  const refused =
    guarded || keeps || (blocked && !unlock) || (version === "4.0.12" && state.storage.size > 0 && !volumes);
  const keep = keeps ? ["juju@maas:application/admin/shop/db"] : undefined;
  return {
    clouds: [juju],
    request: { targets: [addressOf(state)], unlock, keep, include: volumes ? ["volumes"] : [] },
    mustGo: new Set(refused ? [] : uidsOf(state)),
    mayGo: new Set(),
    refused,
    meddling: refused
      ? []
      : [
          {
            name: "someone else removes an application",
            anyTime: true,
            happen() {
              const web = state.applications.get("web");
              if (web && exists(state)) juju.removal.destroy(state, web);
            },
          },
        ],
  };
}

/** One application, whose neighbour and whose volumes stay unless they are included. */
function oneApplication(world: World): GeneratedWorld {
  const { chance } = dice(world);
  const juju = controllers(world);
  const { state } = addShop(world, juju);
  const volumes = chance(0.5);
  const units = [...state.units.values()].filter((unit) => unit.application === "db");
  const doomed = [
    state.applications.get("db")!,
    ...units,
    ...units.map((unit) => state.machines.get(unit.machine!)!),
    ...state.relations.values(),
    ...(volumes ? state.storage.values() : []),
  ];
  return {
    clouds: [juju],
    request: { targets: ["juju:application/admin/shop/db"], include: volumes ? ["volumes"] : [] },
    mustGo: new Set(doomed.map(({ uid }) => uid)),
    mayGo: new Set(),
    meddling: [],
  };
}

export const generators: WorldGenerator[] = [crossModel, wholeModel, oneApplication];
