import type { z } from "zod";
import { CloudError, type JsonObject, type MessageSocket, printable } from "../../../src/model/index.ts";
import { CONNECTION_LOST, refusal } from "./errors.ts";
import { envelope } from "./replies.ts";

type Envelope = z.infer<typeof envelope>;

export function parseReply<T>(action: string, schema: z.ZodType<T>, response: unknown): T {
  const parsed = schema.safeParse(response ?? {});
  if (parsed.success) return parsed.data;
  const where = printable(parsed.error.issues[0]?.path.join(".") ?? "");
  throw new CloudError("fatal", `${action}: the reply is not as Juju's API describes it, at "${where}"`, {
    code: "bad-reply",
  });
}

function failureOf(action: string, reply: Envelope): CloudError {
  const code = reply["error-code"];
  if (code !== "redirection required") return refusal(action, { message: reply.error, code });
  const elsewhere = printable(reply["error-info"]?.["controller-alias"] || "another controller");
  const message = `The model is now hosted by ${elsewhere}. Register that controller with juju, and name it in the address.`;
  return new CloudError("fatal", message, { code });
}

/** Requests and their replies on one websocket. Once it closes, every call on it fails as `transient`. */
export class RpcSocket {
  readonly #socket: MessageSocket;
  readonly #pending = new Map<number, (reply: Envelope | undefined) => void>();
  // Id 0 selects an obsolete format.
  #nextId = 1;
  #open = true;

  constructor(socket: MessageSocket) {
    this.#socket = socket;
    socket.onMessage((message) => this.#receive(message));
    socket.onClose(() => this.close());
  }

  get isOpen(): boolean {
    return this.#open;
  }

  async send(action: string, version: number, params: JsonObject, signal: AbortSignal): Promise<unknown> {
    const [type, request] = action.split(".");
    const id = this.#nextId++;
    // A socket that has let a call run out of time is not trusted with another.
    const abandon = (): void => this.close();
    signal.addEventListener("abort", abandon);
    const reply = await new Promise<Envelope | undefined>((resolve) => {
      if (!this.#open || signal.aborted) return resolve(undefined);
      this.#pending.set(id, resolve);
      this.#socket.send(JSON.stringify({ "request-id": id, type, version, request, params }));
    });
    signal.removeEventListener("abort", abandon);
    if (!reply) {
      const why = signal.aborted ? "no reply by the deadline" : "the connection closed before the reply";
      throw new CloudError("transient", `${action}: ${why}`, { code: CONNECTION_LOST });
    }
    if (reply.error) throw failureOf(action, reply);
    return reply.response;
  }

  close(): void {
    if (!this.#open) return;
    this.#open = false;
    this.#socket.close();
    for (const settle of this.#pending.values()) settle(undefined);
    this.#pending.clear();
  }

  #receive(message: string): void {
    let reply: Envelope;
    try {
      reply = envelope.parse(JSON.parse(message));
    } catch {
      this.close();
      return;
    }
    this.#pending.get(reply["request-id"])?.(reply);
    this.#pending.delete(reply["request-id"]);
  }
}
