// Kubeconfig files and their entries. As in client-go, null and "" both mean that a field is not set.
import { readFileSync } from "node:fs";
import { dirname, resolve } from "node:path";
import { parseAllDocuments } from "yaml";
import * as z from "zod";
import { ConfigError, messageOf } from "./errors.ts";

function optional<T extends z.ZodType>(schema: T): z.ZodType<z.output<T> | undefined> {
  return z.preprocess((value) => (value === null || value === "" ? undefined : value), schema.optional());
}

const scalar = z.preprocess(
  (value) => (typeof value === "number" || typeof value === "boolean" ? String(value) : value),
  z.string({ error: ({ input }) => (input === undefined || input === null ? "is missing" : "must be a string") }),
);
export const text = optional(scalar);
/** kubectl reads YAML 1.1, in which `yes` and `on` are true. */
const flag = optional(scalar.pipe(z.stringbool()));

function listOf<T extends z.ZodType>(item: T): z.ZodType<z.output<T>[]> {
  return optional(z.array(item)).transform((items) => items ?? []);
}

export const contextSchema = z.object({ cluster: text, user: text, namespace: text });

/** client-go takes a bare HOST:PORT for plain HTTP. */
const server = scalar
  .transform((address) => (address.includes("://") ? address : `http://${address}`))
  .pipe(z.url({ protocol: /^https?$/, normalize: true, error: "is not an http or https URL" }))
  .transform((url) => url.replace(/[?#].*/, "").replace(/\/+$/, ""));

const clusterFields = z.object({
  /** With its path prefix and no trailing slash. */
  server,
  "tls-server-name": text,
  "insecure-skip-tls-verify": flag,
  "certificate-authority": text,
  "certificate-authority-data": text,
  "proxy-url": optional(z.url({ protocol: /^(https?|socks\w*)$/, error: "is not an http, https or socks5 URL" })),
  "disable-compression": flag,
  extensions: listOf(z.object({ name: text, extension: z.unknown().optional() })),
});

const execFields = z.object({
  command: scalar.pipe(z.string().min(1, "is missing")),
  apiVersion: text,
  args: listOf(text.transform((argument) => argument ?? "")),
  env: listOf(z.object({ name: scalar, value: text })),
  installHint: text,
  provideClusterInfo: flag,
  interactiveMode: optional(z.enum(["Never", "IfAvailable", "Always"])),
});

const userFields = z.object({
  token: text,
  tokenFile: text,
  username: text,
  password: text,
  "client-certificate": text,
  "client-certificate-data": text,
  "client-key": text,
  "client-key-data": text,
  exec: optional(execFields),
  "auth-provider": optional(z.object({ name: text, config: optional(z.looseObject({})) })),
  as: text,
  "as-uid": text,
  "as-groups": listOf(scalar),
  "as-user-extra": optional(z.record(z.string(), listOf(scalar))),
});

export type ClusterEntry = Partial<z.output<typeof clusterFields>> & { server: string };
export type ExecEntry = Partial<z.output<typeof execFields>> &
  Pick<z.output<typeof execFields>, "command" | "args" | "env">;
export type UserEntry = Partial<z.output<typeof userFields>>;

/** `directory` is that of the entry's own file, where its relative paths start. */
function pathIn(directory: string): z.ZodType<string | undefined> {
  return text.transform((path) => path && resolve(directory, path));
}

export function clusterSchema(directory: string): z.ZodType<ClusterEntry> {
  return clusterFields.extend({ "certificate-authority": pathIn(directory) });
}

export function hasCertificate(user: UserEntry): boolean {
  return Boolean(user["client-certificate"] ?? user["client-certificate-data"]);
}

export function userSchema(directory: string): z.ZodType<UserEntry> {
  const path = pathIn(directory);
  // A bare name is looked up on PATH.
  const command = execFields.shape.command.transform((name) => (/[\\/]/.test(name) ? resolve(directory, name) : name));
  return userFields
    .extend({
      tokenFile: path,
      "client-certificate": path,
      "client-key": path,
      exec: optional(execFields.extend({ command })),
    })
    .refine(
      (user) => !hasCertificate(user) || (user["client-key"] ?? user["client-key-data"]),
      "a client certificate needs client-key or client-key-data",
    )
    .refine(
      (user) => user.as ?? !(user["as-uid"] ?? user["as-groups"][0] ?? Object.keys(user["as-user-extra"] ?? {})[0]),
      "as-uid, as-groups or as-user-extra needs as",
    );
}

/** Read on each call, since such files are rotated in place. */
export function readNamedFile(field: string, path: string): Buffer {
  try {
    return readFileSync(path);
  } catch (error) {
    throw new Error(`cannot read the ${field} ${path} (${(error as NodeJS.ErrnoException).code})`);
  }
}

function pemOf(field: string, path: string | undefined, base64: string | undefined): Buffer | undefined {
  if (base64) return Buffer.from(base64, "base64");
  return path ? readNamedFile(field, path) : undefined;
}

export function authorityOf(cluster: ClusterEntry): Buffer | undefined {
  return pemOf("certificate-authority", cluster["certificate-authority"], cluster["certificate-authority-data"]);
}

export function certificateOf(user: UserEntry): { cert?: Buffer; key?: Buffer } {
  const cert = pemOf("client-certificate", user["client-certificate"], user["client-certificate-data"]);
  return cert ? { cert, key: pemOf("client-key", user["client-key"], user["client-key-data"]) } : {};
}

type EntryKind = "cluster" | "user" | "context";

const namedEntries = listOf(z.looseObject({ name: text }).nullable());
const fileSchema = z.object(
  { "current-context": text, clusters: namedEntries, users: namedEntries, contexts: namedEntries },
  "it is not a kubeconfig",
);
/**
 * kubectl honours a byte-order mark, and Windows PowerShell's `>` writes UTF-16. Loading encoding-sniffer for this
 * would cost the operator 2 MiB.
 */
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
