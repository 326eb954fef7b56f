import { untilAborted } from "../net/abort.ts";
import type { HttpResponse } from "../net/guarded-client.ts";
import type { Keyring } from "./auth/keyring.ts";
import type { Context } from "./context.ts";
import { DigestCheck, digestOf } from "./digest.ts";
import type { RepositoryName } from "./endpoints.ts";
import { RegistryError } from "./failure.ts";
import type { LayerIndex } from "./layers/layer-index.ts";
import { scanLayer } from "./layers/scan.ts";
import {
  type Descriptor,
  type ImageConfig,
  type Manifest,
  MANIFEST_ACCEPT,
  parseImageConfig,
  parseManifest,
} from "./manifest.ts";
import { isDigest } from "./reference.ts";
import { Routes } from "./routes.ts";
import type { Call, Session } from "./session.ts";
import { fetchTags } from "./tags.ts";

/** One repository as one set of credentials sees it. What it returns is verified against its digest, and cached. */
export class Repository {
  readonly #context: Context;
  readonly #name: RepositoryName;
  readonly #routes: Routes;
  /** Digests that a HEAD has just vouched for, with the quota that goes with it. */
  readonly #announced = new Set<string>();

  constructor(context: Context, name: RepositoryName, keyring: Keyring) {
    this.#context = context;
    this.#name = name;
    this.#routes = new Routes(context, name, keyring);
  }

  /** Costs no pull quota where the registry answers HEAD with a digest. */
  digestOfTag(tag: string): Promise<string> {
    return this.#context.caches.digests.get(this.#key(tag), () =>
      this.#routes.attempt(async (session) => {
        const digest = await this.#head(session, tag);
        if (digest) return digest;
        const content = await this.#getManifest(session, tag);
        this.#context.caches.documents.set(this.#key(`manifests/${digestOf(content)}`), content);
        return digestOf(content);
      }),
    );
  }

  async manifest(digest: string): Promise<Manifest> {
    const content = await this.#context.caches.documents.get(this.#key(`manifests/${digest}`), () =>
      this.#routes.attempt(async (session) => {
        if (!this.#announced.delete(digest)) await this.#head(session, digest);
        return verified(await this.#getManifest(session, digest), digest);
      }),
    );
    return parseManifest(content);
  }

  async config({ digest }: Descriptor): Promise<ImageConfig> {
    const { caches, fetcher } = this.#context;
    const content = await caches.documents.get(this.#key(`blobs/${digest}`), () =>
      this.#useBlob(digest, undefined, async (response) => verified(await fetcher.read(response), digest)),
    );
    return parseImageConfig(content);
  }

  layer(layer: Descriptor, signal: AbortSignal): Promise<LayerIndex> {
    const { caches, limitLayers, limits } = this.#context;
    // No repository in the key: images of one registry share their base layers.
    const key = `${this.#routes.audience} ${this.#name.registry} ${layer.digest} ${layer.size}`;
    const download = (): Promise<LayerIndex> => {
      signal.throwIfAborted();
      return this.#useBlob(layer.digest, signal, (response) =>
        scanLayer(response.body, { layer, limits, signal }).finally(() => response.discard()),
      );
    };
    return caches.layers.get(key, () => untilAborted(limitLayers(download), [signal]));
  }

  tags(): Promise<string[]> {
    return this.#context.caches.tagLists.get(this.#key(""), () =>
      this.#routes.attempt((session) => fetchTags(session, this.#context)),
    );
  }

  #key(item: string): string {
    return `${this.#routes.audience} ${this.#name.registry}/${this.#name.repository} ${item}`;
  }

  async #head(session: Session, tagOrDigest: string): Promise<string | undefined> {
    const response = await session.request(this.#manifestCall("HEAD", tagOrDigest));
    // Reading the empty body frees the connection for the next request.
    await this.#context.fetcher.read(response);
    const digest = String(response.headers["docker-content-digest"]);
    if (response.status !== 200 || !isDigest(digest)) return undefined;
    this.#announced.add(digest);
    return digest;
  }

  async #getManifest(session: Session, tagOrDigest: string): Promise<Buffer> {
    const response = await session.request(this.#manifestCall("GET", tagOrDigest));
    const content = await this.#context.fetcher.read(response);
    // Schema 1 is named before it is verified, since its signature keeps it from matching its digest.
    parseManifest(content);
    return content;
  }

  #manifestCall(method: Call["method"], tagOrDigest: string): Call {
    const subject = `${this.#name.repository}${isDigest(tagOrDigest) ? "@" : ":"}${tagOrDigest}`;
    return { kind: "manifest", method, path: `manifests/${tagOrDigest}`, subject, accept: MANIFEST_ACCEPT };
  }

  async #useBlob<T>(
    digest: string,
    signal: AbortSignal | undefined,
    use: (response: HttpResponse) => Promise<T>,
  ): Promise<T> {
    const call: Call = { kind: "blob", method: "GET", path: `blobs/${digest}`, subject: `blob ${digest}`, signal };
    try {
      return await this.#routes.attempt(async (session) => use(await session.request(call)));
    } catch (error) {
      // The image exists, so NotFound would mislead.
      const missing = error instanceof RegistryError && error.trouble === "NotFound";
      throw missing ? new RegistryError("Unreadable", `the image is incomplete: ${error.message}`) : error;
    }
  }
}

function verified(content: Buffer, digest: string): Buffer {
  if (new DigestCheck(digest).add(content).matches()) return content;
  throw new RegistryError("Unreadable", `what the registry sent for ${digest} does not match that digest`);
}
