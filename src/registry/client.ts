import { setMaxListeners } from "node:events";
import pLimit from "p-limit";
import type { ImageReader } from "../model/image.ts";
import { GuardedClient } from "../net/guarded-client.ts";
import { Keyring } from "./auth/keyring.ts";
import { type Context, createCaches } from "./context.ts";
import { Fetcher, type RequestEvent, Throttle } from "./fetcher.ts";
import { DEFAULT_LIMITS, type Limits } from "./limits.ts";
import { Reader } from "./reader.ts";
import type { RegistrySettings } from "./settings.ts";

export type { Limits, RequestEvent };

export interface RegistryClientOptions {
  settings: RegistrySettings;
  limits?: Partial<Limits>;
  /** Called for each request sent, redirects and the 401 that starts a login included. */
  onRequest?: (event: RequestEvent) => void;
  /** Aborting it closes the client. */
  signal?: AbortSignal;
  /** Milliseconds since the epoch, for caches and Retry-After. */
  now?: () => number;
}

/** Read-only access to OCI registries. One client holds the connections, caches and rate limits of a process. */
export class RegistryClient {
  readonly #context: Context;
  readonly #transport: GuardedClient;
  readonly #lifetime = new AbortController();

  constructor({ settings, limits: overrides, onRequest, signal, now = Date.now }: RegistryClientOptions) {
    const limits = { ...DEFAULT_LIMITS, ...overrides };
    const throttle = new Throttle(now);
    this.#transport = new GuardedClient({ proxies: settings.proxies, timeoutMs: limits.requestMs });
    this.#context = {
      settings,
      limits,
      throttle,
      fetcher: new Fetcher({ transport: this.#transport, throttle, settings, limits, onRequest }),
      caches: createCaches(settings, limits, now),
      limitLayers: pLimit(limits.concurrentLayers),
      signal: this.#lifetime.signal,
    };
    // Each running credential helper listens.
    setMaxListeners(0, this.#lifetime.signal);
    if (signal?.aborted) this.close();
    signal?.addEventListener("abort", () => this.close(), { signal: this.#lifetime.signal });
  }

  /** Each secret is the JSON text of a .dockerconfigjson or a .dockercfg. Readers are cheap, and need no closing. */
  readerFor(pullSecrets: string[]): ImageReader {
    return new Reader(this.#context, new Keyring(pullSecrets));
  }

  /** Ends every request. What is under way, and whatever needs the network later, answers Unreachable. */
  close(): void {
    this.#lifetime.abort();
    this.#transport.close();
  }
}
