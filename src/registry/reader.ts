import type { ImageBuild, ImageFacts, ImageReader, Launch, Platform, RegistryAnswer } from "../model/image.ts";
import type { Keyring } from "./auth/keyring.ts";
import type { Context } from "./context.ts";
import { answer, RegistryError } from "./failure.ts";
import { LayeredFiles, type LayerSource } from "./layers/layered-files.ts";
import { findPrograms } from "./layers/program.ts";
import { formatBytes, type Limits } from "./limits.ts";
import type { Descriptor, IndexEntry, Manifest } from "./manifest.ts";
import { formatPlatform, selectPlatform } from "./platform.ts";
import { type ImageReference, parseReference } from "./reference.ts";
import { Repository } from "./repository.ts";

/** Bounds the pulls that nested indexes and unlabelled entries can cost. */
const MAX_ENTRIES_OPENED = 16;
const MAX_LAYERS = 256;
const OUT_OF_TIME_HOLDS_MS = 60_000;

type Offer = Platform & { digest: string };

interface Image {
  repository: Repository;
  digest: string;
  isIndex: boolean;
  offers: Offer[];
}

export class Reader implements ImageReader {
  // With `#`, since both hold credentials that a logger must not reach.
  readonly #context: Context;
  readonly #keyring: Keyring;

  constructor(context: Context, keyring: Keyring) {
    this.#context = context;
    this.#keyring = keyring;
  }

  resolve(reference: string): ReturnType<ImageReader["resolve"]> {
    return this.answer(async () => {
      const { digest, offers, isIndex } = await this.open(reference);
      return { digest, platforms: platformsOf(offers), isIndex };
    });
  }

  inspect(reference: string, platform: Platform, launch: Launch): Promise<RegistryAnswer<ImageFacts>> {
    return this.answer(async () => {
      const { repository, digest, offers, isIndex } = await this.open(reference);
      const chosen = isIndex ? selectPlatform(platform, offers) : offers[0];
      const build = chosen && (await this.readBuild(repository, chosen, launch));
      return { digest, platforms: platformsOf(offers), isIndex, ...(build && { build }) };
    });
  }

  listTags(repository: string): Promise<RegistryAnswer<string[]>> {
    return this.answer(async () => [...(await new Repository(this.#context, parse(repository), this.#keyring).tags())]);
  }

  private async open(text: string): Promise<Image> {
    const reference = parse(text);
    const repository = new Repository(this.#context, reference, this.#keyring);
    const digest = reference.digest ?? (await repository.digestOfTag(reference.tag ?? "latest"));
    const manifest = await repository.manifest(digest);
    const offers = await listOffers(repository, await entriesOf(repository, manifest, digest));
    return { repository, digest, isIndex: manifest.kind === "index", offers };
  }

  private async readBuild(repository: Repository, { digest, ...labelled }: Offer, launch: Launch): Promise<ImageBuild> {
    const { limits } = this.#context;
    const manifest = await repository.manifest(digest);
    if (manifest.kind !== "image") throw new RegistryError("Unreadable", "the index lists another index as an image");
    if (manifest.layers.length > MAX_LAYERS) throw limitReached(`the image has more than ${MAX_LAYERS} layers`);
    const config = await repository.config(manifest.config);

    const deadline = new AbortController();
    const late = `reading the image's layers took more than ${limits.inspectMs / 1000} s`;
    const timer = setTimeout(() => deadline.abort(limitReached(late, OUT_OF_TIME_HOLDS_MS)), limits.inspectMs);
    try {
      const sources = budgeted(manifest.layers, limits, (layer) => repository.layer(layer, deadline.signal));
      const programs = await findPrograms(new LayeredFiles(sources), config, launch);
      const { platform: configured, entrypoint, cmd } = config;
      return { labelled, configured, entrypoint, defaultCommand: [...entrypoint, ...cmd], ...programs };
    } finally {
      clearTimeout(timer);
    }
  }

  /** The note is added here, outside the caches, because it is about this reader's secrets alone. */
  private async answer<T>(work: () => Promise<T>): Promise<RegistryAnswer<T>> {
    const result = await answer(work);
    const { malformed } = this.#keyring;
    if (result.ok || result.trouble !== "Denied" || malformed === 0) return result;
    const note = malformed === 1 ? "1 malformed pull secret was" : `${malformed} malformed pull secrets were`;
    return { ...result, message: `${result.message}; ${note} skipped` };
  }
}

function parse(text: string): ImageReference {
  const reference = parseReference(text);
  if (!reference) throw new RegistryError("Unreadable", "the image reference is not valid");
  return reference;
}

async function entriesOf(repository: Repository, manifest: Manifest, digest: string): Promise<IndexEntry[]> {
  if (manifest.kind === "index") return manifest.entries;
  return [{ digest, platform: (await repository.config(manifest.config)).platform }];
}

/** Opens the entries that do not say which platform they are for. */
async function listOffers(repository: Repository, entries: IndexEntry[]): Promise<Offer[]> {
  const offers: Offer[] = [];
  const queue = [...entries];
  let opened = 0;
  for (const { digest, platform } of queue) {
    if (platform) {
      offers.push({ ...platform, digest });
      continue;
    }
    if (++opened > MAX_ENTRIES_OPENED) {
      throw limitReached(`the index has more than ${MAX_ENTRIES_OPENED} nested or unlabelled entries`);
    }
    queue.push(...(await entriesOf(repository, await repository.manifest(digest), digest)));
  }
  return offers;
}

function platformsOf(offers: Offer[]): Platform[] {
  const platforms = offers.map(({ digest: _digest, ...platform }) => platform);
  return [...new Map(platforms.map((platform) => [formatPlatform(platform), platform])).values()];
}

/** Top first. A cached layer counts like any other, so that the answer does not depend on what was asked before. */
function budgeted(
  layers: Descriptor[],
  limits: Limits,
  load: (layer: Descriptor) => ReturnType<LayerSource>,
): LayerSource[] {
  let compressedBytes = 0;
  let indexBytes = 0;
  const charge = async (layer: Descriptor): ReturnType<LayerSource> => {
    compressedBytes += layer.size;
    if (compressedBytes > limits.compressedBytes) {
      throw limitReached(
        `finding the program means reading more than ${formatBytes(limits.compressedBytes)} of layers`,
      );
    }
    const index = await load(layer);
    indexBytes += index.bytes;
    if (indexBytes > limits.indexBytes) throw limitReached("the image has more files than podmend can list");
    return index;
  };
  return layers.toReversed().map((layer) => {
    let loading: ReturnType<LayerSource> | undefined;
    return () => {
      loading ??= charge(layer);
      return loading;
    };
  });
}

function limitReached(message: string, holdsForMs?: number): RegistryError {
  return new RegistryError("LimitReached", message, { holdsForMs });
}
