// The fields of a kubeconfig's entries. As in client-go, null and "" both mean that a field is not set.
import { resolve } from "node:path";
import * as z from "zod";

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

export function listOf<T extends z.ZodType>(item: T): z.ZodType<z.output<T>[]> {
  return optional(z.array(item)).transform((items) => items ?? []);
}

function pathIn(directory: string): z.ZodType<string | undefined> {
  return text.transform((path) => path && resolve(directory, path));
}

export const contextSchema = z.object({ cluster: text, user: text, namespace: text });

/** client-go takes a bare HOST:PORT for plain HTTP. */
const server = scalar
  .transform((address) => (address.includes("://") ? address : `http://${address}`))
  .pipe(z.url({ protocol: /^https?$/, normalize: true, error: "is not an http or https URL" }))
  .transform((url) => url.replace(/[?#].*/, "").replace(/\/+$/, ""));

export interface ClusterEntry {
  /** With its path prefix and no trailing slash. */
  server: string;
  "tls-server-name"?: string;
  "insecure-skip-tls-verify"?: boolean;
  "certificate-authority"?: string;
  "certificate-authority-data"?: string;
  "proxy-url"?: string;
  "disable-compression"?: boolean;
  extensions?: { name?: string; extension?: unknown }[];
}

/** `directory` is that of the entry's own file, where its relative paths start. */
export function clusterSchema(directory: string): z.ZodType<ClusterEntry> {
  return z.object({
    server,
    "tls-server-name": text,
    "insecure-skip-tls-verify": flag,
    "certificate-authority": pathIn(directory),
    "certificate-authority-data": text,
    "proxy-url": optional(z.url({ protocol: /^(https?|socks\w*)$/, error: "is not an http, https or socks5 URL" })),
    "disable-compression": flag,
    extensions: listOf(z.object({ name: text, extension: z.unknown().optional() })),
  });
}

export interface ExecEntry {
  command: string;
  apiVersion?: string;
  args: string[];
  env: { name: string; value?: string }[];
  installHint?: string;
  provideClusterInfo?: boolean;
  interactiveMode?: "Never" | "IfAvailable" | "Always";
}

function execSchema(directory: string): z.ZodType<ExecEntry> {
  return z.object({
    // A bare name is looked up on PATH.
    command: scalar
      .pipe(z.string().min(1, "is missing"))
      .transform((command) => (/[\\/]/.test(command) ? resolve(directory, command) : command)),
    apiVersion: text,
    args: listOf(text.transform((argument) => argument ?? "")),
    env: listOf(z.object({ name: scalar, value: text })),
    installHint: text,
    provideClusterInfo: flag,
    interactiveMode: optional(z.enum(["Never", "IfAvailable", "Always"])),
  });
}

export interface UserEntry {
  token?: string;
  tokenFile?: string;
  username?: string;
  password?: string;
  "client-certificate"?: string;
  "client-certificate-data"?: string;
  "client-key"?: string;
  "client-key-data"?: string;
  exec?: ExecEntry;
  "auth-provider"?: { name?: string; config?: Record<string, unknown> };
  as?: string;
  "as-uid"?: string;
  "as-groups"?: string[];
  "as-user-extra"?: Record<string, string[]>;
}

export function hasCertificate(user: UserEntry): boolean {
  return Boolean(user["client-certificate"] ?? user["client-certificate-data"]);
}

export function userSchema(directory: string): z.ZodType<UserEntry> {
  return z
    .object({
      token: text,
      tokenFile: pathIn(directory),
      username: text,
      password: text,
      "client-certificate": pathIn(directory),
      "client-certificate-data": text,
      "client-key": pathIn(directory),
      "client-key-data": text,
      exec: optional(execSchema(directory)),
      "auth-provider": optional(z.object({ name: text, config: optional(z.looseObject({})) })),
      as: text,
      "as-uid": text,
      "as-groups": listOf(scalar),
      "as-user-extra": optional(z.record(z.string(), listOf(scalar))),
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
