import type { IncomingHttpHeaders } from "node:http";
import { LRUCache } from "lru-cache";
import { boundedRetryAfterMs } from "../net/http.ts";
import { RegistryError } from "./failure.ts";

/** Ends a pause at a registry whose HEAD responses say nothing of the quota. */
const QUOTA_MEMORY_MS = 600_000;

/** Keeps podmend from spending the pulls that the nodes need. */
export class Throttle {
  readonly #now: () => number;
  readonly #silentUntil = new LRUCache<string, number>({ max: 1000 });
  readonly #lowQuotas = new LRUCache<string, { remaining: number; limit: number; seenAt: number }>({ max: 1000 });

  constructor(now: () => number) {
    this.#now = now;
  }

  /** Throws while a 429 from this host is in force. */
  requireNotLimited(host: string): void {
    const waitMs = (this.#silentUntil.get(host) ?? 0) - this.#now();
    if (waitMs > 0) throw rateLimited(host, waitMs);
  }

  noteTooManyRequests(host: string, headers: IncomingHttpHeaders): RegistryError {
    const waitMs = boundedRetryAfterMs(headers["retry-after"], this.#now());
    this.#silentUntil.set(host, this.#now() + waitMs);
    return rateLimited(host, waitMs);
  }

  /** Each account has a quota of its own. Docker Hub writes it as `100;w=21600`. */
  noteQuota(host: string, account: string, headers: IncomingHttpHeaders): void {
    const limit = Number.parseInt(String(headers["ratelimit-limit"]), 10);
    const remaining = Number.parseInt(String(headers["ratelimit-remaining"]), 10);
    if (Number.isNaN(limit) || Number.isNaN(remaining)) return;
    if (remaining < limit / 2) this.#lowQuotas.set(`${host} ${account}`, { remaining, limit, seenAt: this.#now() });
    else this.#lowQuotas.delete(`${host} ${account}`);
  }

  /** Throws while less than half of the quota is left. */
  requireQuota(host: string, account: string): void {
    const quota = this.#lowQuotas.get(`${host} ${account}`);
    if (!quota || this.#now() - quota.seenAt > QUOTA_MEMORY_MS) return;
    throw new RegistryError(
      "RateLimited",
      `${host} allows only ${quota.remaining} more of ${quota.limit} pulls, which podmend leaves to the nodes`,
    );
  }
}

/** The wait is not in the message, so that a finding which repeats it does not change every second. */
function rateLimited(host: string, waitMs: number): RegistryError {
  return new RegistryError("RateLimited", `${host} is rate-limiting requests (HTTP 429)`, { retryAfterMs: waitMs });
}
