export interface HttpRequest {
  readonly method: string;
  readonly url: string;
  /** Names are lower case. */
  readonly headers: Readonly<Record<string, string>>;
  readonly body?: string;
  readonly signal?: AbortSignal;
}

export interface HttpResponse {
  readonly status: number;
  /** Names are lower case. */
  readonly headers: Readonly<Record<string, string>>;
  /** A stream only for a watch. */
  readonly body: string | AsyncIterable<string>;
}

/** One end of a websocket that carries text. */
export interface MessageSocket {
  send(message: string): void;
  close(): void;
  onMessage(listener: (message: string) => void): void;
  onClose(listener: () => void): void;
}

/** Stands in for the network. Without one, each provider uses its own client. */
export interface Transport {
  http(request: HttpRequest): Promise<HttpResponse>;
  socket(url: string, signal?: AbortSignal): Promise<MessageSocket>;
}
