import { once } from "node:events";
import { createServer } from "node:http";
import type { AddressInfo } from "node:net";
import type { Registry } from "prom-client";
import { TeardownError } from "../index.ts";
import { messageOf } from "../model/errors.ts";

export interface Probes {
  readonly registry: Registry;
  /** Each lists what is wrong. */
  unhealthy(): readonly string[];
  unready(): readonly string[];
}

type Reply = readonly [status: number, body: string, contentType?: string];

async function answer(path: string | undefined, probes: Probes): Promise<Reply> {
  const verdict = (faults: readonly string[]): Reply =>
    faults.length ? [503, `${faults.join("\n")}\n`] : [200, "ok\n"];
  if (path === "/healthz") return verdict(probes.unhealthy());
  if (path === "/readyz") return verdict(probes.unready());
  if (path === "/metrics") return [200, await probes.registry.metrics(), probes.registry.contentType];
  return [404, "There are /healthz, /readyz and /metrics.\n"];
}

/** Serves metrics and health until `close`. */
export async function serveEndpoints(
  { host, port }: { readonly host: string; readonly port: number },
  probes: Probes,
): Promise<{ port: number; close(): void }> {
  const server = createServer(async (request, response) => {
    const failed = (error: unknown): Reply => [500, `${messageOf(error)}\n`];
    const [status, body, type = "text/plain"] = await answer(request.url?.split("?")[0], probes).catch(failed);
    response.writeHead(status, { "content-type": type }).end(body);
  });
  await once(server.listen(port, host), "listening").catch((error) => {
    throw new TeardownError("cannot-listen", `${messageOf(error)}. Choose another address with --listen.`);
  });
  return { port: (server.address() as AddressInfo).port, close: () => server.close().closeAllConnections() };
}
