import { readFileSync } from "node:fs";
import { dirname, resolve } from "node:path";
import { parseAllDocuments } from "yaml";
import * as z from "zod";
import { ConfigError, messageOf } from "../errors.ts";
import { listOf, text } from "./entries.ts";

type EntryKind = "cluster" | "user" | "context";

const namedEntries = listOf(z.looseObject({ name: text }).nullable());
const fileSchema = z.object(
  { "current-context": text, clusters: namedEntries, users: namedEntries, contexts: namedEntries },
  "it is not a kubeconfig",
);
/** kubectl honours a byte-order mark, and Windows PowerShell's `>` writes UTF-16. */
const ENCODINGS: Partial<Record<string, string>> = { fffe: "utf-16le", feff: "utf-16be" };

/** Files merged as kubectl merges them: the first to define a name wins, and only the entries in use are checked. */
export class KubeconfigFiles {
  readonly #files: (z.output<typeof fileSchema> & { path: string })[];

  constructor(paths: string[]) {
    this.#files = paths.map((path) => ({ ...readKubeconfig(path), path }));
  }

  get currentContext(): string | undefined {
    return this.#files.map((file) => file["current-context"]).find(Boolean);
  }

  names(kind: EntryKind): string[] {
    return [...new Set(this.#files.flatMap((file) => file[`${kind}s`].flatMap((entry) => entry?.name ?? [])))];
  }

  entry<T>(kind: EntryKind, name: string | undefined, schemaIn: (directory: string) => z.ZodType<T>): T | undefined {
    for (const { path, ...lists } of this.#files) {
      const [entry, duplicate] = lists[`${kind}s`].filter((each) => name !== undefined && each?.name === name);
      if (!entry) continue;
      const subject = `the ${kind} "${name}" in the kubeconfig ${path}`;
      if (duplicate) throw new ConfigError(`${subject} is defined more than once`);
      const { data, error } = schemaIn(dirname(resolve(path))).safeParse(entry[kind] ?? {});
      if (error) throw new ConfigError(`${subject} cannot be used: ${firstIssue(error)}`);
      return data;
    }
    return undefined;
  }
}

function readKubeconfig(path: string): z.output<typeof fileSchema> {
  try {
    const bytes = readFileSync(path);
    const source = new TextDecoder(ENCODINGS[bytes.toString("hex", 0, 2)]).decode(bytes);
    const [document] = parseAllDocuments(source, { merge: true, uniqueKeys: false, logLevel: "error" });
    if (document?.errors[0]) throw document.errors[0];
    return fileSchema.parse(document?.toJS() ?? {});
  } catch (error) {
    // A YAML error goes on to quote the file, which holds credentials.
    const [problem = ""] = (error instanceof z.ZodError ? firstIssue(error) : messageOf(error)).split("\n");
    throw new ConfigError(`cannot read the kubeconfig ${path}: ${problem.replace(/:$/, "")}`);
  }
}

function firstIssue({ issues: [issue] }: z.ZodError): string {
  return [issue?.path.join("."), issue?.message].filter(Boolean).join(": ");
}
