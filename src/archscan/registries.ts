import { setTimeout as sleep } from "node:timers/promises";
import { LRUCache } from "lru-cache";
import type { ImageReader, RegistryAnswer } from "../model/image.ts";
import { fingerprint } from "../registry/auth/credential.ts";
import { Keyring } from "../registry/auth/keyring.ts";
import { formatReference, parseReference } from "../registry/reference.ts";
import { endpointsFor, type RegistrySettings } from "../registry/settings.ts";

export const MAX_CACHED = 50_000;

interface RegistriesOptions {
  client: { readerFor(pullSecrets: string[]): ImageReader };
  settings: RegistrySettings;
  /** How long one registry's rate limit is waited for, in all. */
  rateLimitWaitMs: number;
  onWait: (registry: string, waitMs: number) => void;
}

/** One spelling for the ways to write an image, such as `nginx` and `docker.io/library/nginx:latest`. */
export function canonicalImage(text: string): string {
  const image = parseReference(text);
  if (!image) return text;
  const { registry, repository, tag = "latest", digest } = image;
  return formatReference({ name: `${registry}/${repository}`, tag: digest ? undefined : tag, digest });
}

/**
 * Readers for one scan. The client forgets a tag or a failure within seconds, as an operator must. These keep every
 * answer, so that a registry is asked once and all workloads are judged on the same content.
 */
export class CachedRegistries {
  private readonly readers = new LRUCache<string, ImageReader, string[]>({
    max: MAX_CACHED,
    memoMethod: (_key, _stale, { context: pullSecrets }) => this.newReader(pullSecrets),
  });
  private readonly answers = new LRUCache<string, Promise<unknown>, () => Promise<unknown>>({
    max: MAX_CACHED,
    memoMethod: (_key, _stale, { context: ask }) => ask(),
  });
  private readonly waits = new Map<string, { until: number; spentMs: number }>();

  constructor(private readonly options: RegistriesOptions) {}

  /** The same secrets give the same reader. */
  readerFor(pullSecrets: string[]): ImageReader {
    return this.readers.memo(JSON.stringify(pullSecrets), { context: pullSecrets });
  }

  private newReader(pullSecrets: string[]): ImageReader {
    const reader = this.options.client.readerFor(pullSecrets);
    const keyring = new Keyring(pullSecrets);
    return {
      resolve: (image) => this.once(keyring, image, "resolve", () => reader.resolve(image)),
      inspect: (image, ...how) => this.once(keyring, image, JSON.stringify(how), () => reader.inspect(image, ...how)),
      listTags: (repository) => this.once(keyring, repository, "tags", () => reader.listTags(repository)),
    };
  }

  /** An answer is shared only among those who hold the same credentials for the image. */
  private once<T>(
    keyring: Keyring,
    text: string,
    question: string,
    ask: () => Promise<RegistryAnswer<T>>,
  ): Promise<RegistryAnswer<T>> {
    const image = parseReference(text);
    if (!image) return ask();
    const audience = endpointsFor(image, this.options.settings).map((endpoint) =>
      fingerprint(...keyring.lookup(endpoint)),
    );
    const key = [audience, canonicalImage(text), question].join(" ");
    return this.answers.memo(key, { context: () => this.withRetries(image.registry, ask) }) as Promise<
      RegistryAnswer<T>
    >;
  }

  private async withRetries<T>(registry: string, ask: () => Promise<RegistryAnswer<T>>): Promise<RegistryAnswer<T>> {
    for (;;) {
      const answer = await ask();
      if (answer.ok || answer.retryAfterMs === undefined || !this.mayWait(registry, answer.retryAfterMs)) return answer;
      await sleep(answer.retryAfterMs);
    }
  }

  /** Time in which several reads wait together counts once. */
  private mayWait(registry: string, waitMs: number): boolean {
    const wait = this.waits.get(registry) ?? { until: 0, spentMs: 0 };
    const now = Date.now();
    const moreMs = Math.max(0, now + waitMs - Math.max(now, wait.until));
    if (wait.spentMs + moreMs > this.options.rateLimitWaitMs) return false;
    if (wait.until <= now && waitMs > 100) this.options.onWait(registry, waitMs);
    this.waits.set(registry, { until: Math.max(wait.until, now + waitMs), spentMs: wait.spentMs + moreMs });
    return true;
  }
}
