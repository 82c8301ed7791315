import { openstack } from "../../providers/openstack/index.ts";
import { connectInProcess } from "../../sandbox/core/in-process.ts";
import { OpenStackSandbox } from "../../sandbox/openstack/index.ts";
import type { TeardownOptions } from "../../src/index.ts";
import type { HttpRequest, HttpResponse } from "../../src/model/index.ts";
import { engineOn, virtualWorld } from "../support/engine.ts";

export const AUTH_URL = "https://openstack.invalid:8443/identity";
export type Meddle = (request: HttpRequest, pass: () => Promise<HttpResponse>) => Promise<HttpResponse>;

/** The sandbox behind a meddling proxy, and with other credentials. */
export function behind(meddle: Meddle = (_, pass) => pass(), options: Partial<TeardownOptions> = {}, pageSize = 1000) {
  const world = virtualWorld();
  const cloud = new OpenStackSandbox(world, { pageSize });
  const inner = connectInProcess(world, [cloud]).transport;
  const sent: HttpRequest[] = [];
  const http = (request: HttpRequest) => {
    sent.push(request);
    return meddle(request, () => inner.http(request));
  };
  const engine = engineOn(world, [cloud], [openstack()], { transport: { ...inner, http }, ...options });
  const identify = (name = "openstack") => engine.clock.run(engine.teardown.identify(name));
  return { ...engine, world, cloud, sent, identify };
}

export const configured = (env: Record<string, string>, files: Record<string, string> = {}, meddle?: Meddle) =>
  behind(meddle, { env, readFile: (path) => files[path] });
