import http from "node:http";
import https from "node:https";
import { pipeline, type Readable } from "node:stream";
import { createGunzip } from "node:zlib";
import type { HttpRequest, HttpResponse } from "../../../src/model/index.ts";

function responseOf(message: http.IncomingMessage): HttpResponse {
  // The pipeline hands an error on to its last stream, where the reader sees it.
  const gzipped = message.headers["content-encoding"] === "gzip";
  const body: Readable = gzipped ? pipeline(message, createGunzip(), () => {}) : message;
  return {
    status: message.statusCode ?? 0,
    headers: message.headers as Record<string, string>,
    body: body.setEncoding("utf8"),
  };
}

/** Sends one request over the real network. It follows no redirect. */
export function sendOver(
  agent: http.Agent,
  { method, url, headers, body, signal }: HttpRequest,
  credentials: http.OutgoingHttpHeaders = {},
): Promise<HttpResponse> {
  const all = {
    ...headers,
    ...credentials,
    "accept-encoding": "gzip",
    // Node frames a DELETE's body only when it is given the length.
    ...(body !== undefined && { "content-length": Buffer.byteLength(body) }),
  };
  return new Promise((resolve, reject) => {
    (url.startsWith("https:") ? https : http)
      .request(url, { method, signal, agent, headers: all }, (message) => resolve(responseOf(message)))
      .on("error", reject)
      .end(body);
  });
}
