import { createReadStream } from "node:fs";
import { readdir, stat } from "node:fs/promises";
import { join } from "node:path";
import { MAX_FOLDER_DEPTH, MAX_FOLDER_FILES } from "./limits.ts";

/** A file that cannot be read or understood. The message names the file and the cause. */
export class InputError extends Error {}

export interface InputFile {
  /** For messages. */
  name: string;
  chunks: AsyncIterable<Buffer>;
}

const CAUSES: Record<string, string | undefined> = {
  ENOENT: "does not exist",
  ENOTDIR: "does not exist",
  EACCES: "cannot be read: permission denied",
  EPERM: "cannot be read: permission denied",
  EISDIR: "is a folder: pass it with -f",
};

function unreadable(name: string, error: unknown): InputError {
  const code = error instanceof Error && "code" in error ? String(error.code) : "unknown error";
  return new InputError(`${name} ${CAUSES[code] ?? `cannot be read: ${code}`}`);
}

export function openInput(path: string, stdin: AsyncIterable<Buffer>): InputFile {
  const name = path === "-" ? "standard input" : path;
  async function* read(): AsyncGenerator<Buffer> {
    try {
      yield* path === "-" ? stdin : (createReadStream(path) as AsyncIterable<Buffer>);
    } catch (error) {
      throw unreadable(name, error);
    }
  }
  return { name, chunks: read() };
}

export function requireStdinOnce(paths: string[]): void {
  if (paths.filter((path) => path === "-").length > 1) throw new InputError("standard input can be read only once");
}

/** False too for a path that cannot be looked at, since reading it will say why. */
export async function isFolder(path: string): Promise<boolean> {
  const found = path === "-" ? undefined : await stat(path).catch(() => undefined);
  return found?.isDirectory() ?? false;
}

/** The plain files in and below a folder, in order, without hidden ones. Links to folders are not followed. */
export async function filesIn(root: string, skip: (what: string, why: string) => void): Promise<string[]> {
  const files: string[] = [];
  const visit = async (folder: string, depth: number): Promise<void> => {
    const entries = await readdir(folder, { withFileTypes: true }).catch((error: unknown) => {
      if (depth === 0) throw unreadable(folder, error);
      skip(folder, unreadable("it", error).message);
      return [];
    });
    for (const entry of entries.filter(({ name }) => !name.startsWith("."))) {
      const path = join(folder, entry.name);
      const target = entry.isSymbolicLink() ? await stat(path).catch(() => undefined) : entry;
      if (target?.isFile()) files.push(path);
      else if (entry.isDirectory() && depth < MAX_FOLDER_DEPTH) await visit(path, depth + 1);
      else if (entry.isDirectory()) skip(path, `it is more than ${MAX_FOLDER_DEPTH} folders deep`);
      if (files.length > MAX_FOLDER_FILES) throw new InputError(`${root} holds more than ${MAX_FOLDER_FILES} files`);
    }
  };
  await visit(root, 0);
  return files.sort();
}
