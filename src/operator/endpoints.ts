import { once } from "node:events";
import { createServer, type Server, type ServerResponse } from "node:http";
import { messageOf } from "../kube/errors.ts";
import type { Metrics } from "../findings/metrics.ts";

export interface Address {
  host?: string;
  port: number;
}

function answer(response: ServerResponse, status: number, body: string, type = "text/plain; charset=utf-8"): void {
  response.writeHead(status, { "content-type": type }).end(body);
}

/** `/healthz` stays green through an API outage, since a restart would not help with that. */
export async function serveEndpoints(address: Address, metrics: Metrics, isReady: () => boolean): Promise<Server> {
  const server = createServer((request, response) => {
    switch (request.url?.split("?")[0]) {
      case "/healthz":
        return answer(response, 200, "ok\n");
      case "/readyz":
        return isReady() ? answer(response, 200, "ok\n") : answer(response, 503, "not synced with the cluster yet\n");
      case "/metrics":
        return void metrics.text().then(
          (text) => answer(response, 200, text, metrics.contentType),
          (error: unknown) => answer(response, 500, `${messageOf(error)}\n`),
        );
      default:
        return answer(response, 404, "try /metrics, /healthz or /readyz\n");
    }
  });
  await once(server.listen(address), "listening");
  return server;
}
