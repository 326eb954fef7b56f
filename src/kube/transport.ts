import { setMaxListeners } from "node:events";
import http from "node:http";
import https from "node:https";
import { finished } from "node:stream/promises";
import { type Backoff, backoffMs, sleep } from "./backoff.ts";
import type { Connection, Connector } from "./connection.ts";
import { ApiError, errorOfStatus, isStatus, messageOf, type Status, TOO_LARGE, WRITES_BARRED } from "./errors.ts";

export interface ApiRequest {
  method: "GET" | "HEAD" | "POST" | "PUT" | "PATCH" | "DELETE";
  path: string;
  query?: Record<string, string | number | boolean | undefined>;
  body?: unknown;
  contentType?: string;
  /** For a request that changes nothing although it is no GET. */
  repeatable?: boolean;
  maxBytes?: number;
  signal?: AbortSignal;
}

export interface TransportOptions {
  /** Aborting it closes the client. */
  signal?: AbortSignal;
  /** Told of each attempt. `status` is 0 when no answer came. */
  onRequest?: (event: { method: string; status: number }) => void;
  /** For each attempt, from having the credentials to the last byte. No further attempt begins after it. */
  deadlineMs?: number;
  maxResponseBytes?: number;
  /** Asked just before each attempt at a write is sent. */
  mayWrite?: () => boolean;
}

export interface Receiver {
  onOpen?(): void;
  onChunk(chunk: Buffer): void;
}

const DEADLINE_MS = 30_000;
const MAX_RESPONSE_BYTES = 32 * 1024 * 1024;
const MAX_ERROR_BYTES = 256 * 1024;
const MAX_ATTEMPTS = 4;
const RETRY: Backoff = { baseMs: 200, maxMs: 2000 };

/** HTTP to the API server: deadlines, size limits and retries. Every failure is an `ApiError`. */
export class Transport {
  readonly #connector: Connector;
  readonly #options: TransportOptions;
  readonly #closed = new AbortController();

  constructor(connector: Connector, options: TransportOptions) {
    this.#connector = connector;
    this.#options = options;
    setMaxListeners(0, this.#closed.signal);
    if (options.signal?.aborted) this.close();
    options.signal?.addEventListener("abort", () => this.close(), { signal: this.#closed.signal });
  }

  close(): void {
    this.#closed.abort();
    this.#connector.close();
  }

  /** The error for a write at this moment, if writes are barred. */
  writeRefusal(): ApiError | undefined {
    if (this.#options.mayWrite?.() ?? true) return undefined;
    return new ApiError(0, "the write was not sent, since this process is not the leader", { reason: WRITES_BARRED });
  }

  async text(request: ApiRequest): Promise<string> {
    return (await this.answer(request)).body.toString();
  }

  async answer(request: ApiRequest): Promise<{ body: Buffer; headers: http.IncomingHttpHeaders }> {
    const { deadlineMs = DEADLINE_MS, maxResponseBytes = MAX_RESPONSE_BYTES } = this.#options;
    const giveUpAt = performance.now() + deadlineMs;
    let mayRenew = this.#connector.renewsCredentials;
    for (let attempt = 1; ; attempt++) {
      try {
        const limit = request.maxBytes ?? maxResponseBytes;
        return await this.#exchange(request, deadlineMs, async (response) => ({
          body: await readBody(response, limit),
          headers: response.headers,
        }));
      } catch (error) {
        // A write that was not authenticated did not happen.
        if (mayRenew && isStatus(error, 401)) {
          mayRenew = false;
          continue;
        }
        if (attempt >= MAX_ATTEMPTS || !mayRepeat(request, error)) throw error;
        const waitMs = (error.retryAfterMs ?? 0) + backoffMs(attempt, RETRY);
        if (performance.now() + waitMs > giveUpAt) throw error;
        const { signal, release } = this.#lifetimeOf(request);
        await sleep(waitMs, signal);
        release();
      }
    }
  }

  /** One attempt, with no deadline but `silenceMs` between chunks. Resolves when the server ends the answer. */
  stream(request: ApiRequest, silenceMs: number, receiver: Receiver): Promise<void> {
    return this.#exchange(request, silenceMs, async (response, timer) => {
      receiver.onOpen?.();
      // Events cost less than an async iterator, and a busy cluster sends hundreds of chunks a second.
      response.on("data", (chunk: Buffer) => {
        try {
          timer.refresh();
          if (!response.destroyed) receiver.onChunk(chunk);
        } catch (error) {
          response.destroy(error as Error);
        }
      });
      await finished(response);
    });
  }

  async #exchange<T>(
    request: ApiRequest,
    limitMs: number,
    read: (response: http.IncomingMessage, timer: NodeJS.Timeout) => Promise<T>,
  ): Promise<T> {
    const { signal, abort, release } = this.#lifetimeOf(request);
    const unanswered = (error: unknown): never => {
      this.#options.onRequest?.({ method: request.method, status: 0 });
      throw error;
    };
    let timer: NodeJS.Timeout | undefined;
    try {
      signal.throwIfAborted();
      const connection = await this.#connection(signal).catch(unanswered);
      // The deadline starts only now, since a credential plugin may have waited for a person.
      timer = setTimeout(() => abort(`nothing came for ${limitMs / 1000} s`, "Timeout"), limitMs);
      const response = await this.#open(request, connection, signal).catch(unanswered);
      const status = response.statusCode ?? 0;
      this.#options.onRequest?.({ method: request.method, status });
      if (status === 401) connection.discardCredential();
      if (status < 200 || status > 299) throw await refusalOf(status, response);
      return await read(response, timer);
    } catch (error) {
      if (error instanceof ApiError && !signal.aborted) throw error;
      const failure = signal.aborted ? (signal.reason as ApiError) : this.#noAnswer(messageOf(error), "Network", error);
      if (failure.reason !== "Aborted") this.#connector.reset();
      throw failure;
    } finally {
      clearTimeout(timer);
      release();
    }
  }

  /** Other requests may be waiting for the same credential plugin, so the signal ends only this wait. */
  #connection(signal: AbortSignal): Promise<Connection> {
    return new Promise((resolve, reject) => {
      signal.addEventListener("abort", () => reject(signal.reason as ApiError));
      this.#connector.connection().then(resolve, reject);
    });
  }

  #open(request: ApiRequest, connection: Connection, signal: AbortSignal): Promise<http.IncomingMessage> {
    const { agent, headers: credentials } = connection;
    const url = new URL(this.#connector.server + request.path);
    for (const [name, value] of Object.entries(request.query ?? {})) {
      if (value !== undefined && value !== "") url.searchParams.set(name, String(value));
    }
    const body = request.body === undefined ? undefined : Buffer.from(JSON.stringify(request.body));
    const content = body && {
      "Content-Type": request.contentType ?? "application/json",
      "Content-Length": body.length,
    };
    return new Promise((resolve, reject) => {
      // A proxy that hangs does not see the signal.
      signal.addEventListener("abort", () => reject(signal.reason as ApiError));
      signal.throwIfAborted();
      const headers = { ...credentials, Accept: "application/json, */*", ...content };
      const client = url.protocol === "https:" ? https : http;
      const refusal = (): ApiError | undefined => (isRead(request) ? undefined : this.writeRefusal());
      const barred = refusal();
      if (barred) throw barred;
      const outgoing = client.request(url, { method: request.method, agent, headers, signal }, resolve);
      const holdBack = (): void => {
        const late = refusal();
        if (late) outgoing.destroy(late);
      };
      // Other code runs before the request has its socket, and on a new one it leaves only after the handshake.
      outgoing.once("socket", (socket) => {
        if (!outgoing.reusedSocket)
          socket.prependOnceListener(client === https ? "secureConnect" : "connect", holdBack);
        holdBack();
      });
      outgoing.on("error", reject).end(body);
    });
  }

  /** Ends with the client or the caller's signal. On Node 20, `AbortSignal.any` leaks onto signals that live long. */
  #lifetimeOf(request: ApiRequest): Lifetime {
    const controller = new AbortController();
    const abort = (why: string, reason: string): void => controller.abort(this.#noAnswer(why, reason));
    const cancel = (): void => abort("the request was cancelled", "Aborted");
    const sources = request.signal ? [this.#closed.signal, request.signal] : [this.#closed.signal];
    for (const source of sources) source.addEventListener("abort", cancel);
    if (sources.some((source) => source.aborted)) cancel();
    const release = (): void => {
      for (const source of sources) source.removeEventListener("abort", cancel);
    };
    return { signal: controller.signal, abort, release };
  }

  #noAnswer(why: string, reason: string, cause?: unknown): ApiError {
    const { host } = new URL(this.#connector.server);
    return new ApiError(0, `no answer from the API server at ${host}: ${why}`, { reason, cause });
  }
}

interface Lifetime {
  signal: AbortSignal;
  abort: (why: string, reason: string) => void;
  release: () => void;
}

function isRead({ method, repeatable = false }: ApiRequest): boolean {
  return method === "GET" || method === "HEAD" || repeatable;
}

/** Only 429 promises that a write did not happen. */
function mayRepeat(request: ApiRequest, error: unknown): error is ApiError {
  if (!(error instanceof ApiError)) return false;
  if (error.status === 429) return true;
  if (!isRead(request)) return false;
  return error.reason === "Network" || isStatus(error, 500, 502, 503, 504);
}

async function readBody(response: http.IncomingMessage, maxBytes: number): Promise<Buffer> {
  const chunks: Buffer[] = [];
  let size = 0;
  for await (const chunk of response as AsyncIterable<Buffer>) {
    size += chunk.length;
    if (size > maxBytes)
      throw new ApiError(0, `the API server's answer is over ${maxBytes} bytes`, { reason: TOO_LARGE });
    chunks.push(chunk);
  }
  return Buffer.concat(chunks, size);
}

async function refusalOf(code: number, response: http.IncomingMessage): Promise<ApiError> {
  const text = await readBody(response, MAX_ERROR_BYTES).then(String, () => "");
  return errorOfStatus(code, statusIn(text, code), retryAfterMs(response.headers["retry-after"]));
}

/** Proxies, and the API server's own outer layers, answer with text instead of a Status. */
function statusIn(text: string, code: number): Status {
  try {
    const status = JSON.parse(text) as Status;
    return typeof status.message === "string" ? status : {};
  } catch {
    const excerpt = text
      .slice(0, 200)
      .replace(/[\p{Cc}\s]+/gu, " ")
      .trim();
    return excerpt ? { message: `the API server answered ${code}: ${excerpt}` } : {};
  }
}

function retryAfterMs(header = ""): number | undefined {
  const ms = /^\d+$/.test(header) ? Number(header) * 1000 : Date.parse(header) - Date.now();
  return Number.isNaN(ms) ? undefined : Math.max(0, ms);
}
