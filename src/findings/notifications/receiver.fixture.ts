import { once } from "node:events";
import http from "node:http";
import https from "node:https";
import type { AddressInfo } from "node:net";
import { text } from "node:stream/consumers";

export interface Received {
  url: string;
  headers: http.IncomingHttpHeaders;
  body: string;
}

export interface LoopbackReceiver {
  origin: string;
  requests: Received[];
  close: () => void;
}

/** A webhook on this host that keeps what it is sent. */
export async function startReceiver(
  answer: (response: http.ServerResponse, request: Received) => unknown = (response) => response.end(),
  tls?: https.ServerOptions,
): Promise<LoopbackReceiver> {
  const requests: Received[] = [];
  const listener: http.RequestListener = (incoming, response) =>
    void text(incoming).then((body) => {
      const request = { url: incoming.url ?? "", headers: incoming.headers, body };
      requests.push(request);
      answer(response, request);
    });
  const server = tls ? https.createServer(tls, listener) : http.createServer(listener);
  await once(server.listen(0, "127.0.0.1"), "listening");
  const origin = `${tls ? "https" : "http"}://127.0.0.1:${(server.address() as AddressInfo).port}`;
  return { origin, requests, close: () => server.close().closeAllConnections() };
}
