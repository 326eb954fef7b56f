import type { LimitFunction } from "p-limit";
import { dockerConfigVersion, type DockerLogin } from "./auth/docker-config.ts";
import type { Grant } from "./auth/token.ts";
import { SharedCache } from "./cache.ts";
import type { Fetcher } from "./fetcher.ts";
import type { LayerIndex } from "./layers/layer-index.ts";
import type { Limits } from "./limits.ts";
import type { RegistrySettings } from "./settings.ts";
import type { Throttle } from "./throttle.ts";

/** What all the readers of one client share. */
export interface Context {
  settings: RegistrySettings;
  limits: Limits;
  fetcher: Fetcher;
  throttle: Throttle;
  caches: Caches;
  limitLayers: LimitFunction;
  /** Aborted when the client is closed. */
  signal: AbortSignal;
}

export interface Caches {
  /** From a tag to its digest. */
  digests: SharedCache<string>;
  /** Manifests and configurations, by digest. */
  documents: SharedCache<Buffer>;
  tagLists: SharedCache<string[]>;
  layers: SharedCache<LayerIndex>;
  grants: SharedCache<Grant>;
  dockerLogins: SharedCache<DockerLogin>;
}

const MiB = 2 ** 20;
const TAG_MS = 30_000;
const CONTENT_MS = 6 * 3_600_000;
const LOGIN_MS = 300_000;

export function createCaches(settings: RegistrySettings, limits: Limits, now: () => number): Caches {
  const loginVersion = (): string => dockerConfigVersion(settings.dockerConfig);
  const cache = <T>(
    maxBytes: number,
    keepMs: number | ((value: T) => number),
    bytesOf: (value: T) => number,
  ): SharedCache<T> => new SharedCache<T>({ maxBytes, keepMs, bytesOf, now, loginVersion });
  return {
    digests: cache(MiB, TAG_MS, (digest) => digest.length),
    documents: cache(8 * MiB, CONTENT_MS, (document) => document.length),
    tagLists: cache(4 * MiB, TAG_MS, (tags) => tags.reduce((sum, tag) => sum + tag.length + 32, 0)),
    // Room for the largest index that is allowed, with its key.
    layers: cache(limits.indexBytes + MiB, CONTENT_MS, (index) => index.bytes),
    grants: cache<Grant>(
      MiB,
      (grant) => grant.lifetimeMs,
      (grant) => grant.authorization.length,
    ),
    dockerLogins: cache(MiB, LOGIN_MS, (login) => JSON.stringify(login).length),
  };
}
