import type { ConnectionOptions } from "node:tls";
import type { MessageSocket, Runtime } from "../../../src/model/index.ts";
import { agentFor } from "../../common/agent.ts";
import type { Registration } from "./config.ts";

// A controller's certificate bears this name, whatever address is dialled.
const SERVER_NAME = "juju-apiserver";

const CERTIFICATE_FAULT = /CERT|SIGNATURE/;

export async function openSocket(
  runtime: Runtime,
  url: string,
  { caCert, publicHostname }: Registration,
  signal: AbortSignal,
): Promise<MessageSocket> {
  if (runtime.transport) return runtime.transport.socket(url, signal);
  const publicly = (): Promise<MessageSocket> =>
    connect(runtime, url, publicHostname ? { servername: publicHostname } : {}, signal);
  if (!caCert) return publicly();
  return connect(runtime, url, { ca: caCert, servername: SERVER_NAME }, signal).catch((error) => {
    if (!publicHostname || !CERTIFICATE_FAULT.test(error.code)) throw error;
    // As in juju, the first fault is the one to report.
    return publicly().catch(() => Promise.reject(error));
  });
}

async function connect(
  runtime: Runtime,
  url: string,
  tls: ConnectionOptions,
  signal: AbortSignal,
): Promise<MessageSocket> {
  const [{ WebSocket }, agent] = await runtime.io(
    Promise.all([import("ws"), agentFor(new URL(url), runtime.env, tls)]),
  );
  signal.throwIfAborted();
  const socket = new WebSocket(url, { agent, followRedirects: false });
  const close = (): void => socket.terminate();
  signal.addEventListener("abort", close);
  socket.on("close", () => agent.destroy());
  try {
    // The error listener stays, since ws throws an error that nobody listens for.
    await new Promise((resolve, reject) => socket.once("open", resolve).on("error", reject));
  } finally {
    signal.removeEventListener("abort", close);
  }
  return {
    send: (message) => socket.send(message),
    close,
    onMessage: (listener) => void socket.on("message", (data) => listener(String(data))),
    onClose: (listener) => void socket.on("close", listener),
  };
}
