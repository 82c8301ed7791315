import type { World } from "../../../sandbox/core/world.ts";
import { JUJU_LOGINS, JUJU_VERSIONS, JujuSandbox, type ModelBuilder } from "../../../sandbox/juju/index.ts";
import { exists, itemsOf, type Model } from "../../../sandbox/juju/state.ts";
import { Dice } from "../dice.ts";
import type { GeneratedWorld, WorldGenerator } from "../world.ts";

/** Two controllers, each with a release and a login of its own. */
function controllers(world: World): JujuSandbox {
  const dice = new Dice(world.random);
  // One pair of variables holds the client credentials, so only one controller can use them.
  const saved = JUJU_LOGINS.filter((login) => login !== "client-credentials");
  const juju = new JujuSandbox(world, {
    version: { maas: dice.pick(JUJU_VERSIONS), edge: dice.pick(JUJU_VERSIONS) },
    login: { maas: dice.pick(JUJU_LOGINS), edge: dice.pick(saved) },
  });
  for (const controller of ["maas", "edge"].map((name) => juju.controller(name))) {
    controller.superuser = dice.chance(0.7);
    controller.hangsUpOnMissingModel = controller.version === "4.0.12" && dice.chance(0.5);
  }
  return juju;
}

const addressOf = (model: Model) => itemsOf(model)[0]!.address;
const uidsOf = (model: Model) => itemsOf(model).map((item) => item.uid);

/** An offerer, a consumer and a bystander that consumes too. One or both of the first two are destroyed. */
export function crossModel(world: World): GeneratedWorld {
  const dice = new Dice(world.random);
  const juju = controllers(world);
  const offerer = juju.addModel("maas", "default");
  const consumer = juju.addModel(dice.pick(["maas", "edge", "edge"]), "workers");
  const bystander = juju.addModel("edge", "default");
  for (const model of [consumer, bystander]) model.deploy("app");
  for (const name of ["etcd", "vault"].slice(dice.below(2))) {
    offerer.deploy(name, { peers: dice.chance(0.3) });
    const offer = offerer.offer(name);
    for (const model of dice.chance(0.4) ? [consumer, bystander] : [consumer]) {
      model.consume(offer);
      model.relate("app", name);
    }
  }
  const doomed = dice.pick([[consumer], [offerer], [consumer, offerer]]).map(({ state }) => state);
  const force = dice.chance(0.4);
  if (force) juju.removal.losesMessage = ({ id }) => id === 0;
  const twins = doomed.flatMap(({ relations }) => [...relations.values()].flatMap(({ twin }) => twin?.uid ?? []));
  const [first] = consumer.state.relations.values();
  return {
    clouds: [juju],
    // A healthy machine takes up to 25 s. Forcing one leaves an instance that nobody can confirm on this cloud.
    request: { targets: doomed.map(addressOf), forceAfter: force ? "30s" : undefined },
    mustGo: new Set([...doomed.flatMap(uidsOf), ...twins]),
    mayGo: new Set(),
    meddling: [
      {
        name: "someone else removes a relation",
        happen: () => void (consumer.state.relations.has(first!.id) && juju.removal.destroy(consumer.state, first!)),
      },
    ],
  };
}

function addShop(world: World, juju: JujuSandbox): ModelBuilder {
  const dice = new Dice(world.random);
  const model = juju.addModel("maas", "shop", { cloud: dice.chance(0.2) ? "azure" : undefined });
  model.deploy("db", {
    units: 1 + dice.below(2),
    storageGiB: dice.chance(0.6) ? 10 : undefined,
    peers: dice.chance(0.5),
  });
  model.deploy("web", { to: dice.chance(0.3) ? model.addMachine(model.addMachine().id).id : undefined });
  model.relate("web", "db");
  return model;
}

/** A model beside another owner's namesake. It may be blocked, protected, or hold storage that cannot be kept. */
function wholeModel(world: World): GeneratedWorld {
  const dice = new Dice(world.random);
  const juju = controllers(world);
  const { version } = juju.controller("maas");
  const model = addShop(world, juju);
  const { state } = model;
  juju.addModel("maas", "shop", { owner: "ops" }).deploy("db");
  const [blocked, unlock, guarded, volumes, keeps] = [
    dice.chance(0.3),
    dice.chance(0.7),
    dice.chance(0.1),
    dice.chance(0.6),
    dice.chance(0.1),
  ];
  if (blocked) state.blocks.set(dice.pick(["BlockDestroy", "BlockRemove"] as const), "freeze");
  if (guarded) state.config["teardown-protect"] = "true";
  const refused =
    guarded ||
    keeps ||
    (blocked && !unlock) ||
    ((version === "4.0.12" || state.cloud === "azure") && state.storage.size > 0 && !volumes);
  const keep = keeps ? ["juju@maas:application/admin/shop/db"] : undefined;
  return {
    clouds: [juju],
    request: {
      targets: [addressOf(state)],
      unlock,
      keep,
      include: [...(volumes ? (["volumes"] as const) : []), "hidden"],
    },
    mustGo: new Set(refused ? [] : uidsOf(state)),
    mayGo: new Set(),
    refused,
    meddling: refused
      ? []
      : [
          {
            name: "someone else removes an application",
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
  const dice = new Dice(world.random);
  const juju = controllers(world);
  const { state } = addShop(world, juju);
  const volumes = dice.chance(0.5);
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
    meddling: [
      {
        name: "someone protects the application",
        happen() {
          const db = state.applications.get("db");
          if (!db || db.dying) return;
          state.annotations.set("application-db", { "teardown-protect": "true" });
          return { spared: [db.uid], obstacle: db.uid };
        },
      },
    ],
  };
}

/** One half of a relation, or the offer, whose other half is in a model that stays. */
function oneRelation(world: World): GeneratedWorld {
  const dice = new Dice(world.random);
  const juju = controllers(world);
  const [offerer, consumer] = [juju.addModel("maas", "default"), juju.addModel("edge", "workers")];
  offerer.deploy("etcd");
  consumer.deploy("app");
  const offer = offerer.offer("etcd");
  consumer.consume(offer);
  const half = consumer.relate("app", "etcd");
  const chosen = dice.pick([half, half.twin!, offer]);
  const force = dice.chance(0.4);
  if (force) juju.removal.losesMessage = () => true;
  const target = juju.items().find(({ uid }) => uid === chosen.uid)!.address;
  return {
    clouds: [juju],
    request: { targets: [target], forceAfter: force ? "20s" : undefined },
    mustGo: new Set([chosen.uid, half.uid, half.twin!.uid]),
    mayGo: new Set(),
    meddling: [],
  };
}

export const generators: WorldGenerator[] = [crossModel, wholeModel, oneApplication, oneRelation];
