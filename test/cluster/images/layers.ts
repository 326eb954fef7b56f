import { createHash } from "node:crypto";
import { readFile } from "node:fs/promises";
import { posix } from "node:path";
import { gzipSync } from "node:zlib";
import { pack } from "tar-stream";
import { run } from "../processes.ts";
import { type Architecture, elfProgram } from "./elf.ts";

export const BUSYBOX_PATH = "/bin/busybox";

export type LayerEntry = { content: Buffer; mode: number } | { symlink: string } | { directoryMode: number };

export interface Layer {
  compressed: Buffer;
  diffId: string;
}

export const digestOf = (bytes: Buffer) => `sha256:${createHash("sha256").update(bytes).digest("hex")}`;

export async function packLayer(entries: Map<string, LayerEntry>): Promise<Layer> {
  const archive = pack();
  const written = new Set(["/"]);
  function add(path: string, entry: LayerEntry): void {
    const parent = posix.dirname(path);
    if (!written.has(parent)) add(parent, { directoryMode: parent === "/tmp" ? 0o1777 : 0o755 });
    written.add(path);
    // A fixed time gives the same files the same digest.
    const header = { name: path.slice(1), mtime: new Date(0) };
    if ("symlink" in entry) archive.entry({ ...header, type: "symlink", linkname: entry.symlink, mode: 0o777 });
    else if ("content" in entry) archive.entry({ ...header, mode: entry.mode }, entry.content);
    else archive.entry({ ...header, name: `${header.name}/`, type: "directory", mode: entry.directoryMode });
  }
  for (const [path, entry] of entries) add(posix.resolve("/", path), entry);
  archive.finalize();

  const chunks: Buffer[] = [];
  for await (const chunk of archive) chunks.push(chunk as Buffer);
  const tar = Buffer.concat(chunks);
  return { compressed: gzipSync(tar, { level: 1 }), diffId: digestOf(tar) };
}

const busyboxLayers = new Map<Architecture, Promise<Layer>>();

/** The base layer that all images of an architecture share. */
export function busyboxLayer(hostBusybox: string, architecture: Architecture): Promise<Layer> {
  const layer = busyboxLayers.get(architecture) ?? packBusybox(hostBusybox, architecture);
  busyboxLayers.set(architecture, layer);
  return layer;
}

async function packBusybox(hostBusybox: string, architecture: Architecture): Promise<Layer> {
  const content = await readFile(hostBusybox);
  // A 386 image keeps the host's 64-bit shell, so that its script really runs on an amd64 node.
  if (!["amd64", "386"].includes(architecture) || process.arch !== "x64") elfProgram(architecture).copy(content);
  const applets = (await run(hostBusybox, ["--list"])).split("\n").filter((name) => name && name !== "busybox");
  return packLayer(
    new Map<string, LayerEntry>([
      ["/tmp", { directoryMode: 0o1777 }],
      [BUSYBOX_PATH, { content, mode: 0o755 }],
      ...applets.map((name) => [`/bin/${name}`, { symlink: "busybox" }] as const),
    ]),
  );
}
