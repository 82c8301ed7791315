// Juju controllers that speak the websocket API. Shapes follow Juju's published schemas; behaviour follows a reading
// of its source, and has not been compared with a live controller.
//
// Not simulated:
// - any call that deploys, configures or watches; removing a relation by its endpoints; detaching storage
// - getting a discharge or a token, and a macaroon's cryptography; users other than `admin`; high availability
// - JAAS, beyond its logins and its list of models; a port-forward
// - hooks, beyond a delay and one that has failed; suspended relations; a filesystem on top of a volume
// - the delay before a SAAS entry reads `terminated`; deleting what has a model's tag and no record
// Where versions differ it is the pessimist: an orphaned connection holds a dying model until it is forced.
import { stringify } from "yaml";
import type { ClientConfig, Endpoint, Item, SimulatedCloud } from "../core/cloud.ts";
import type { Infrastructure } from "../core/infrastructure.ts";
import { randomHex, randomUuid } from "../core/random.ts";
import type { Survey } from "../core/survey.ts";
import type { World } from "../core/world.ts";
import type { KubernetesSandbox } from "../kubernetes/index.ts";
import { ModelBuilder } from "./builder.ts";
import { type Certificates, makeCertificates } from "./certificate.ts";
import { clusterOf } from "./cluster.ts";
import { Connection, type Reply, type Request } from "./connection.ts";
import { loginEnv, loginFiles } from "./logins.ts";
import { Removal } from "./removal.ts";
import { type Controller, isJaas, itemsOf, type JujuLogin, type Model } from "./state.ts";
import { surveyModel } from "./survey.ts";
import type { JujuVersion } from "./versions.ts";

export type { ModelBuilder } from "./builder.ts";
export { JUJU_LOGINS, type JujuLogin } from "./state.ts";
export { JUJU_VERSIONS, type JujuVersion } from "./versions.ts";

const LOGIN_LASTS_MS = 24 * 3_600_000;

export interface JujuSandboxOptions {
  /** The first is the current one. Default: `maas` and `edge`. */
  readonly controllers?: readonly string[];
  /** For all controllers, or for each by name. Default: 3.6.14. */
  readonly version?: JujuVersion | Readonly<Record<string, JujuVersion>>;
  /** For all controllers, or for each by name. At most one can have `client-credentials`. Default: `password`. */
  readonly login?: JujuLogin | Readonly<Record<string, JujuLogin>>;
  /** The cloud in which machines and volumes are made. Default: none. */
  readonly infrastructure?: Infrastructure;
  /** That cloud's region. Default: `eu-west-1`. */
  readonly region?: string;
}

export interface ModelOptions {
  /** Default: `admin`. */
  readonly owner?: string;
  /** `caas` is a Kubernetes model, which has no machines. Default: `iaas`. */
  readonly type?: Model["type"];
  /** Juju's name for the type of cloud, such as `azure` or `lxd`. Default: that of `infrastructure`, or `gce`. */
  readonly cloud?: string;
  /** Where a Kubernetes model has its namespace. Its units get no pods here. Default: a cluster that is not simulated. */
  readonly cluster?: KubernetesSandbox;
}

/**
 * ```ts
 * const juju = new JujuSandbox(world);
 * const offerer = juju.addModel("maas", "default");
 * offerer.deploy("etcd", { units: 3, storageGiB: 10 });
 * const consumer = juju.addModel("edge", "k8s-worker");
 * consumer.deploy("worker");
 * consumer.consume(offerer.offer("etcd"));
 * consumer.relate("worker", "etcd");
 * ```
 */
export class JujuSandbox implements SimulatedCloud {
  readonly endpoints: readonly Endpoint[];
  /** Removes things as another operator would, and can lose what travels between the controllers. */
  readonly removal: Removal;
  /** Sees each request with its reply. */
  onExchange: ((request: Request, reply: Reply, controller: Controller) => void) | undefined;
  readonly #world: World;
  readonly #options: JujuSandboxOptions;
  readonly #controllers = new Map<string, Controller>();
  readonly #certificates = new Map<string, Certificates>();
  readonly #connections = new Set<Connection>();

  constructor(world: World, options: JujuSandboxOptions = {}) {
    this.#world = world;
    this.#options = options;
    this.removal = new Removal(world, ({ uid, controller }) => {
      // Only 3.5.5 to 3.6 do this.
      if (controller.version !== "3.6.14") return;
      for (const connection of this.#connections) if (connection.modelUuid === uid) connection.close();
    });
    this.endpoints = (options.controllers ?? ["maas", "edge"]).map((name) => this.#addController(name));
  }

  get harm(): readonly string[] {
    return this.removal.harm;
  }

  get openSockets(): number {
    return this.#connections.size;
  }

  /** Live state: set a field to take it down, or to leave it out of the client's files. */
  controller(name: string): Controller {
    const controller = this.#controllers.get(name);
    if (!controller) throw new Error(`the sandbox has no controller named ${name}`);
    return controller;
  }

  addModel(controllerName: string, name: string, options: ModelOptions = {}): ModelBuilder {
    const machinesIn = { aws: "ec2", openstack: "openstack", none: "gce" }[
      this.#options.infrastructure?.provider ?? "none"
    ];
    const { owner = "admin", type = "iaas", cloud = type === "caas" ? "kubernetes" : machinesIn } = options;
    const controller = this.controller(controllerName);
    const isController = controller.models.size === 0;
    const model: Model = {
      ...{ uid: randomUuid(this.#world.random), controller, owner, name, type, isController, access: "admin" },
      infrastructure: isController || type === "caas" ? undefined : this.#options.infrastructure,
      cloud: isController ? "maas" : cloud,
      region: this.#options.region ?? "eu-west-1",
      ...{ applications: new Map(), units: new Map(), machines: new Map(), storage: new Map() },
      ...{ relations: new Map(), offers: new Map(), saas: new Map() },
      ...{ blocks: new Map(), annotations: new Map(), config: {}, next: {}, forgottenClaims: [] },
    };
    model.cluster = options.cluster && clusterOf(options.cluster, model);
    controller.models.set(model.uid, model);
    return new ModelBuilder(this.#world, model);
  }

  survey(into: Survey): void {
    for (const { models } of this.#controllers.values()) for (const model of models.values()) surveyModel(model, into);
  }

  items(): Item[] {
    return [...this.#controllers.values()].flatMap(({ models }) => [...models.values()].flatMap(itemsOf));
  }

  clientConfig(originOf: (endpoint: string) => string, dir: string): ClientConfig {
    const registered = [...this.#controllers.values()].filter((controller) => controller.registered);
    const entries = registered.map((controller) => [
      controller.name,
      {
        uuid: controller.uuid,
        "api-endpoints": [new URL(originOf(`juju-${controller.name}`)).host],
        "ca-cert": this.#certificates.get(controller.name)?.ca,
        "oidc-login": isJaas(controller) || undefined,
      },
    ]);
    const controllers = Object.fromEntries(entries);
    return {
      env: { JUJU_DATA: `${dir}/juju`, ...loginEnv(registered) },
      files: {
        [`${dir}/juju/controllers.yaml`]: stringify({ controllers, "current-controller": registered[0]?.name }),
        ...loginFiles(registered, `${dir}/juju`),
      },
    };
  }

  #addController(name: string): Endpoint {
    const world = this.#world;
    const { version, login } = this.#options;
    const controller: Controller = {
      name,
      uuid: randomUuid(world.random),
      version: (typeof version === "object" ? version[name] : version) ?? "3.6.14",
      login: (typeof login === "object" ? login[name] : login) ?? "password",
      loginExpiresAt: world.clock.now() + LOGIN_LASTS_MS,
      password: `sandbox-${randomHex(world.random, 16)}`,
      models: new Map(),
      ...{ down: false, registered: true, superuser: true },
    };
    this.#controllers.set(name, controller);
    this.addModel(name, "controller").addMachine();
    const onExchange = (request: Request, reply: Reply): void => this.onExchange?.(request, reply, controller);
    return {
      name: `juju-${name}`,
      tls: () => {
        const made = this.#certificates.get(name) ?? makeCertificates(name);
        this.#certificates.set(name, made);
        return { key: made.key, cert: made.cert };
      },
      accept: (path, socket) => {
        const connection = new Connection({ world, removal: this.removal, controller, onExchange }, path, socket);
        this.#connections.add(connection);
        socket.onClose(() => this.#connections.delete(connection));
      },
    };
  }
}
