import { plural } from "../../src/model/text.ts";
import { isAdmin, modelSummary, offerDetails } from "./replies.ts";
import { checkBlocks, denied, forceAfterMs, forEach, listIn, type Params, type Rpc, RpcError } from "./rpc.ts";
import { backingOf, connectionsOf, isJaas, type Offer, pathOf, urlOf, where } from "./state.ts";
import { canRelease } from "./storage.ts";
import { isJuju4 } from "./versions.ts";

function listModels({ controller, params, version, omits, world }: Rpc): object {
  if (params.all && !controller.superuser && isJuju4(controller)) throw denied();
  const visible = where(
    controller.models,
    (model) => model.access !== "none" || (params.all && controller.superuser && !isJaas(controller)),
  );
  const listed = omits ? world.omitOne(visible, (model) => model.uid) : visible;
  const results = listed.map((model) =>
    model.summaryError
      ? { error: { message: model.summaryError, code: "" } }
      : { result: modelSummary(model, version) },
  );
  return { results };
}

function destroyModel(rpc: Rpc, params: Params): void {
  const { controller, removal } = rpc;
  const model = controller.models.get(String(params["model-tag"]).replace(/^model-/, ""));
  if (!model) throw new RpcError(`model "${params["model-tag"]}" not found`, "not found");
  rpc.targets.push(pathOf(model));
  if (!isAdmin(model)) throw denied();
  checkBlocks(model, "BlockDestroy");
  if (model.isController)
    throw new RpcError(`hosting ${plural(controller.models.size - 1, "other model")}`, "controller has hosted models");
  const ignoresChoices = isJuju4(controller);
  const destroysStorage = ignoresChoices || params["destroy-storage"];
  const hasStorage = where(model.storage, backingOf).length > 0;
  if (destroysStorage === false && hasStorage && !canRelease(model) && !params.force)
    throw new RpcError(`storage provider "${model.cloud}" does not support releasing storage`);
  if (destroysStorage === undefined && hasStorage) {
    const message = "failed to destroy model: model contains persistent storage";
    throw new RpcError(message, "controller/model has persistent storage");
  }
  model.destroysStorage = destroysStorage;
  removal.destroy(model, model, forceAfterMs(rpc, params));
  if (params.force && typeof params.timeout === "number" && !ignoresChoices)
    removal.abandonAfter(model, params.timeout / 1e6);
}

function listOffers({ controller, params, version, omits, world }: Rpc): object {
  const filters = listIn(params, "Filters");
  if (filters.length === 0) throw new RpcError("at least one offer filter is required");
  const offers = filters.flatMap((filter): Offer[] => {
    const path = `${filter[version >= 6 ? "model-qualifier" : "owner-name"] || "admin"}/${filter["model-name"]}`;
    const [model] = where(controller.models, (each) => pathOf(each) === path);
    if (!model) throw new RpcError(`model "${path}" not found`, "not found");
    if (!isAdmin(model)) throw denied();
    return [...model.offers.values()];
  });
  const all = offers.flatMap(connectionsOf);
  const listed = omits ? world.omitOne(all, (relation) => relation.uid) : all;
  return {
    results: offers.map((offer) =>
      offerDetails(
        offer,
        listed.filter((relation) => relation.offer === offer),
      ),
    ),
  };
}

/** Unlike every other removal, it checks no block. */
function destroyOffer({ controller, params, removal, targets }: Rpc, url: string): void {
  targets.push(url);
  const [offer] = [...controller.models.values()].flatMap(({ offers }) => where(offers, (each) => urlOf(each) === url));
  const isFour = isJuju4(controller);
  if (!offer) throw isFour ? new RpcError("offer not found") : new RpcError(`offer "${url}" not found`, "not found");
  if (!isAdmin(offer.model)) throw denied();
  const count = connectionsOf(offer).length + offer.phantomConnections;
  if (count > 0 && !params.force) {
    throw new RpcError(
      isFour
        ? `cannot delete offer "${offer.uid}", it has ${count} connections`
        : `cannot delete application offer "${offer.name}": offer has ${plural(count, "relation")}`,
    );
  }
  removal.destroy(offer.model, offer, params.force ? 0 : undefined);
}

/** The methods of the `/api` socket. */
export const CONTROLLER_METHODS: Readonly<Record<string, (rpc: Rpc) => object>> = {
  "Pinger.Ping": () => ({}),
  "ModelManager.ListModelSummaries": listModels,
  "ModelManager.DestroyModels": (rpc) => forEach(rpc, "models", (params) => destroyModel(rpc, params)),
  "ApplicationOffers.ListApplicationOffers": listOffers,
  "ApplicationOffers.DestroyOffers": (rpc) => forEach<string>(rpc, "offer-urls", (url) => destroyOffer(rpc, url)),
};
