import http from "node:http";
import https from "node:https";
import { type AddressInfo, connect, type Server } from "node:net";
import { onTestFinished } from "vitest";
import { makeCertificates } from "../../sandbox/juju/certificate.ts";

/** The only name in the server's certificate. Nothing resolves it: the proxy joins every tunnel to that server. */
export const TUNNELLED_HOST = "juju-apiserver";

async function listen(server: Server) {
  await new Promise<void>((resolve) => server.listen(0, "127.0.0.1", resolve));
  onTestFinished(() => void server.close());
  return (server.address() as AddressInfo).port;
}

/** A TLS server with an authority of its own, behind a CONNECT proxy. Both are on loopback. */
export async function tunnelTo(reply: string) {
  const { ca, cert, key } = makeCertificates("tunnel");
  const received: http.IncomingHttpHeaders[] = [];
  const tunnels: http.IncomingMessage[] = [];
  const server = https.createServer({ cert, key }, ({ headers }, response) => {
    received.push(headers);
    response.end(reply);
  });
  const port = await listen(server);
  const proxy = http.createServer().on("connect", (request, client) => {
    tunnels.push(request);
    const upstream = connect(port, "127.0.0.1", () => {
      client.write("HTTP/1.1 200 OK\r\n\r\n");
      client.pipe(upstream).pipe(client);
    });
    client.on("error", () => upstream.destroy());
    upstream.on("error", () => client.destroy());
  });
  return { ca, port, received, tunnels, proxy: `http://sre:hunter2@127.0.0.1:${await listen(proxy)}` };
}
