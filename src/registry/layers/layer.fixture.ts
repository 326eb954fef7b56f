import { Readable } from "node:stream";
import { type Header, pack } from "tar-stream";
import { digestOf } from "../reference.ts";
import { DEFAULT_LIMITS, type Limits } from "../limits.ts";
import type { LayerIndex } from "./layer-index.ts";
import { LayeredFiles } from "./layered-files.ts";
import { scanLayer } from "./scan.ts";

/** An executable file's content, or any other kind of entry. */
export type FileSpec = string | Buffer | (Partial<Header> & { content?: string });
export type LayerSpec = Record<string, FileSpec>;

const ELF_MACHINES = { amd64: 62, arm64: 183 };

export const DIRECTORY: FileSpec = { type: "directory" };
export const symlink = (linkname: string): FileSpec => ({ type: "symlink", linkname });
export const hardLink = (linkname: string): FileSpec => ({ type: "link", linkname });

export function elf(architecture: keyof typeof ELF_MACHINES): Buffer {
  const header = Buffer.alloc(64);
  header.write("\x7fELF\x02\x01\x01", "latin1");
  header.writeUInt16LE(ELF_MACHINES[architecture], 18);
  return header;
}

export async function tarOf(files: LayerSpec): Promise<Buffer> {
  const archive = pack();
  for (const [name, file] of Object.entries(files)) {
    const isContent = typeof file === "string" || Buffer.isBuffer(file);
    const { content = "", ...header } = isContent ? { content: file } : file;
    archive.entry({ name, mode: 0o755, mtime: new Date(0), ...header }, content);
  }
  archive.finalize();
  const chunks: Buffer[] = [];
  for await (const chunk of archive) chunks.push(chunk as Buffer);
  return Buffer.concat(chunks);
}

/** Scans a blob that arrives in chunks of the given size. */
export function scan(blob: Buffer, limits: Partial<Limits> = {}, chunkBytes = 65_536): Promise<LayerIndex> {
  const chunks = Array.from({ length: Math.ceil(blob.length / chunkBytes) }, (_, index) =>
    blob.subarray(index * chunkBytes, (index + 1) * chunkBytes),
  );
  return scanLayer(Readable.from(chunks), {
    layer: { digest: digestOf(blob), size: blob.length },
    limits: { ...DEFAULT_LIMITS, ...limits },
    signal: new AbortController().signal,
  });
}

/** Lowest layer first, as in a manifest. */
export async function filesOf(...layers: LayerSpec[]): Promise<LayeredFiles> {
  const indexes = await Promise.all(layers.map(async (layer) => scan(await tarOf(layer))));
  return new LayeredFiles(indexes.toReversed().map((index) => async () => index));
}
