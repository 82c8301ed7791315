import { defineProvider, type Provider, type Runtime } from "../../src/model/index.ts";
import { type HeededFlags, heeding } from "../common/heeded-flags.ts";
import { JujuClient } from "./api/client.ts";
import {
  type ClientStore,
  type ControllerConfig,
  currentController,
  readClientStore,
  storeOfOptions,
} from "./api/config.ts";
import { checkController } from "./doctor/check.ts";
import { application } from "./kinds/application.ts";
import { block } from "./kinds/block.ts";
import { machine } from "./kinds/machine.ts";
import { model } from "./kinds/model.ts";
import { offer } from "./kinds/offer.ts";
import { relation } from "./kinds/relation.ts";
import { saas } from "./kinds/saas.ts";
import { storage } from "./kinds/storage.ts";
import { unit } from "./kinds/unit.ts";
import { modelTags } from "./models/guards.ts";
import { inventories } from "./models/instances.ts";
import { describedModels, seesAllModels } from "./models/listing.ts";

export type { ControllerConfig } from "./api/config.ts";

export interface JujuOptions {
  /** By name. The first is the default scope. Default: those in the Juju client's own files. */
  readonly controllers?: Readonly<Record<string, ControllerConfig>>;
  /**
   * Whether a plan is blocked while EC2 or OpenStack cannot be asked if an instance or a volume is protected.
   * Default: true, unless the variable `TEARDOWN_JUJU_CHECK_CLOUD` is `false`.
   */
  readonly checkCloud?: boolean;
}

// Forcing one of these may end in forcing a dying model, with its machines and its storage.
const AS_A_RELATION = ["--unlock", "--assume-fenced", "--include volumes"] as const;

const HEEDED_FLAGS: HeededFlags = {
  model: "all",
  application: "all",
  unit: "all",
  machine: "all",
  storage: "all",
  offer: AS_A_RELATION,
  relation: AS_A_RELATION,
  saas: AS_A_RELATION,
};

/** Juju 2.9, 3, 4 and JAAS. A scope is a controller's name. */
export function juju({ controllers, checkCloud }: JujuOptions = {}): Provider {
  const storeOf = (runtime: Runtime): ClientStore =>
    controllers ? storeOfOptions(controllers) : readClientStore(runtime);
  return defineProvider<JujuClient>({
    name: "juju",
    kinds: heeding(HEEDED_FLAGS, [model, offer, relation, saas, application, unit, machine, storage, block]),
    ignores: ["--drop-finalizer", "--max-unavailable", "--fence-command", "--include pods", "--volume"],
    defaultScope: (runtime) => currentController(storeOf(runtime)),
    async connect(scope, runtime) {
      const mustCheckCloud = checkCloud ?? runtime.env.TEARDOWN_JUJU_CHECK_CLOUD?.toLowerCase() !== "false";
      const client = new JujuClient(runtime, storeOf(runtime), scope, mustCheckCloud);
      const login = await client.own.login().catch((error: unknown) => {
        client.close();
        throw error;
      });
      const { result, description } = login;
      const user = result["user-info"].identity.replace(/^user-/, "");
      const sight = seesAllModels(login) ? "" : `, among the models that ${user} may see`;
      const id = result["controller-tag"].replace(/^controller-/, "");
      return {
        client,
        identity: {
          id,
          label: `controller ${scope} (Juju ${result["server-version"]})${sight}`,
          user,
          source: description,
        },
        inventories,
        tagsInUse: async (_keys, _kinds, context) =>
          Promise.all((await describedModels(context)).map((each) => modelTags(context, each))),
        check: () => checkController(client.own),
        release: () => client.close(),
      };
    },
  });
}
