import * as z from "zod";
import { digestOf } from "../reference.ts";

export type Credential =
  | { kind: "anonymous" }
  | { kind: "password"; username: string; password: string }
  /** An OAuth refresh token, which only a token service takes. */
  | { kind: "identityToken"; token: string };

export const ANONYMOUS: Credential = { kind: "anonymous" };

const text = z.string().nullish();

/** One registry's entry in a Docker configuration. */
export const authEntrySchema = z.object({ username: text, password: text, auth: text, identitytoken: text });

/** Undefined for an entry that is empty, or whose `auth` is not `user:password` in base64. */
export function toCredential(entry: z.infer<typeof authEntrySchema>): Credential | undefined {
  if (entry.identitytoken) return { kind: "identityToken", token: entry.identitytoken };
  if (entry.auth) {
    const [username = "", ...rest] = Buffer.from(entry.auth, "base64").toString().split(":");
    return rest.length > 0 ? { kind: "password", username, password: rest.join(":") } : undefined;
  }
  if (!entry.username && !entry.password) return undefined;
  return { kind: "password", username: entry.username ?? "", password: entry.password ?? "" };
}

/** Stands for credentials in a cache key. */
export function fingerprint(...credentials: Credential[]): string {
  return digestOf(JSON.stringify(credentials));
}

export function basicAuthorization({ username, password }: { username: string; password: string }): string {
  return `Basic ${Buffer.from(`${username}:${password}`).toString("base64")}`;
}
