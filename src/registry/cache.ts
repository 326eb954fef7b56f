import { LRUCache } from "lru-cache";
import { asRegistryError, type RegistryError } from "./failure.ts";

const MISS_MS = 60_000;
/** Enough to absorb a burst of pods. Callers back off themselves, and must see at once that a registry is back. */
const TROUBLE_MS = 1_000;
const ENTRY_OVERHEAD_BYTES = 500;

type Outcome<T> = { value: T } | { error: RegistryError; loginVersion: string };

export interface CacheOptions<T> {
  maxBytes: number;
  bytesOf: (value: T) => number;
  keepMs: number | ((value: T) => number);
  now: () => number;
  /** Changes when podmend's own credentials are rotated, which ends the failures that they may have caused. */
  loginVersion: () => string;
}

/** Remembers answers and failures, and lets callers who ask at the same time share one load. */
export class SharedCache<T> {
  readonly #options: CacheOptions<T>;
  readonly #settled: LRUCache<string, Outcome<T> & { expiresAt: number }>;
  readonly #loading = new Map<string, Promise<T>>();

  constructor(options: CacheOptions<T>) {
    this.#options = options;
    this.#settled = new LRUCache({
      maxSize: options.maxBytes,
      sizeCalculation: (entry, key) =>
        ENTRY_OVERHEAD_BYTES + key.length + ("value" in entry ? options.bytesOf(entry.value) : 0),
    });
  }

  async get(key: string, load: () => Promise<T>): Promise<T> {
    const known = this.#current(key);
    if (known && "error" in known) throw known.error;
    if (known) return known.value;

    const loading = this.#loading.get(key) ?? this.#load(key, load).finally(() => this.#loading.delete(key));
    this.#loading.set(key, loading);
    return loading;
  }

  /** The remembered value, without loading. */
  peek(key: string): T | undefined {
    const known = this.#current(key);
    return known && "value" in known ? known.value : undefined;
  }

  set(key: string, value: T): void {
    const { keepMs, now } = this.#options;
    this.#settled.set(key, { value, expiresAt: now() + (typeof keepMs === "number" ? keepMs : keepMs(value)) });
  }

  forget(key: string): void {
    this.#settled.delete(key);
  }

  #current(key: string): Outcome<T> | undefined {
    const known = this.#settled.get(key);
    if (!known || known.expiresAt <= this.#options.now()) return undefined;
    const isLasting = "value" in known || known.error.holdsForMs !== undefined;
    return isLasting || known.loginVersion === this.#options.loginVersion() ? known : undefined;
  }

  async #load(key: string, load: () => Promise<T>): Promise<T> {
    const loginVersion = this.#options.loginVersion();
    try {
      const value = await load();
      this.set(key, value);
      return value;
    } catch (thrown) {
      const error = asRegistryError(thrown);
      this.#settled.set(key, { error, loginVersion, expiresAt: this.#options.now() + failureLifetime(error) });
      throw error;
    }
  }
}

function failureLifetime(error: RegistryError): number {
  // The throttle remembers a Retry-After, and knows how much of it is left.
  if (error.retryAfterMs !== undefined) return 0;
  return error.holdsForMs ?? (error.trouble === "NotFound" ? MISS_MS : TROUBLE_MS);
}
