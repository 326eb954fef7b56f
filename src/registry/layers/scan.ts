import { pipeline } from "node:stream";
import { createGunzip } from "node:zlib";
import { HttpError } from "../../net/http.ts";
import { DigestCheck } from "../digest.ts";
import { asRegistryError, lastingError, RegistryError } from "../failure.ts";
import { formatBytes, type Limits } from "../limits.ts";
import type { Descriptor } from "../manifest.ts";
import { ByteReader } from "./byte-reader.ts";
import type { LayerIndex } from "./layer-index.ts";
import { sweepAfter } from "./sweeper.ts";
import { indexTar } from "./tar.ts";
import { decompressZstd, startsZstd } from "./zstd.ts";

export interface ScanOptions {
  layer: Descriptor;
  limits: Pick<Limits, "uncompressedBytes" | "indexBytes">;
  signal: AbortSignal;
}

const GUNZIP_CHUNK_BYTES = 64 * 1024;

/** Reads a layer once, to its end, keeping only its index. A layer that is not whole gives no index at all. */
export async function scanLayer(download: AsyncIterable<Buffer>, options: ScanOptions): Promise<LayerIndex> {
  const { layer, limits, signal } = options;
  const input = new ByteReader(verify(download, layer));
  try {
    const index = await indexTar(bound(await decompress(input), options), limits.indexBytes, signal);
    // The digest is checked at the end of the download, which gunzip does not reach if something follows its data.
    if ((await input.peek(1)).length > 0) throw new Error("data follows the archive");
    return index;
  } catch (error) {
    signal.throwIfAborted();
    if (error instanceof RegistryError || error instanceof HttpError) throw asRegistryError(error);
    throw new RegistryError("Unreadable", `layer ${layer.digest} is cut off, damaged or not a tar archive`);
  }
}

async function* verify(download: AsyncIterable<Buffer>, { digest, size }: Descriptor): AsyncGenerator<Buffer> {
  const check = new DigestCheck(digest);
  let received = 0;
  for await (const chunk of download) {
    received += chunk.length;
    if (received > size) break;
    check.add(chunk);
    yield chunk;
  }
  if (received !== size || !check.matches()) {
    throw new RegistryError("Unreadable", `layer ${digest} is cut off or does not match its digest`);
  }
}

/** By the content, as in containerd: media types are often wrong. */
async function decompress(input: ByteReader): Promise<AsyncIterable<Buffer>> {
  const head = await input.peek(4);
  if (startsZstd(head)) return decompressZstd(input);
  if (head[0] !== 0x1f || head[1] !== 0x8b) return input.rest();
  // An error destroys the returned stream, so its reader sees it.
  return pipeline(input.rest(), createGunzip({ chunkSize: GUNZIP_CHUNK_BYTES }), () => undefined);
}

async function* bound(tar: AsyncIterable<Buffer>, { layer, limits }: ScanOptions): AsyncGenerator<Buffer> {
  let unpacked = 0;
  for await (const chunk of tar) {
    sweepAfter(chunk.length);
    unpacked += chunk.length;
    if (unpacked > limits.uncompressedBytes) {
      const limit = formatBytes(limits.uncompressedBytes);
      throw lastingError("LimitReached", `layer ${layer.digest} unpacks to more than ${limit}`);
    }
    yield chunk;
  }
}
