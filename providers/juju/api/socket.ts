import type { MessageSocket, Runtime } from "../../../src/model/index.ts";
import { agentFor } from "../../common/agent.ts";

// A controller's certificate bears this name, whatever address is dialled.
const SERVER_NAME = "juju-apiserver";

export async function openSocket(
  runtime: Runtime,
  url: string,
  caCert: string | undefined,
  signal: AbortSignal,
): Promise<MessageSocket> {
  if (runtime.transport) return runtime.transport.socket(url, signal);
  const tls = caCert ? { ca: caCert, servername: SERVER_NAME } : {};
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
