// The HTTP under the Kubernetes client, the registry client and the webhooks. What may be sent, and what is sent
// again, is for them to say.
import http from "node:http";
import https from "node:https";
import type { ConnectionOptions } from "node:tls";
import { HttpProxyAgent } from "http-proxy-agent";
import { HttpsProxyAgent } from "https-proxy-agent";
import { onAbort, type Signals } from "./abort.ts";

/** The code of a reset on a pooled connection, which the server most likely closed before it saw the request. */
export const STALE_SOCKET = "connection closed while idle";
const RETRY_AFTER_MS = { unstated: 10_000, min: 1_000, max: 3_600_000 };

/** Its message may name the host, and holds nothing else of a request or a response. */
export class HttpError extends Error {
  constructor(
    readonly kind: "AddressRefused" | "Connection" | "Timeout" | "Closed",
    message: string,
    options?: ErrorOptions,
  ) {
    super(message, options);
  }
}

/** A failure of the connection itself, with Node's code for it. */
export class ConnectionError extends HttpError {
  constructor(
    host: string,
    readonly code: string,
    cause?: unknown,
  ) {
    const problem = /CERT|SIGNATURE/.test(code) ? "failed TLS verification" : "could not be reached";
    super("Connection", `${host} ${problem} (${code})`, { cause });
  }
}

export function errorCode(error: unknown): string {
  if (!(error instanceof Error)) return "unknown error";
  return "code" in error && typeof error.code === "string" ? error.code : error.name;
}

export interface AgentOptions {
  pool?: http.AgentOptions;
  /** For the server, also when it is reached through a proxy. */
  tls?: https.AgentOptions;
  /** An HTTP or HTTPS proxy, or the agent for one of another kind. */
  proxy?: URL | http.Agent;
  /** Hangs up on an HTTP or HTTPS proxy. */
  signal?: AbortSignal;
}

export function createAgent({ protocol }: URL, { pool, tls, proxy, signal }: AgentOptions): http.Agent {
  const secure = protocol === "https:";
  if (!proxy) return secure ? new https.Agent({ ...pool, ...tls }) : new http.Agent(pool);
  const agent = proxy instanceof URL ? new (secure ? HttpsProxyAgent : HttpProxyAgent)(proxy, { signal }) : proxy;
  // A proxy agent's constructor takes the settings for the proxy; Node passes `options` on to the far end.
  return Object.assign(agent, { ...pool, protocol, options: { ...pool, ...tls, path: undefined } });
}

export interface SendOptions
  extends Omit<https.RequestOptions, "agent" | "signal">,
    Pick<ConnectionOptions, "secureContext"> {
  /** Is given a signal that aborts if the request fails. */
  agent: (failed: AbortSignal) => http.Agent;
  body?: string | Buffer;
  /** The reason of the first to abort becomes the request's error. */
  signals: Signals;
  timeoutMs: number;
  /** Asked up to the moment at which the first byte leaves. An error from it ends the request unsent. */
  veto?: () => Error | undefined;
}

export interface Exchange {
  /** Must be read to its end, or destroyed. Its reader meets any later failure, however late it starts. */
  response: http.IncomingMessage;
  /** Runs on until the response closes, unless the caller clears or refreshes it. */
  timer: NodeJS.Timeout;
  /** What the timer does. */
  timeOut: () => void;
  /** Set where a proxy refused the tunnel, so that the response is the proxy's own. */
  proxyRefusal?: number;
}

/** Sends one request, once, and resolves when the response's headers have come. */
export function send(url: URL, { agent, body, signals, timeoutMs, veto, ...options }: SendOptions): Promise<Exchange> {
  return new Promise((resolve, reject) => {
    for (const signal of signals) signal?.throwIfAborted();
    const vetoed = veto?.();
    if (vetoed) throw vetoed;
    const failed = new AbortController();
    const secure = url.protocol === "https:";
    const request = (secure ? https : http).request(url, { ...options, agent: agent(failed.signal) });
    let response: http.IncomingMessage | undefined;
    let proxyRefusal: number | undefined;

    const fail = (reason: unknown): void => {
      release();
      // A request that has no socket yet emits nothing when destroyed, so the promise is settled here.
      reject(reason);
      (response ?? request).destroy(reason as Error);
      failed.abort(reason);
    };
    const timeOut = (): void => fail(new HttpError("Timeout", `${url.host} did not answer in time`));
    const timer = setTimeout(timeOut, timeoutMs);
    const stopListening = onAbort(signals, fail);
    const release = (): void => {
      clearTimeout(timer);
      stopListening();
    };
    const askVeto = (): void => {
      const late = veto?.();
      if (late) fail(late);
    };

    // Other code runs before the request has its socket, and on a new one it leaves only after the handshake.
    request.once("socket", (socket) => {
      if (!request.reusedSocket) socket.prependOnceListener(secure ? "secureConnect" : "connect", askVeto);
      askVeto();
    });
    request.on("proxyConnect", ({ statusCode }: { statusCode: number }) => {
      if (statusCode !== 200) proxyRefusal = statusCode;
    });
    request.on("error", (error) => {
      if (response?.complete) return;
      const code = request.reusedSocket && errorCode(error) === "ECONNRESET" ? STALE_SOCKET : errorCode(error);
      fail(error instanceof HttpError ? error : new ConnectionError(url.host, code, error));
    });
    request.on("response", (message) => {
      response = message.on("error", release).on("close", release);
      resolve({ response, timer, timeOut, proxyRefusal });
    });
    request.end(body);
  });
}

/** Undefined for a body of more than `maxBytes`, whose rest is not read. */
export async function readBody(body: AsyncIterable<Buffer>, maxBytes: number): Promise<Buffer | undefined> {
  const chunks: Buffer[] = [];
  let size = 0;
  for await (const chunk of body) {
    size += chunk.length;
    if (size > maxBytes) return undefined;
    chunks.push(chunk);
  }
  return Buffer.concat(chunks, size);
}

/** The wait that a Retry-After asks for, in seconds or as a date. Some services send a fraction. */
export function retryAfterMs(header: string | undefined, now: number): number | undefined {
  const text = header?.trim() ?? "";
  const waitMs = /^\d+(\.\d+)?$/.test(text) ? Math.ceil(Number(text)) * 1000 : Date.parse(text) - now;
  return Number.isNaN(waitMs) ? undefined : Math.max(0, waitMs);
}

/** For a server that is not trusted to ask for a sensible wait. */
export function boundedRetryAfterMs(header: string | undefined, now: number): number {
  const { unstated, min, max } = RETRY_AFTER_MS;
  return Math.min(Math.max(retryAfterMs(header, now) ?? unstated, min), max);
}
