import { mkdirSync, mkdtempSync, rmSync, writeFileSync } from "node:fs";
import http from "node:http";
import https from "node:https";
import type { AddressInfo, Socket } from "node:net";
import { tmpdir } from "node:os";
import { dirname, join } from "node:path";
import { text } from "node:stream/consumers";
import { type Endpoint, mergeConfigs, type SimulatedCloud } from "./cloud.ts";

export interface Served {
  /** Give these to a child process, or as `env` to `createTeardown`. */
  readonly env: Readonly<Record<string, string>>;
  originOf(endpoint: string): string;
  close(): Promise<void>;
}

async function answer(
  endpoint: Endpoint,
  origin: string,
  request: http.IncomingMessage,
  response: http.ServerResponse,
): Promise<void> {
  const hungUp = new AbortController();
  response.on("close", () => hungUp.abort());
  try {
    const reply = await endpoint.http?.({
      method: request.method ?? "GET",
      url: `${origin}${request.url}`,
      headers: Object.fromEntries(Object.entries(request.headers).map(([name, value]) => [name, String(value)])),
      body: (await text(request)) || undefined,
      signal: hungUp.signal,
    });
    response.writeHead(reply?.status ?? 404, reply?.headers);
    if (typeof reply?.body !== "object") return void response.end(reply?.body);
    response.flushHeaders();
    for await (const chunk of reply.body) response.write(chunk);
    response.end();
  } catch {
    response.destroy();
  }
}

async function listen(endpoint: Endpoint, sockets: Set<Socket>): Promise<{ server: http.Server; origin: string }> {
  const server = endpoint.tls ? https.createServer(endpoint.tls()) : http.createServer();
  await new Promise<void>((resolve) => server.listen(0, "127.0.0.1", resolve));
  const origin = `${endpoint.tls ? "https" : "http"}://127.0.0.1:${(server.address() as AddressInfo).port}`;
  server.on("request", (request, response) => void answer(endpoint, origin, request, response));
  server.on("connection", (socket: Socket) => sockets.add(socket.on("close", () => sockets.delete(socket))));
  if (endpoint.accept) {
    const { WebSocketServer } = await import("ws");
    new WebSocketServer({ server }).on("connection", (socket, request) => {
      socket.on("error", () => socket.terminate());
      endpoint.accept?.(request.url ?? "/", {
        send: (message) => socket.send(message),
        close: () => socket.terminate(),
        onMessage: (listener) => void socket.on("message", (data) => listener(String(data))),
        onClose: (listener) => void socket.on("close", listener),
      });
    });
  }
  return { server, origin };
}

/** Serves the clouds on 127.0.0.1, for clients in other processes. Their world must run on the system clock. */
export async function serveOnLoopback(clouds: readonly SimulatedCloud[]): Promise<Served> {
  const sockets = new Set<Socket>();
  const endpoints = clouds.flatMap((cloud) => cloud.endpoints);
  const listening = await Promise.all(endpoints.map((endpoint) => listen(endpoint, sockets)));
  const originOf = (name: string): string => listening[endpoints.findIndex((each) => each.name === name)]?.origin ?? "";
  const dir = mkdtempSync(join(tmpdir(), "teardown-sandbox-"));
  const { env, files } = mergeConfigs(clouds.map((cloud) => cloud.clientConfig(originOf, dir)));
  for (const [path, content] of Object.entries(files)) {
    mkdirSync(dirname(path), { recursive: true });
    writeFileSync(path, content, { mode: 0o600 });
  }
  return {
    env,
    originOf,
    close: async () => {
      for (const socket of sockets) socket.destroy();
      await Promise.all(listening.map(({ server }) => new Promise((resolve) => server.close(resolve))));
      rmSync(dir, { recursive: true, force: true });
    },
  };
}
