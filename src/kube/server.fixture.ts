import { once } from "node:events";
import { createServer, type IncomingHttpHeaders, type ServerResponse } from "node:http";
import type { AddressInfo, Server } from "node:net";
import { text } from "node:stream/consumers";
import { onTestFinished } from "vitest";
import { KubeClient } from "./client.ts";
import type { ClientConfig } from "./config.ts";
import { credentialsOf } from "./credentials.ts";
import type { ClusterEntry, UserEntry } from "./kubeconfig.ts";
import type { TransportOptions } from "./transport.ts";

export interface Seen {
  method?: string;
  path: string;
  query: Record<string, string>;
  headers: IncomingHttpHeaders;
  body: string;
  clientPort?: number;
}

export type Answer = (response: ServerResponse) => void;

export function json(body: unknown, code = 200, headers = {}): Answer {
  return (response) => response.writeHead(code, headers).end(JSON.stringify(body));
}

export function refusal(code: number, message = "refused", headers = {}): Answer {
  return json({ kind: "Status", code, message, reason: "Refused" }, code, headers);
}

export const reset: Answer = (response) => response.destroy();
export const silence: Answer = (response) => response.flushHeaders();

/** Listens on loopback until the test ends, and resolves with the port. */
export async function listen(server: Server): Promise<number> {
  server.on("connection", (socket) => onEnd.push(() => socket.destroy()));
  const onEnd: (() => unknown)[] = [() => server.close()];
  onTestFinished(() => {
    for (const end of onEnd) end();
  });
  await once(server.listen(0, "127.0.0.1"), "listening");
  return (server.address() as AddressInfo).port;
}

export function configOf(cluster: ClusterEntry, user: UserEntry = {}): ClientConfig {
  return { cluster, credentials: credentialsOf(user, cluster, {}) };
}

export function clientOf(cluster: ClusterEntry, user?: UserEntry, options?: TransportOptions): KubeClient {
  const client = new KubeClient(configOf(cluster, user), options);
  onTestFinished(() => client.close());
  return client;
}

/** An API server that gives these answers in turn, and the last one from then on. */
export async function scriptedServer(
  answers: Answer[],
  options?: TransportOptions,
): Promise<{ client: KubeClient; server: string; seen: Seen[] }> {
  const seen: Seen[] = [];
  const port = await listen(
    createServer((request, response) => {
      const { method, headers, socket } = request;
      const { pathname: path, searchParams } = new URL(request.url ?? "", "http://test");
      const query = Object.fromEntries(searchParams);
      text(request).then(
        (body) => {
          seen.push({ method, path, query, headers, body, clientPort: socket.remotePort });
          (answers[seen.length - 1] ?? answers.at(-1))?.(response);
        },
        () => response.destroy(),
      );
    }),
  );
  const server = `http://127.0.0.1:${port}`;
  return { client: clientOf({ server }, { token: "secret" }, options), server, seen };
}
